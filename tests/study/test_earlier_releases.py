"""A stored study opens, decides and predicts as it did, whatever today's defaults."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import yaml

from harness import load_model, load_study
from harness.cli.main import main
from harness.records.ledger import Ledger
from harness.settings import defaults
from harness.settings.migration import migrated
from harness.settings.study import Settings
from support import ROOT
from support.studies import contents, houses

RELEASED = ROOT / "tests/study/released/format-1"
DECISION = json.loads((RELEASED / "decision.json").read_text())
NEW_ROWS = ROOT / "datasets/examples/new_houses.csv"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)  # its table's path is relative
    return shutil.copytree(RELEASED, tmp_path / "old")


@pytest.fixture
def other_defaults(monkeypatch):
    read = defaults._read
    changes = {
        "decision": {"standardize": "limit", "weights": {"urv": 0.9}, "limits": {"atp": "1us"}},
        "stop": {"max_seconds": 1e-9},
        "conf": {"measures": {"size": "nowhere.size"}, "seed": 7},
    }
    monkeypatch.setattr(
        defaults,
        "_read",
        lambda path: defaults.merged(read(path), changes.get(path.parent.name, {})),
    )
    assert defaults.study_defaults()["decision"]["standardize"] == "limit"


def assert_holds(found, stored, where=""):
    """Whatever was stored is found again; later releases may say more."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair, where)
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=1e-9, abs=1e-12), where
    else:
        assert found == stored, where


@pytest.mark.parametrize("with_other_defaults", [False, True])
@pytest.mark.slow
def test_it_decides_reports_and_predicts_as_it_did(with_other_defaults, old, request, capsys):
    if with_other_defaults:
        request.getfixturevalue("other_defaults")
    study = load_study(old)
    assert len(study.history) > len(study.runs) == 6
    assert main(["decide", str(old), "--json"]) == 0
    assert_holds(json.loads(capsys.readouterr().out), DECISION)
    assert main(["report", str(old)]) == 0
    assert f"{DECISION['scores']['adam']:.3f}" in (old / "report.md").read_text()
    expected = pd.read_csv(old / "predictions.csv")["prediction"]
    predicted = load_model(old).predict(NEW_ROWS)["prediction"]
    assert predicted.tolist() == pytest.approx(expected.tolist(), rel=1e-5)


def test_the_migration_leaves_no_setting_to_a_default():
    settings = migrated(yaml.safe_load((RELEASED / "config.yaml").read_text()), 1)
    assert Settings.checked(settings).plain() == settings


@pytest.mark.parametrize(
    ("criteria", "weights", "meant"),
    [
        (["epr", "urv"], {}, {"epr": [0.5, 0.8], "urv": [0.05, 0.2]}),
        (["epr", "atp"], {"epr": 0.75, "atp": None}, {"epr": 0.75, "atp": 0.25}),
        (["atp"], {"epr": None}, {"atp": 1}),
        (["epr", "atp"], None, None),
    ],
)
def test_its_weights_keep_their_meaning(criteria, weights, meant, old):
    settings = yaml.safe_load((old / "config.yaml").read_text())
    settings["decision"] |= {"criteria": criteria, "weights": weights}
    (old / "config.yaml").write_text(yaml.safe_dump(settings))
    assert load_study(old).verdict.to_dict()["given_weights"] == meant


def test_runs_that_lack_a_later_column_load(old):
    runs = pd.read_csv(old / "runs.csv", dtype=str)
    runs.drop(columns=["node", "operations"]).to_csv(old / "runs.csv", index=False)
    loaded = load_study(old).runs
    assert (set(loaded["node"]), loaded["operations"].isna().all()) == ({""}, True)
    ledger = Ledger(old, ["lm", "lbfgs", "adam"], "closed_form")
    ledger.load(range(2), with_failed=True)
    assert [each.run.epr for each in ledger.outcomes(range(2))] == loaded["epr"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("words", [["{}/config.yaml"], ["-cp", "{}", "-cn", "config"]])
def test_its_config_trains_it_afresh(words, old, other_defaults, tmp_path):
    words = [word.format(old) for word in words]
    assert main(["run", *words, "workers=0", "--out", str(tmp_path / "new")]) == 0
    new = load_study(tmp_path / "new")
    assert (new.environment["format"], set(new.runs["status"])) == (2, {"ok"})
    assert new.settings.changed(table=None, workers=None) == load_study(old).settings.changed(
        table=None
    )


def test_the_command_that_decide_prints_adopts_a_pick_without_the_table(
    old, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    runs = contents(old / "runs"), (old / "runs.csv").read_bytes()
    assert main(["decide", str(old), "--weight", "epr=0.9", "--json"]) == 0
    printed = capsys.readouterr()
    assert main(shlex.split(printed.err.partition(": trainpick ")[2])) == 0
    assert json.loads((old / "decision.json").read_text()) == json.loads(printed.out)
    assert (contents(old / "runs"), (old / "runs.csv").read_bytes()) == runs
    model = load_model(old)
    assert model.origin["algorithm"] == load_study(old).pick == "lm"
    trained = safetensors.numpy.load_file(old / f"runs/{model.origin['repeat']}/lm.safetensors")
    for name, weight in model.network.state_dict().items():
        assert np.array_equal(weight, trained[name])
    before = pd.read_csv(old / "predictions.csv")["prediction"]
    assert model.predict(NEW_ROWS)["prediction"].tolist() == pytest.approx(before.tolist(), rel=0.3)


@pytest.mark.slow
def test_one_weight_given_leaves_the_remainder_to_the_others(old):
    assert main(["run", str(old), "decision.weights.epr=0.9"]) == 0
    weights = json.loads((old / "decision.json").read_text())["weights"]
    assert weights == pytest.approx({"epr": 0.9, "atp": 0.05, "urv": 0.05})


@pytest.mark.parametrize("change", ["repeats=3", "seed=1", "decision.weights.epr=0.9"])
@pytest.mark.slow
def test_what_needs_training_is_refused_and_nothing_is_touched(change, old, capsys):
    shutil.rmtree(old / "runs")
    before = contents(old)
    assert main(["run", str(old), change]) == 2
    assert f"trainpick run {old}/config.yaml --out NEW" in capsys.readouterr().err
    assert {path: held for path, held in contents(old).items() if held} == before


def test_a_study_of_format_2_decides_and_predicts_as_it_did():
    folder = RELEASED.with_name("format-2")
    study, decided = load_study(folder), json.loads((folder / "decision.json").read_text())
    assert (study.pick, study.verdict.regret) == (decided["pick"], pytest.approx(decided["regret"]))
    assert study.card == json.loads((folder / "card.json").read_text())
    predicted = study.model.predict(houses(5, seed=1), interval=0.9)
    pd.testing.assert_frame_equal(predicted, pd.read_csv(folder / "predictions.csv"), rtol=1e-5)
