"""The bound on what the pick gives away, against SciPy and against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from decision import Samples, decide, regret


def bound(errors, counts=None, **options):
    """The pick's position, and its regret, from a row of paired errors for each algorithm."""
    samples = Samples(np.asarray(errors, dtype=float)[:, None], counts=counts or {})
    low, high, typical = (pd.DataFrame(each, columns=["error"]) for each in samples.cells())
    decision = decide(low, high, typical=typical, weights={"error": 1})
    return int(decision.pick), regret(decision, samples, **options)


def test_with_one_rival_it_is_students_paired_bound():
    logs = np.random.default_rng(2).normal(0, 0.1, (2, 10))
    pick, found = bound(np.exp(logs))
    paired = stats.ttest_rel(logs[pick], logs[1 - pick], alternative="less")
    assert 1 < found.factor == pytest.approx(np.exp(paired.confidence_interval(0.9).high))


def test_with_several_rivals_it_has_dunnetts_critical_value():
    wobble = 0.1 * np.array([1, -1] * 5)
    _, found = bound(np.exp([0 * wobble - 1e-6, *[wobble] * 6]))
    shape = (1 + np.eye(6)) / 2
    critical = np.full(6, np.log(found.factor) / stats.sem(wobble))
    chance = stats.multivariate_t(shape=shape, df=9).cdf(critical, random_state=0)
    assert chance == pytest.approx(0.9, abs=0.003)


@pytest.mark.parametrize(("rivals", "gap"), [(1, 0.06), (2, 0.08), (6, 0.1)])
@pytest.mark.slow
def test_it_holds_nine_times_in_ten_where_rivals_are_hardest_to_see_through(rivals, gap):
    rng, truth = np.random.default_rng(0), np.array([0] + [gap] * rivals)
    holds = []
    for _ in range(300):
        splits, own = rng.normal(0, 0.1, 10), rng.normal(0, 0.1, (rivals + 1, 10))
        pick, found = bound(np.exp(truth[:, None] + splits + own))
        holds.append(truth[pick] <= np.log(found.factor))
    assert 0.87 <= np.mean(holds) < 0.99  # 300 studies have a standard error of 0.017


def test_it_holds_for_rare_mistakes_that_ten_repeats_may_never_show():
    rng, rates = np.random.default_rng(0), np.array([0.1, 0])
    studies = (bound(rng.poisson(rates[:, None], (2, 10)), {0: 1}) for _ in range(200))
    assert np.mean([(rates[pick] + 0.5) / 0.5 <= found.factor for pick, found in studies]) >= 0.9


def test_pairing_reveals_a_small_steady_lead():
    splits = np.linspace(1, 2, 10)
    _, paired = bound([splits, 1.1 * splits])
    assert (paired.factor, paired.as_good, paired.behind) == (1, ["0"], ["1"])
    _, shuffled = bound([splits, 1.1 * splits[::-1]])
    assert (shuffled.is_small, shuffled.behind) == (False, [])


def test_hopeless_rivals_do_not_widen_it():
    errors = np.random.default_rng(0).lognormal(0, 0.1, (8, 10))
    errors[2:] *= 50
    assert bound(errors)[1].factor == pytest.approx(bound(errors[:2])[1].factor)


def test_as_good_takes_evidence_of_being_close():
    splits = np.linspace(1, 2, 10)
    erratic = 1.01 * splits * np.array([1.25, 0.8] * 5)
    _, found = bound([1.2 * splits, 1.03 * splits, splits, erratic])
    assert (found.as_good, found.behind) == (["2", "1"], ["1", "0"])


def test_noise_in_the_data_does_not_make_a_proven_loser_as_good():
    splits = np.linspace(1, 2, 10)
    _, found = bound([splits, 1.2 * splits], noise={"error": 0.5})
    assert (found.tolerated, found.as_good) == (pytest.approx(1.5), ["0"])


def test_one_repeat_gives_no_bound():
    assert bound([[1], [2]]) == (0, None)
