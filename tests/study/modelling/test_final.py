"""The saved model and its card."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn import metrics

from harness import InputError, load_model, load_study
from harness.cli.main import main
from support import contestants
from support.studies import houses, quick

pytestmark = pytest.mark.slow
FULL = {"folds": 10, "stop": {"max_epochs": 300}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return quick(houses(400), out=tmp_path_factory.mktemp("study"), **FULL)


def test_the_card_and_the_intervals_hold_on_new_rows(study):
    new, card = houses(4000, seed=1), study.card["targets"]["price"]
    found = study.model.predict(new, interval=0.9)
    assert card["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(new["price"], found["prediction"]), rel=0.1
    )
    assert (
        0.87 < new["price"].between(found["prediction_low"], found["prediction_high"]).mean() < 0.95
    )
    # The table is linear with noise of 5,000, and its columns matter in this order.
    assert study.card["baselines"]["linear"]["price"]["rmse"] == pytest.approx(5e3, rel=0.1)
    assert study.card["baselines"]["boosting"]["price"]["rmse"] > 6e3
    assert list(study.card["importance"]) == ["area", "town", "age"]
    assert study.card["rows"] == 400


def test_the_card_is_in_every_summary_and_file(study, capsys, tmp_path):
    assert json.loads((study.folder / "card.json").read_text()) == study.card
    assert load_study(study.folder).card == load_model(study.folder).card == study.card
    rmse = f"{study.card['targets']['price']['rmse']:,.0f}"
    pages = [(study.folder / name).read_text() for name in ("report.html", "report.md")]
    assert all(rmse in text for text in [*pages, repr(study), study._repr_html_()])
    houses(5).to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(study.folder), str(tmp_path / "new.csv"), "--interval", "0.9"]) == 0
    assert capsys.readouterr().out.startswith("prediction,prediction_low,prediction_high\n")


def test_the_network_is_the_mean_of_its_members_and_means_what_it_did(study):
    model, new = load_model(study.folder), houses(20, seed=2)
    with torch.no_grad():
        outputs = model.network(model.encode(new))
        each = torch.stack([member(model.encode(new)) for member in model.network.members])
    assert len(each) == 20 and torch.allclose(outputs, each.mean(0))
    price = houses(400)["price"]
    assert np.allclose(
        outputs * price.std(ddof=0) + price.mean(), study.model.predict(new), rtol=1e-5
    )


class Counting(contestants.Plain):
    """Notes the targets of the rows that it is given."""

    seen: ClassVar[list] = []

    def epochs(self, objective):
        self.seen.append(set(objective._loss.rows.y[:, 0].tolist()))
        return super().epochs(objective)


@pytest.mark.parametrize(("final", "networks", "rows"), [("average", 10, 120), ("single", 1, 150)])
def test_every_row_is_learnt_from(final, networks, rows):
    model = quick(
        algorithms={"counting": Counting}, final=final, folds=5, stop={"max_epochs": 99}
    ).model
    trained = Counting.seen[-networks:]
    assert {len(each) for each in trained} == {rows} and len(set().union(*trained)) == 150
    assert isinstance(model.network, torch.nn.Sequential) == (final == "single")


def test_noise_is_not_flattered():
    found = []
    for seed in range(6):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 9)))
        found.append(quick(frame, hidden=None, **FULL).card["targets"]["8"]["r2"])
    assert np.mean(found) < 0


def test_a_forecasts_card_is_of_the_latest_rows_and_its_model_learns_them_too():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"day": np.arange(200.0), "x": random.normal(size=200)})
    frame["y"] = frame["x"] + 5 * (frame["day"] >= 160) + 0.05 * random.normal(size=200)
    split, data = {"method": "time", "column": "day"}, {"numeric": ["day"]}
    study = quick(frame, split=split, data=data, hidden=[8], **FULL)
    assert study.card["rows"] == 40 and study.card["targets"]["y"]["mae"] > 4
    assert (study.model.predict(frame)["prediction"] - frame["y"])[160:].abs().mean() < 2


class Erratic(contestants.Plain):
    """Learns nothing from about half of all starts."""

    def epochs(self, objective):
        return super().epochs(objective) if objective.parameters[0] > -0.1 else iter(())


def test_networks_that_fail_to_fit_do_not_spoil_the_average():
    study = quick(algorithms={"erratic": Erratic}, repeats=9, **FULL)
    assert (study.runs["epr"] > 0.5).any()
    new = houses(500, seed=1)
    assert metrics.r2_score(new["price"], study.model.predict(new)) > 0.98


class OnlyFewRows(contestants.Plain):
    def epochs(self, objective):
        if len(objective._loss.rows.x) > 100:
            raise RuntimeError("too many rows")
        return super().epochs(objective)


def test_the_decision_is_kept_if_the_model_cannot_be_trained(tmp_path):
    with pytest.raises(InputError, match=r"could not train the model.*too many rows"):
        quick(algorithms={"fussy": OnlyFewRows}, folds=10, out=tmp_path)
    assert json.loads((tmp_path / "decision.json").read_text())["pick"] == "fussy"


def test_a_model_is_trained_again_only_if_it_would_differ(tmp_path, monkeypatch):
    settings = {"algorithms": ["lbfgs"], "model": contestants.Residual, "out": tmp_path}
    first = quick(**settings).model.predict(houses(5))
    assert quick(**settings, final="single").card["networks"] == 1
    assert quick(**settings, workers=2).model.predict(houses(5)).equals(first)
    monkeypatch.delattr("harness.study.runners.local.final_model")
    assert quick(**settings, repeats=3).model.predict(houses(5)).equals(first)


@pytest.mark.parametrize("weights", [None, "balanced", [1, 3]])
def test_balanced_predictions_put_the_border_midway_whatever_the_loss_weighs(weights):
    random = np.random.default_rng(0)
    is_rare = random.random(3000) < 0.1
    frame = pd.DataFrame({"x": random.normal(size=3000) + 2 * is_rare, "y": is_rare})
    model = quick(frame, hidden=[], epr="balanced", loss={"weights": weights}, **FULL).model
    assert model.predict(pd.DataFrame({"x": [0.8, 1.2]}))["prediction"].tolist() == [False, True]
    with pytest.raises(InputError, match="no interval"):
        model.predict(frame, interval=0.9)
