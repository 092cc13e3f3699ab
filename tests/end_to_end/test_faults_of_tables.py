"""Ordinary synthetic tables that invite a wrong result, each studied to its right one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from harness import compare, load_model, load_study
from harness.data.table import load_table
from harness.records.ledger import Ledger
from harness.settings.study import Settings
from harness.study.plans.planning import plan_of
from support.studies import trainpick

pytestmark = pytest.mark.slow
FAULTS = Path(__file__).parent / "faults"


def studied(table, **settings):
    """A study with the default network and stopping rule, but one algorithm."""
    table = FAULTS / f"{table}.csv" if isinstance(table, str) else table
    return compare(table, **{"algorithms": ["lbfgs"], "repeats": 5, "workers": 0} | settings)


def frame_of(name):
    return pd.read_csv(FAULTS / f"{name}.csv")


def relative_error(model, frame):
    actual = frame.iloc[:, -1]
    return ((model.predict(frame)["prediction"] - actual) ** 2).mean() / actual.var()


def test_a_blank_is_the_other_value_of_a_tick_box(tmp_path):
    assert studied("tick_box", out=tmp_path).runs["epr"].max() < 0.05
    predictions = load_model(tmp_path).predict({"size": [0] * 3, "garage": ["yes", None, "No"]})
    assert predictions["prediction"].tolist() == pytest.approx([10, 0, 0], abs=0.3)


def test_a_wild_input_does_not_flatten_its_column(capsys):
    assert studied("wild_input").runs["epr"].mean() < 0.05
    assert "column 'a', row 9 has '99999" in capsys.readouterr().err


def test_a_code_in_a_few_rows_counts_as_missing(capsys):
    sound = frame_of("wild_input").drop(index=7).reset_index(drop=True)
    coded = sound.assign(b=sound["b"].mask(sound.index % 40 == 3, -999))
    study = studied(coded)
    assert study.runs["epr"].mean() < 0.05 and relative_error(study.model, sound) < 0.05
    assert "column 'b', row 4 has '-999" in capsys.readouterr().err
    predictions = study.model.predict(coded)
    assert abs(predictions["prediction"] - coded["y"]).max() < 3
    assert "counts as missing" in predictions.attrs["notes"][0]


def test_a_slipped_decimal_in_the_target_spoils_nothing(capsys):
    study = studied("wild_target")
    assert study.runs["epr"].max() < 0.15
    assert relative_error(study.model, frame_of("wild_target").query("y < 100")) < 0.15
    assert "column 'y', row 9 has '19365.235'" in capsys.readouterr().err


@pytest.mark.parametrize("split", ["auto", "random"])
def test_copied_coin_flips_stay_unpredictable(split):
    assert 0.35 < studied("copies", split=split, repeats=10).runs["epr"].mean() < 0.65


def test_a_random_walk_is_tested_on_its_future(capsys):
    study = studied("random_walk", repeats=2)
    assert (study.settings.split.method, study.settings.split.column) == ("time", "date")
    assert study.runs["epr"].min() > 0.8
    shown = " ".join(capsys.readouterr().err.split())
    assert shown.count("the test rows are the latest") == 1
    assert "when trained on the earlier ones" in repr(study)
    assert studied("random_walk", repeats=2, split="random").runs["epr"].max() < 0.3


def test_a_study_that_chose_to_split_by_time_goes_on_from_its_folder(tmp_path):
    first = studied("random_walk", repeats=1, out=tmp_path / "walk")
    again = plan_of(Settings.of(first.settings.plain()))
    assert again.table.digest == first.environment["identity"]["data"]
    assert [form.name for form in again.table.inputs] == ["date", "a"]
    done = trainpick("run", "walk", "repeats=2", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(load_study(tmp_path / "walk").runs) == 2


def test_the_parts_of_a_sum_are_named_and_the_sum_itself_is_left_out():
    [note] = load_table(FAULTS / "parts_sum.csv").notes
    assert "'guests' follows exactly from 'walk_in', 'booked'." in note
    frame = frame_of("parts_sum")[["temperature", "guests"]]
    frame.insert(0, "dozens", (frame["guests"] / 12).round(1))
    assert studied(frame).runs["epr"].min() > 0.8


def test_no_cost_is_negative_and_the_error_is_that_of_the_predictions(tmp_path):
    study = studied("skewed_cost", out=tmp_path, hidden=[], repeats=1)
    frame, model = frame_of("skewed_cost"), load_model(tmp_path)
    predictions = model.predict(frame)
    assert predictions["prediction"].min() == 0
    assert "'cost' was never below 0" in predictions.attrs["notes"][-1]

    plan = plan_of(study.settings)
    split, encoder = plan.fitted(0)
    training, test = frame["cost"][split.training], frame["cost"][split.test]
    weights = Ledger(tmp_path, [], "").weights((0, study.runs["algorithm"][0]))
    run = encoder.inputs(plan.table, split.test, float) @ weights["0.weight"][0] + weights["0.bias"]
    run = run * training.std(ddof=0) + training.mean()
    assert run.min() < 0
    error = ((run.clip(0) - test) ** 2).mean() / test.var(ddof=0)
    assert study.runs["epr"][0] == pytest.approx(error, rel=1e-4)
    with torch.no_grad():
        standardized = model.network(model.encode(frame))[:, 0].numpy()
    unbounded = standardized * frame["cost"].std(ddof=0) + frame["cost"].mean()
    assert unbounded.min() < 0
    np.testing.assert_allclose(predictions["prediction"], unbounded.clip(0), atol=1e-4)


def test_codes_named_class_are_classes():
    frame = frame_of("class_codes")
    predictions = studied("class_codes", repeats=2).model.predict(frame)["prediction"]
    assert (predictions == frame["class"]).mean() > 0.9
    unnamed = load_table(frame.rename(columns={"class": "y"}))
    assert unnamed.task == "regression" and "task=classification" in unnamed.notes[0]


def test_recall_is_shown_and_balanced_predictions_find_most_faults():
    is_fault = frame_of("rare_class")["state"] == "fault"
    found = {}
    for kind in ("standard", "balanced"):
        study = studied("rare_class", epr=kind)
        card = study.card["targets"]["state"]
        found[kind] = card["recall"]["fault"]
        hits = card["confusion"][card["classes"].index("fault")][card["classes"].index("fault")]
        assert f"fault {found[kind]:.0%} ({hits} of {is_fault.sum()})" in repr(study)
        assert ("epr.kind=balanced" in repr(study)) == (kind == "standard")
    assert found["balanced"] > 0.7 and found["balanced"] > found["standard"] + 0.2
