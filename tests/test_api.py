"""Whole studies from Python: failures, users' own code, and the saved model."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch

from harness import InputError, Stop, compare, load_model, load_study
from support import contestants
from support.studies import houses, quick, repeatable


@pytest.mark.slow
def test_a_script_needs_no_main_guard_and_leaves_no_files(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, numpy as np, torch\n"
        "from harness import compare\n"
        "def network(inputs, outputs): return torch.nn.Linear(inputs, outputs)\n"
        "x = np.random.default_rng(0).normal(size=(80, 3))\n"
        "study = compare(x, x.sum(1), model=network, algorithms=['lm', 'gd'], repeats=2)\n"
        "print(study, study.runs.epr.max() < 1e-6, 'hydra' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count(" of 2 repeats") == 1, done.stderr
    assert done.stdout.split()[-2:] == ["True", "False"]
    assert list(tmp_path.iterdir()) == [script]


def test_a_study_leaves_the_callers_random_numbers_and_threads_alone():
    torch.set_num_threads(2)
    before = torch.get_rng_state(), np.random.get_state()[1]
    quick()
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()
    assert torch.get_num_threads() == 2


@pytest.mark.slow
def test_the_seed_alone_decides_whatever_the_workers_and_the_order():
    settings = {"model": contestants.Residual, "repeats": 3}
    here = quick(algorithms=["lm", "sgd", "adam"], **settings).runs
    there = quick(algorithms=["adam", "lm", "sgd"], workers=2, **settings).runs
    assert repeatable(here) == repeatable(there)
    assert set(here["status"]) == {"ok"}
    assert not set(here["epr"]) & set(quick(algorithms=["lm"], seed=1, **settings).runs["epr"])


@pytest.mark.slow
def test_large_rows_reach_the_workers_through_shared_files(monkeypatch, tmp_path):
    expected = quick(weights={"epr": 1})
    monkeypatch.setattr("harness.study.plans.base._LARGE_BYTES", 0)
    monkeypatch.setattr("harness.study.plans.table._CHUNK_BYTES", 1000)
    found = quick(workers=2, out=tmp_path, weights={"epr": 1})
    assert repeatable(found.runs) == repeatable(expected.runs) and found.card == expected.card
    assert not list(tmp_path.glob(".*scratch*"))


def test_a_diverged_run_is_counted_and_never_wins():
    study = quick(algorithms={"sgd": {"learning_rate": 1e6}, "lbfgs": {}}, repeats=3)
    assert study.runs.groupby("algorithm")["status"].agg(set).to_dict() == {
        "sgd": {"diverged"},
        "lbfgs": {"ok"},
    }
    assert np.isfinite(study.runs["epr"]).all()
    assert study.pick == "lbfgs"


def test_different_errors_are_all_shown_and_stored(tmp_path, capsys):
    raising = {name: contestants.Raising(text=f"[red]{name} broke") for name in ("one", "two")}
    study = quick(algorithms={**raising, "gd": {}}, out=tmp_path, progress=True)
    shown, stored = capsys.readouterr().err, load_study(tmp_path).runs
    for name in raising:
        assert shown.count(f"RuntimeError: [red]{name} broke") == 1
        assert set(stored[stored["algorithm"] == name]["message"]) == {
            f"RuntimeError: [red]{name} broke"
        }
    assert study.pick == "gd"


@pytest.mark.slow
def test_a_dead_worker_costs_at_most_its_own_run(tmp_path):
    algorithms = {
        "always": contestants.Dying(),
        "once": contestants.Dying(once=str(tmp_path / "died")),
        "gd": {},
    }
    runs = quick(algorithms=algorithms, repeats=1, workers=2).runs
    assert runs["status"].tolist() == ["failed", "ok", "ok"]
    assert "died twice" in runs["message"][0]


@pytest.mark.slow
def test_an_algorithm_that_cannot_fit_is_excluded_with_its_estimate():
    settings = {"hidden": [1000, 1000], "repeats": 1, "stop": {"max_epochs": 1}, "race": False}
    study = quick(algorithms=["bfgs", "gd"], **settings)
    assert study.runs["status"].tolist() == ["skipped", "ok"]
    assert "about 4.06 TB" in study.runs["message"][0]
    assert study.pick == "gd"


@pytest.mark.slow
def test_auto_repeats_end_when_the_pick_is_settled_or_the_budget_spent():
    settings = {"repeats": "auto", "weights": {"epr": 1}, "auto_repeats": {"max": 15}}
    clear = quick(algorithms={"lm": {}, "slow": contestants.Plain(rate=1e-4)}, **settings)
    twins = {"a": "gd", "b": "gd"}
    assert clear.verdict.is_settled
    assert clear.verdict.repeats < 15
    assert quick(algorithms=twins, **settings).verdict.repeats == 5  # either will do
    worst = quick(algorithms=twins, repeats=15).runs["epr"].max()
    near_its_limit = quick(algorithms=twins, limits={"epr": worst}, **settings).verdict
    assert (near_its_limit.repeats, near_its_limit.is_settled) == (15, False)


def test_a_preset_is_named_and_other_keywords_change_it():
    settings = quick(limits={"atp": "1h"}, decision="paper").settings.decision
    assert (settings.standardize, settings.limit_values()) == ("max", {"atp": 3600})


def test_a_stop_object_turns_off_what_it_leaves_out():
    assert quick(stop=Stop(max_epochs=3)).settings.stop.patience is None
    assert quick(stop={"max_epochs": 3}).settings.stop.patience


@pytest.mark.parametrize("model", [None, contestants.normalized, contestants.convolutional])
@pytest.mark.parametrize("target", ["price", "town", ["price", "age"]])
@pytest.mark.slow
def test_the_reloaded_model_predicts_as_the_studys_own(model, target, tmp_path):
    table = houses()
    study = quick(table, target=target, out=tmp_path, **({"model": model} if model else {}))
    new = table.iloc[::-1, ::-1].assign(area=table["area"].mask(table.index % 7 == 0))
    new.loc[3, "town"] = "west"
    probabilities = target == "town"
    predicted = load_model(tmp_path).predict(new, probabilities)
    pd.testing.assert_frame_equal(predicted, study.model.predict(new, probabilities))
    assert predicted.index.equals(new.index)
    assert predicted.notna().all(axis=None)
    if probabilities:
        chances = predicted.filter(like="probability_")
        assert chances.sum(axis=1).to_numpy() == pytest.approx(1)
        assert (chances.idxmax(axis=1) == "probability_" + predicted["prediction"]).all()


def test_loading_a_model_runs_no_code_unasked(tmp_path):
    study = quick(model={"_target_": contestants.Residual, "width": 3}, out=tmp_path)
    with pytest.raises(InputError, match=r"support\.contestants\.Residual.*--model"):
        load_model(tmp_path)
    model = load_model(tmp_path, contestants.Residual)
    assert model.predict(houses()).equals(study.model.predict(houses()))
    assert model.network(model.encode(houses())).shape == (150, 1)
    stored = json.loads((tmp_path / "model.json").read_text())
    stored["architecture"] = {"type": "DataParallel", "arguments": {}}
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="cannot be rebuilt"):
        load_model(tmp_path)


def test_nested_targets_build_a_module():
    layers = [
        {"_target_": "torch.nn.LazyLinear", "out_features": 3},
        {"_target_": "torch.nn.ReLU"},
        {"_target_": "torch.nn.Linear", "_args_": [3, 1]},
    ]
    study = quick(model={"_target_": "torch.nn.Sequential", "_args_": layers})
    assert set(study.runs["status"]) == {"ok"}
    assert study.environment["network"]["parameters"] == 6 * 3 + 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"repeat": 3}, "did you mean 'repeats'"),
        ({"repeats": 0}, "repeats: should be auto or from 1"),
        ({"stop": {"max_epoch": 3}}, "did you mean 'max_epochs'"),
        ({"stop": Stop(loss_goal=0)}, "needs max_epochs"),
        ({"target": "prise"}, "price"),
        ({"algorithms": ["lm", "LM"]}, "listed twice"),
        ({"algorithms": ["../lm"]}, "cannot be a name"),
        ({"algorithm": {"lm": {"batch_size": 3}}}, "algorithm.lm: unknown setting 'batch_size'"),
        ({"algorithm": {"adm": {"batch_size": 3}}}, "did you mean 'adam'"),
        ({"algorithm": {"adam": {"search": {"batch_size": [8, 0]}}}}, "greater than 0"),
        ({"algorithms": ["staged"]}, "give the stages"),
        ({"algorithms": {"mine": "nowhere.Mine"}}, "cannot import 'nowhere.Mine'"),
        ({"hidden": [10**5, 10**5]}, "over the limit"),
        ({"activation": "rleu"}, "did you mean 'relu'"),
        ({"model": torch.nn.Linear(4, 1)}, "anew for each repeat"),
        ({"model": lambda: torch.nn.Linear(9, 1)}, "cannot take rows"),
        ({"model": lambda inputs, _: torch.nn.Linear(inputs, 2)}, "2 outputs"),
        ({"loss": "cross_entropy"}, "is for classification"),
        ({"epr": "tolerance"}, "need each other"),
        ({"weights": {"epr": 2}}, "weight"),
        ({"decision": {"criteria": ["epr", "size"], "weights": None}}, "unknown criterion 'size'"),
        ({"device": "cuda:99"}, "device=cuda:99, but"),
        ({"cluster": "slurm", "out": None}, "needs a folder|no sbatch"),
    ],
)
def test_an_impossible_study_is_refused_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        compare(houses(), **{"out": tmp_path / "study"} | settings)
    assert not list(tmp_path.iterdir())
