"""Whole studies on a CUDA GPU."""

import json

import pytest

from harness import load_model
from support import ROOT
from support.networks import ALGORITHMS
from support.studies import houses, quick, repeatable, trainpick

pytestmark = [pytest.mark.cuda, pytest.mark.slow]


@pytest.mark.parametrize("engine", ["eager", "replay"])
def test_a_study_follows_the_cpu(engine):
    settings = {"algorithms": ALGORITHMS, "dtype": "float64", "stop": {"max_epochs": 5}}
    on_cpu, on_gpu = (
        quick(**settings).runs,
        quick(device="cuda", workers=1, engine=engine, **settings).runs,
    )
    assert on_gpu["epr"].tolist() == pytest.approx(on_cpu["epr"].tolist(), rel=1e-5)
    assert set(on_gpu["eager_reason"].fillna("")) == {""}


def test_a_study_repeats_exactly():
    first, second = (quick(device="cuda", algorithms=["lm", "adam"]).runs for _ in range(2))
    assert repeatable(first) == repeatable(second)


@pytest.mark.parametrize("objective", ["auto", "autograd"])
def test_memory_is_the_algorithms_own(objective):
    settings = {
        "algorithms": ["gd", "bfgs"],
        "hidden": [100],
        "objective": objective,
        "engine": "replay",
    }
    runs = quick(device="cuda", workers=1, **settings).runs
    least, most = (runs.groupby("algorithm")["urv"].agg(end) for end in ("min", "max"))
    matrix, activations = 4 * 701**2, 4 * 100 * 90
    assert activations < least["gd"] == most["gd"] < 10 * activations
    assert matrix < least["bfgs"] == most["bfgs"] < matrix + 10 * activations


def test_the_default_study_gives_a_model_that_predicts_on_the_cpu(tmp_path):
    table = ROOT / "datasets" / "examples" / "houses.csv"
    words = ["run", table, "--target", "price", "device=cuda", "repeats=2", "--out", "study"]
    done = trainpick(*words, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    card = json.loads((tmp_path / "study" / "card.json").read_text())
    assert card["targets"]["price"]["r2"] > 0.8
    assert load_model(tmp_path / "study").predict(table)["prediction"].notna().all()


def test_a_budget_holds_a_study_of_classes():
    table = houses(3000)[["area", "age", "price", "town"]]
    study = quick(table, device="cuda", workers=1, budget="20s", repeats=1000)
    assert 0 < len(study.runs) < 2000
    assert study.card["targets"]["town"]["error_rate"] < 0.5
