"""From the rows of runs.csv to a verdict."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.settings.decision import DecisionSettings
from harness.verdict.judge import is_settled
from harness.verdict.scoring import Scoring
from support.verdicts import judged, runs_of, runs_with, usual_runs


def rows(runs, algorithm, repeats=None):
    own = runs["algorithm"] == algorithm
    return own if repeats is None else own & runs["repeat"].isin(repeats)


def test_the_matrix_is_the_central_interval_in_order_of_appearance():
    runs = usual_runs()
    verdict = judged(runs)
    assert list(verdict.matrix.index) == ["lm", "adam", "gd"]
    assert list(verdict.matrix)[:3] == ["epr_low", "epr_high", "atp_low"]
    expected = runs.loc[rows(runs, "adam"), "atp"].quantile([0.05, 0.95]).tolist()
    assert verdict.matrix.loc["adam", ["atp_low", "atp_high"]].tolist() == pytest.approx(expected)
    assert (verdict.pick, verdict.confidence.confident) == ("lm", True)
    assert is_settled(runs, DecisionSettings.checked({}))


def test_the_verdict_depends_on_the_runs_not_on_how_they_were_stored():
    runs = usual_runs()
    runs = runs.round(6)
    text = runs.sort_values("repeat", ascending=False, kind="stable").to_csv(index=False)
    stored = pd.read_csv(io.StringIO(text))
    assert judged(stored, weights=None).to_dict() == judged(runs, weights=None).to_dict()


@pytest.mark.parametrize("status", ["failed", "skipped", "missed"])
def test_a_failure_is_infinite_whatever_its_row_holds(status):
    runs = usual_runs()
    runs.loc[rows(runs, "lm", [3]), ["status", "epr", "atp"]] = status, 0.0, 0.0
    verdict = judged(runs)
    assert verdict.matrix.loc["lm"].filter(like="high").tolist() == [np.inf] * 3
    assert verdict.matrix.at["lm", "epr_low"] > 0.04
    assert verdict.pick == "adam"
    stored = json.loads(json.dumps(verdict.to_dict(), allow_nan=False))
    assert stored["counts"]["lm"]["statuses"][status] == 1
    assert judged(runs, coverage=0.5).pick == "lm"


@pytest.mark.parametrize("interval", ["central", "range", "mean"])
def test_a_diverged_run_keeps_its_error_and_cannot_lower_the_costs(interval):
    runs = usual_runs()
    diverged = rows(runs, "lm", [0, 1, 2])
    healthy = judged(runs[runs["repeat"] > 2], interval=interval).matrix.loc["lm"]
    runs.loc[diverged, ["status", "epr", "atp", "urv"]] = "diverged", 0.9, 1e-4, np.nan
    after = judged(runs, interval=interval).matrix.loc["lm"]
    costs = ["atp_low", "atp_high", "urv_low", "urv_high"]
    assert after[costs].tolist() == pytest.approx(healthy[costs].tolist(), rel=0.05)
    assert (after[costs] >= healthy[costs]).all()
    assert 0.5 < after["epr_high"] <= 0.9


def test_always_diverging_never_wins_on_speed():
    runs = usual_runs()
    runs.loc[rows(runs, "gd"), ["status", "atp"]] = "diverged", 1e-6
    assert judged(runs, weights={"atp": 1}).decision.feasible == ["lm", "adam"]


def test_an_error_that_is_nan_never_wins():
    runs = usual_runs()
    runs.loc[rows(runs, "lm", [0]), "epr"] = np.nan
    assert judged(runs).pick == "adam"


def test_an_incomplete_repeat_is_counted_but_not_compared():
    runs = usual_runs()
    interrupted = judged(runs.iloc[:-1])
    pd.testing.assert_frame_equal(interrupted.matrix, judged(runs.iloc[:-3]).matrix)
    assert (interrupted.repeats, interrupted.evidence.tallies["lm"].runs) == (9, 10)


def test_a_wide_interval_from_zero_loses_to_a_small_one():
    runs = runs_of(2, erratic=(1, 0, 1), steady=(1, 0, 1)).assign(epr=[0, 0.01, 0.3, 0.02])
    for standardize in ("ratio", "max"):
        assert judged(runs, interval="range", standardize=standardize).pick == "steady"


def test_with_no_errors_at_all_the_other_criteria_decide():
    verdict = judged(runs_of(slow=(0, 2, 100), quick=(0, 1, 100)))
    assert (verdict.pick, verdict.confidence.confident) == ("quick", True)
    assert np.isfinite(list(verdict.decision.scores.values())).all()


def test_failure_rate_is_the_share_of_runs_in_trouble():
    runs = usual_runs()
    runs.loc[rows(runs, "lm", [0, 1]), "status"] = "diverged"
    verdict = judged(runs, criteria=["epr", "failure_rate"], weights={"epr": 0.3})
    assert verdict.matrix["failure_rate_high"].tolist() == [0.2, 0, 0]
    assert verdict.pick == "adam"


@pytest.mark.parametrize("conversion", [1, "reciprocal"])
def test_larger_is_better_keeps_its_own_terms_and_its_limit_is_a_minimum(conversion):
    runs = usual_runs()
    verdict = judged(
        runs.assign(accuracy=1 - runs["epr"]),
        criteria=["accuracy"],
        larger_is_better={"accuracy": conversion},
        limits={"accuracy": "70%"},
    )
    assert (verdict.pick, verdict.decision.feasible) == ("lm", ["lm", "adam"])
    low, high = verdict.matrix.loc["lm"]
    assert 0.94 < low < high < 0.96


def test_the_stored_decision_names_what_gave_it():
    runs = usual_runs()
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
def test_unusable_runs_are_refused(damage, cause):
    runs = usual_runs()
    with pytest.raises(InputError, match=cause):
        judged(damage(runs))


def test_one_perfect_run_does_not_beat_steadier_ones():
    runs = runs_with(lucky=[1e-12] + [0.03] * 9, steady=[0.025] * 10)
    assert judged(runs).pick == "steady"


def test_mistakes_count_by_their_mean_and_are_shown_without_the_half():
    runs = runs_with(erratic=[0, 0, 0, 0, 0.5], steady=[1 / 30] * 5, perfect=[0] * 5)
    verdict = judged(runs, Scoring(30, counts_mistakes=True))
    assert verdict.decision.gaps == pytest.approx({"erratic": 7, "steady": 3, "perfect": 1})
    assert verdict.typical["epr"].tolist() == pytest.approx([0.1, 1 / 30, 0])


def test_a_regret_is_acted_on_when_the_test_rows_could_not_show_it():
    runs = runs_with(a=[0.1, 0.14] * 5, b=[0.14, 0.1] * 5)
    small, large = (judged(runs, Scoring(rows, counts_mistakes=False)) for rows in (30, 30_000))
    assert 1.1 < small.regret == large.regret < 1 + (2 / 30) ** 0.5
    assert (small.is_settled, small.repeats_wanted) == (True, None)
    assert not large.is_settled
    assert large.repeats_wanted >= 20
    assert judged(runs, Scoring(30_000, counts_mistakes=False), tolerance=0.3).is_settled


def test_regret_is_in_terms_of_error_whichever_weight_is_heaviest():
    runs = runs_of(a=(0.1, 1, 1), b=(0.1, 1, 1)).assign(epr=0.1)
    runs["atp"] = np.ravel([[1, 1.1], [1.1, 1]] * 5)
    in_time = judged(runs, weights={"atp": 1}).regret
    assert in_time > 1
    assert judged(runs, weights={"epr": 1, "atp": 3, "urv": 0}).regret == pytest.approx(in_time**3)


def test_a_pick_that_may_break_its_limit_is_not_settled():
    runs = runs_with(a=np.linspace(0.1, 0.2, 10), b=np.linspace(0.8, 0.9, 10))
    assert not judged(runs, limits={"epr": 0.201}).is_settled
    assert judged(runs, limits={"epr": 0.5}).is_settled


def test_auto_stops_on_equal_algorithms_once_the_bound_is_small():
    runs = runs_of(50, noise=0.15, a=(0.1, 1, 1), b=(0.1, 1, 1), c=(0.1, 1, 1))
    looks = [is_settled(runs[runs["repeat"] < n], DecisionSettings.checked({})) for n in (5, 50)]
    assert looks == [False, True]


def test_the_papers_rules_give_no_regret_and_settle_by_resampling():
    clear = judged(usual_runs(), standardize="max").to_dict()
    assert (clear["as_good"], clear["regret"], clear["settled"]) == (["lm"], None, True)
    assert not judged(runs_of(a=(0.1, 1, 1), b=(0.1, 1, 1)), standardize="max").is_settled
