"""Who is dropped from a study, on what grounds, and how that is taken back."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from harness import load_study
from harness.cli.main import main
from support.studies import houses, quick, repeatable

pytestmark = pytest.mark.slow
ENTRANTS = {
    "lbfgs": {},
    "lm": {},
    "crawling": {"_target_": "support.contestants.Plain", "rate": 1e-4},
}
STUDY = {"algorithms": ENTRANTS, "repeats": 6, "stop": {"max_epochs": 3000}}


@pytest.fixture
def everything_is_costly(monkeypatch):
    for module in ("schedule", "measure.referee"):
        monkeypatch.setattr(f"harness.study.{module}.NOTICEABLE", 1)


def test_a_small_study_keeps_its_full_matrix():
    assert set(quick(**STUDY).runs["status"]) == {"ok"}


@pytest.mark.usefixtures("everything_is_costly")
def test_a_run_far_behind_is_cut_short_and_the_survivors_runs_are_as_without_a_race(tmp_path):
    raced, full = quick(**STUDY, out=tmp_path), quick(**STUDY, race=False)
    cut = raced.runs[raced.runs["algorithm"] == "crawling"]
    assert set(cut["status"]) == {"dropped"} and 0 < cut["epochs"].sum() < 3000
    assert set(full.runs["status"]) == {"ok"}
    kept = repeatable(raced.runs[raced.runs["status"] == "ok"])
    assert len(kept) >= 7 and all(run in repeatable(full.runs) for run in kept)

    why = json.loads((tmp_path / "decision.json").read_text())["dropped"]["crawling"]
    assert "lbfgs's work" in why and why in (tmp_path / "report.md").read_text()
    assert not raced.verdict.dropped_in_doubt and "trouble" not in repr(raced)
    assert repeatable(load_study(tmp_path).runs.fillna(0)) == repeatable(raced.runs.fillna(0))
    assert quick(**STUDY, out=tmp_path).runs["atp"].equals(raced.runs["atp"])
    assert repeatable(quick(**STUDY, race=False, out=tmp_path).runs) == repeatable(full.runs)


@pytest.mark.usefixtures("everything_is_costly")
def test_a_steady_loser_gets_no_more_repeats_but_a_costly_winner_gets_all():
    x = np.linspace(-3, 3, 300)
    curve = pd.DataFrame({"x": np.random.default_rng(0).permutation(x)}).eval("y = sin(2 * x)")
    study = quick(
        curve, hidden=[8], algorithms=["lbfgs", "lm"], repeats=10, stop={"max_epochs": 200}
    )
    trained = study.runs[study.runs["status"] == "ok"]["algorithm"].value_counts()
    assert study.pick == "lm" and trained["lm"] == 10 and 2 <= trained["lbfgs"] <= 5
    assert "against lm's" in study.verdict.dropped["lbfgs"].why


@pytest.mark.usefixtures("everything_is_costly")
@pytest.mark.parametrize(
    "flags", [["--weight", "urv=0.9"], ["--limit", "urv=1"], ["--preset", "paper"]]
)
def test_deciding_again_says_what_to_run_and_that_brings_the_algorithm_back(
    flags, tmp_path, capsys
):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    quick(tmp_path / "houses.csv", **STUDY, out=tmp_path / "study")
    main(["decide", str(tmp_path / "study"), *flags])
    lines = capsys.readouterr().out.splitlines()
    assert "The race dropped" in " ".join(lines)
    main(shlex.split(next(line for line in lines if "trainpick run" in line))[1:])
    study = load_study(tmp_path / "study")
    assert not study.verdict.dropped_in_doubt
    assert study.runs["status"][study.runs["algorithm"] == "crawling"].iloc[0] == "ok"


def test_a_real_race_is_the_same_with_any_workers_and_never_starts_the_hopeless():
    x = np.random.default_rng(0).normal(size=(6000, 21))
    x[:, -1] += x[:, 0] * x[:, 1]
    settings = {
        "hidden": [256, 256],
        "algorithms": ["bfgs", "lm", "adam"],
        "stop": {"max_epochs": 3},
    }
    settings |= {"algorithm": {"adam": {"learning_rate": 0.003}}}
    alone, together = (quick(x, **settings, workers=workers) for workers in (0, 2))
    assert repeatable(alone.runs.fillna(0)) == repeatable(together.runs.fillna(0))
    assert alone.pick == "adam"
    assert all("shortest run" in alone.verdict.dropped[name].why for name in ("bfgs", "lm"))
