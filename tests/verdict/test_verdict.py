"""From the rows of runs.csv to a verdict."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.settings.decision import DecisionSettings
from harness.verdict.judge import is_settled


def rows(runs, algorithm, repeats=None):
    own = runs["algorithm"] == algorithm
    return own if repeats is None else own & runs["repeat"].isin(repeats)


def test_the_matrix_is_the_central_interval_in_order_of_appearance(runs, judged):
    verdict = judged(runs)
    assert list(verdict.matrix.index) == ["lm", "adam", "gd"]
    assert list(verdict.matrix)[:3] == ["epr_low", "epr_high", "atp_low"]
    expected = runs.loc[rows(runs, "adam"), "atp"].quantile([0.05, 0.95]).tolist()
    assert verdict.matrix.loc["adam", ["atp_low", "atp_high"]].tolist() == pytest.approx(expected)
    assert (verdict.pick, verdict.confidence.confident) == ("lm", True)
    assert is_settled(runs, DecisionSettings.checked({}))


def test_the_verdict_depends_on_the_runs_not_on_how_they_were_stored(runs, judged):
    runs = runs.round(6)
    text = runs.sort_values("repeat", ascending=False, kind="stable").to_csv(index=False)
    stored = pd.read_csv(io.StringIO(text))
    assert judged(stored, weights=None).to_dict() == judged(runs, weights=None).to_dict()


@pytest.mark.parametrize("status", ["failed", "skipped", "missed"])
def test_a_failure_is_infinite_whatever_its_row_holds(runs, judged, status):
    runs.loc[rows(runs, "lm", [3]), ["status", "epr", "atp"]] = status, 0.0, 0.0
    verdict = judged(runs)
    assert verdict.matrix.loc["lm"].filter(like="high").tolist() == [np.inf] * 3
    assert verdict.matrix.at["lm", "epr_low"] > 0.04
    assert verdict.pick == "adam"
    stored = json.loads(json.dumps(verdict.to_dict(), allow_nan=False))
    assert stored["counts"]["lm"]["statuses"][status] == 1
    assert judged(runs, coverage=0.5).pick == "lm"


@pytest.mark.parametrize("interval", ["central", "range", "mean"])
def test_a_diverged_run_keeps_its_error_and_cannot_lower_the_costs(runs, judged, interval):
    diverged = rows(runs, "lm", [0, 1, 2])
    healthy = judged(runs[runs["repeat"] > 2], interval=interval).matrix.loc["lm"]
    runs.loc[diverged, ["status", "epr", "atp", "urv"]] = "diverged", 0.9, 1e-4, np.nan
    after = judged(runs, interval=interval).matrix.loc["lm"]
    costs = ["atp_low", "atp_high", "urv_low", "urv_high"]
    assert after[costs].tolist() == pytest.approx(healthy[costs].tolist(), rel=0.05)
    assert (after[costs] >= healthy[costs]).all()
    assert 0.5 < after["epr_high"] <= 0.9


def test_always_diverging_never_wins_on_speed(runs, judged):
    runs.loc[rows(runs, "gd"), ["status", "atp"]] = "diverged", 1e-6
    assert judged(runs, weights={"atp": 1}).decision.feasible == ["lm", "adam"]


def test_an_error_that_is_nan_never_wins(runs, judged):
    runs.loc[rows(runs, "lm", [0]), "epr"] = np.nan
    assert judged(runs).pick == "adam"


def test_an_incomplete_repeat_is_counted_but_not_compared(runs, judged):
    interrupted = judged(runs.iloc[:-1])
    pd.testing.assert_frame_equal(interrupted.matrix, judged(runs.iloc[:-3]).matrix)
    assert (interrupted.repeats, interrupted.evidence.tallies["lm"].runs) == (9, 10)


def test_a_wide_interval_from_zero_loses_to_a_small_one(runs_of, judged):
    runs = runs_of(2, erratic=(1, 0, 1), steady=(1, 0, 1)).assign(epr=[0, 0.01, 0.3, 0.02])
    assert judged(runs, interval="range").decision.winners == ["steady"]


def test_with_no_errors_at_all_the_other_criteria_decide(runs_of, judged):
    verdict = judged(runs_of(slow=(0, 2, 100), quick=(0, 1, 100)))
    assert (verdict.pick, verdict.confidence.confident) == ("quick", True)
    assert np.isfinite(list(verdict.decision.scores.values())).all()


def test_failure_rate_is_the_share_of_runs_in_trouble(runs, judged):
    runs.loc[rows(runs, "lm", [0, 1]), "status"] = "diverged"
    verdict = judged(runs, criteria=["epr", "failure_rate"], weights={"epr": 0.3})
    assert verdict.matrix["failure_rate_high"].tolist() == [0.2, 0, 0]
    assert verdict.pick == "adam"


@pytest.mark.parametrize("conversion", [1, "reciprocal"])
def test_larger_is_better_keeps_its_own_terms_and_its_limit_is_a_minimum(runs, judged, conversion):
    verdict = judged(
        runs.assign(accuracy=1 - runs["epr"]),
        criteria=["accuracy"],
        larger_is_better={"accuracy": conversion},
        limits={"accuracy": "70%"},
    )
    assert (verdict.pick, verdict.decision.feasible) == ("lm", ["lm", "adam"])
    low, high = verdict.matrix.loc["lm"]
    assert 0.94 < low < high < 0.96


def test_the_stored_decision_names_what_gave_it(runs, judged):
    stored = judged(runs, weights={"epr": [0.6, 0.8]}, limits={"atp": "900ms"}).to_dict()
    assert (stored["given_weights"]["atp"], stored["limits"]) == ([0.1, 0.2], {"atp": 0.9})
    assert (stored["feasible"], stored["confidence"]["shares"]["lm"]) == (["lm", "adam"], 1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda runs: runs.iloc[:0], "no finished runs"),
        (lambda runs: runs.iloc[[0, 4]], "no repeat has been run by every algorithm"),
        (lambda runs: pd.concat([runs, runs.iloc[:1]]), "more than once"),
        (lambda runs: runs.assign(status="fine"), "unknown run status"),
        (lambda runs: runs.assign(atp="quick"), "no numeric column 'atp'"),
        (lambda runs: runs.assign(atp=-1.0), "'atp' has negative values"),
    ],
)
def test_unusable_runs_are_refused(runs, judged, damage, cause):
    with pytest.raises(InputError, match=cause):
        judged(damage(runs))
