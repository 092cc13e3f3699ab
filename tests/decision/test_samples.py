"""Intervals and typical values from repeats, and how sure a decision on them is."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import DecisionError, Samples, confidence, decide, intervals, settled

VALUES = np.random.default_rng(0).normal(10, 1, (4, 12))


def test_intervals_match_numpy_and_scipy():
    assert intervals(VALUES) == pytest.approx(np.quantile(VALUES, [0.05, 0.95], axis=1))
    assert intervals(VALUES, coverage=0.5) == pytest.approx(np.quantile(VALUES, [0.25, 0.75], 1))
    assert np.array_equal(intervals(VALUES, "range"), [VALUES.min(1), VALUES.max(1)])
    student = stats.t.interval(0.9, 11, VALUES.mean(1), stats.sem(VALUES, axis=1))
    assert intervals(VALUES, "mean") == pytest.approx(np.array(student))


@pytest.mark.parametrize("kind", ["central", "range", "mean"])
def test_degenerate_samples(kind):
    assert intervals([0.1], kind) == intervals([0.1] * 7, kind) == (0.1, 0.1)
    assert intervals([1, np.nan, 2, 4], kind) == intervals([1, 2, 4], kind)
    assert intervals([np.inf] * 3, kind) == intervals([np.nan] * 3, kind) == (np.inf, np.inf)
    assert intervals([1, 2, np.inf], kind)[1] == np.inf


def test_a_failure_counts_once_it_reaches_the_high_end():
    assert intervals([*range(19), np.inf])[1] == np.inf
    assert intervals([*range(20), np.inf])[1] == 19


def test_the_mean_interval_stays_above_the_best_run():
    assert intervals([1, 1, 30], "mean")[0] == 1


def test_impossible_intervals_are_refused():
    with pytest.raises(DecisionError, match="coverage"):
        intervals(VALUES, coverage=90)
    with pytest.raises(DecisionError, match="central, range or mean"):
        intervals(VALUES, "median")


def typical(runs, **options):
    return Samples(np.asarray(runs, dtype=float)[:, None], **options).typical()[:, 0]


def test_the_typical_value_is_the_geometric_mean():
    assert typical(VALUES) == pytest.approx(stats.gmean(VALUES, axis=1))
    assert typical([[80_000] * 7, [0.1] * 7]).tolist() == [80_000, 0.1]


@pytest.mark.parametrize("luck", [0, 1e-30, 0.04])
def test_the_best_run_counts_as_at_least_half_the_next(luck):
    assert typical([[luck] + [0.1] * 9]) == pytest.approx(0.1 * 0.5**0.1)


def test_a_count_is_its_mean_plus_one_half():
    assert typical([[0, 0, 0.1], [0, 0, 0]], counts={0: 1 / 30}) == pytest.approx(
        [1.5 / 30, 0.5 / 30]
    )
    assert typical([[0, 0, 0, 1]], rates=(0,)) == pytest.approx(1.5 / 4)


def test_a_failed_run_counts_as_the_worst_and_one_cut_short_as_no_better_than_usual():
    assert typical([[2, 4, np.inf]]) == pytest.approx(stats.gmean([2, 4, 4]))
    cut_short = np.array([[[False, False, True, True]]])
    assert typical([[2, 4, 0.1, 9]], cut_short=cut_short) == pytest.approx(
        stats.gmean([2, 4, 3, 9])
    )


def study(errors, **options):
    samples = Samples(np.asarray(errors, dtype=float)[:, None])
    low, high = (pd.DataFrame(end, columns=["error"]) for end in samples.ends())
    return decide(low, high, weights={"error": 1}, standardize="max", **options), samples


def simulated(gap, repeats, count):
    rng = np.random.default_rng(repeats)
    return (rng.normal([[10], [10 + gap]], 1, (2, repeats)) for _ in range(count))


@pytest.mark.slow
def test_identical_algorithms_are_seldom_told_apart():
    assert np.mean([confidence(*study(e)).confident for e in simulated(0, 10, 400)]) <= 0.1


def test_a_gap_of_two_deviations_is_called():
    studies = [study(errors) for errors in simulated(2, 10, 100)]
    assert np.mean([s[0].pick == "0" and confidence(*s).confident for s in studies]) >= 0.9


@pytest.mark.slow
def test_repeated_looks_seldom_settle_on_luck():
    def ever_settles(errors):
        return any(settled(*study(errors[:, :n]), resamples=500) for n in range(5, 55, 5))

    assert np.mean([ever_settles(errors) for errors in simulated(0, 50, 60)]) <= 0.1
    assert all(ever_settles(errors) for errors in simulated(3, 50, 10))


def test_pairing_reveals_a_small_steady_lead():
    splits = np.linspace(1, 2, 10)
    assert confidence(*study([splits, splits + 0.01])).shares == {"0": 1, "1": 0}
    assert not confidence(*study([splits, splits[::-1] + 0.01])).confident


def test_five_repeats_settle_only_when_the_runs_do_not_overlap():
    splits = np.linspace(1, 2, 5)
    assert not settled(*study([splits, splits + 0.01]))
    assert settled(*study([splits, splits + 2]))
    assert not settled(*study([splits[:4], splits[:4] + 2]))


def test_a_pick_just_under_its_limit_is_not_sure_though_every_resample_agrees():
    errors = [np.linspace(1, 2, 10), np.linspace(8, 9, 10)]
    close, clear = (study(errors, limits={"error": limit}) for limit in (2.01, 5))
    assert (confidence(*close).agreement, confidence(*close).near_limits) == (1, ["error"])
    assert not confidence(*close).confident
    assert not settled(*close)
    assert confidence(*clear).confident
