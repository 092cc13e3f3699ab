"""Verdicts on a study that was really trained."""

import re
import shlex
from pathlib import Path

import pytest

from harness import compare, load_study
from harness.cli.main import main
from harness.verdict.judge import judge
from support.studies import quick


@pytest.mark.slow
def test_on_an_exact_curve_orders_of_magnitude_in_error_outweigh_time_and_memory():
    study = compare(Path(__file__).with_name("exact_curve.csv"), workers=0, progress=False)
    assert (study.verdict.as_good, study.verdict.is_settled) == (["lm"], True)
    without_lm = study.runs[study.runs["algorithm"] != "lm"]
    assert judge(without_lm, study.settings.decision, study.scoring).pick in ("bfgs", "lbfgs")


@pytest.mark.slow
def test_on_separable_classes_every_algorithm_ends_normally():
    runs = compare(Path(__file__).with_name("separable.csv"), workers=0, progress=False).runs
    assert set(runs["status"]) == {"ok"}


@pytest.mark.slow
def test_where_float32_stops_the_best_algorithm_the_printed_command_goes_further(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    curve = str(Path(__file__).with_name("exact_curve.csv"))
    main(
        [
            "run",
            curve,
            "algorithms=[lm,cg]",
            "repeats=3",
            "model.hidden=[20]",
            "workers=0",
            "--out",
            "single",
        ]
    )
    command = re.search(r"float32 is what stops lm.*\s+trainpick (.*)", capsys.readouterr().out)
    main([*shlex.split(command[1]), "--out", "double"])
    assert "float32" not in capsys.readouterr().out
    single, double = (load_study(name).runs["epr"].min() for name in ("single", "double"))
    assert double < single / 100


def test_a_noisy_fit_that_converges_is_not_blamed_on_float32():
    study = quick(algorithms=["lm"], hidden=[], stop={"max_epochs": 99, "patience": None})
    assert set(study.runs["stop_reason"]) == {"converged"}
    assert "float32" not in repr(study)
