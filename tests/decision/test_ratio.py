"""The default standardization: ratios to the best."""

import numpy as np
import pandas as pd
import pytest

from decision import decide

WEIGHTS = {"error": 0.95, "time": 0.04, "memory": 0.01}


def table(**rows):
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(WEIGHTS))


def test_the_pick_has_the_least_weighted_product():
    for rng in map(np.random.default_rng, range(30)):
        values, weights = 10 ** rng.uniform(-9, 3, (6, 3)), rng.dirichlet([1] * 3)
        named = dict(zip(WEIGHTS, weights, strict=True))
        decision = decide(pd.DataFrame(values, columns=list(WEIGHTS)), weights=named)
        products = (values**weights).prod(axis=1)
        assert decision.pick == str(products.argmin())
        gaps = (products / products.min()) ** (1 / weights.max())
        assert list(decision.gaps.values()) == pytest.approx(gaps)


def test_a_newcomer_either_wins_or_changes_nothing():
    stayed = 0
    for rng in map(np.random.default_rng, range(100)):
        low = pd.DataFrame(10 ** rng.uniform(-1, 1, (5, 3)), [*"abcde"], list(WEIGHTS))
        low.loc["new"] = 10 ** rng.uniform(-6, 6, 3)
        high = low * rng.uniform(1, 3, low.shape)
        weights = dict(zip(WEIGHTS, rng.dirichlet([1] * 3), strict=True))
        before, after = (decide(low[:n], high[:n], weights=weights) for n in (5, 6))
        if after.pick != "new":
            assert before.gaps == pytest.approx({name: after.gaps[name] for name in "abcde"})
            stayed += 1
    assert stayed > 30


def test_orders_of_magnitude_count():
    cells = table(exact=(1e-9, 5, 50), rough=(1e-4, 1, 1), useless=(1, 1, 1))
    assert decide(cells, weights=WEIGHTS).pick == "exact"
    assert decide(cells, weights=WEIGHTS, standardize="max").pick == "rough"


@pytest.mark.parametrize(("error", "pick"), [(1.10, "quick"), (1.11, "slow")])
def test_ten_times_the_time_is_worth_a_tenth_of_the_error(error, pick):
    assert decide(table(slow=(1, 10, 1), quick=(error, 1, 1)), weights=WEIGHTS).pick == pick


def test_a_zero_counts_as_half_the_smallest_positive_value():
    decision = decide(table(a=(0, 1, 0), b=(0.1, 1, 0), c=(0.4, 1, 0)), weights=WEIGHTS)
    assert decision.gaps == pytest.approx({"a": 1, "b": 2, "c": 8})


def test_a_typical_value_takes_the_place_of_the_middle_but_not_of_the_limit():
    low, high = table(a=(1, 1, 1), b=(2, 1, 1)), table(a=(9, 1, 1), b=(4, 1, 1))
    options = {"weights": WEIGHTS, "typical": table(b=(3, 1, 1), a=(2, 1, 1))}
    assert decide(low, high, weights=WEIGHTS).pick == "b"
    assert decide(low, high, **options).pick == "a"
    assert decide(low, high, limits={"error": 5}, **options).pick == "b"


def test_with_unknown_weights_the_largest_ratio_is_made_least():
    decision = decide(table(exact=(1, 10, 1), quick=(1000, 1, 1)), weights=None)
    assert decision.mix == pytest.approx({"exact": 0.75, "quick": 0.25})
    assert decision.gaps is None
