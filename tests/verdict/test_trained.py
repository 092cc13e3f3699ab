"""Verdicts on a study that was really trained."""

from pathlib import Path

import pytest

from harness import compare
from harness.verdict.judge import judge


@pytest.mark.slow
def test_on_an_exact_curve_orders_of_magnitude_in_error_outweigh_time_and_memory():
    study = compare(Path(__file__).with_name("exact_curve.csv"), workers=0, progress=False)
    assert (study.verdict.as_good, study.verdict.is_settled) == (["lm"], True)
    without_lm = study.runs[study.runs["algorithm"] != "lm"]
    assert judge(without_lm, study.settings.decision, study.scoring).pick in ("bfgs", "lbfgs")
