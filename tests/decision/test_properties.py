"""What must hold on any matrix, tried on seeded random ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from decision import decide, working
from decision.matrix import Cells
from decision.method import winning_shares
from decision.weights import WeightRanges

pytestmark = pytest.mark.slow

SEEDS = range(12)


def random_ends(rng, spread):
    shape = rng.integers(2, 8), rng.integers(2, 5)
    if spread == "coarse":  # full of ties and zeros
        low = rng.integers(0, 4, shape) * 1.0
        high = low + rng.integers(0, 2, shape)
    else:
        low = 10 ** rng.uniform(*{"narrow": (0, 1), "vast": (-7, 7)}[spread], shape)
        high = low * rng.uniform(1, 2, shape)
    labels = [f"a{row}" for row in range(shape[0])], [f"c{column}" for column in range(shape[1])]
    return pd.DataFrame(low, *labels), pd.DataFrame(high, *labels)


def random_ranges(rng, criteria):
    centre = rng.dirichlet(np.ones(len(criteria)))
    low = centre * rng.choice([0, 0.5, 0.9], len(criteria))
    high = np.minimum(centre + rng.choice([0.01, 0.2, 1], len(criteria)), 1)
    return dict(zip(criteria, zip(low, high, strict=True), strict=True))


@pytest.fixture(params=["coarse", "narrow", "vast"])
def spread(request):
    return request.param


@pytest.fixture(params=["ratio", "max"])
def standardize(request):
    return request.param


@pytest.fixture(params=["points", "ranges", "constrained", "unknown"])
def problems(request, spread, standardize):
    def problem(seed):
        rng = np.random.default_rng(seed)
        low, high = random_ends(rng, spread)
        points = dict(zip(low, [1, *rng.integers(0, 3, low.shape[1] - 1)], strict=True))
        weights = {"points": points, "unknown": None}.get(request.param, random_ranges(rng, [*low]))
        rule = "constrained" if request.param == "constrained" else "romanuke"
        return rng, low, high, {"weights": weights, "rule": rule, "standardize": standardize}

    return map(problem, SEEDS)


def test_a_dominated_algorithm_never_wins(problems):
    for rng, low, high, options in problems:
        model, criterion = decide(low, high, **options).pick, rng.choice(low.columns)
        for end in (low, high):
            end.loc["worse"] = end.loc[model]
        high.loc["worse", criterion] = 1.5 * high.loc[model, criterion] + 1e-3
        assert "worse" not in decide(low[::-1], high[::-1], **options).winners


def test_units_change_nothing(problems):
    for rng, low, high, options in problems:
        factors = 10 ** rng.uniform(-12, 12, low.shape[1])
        before, after = (decide(low * f, high * f, **options) for f in (1, factors))
        assert (after.winners, after.route) == (before.winners, before.route)
        assert after.shares == pytest.approx(before.shares, abs=1e-7)


def test_order_of_algorithms_changes_nothing(problems):
    for rng, low, high, options in problems:
        order = rng.permutation(len(low))
        before, after = decide(low, high, **options), decide(low.iloc[order], high, **options)
        assert after.shares == pytest.approx(before.shares[order], abs=1e-7)


def test_weights_sum_to_one_within_their_ranges(problems):
    for _, low, high, options in problems:
        decision = decide(low, high, **options)
        weights, ranges = decision.weight_vector, decision.preferences.ranges
        assert weights.sum() == pytest.approx(1)
        assert (weights >= (ranges.low if ranges else 0) - 1e-9).all()
        assert (weights <= (ranges.high if ranges else 1) + 1e-9).all()


def test_a_stack_decides_as_its_matrices_do_alone(problems):
    rng, low, high, options = next(problems)
    factors = rng.choice([0.5, 1, 2, np.inf], (20, *low.shape), p=[0.3, 0.3, 0.3, 0.1])
    lows, highs = ([(end + 1e-6) * factor for factor in factors] for end in (low, high))
    alone = [decide(*ends, **options) for ends in zip(lows, highs, strict=True)]
    stack = Cells(*map(np.array, zip(*(one.matrix.cells for one in alone), strict=True)))
    together = winning_shares(stack, alone[0].preferences)
    assert together == pytest.approx(np.array([one.shares for one in alone]), abs=1e-7)


def test_the_working_follows_the_route(problems):
    for _, low, high, options in problems:
        decision = decide(low, high, **options)
        assert [label for step in working(decision) for label in step.labels] == decision.route


@pytest.mark.parametrize("rule", ["open", "constrained"])
def test_both_strategies_certify_the_value_of_a_game(spread, rule, standardize):
    for rng in map(np.random.default_rng, SEEDS):
        low, high = random_ends(rng, spread)
        ranges = None if rule == "open" else random_ranges(rng, [*low])
        decision = decide(low, high, weights=ranges, rule="constrained", standardize=standardize)
        losses = decision.shares @ decision.losses
        bounds = list(ranges.values()) if ranges else (0, 1)
        opponent = linprog(
            -losses / losses.max(initial=1e-300), A_eq=[0 * losses + 1], b_eq=[1], bounds=bounds
        )
        assert losses @ opponent.x == pytest.approx(decision.value, rel=1e-6)
        assert min(decision.scores.values()) == pytest.approx(decision.value, rel=1e-6)


def least_sums_of_largest(losses):
    """Leximax by another road (Ogryczak): minimize the sum of the k largest, for k = 1, 2, ..."""
    algorithms, criteria = losses.shape
    block = np.column_stack([-np.ones(criteria), -np.eye(criteria)])
    rows = np.hstack([np.tile(losses.T, (criteria, 1)), np.kron(np.eye(criteria), block)])
    ceilings, sums = np.zeros(len(rows)), []
    is_share = np.arange(rows.shape[1]) < algorithms
    for k in range(criteria):
        cost = np.append(
            np.zeros(algorithms), np.kron(np.eye(criteria)[k], [k + 1] + [1] * criteria)
        )
        sums.append(linprog(cost, rows, ceilings, [is_share * 1.0], [1]).fun)
        rows, ceilings = np.vstack([rows, cost]), np.append(ceilings, sums[-1] + 1e-10)
    return sums


def test_the_mix_is_leximax(standardize):
    for rng in map(np.random.default_rng, range(40)):
        decision = decide(random_ends(rng, "coarse")[1], weights=None, standardize=standardize)
        largest_first = np.sort(decision.shares @ decision.losses)[::-1]
        expected = least_sums_of_largest(decision.losses)
        assert largest_first.cumsum() == pytest.approx(expected, abs=1e-6)


def test_resolved_weights_solve_the_papers_minimax_problem():
    for rng in map(np.random.default_rng, range(40)):
        criteria = list("abcde"[: rng.integers(2, 6)])
        given = random_ranges(rng, criteria)
        low, high = np.transpose(list(given.values()))
        claims, count = np.append(high[:-1], 1 - low[:-1].sum()), len(criteria)
        best = linprog(
            [0] * count + [-1],
            np.column_stack([-np.eye(count), claims]),
            np.zeros(count),
            [[1] * count + [0]],
            [1],
            bounds=[*given.values(), (0, None)],
        )
        weights = WeightRanges.checked(given, criteria).resolved()
        assert (weights / claims).min() == pytest.approx(-best.fun)


@pytest.mark.parametrize(("outside", "status"), [(1e-11, "mixed"), (1e-8, "pure")])
@pytest.mark.parametrize("limit", [10, 1e9])
def test_the_range_test_is_as_fine_as_its_tolerance_at_any_scale(outside, status, limit):
    table = pd.DataFrame({"x": [2, 8], "y": [8, 2]})
    weights, limits = {"x": (0.5 + outside, 0.7), "y": (0.3, 0.5)}, dict.fromkeys("xy", limit)
    assert decide(table, weights=weights, limits=limits, standardize="limit").status == status


def test_the_constrained_game_spans_point_weights_and_the_open_game():
    table = pd.DataFrame({"x": [2, 8, 7], "y": [8, 5, 7]}, index=[*"abc"])

    def constrained(x, y):
        return decide(table, weights={"x": x, "y": y}, rule="constrained")

    assert constrained((0, 1), (0, 1)).mix == pytest.approx(decide(table, weights=None).mix)
    assert constrained(0.9, 0.1).route[-2:] == ["6", "7"]
    narrow = constrained((0.8, 0.9), (0.1, 0.2))
    assert (narrow.winners, narrow.route[-1]) == (["a"], "constrained")
    assert narrow.value == pytest.approx(0.2 * np.log(8 / 5))
