"""Sensitivity and schedules, checked by deciding again and by counting."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from decision import DecisionError, decide, schedule, sensitivity, working

as_in_the_paper = partial(decide, standardize="max")
CRITERIA = ["error", "time", "memory"]
RANGES = {"error": (0.2, 0.5), "time": (0.2, 0.5), "memory": (0.1, 0.5)}


def tables(count=15):
    rng = np.random.default_rng(0)
    return [pd.DataFrame(rng.uniform(1, 9, (5, 3)), [*"abcde"], CRITERIA) for _ in range(count)]


def pick_at(table, weights):
    return decide(table, weights=dict(zip(CRITERIA, weights, strict=True))).pick


def test_pareto_set_and_who_dominates_whom():
    table = pd.DataFrame({"x": [1, 4, 3, 4, 0], "y": [4, 1, 3, 3, 99]}, index=[*"abcde"])
    found = sensitivity(decide(table, weights={"x": 1, "y": 1}, limits={"y": 10}))
    assert (found.pareto, found.dominated_by) == (["a", "b", "c"], {"d": ["b", "c"]})
    assert found.regions == {"a": [[1, 0], [0.5, 0.5]], "b": [[0.5, 0.5], [0, 1]]}


def test_regions_tile_the_triangle_with_their_winners():
    for table in tables():
        found = sensitivity(decide(table, weights=None))
        areas = {}
        for name, corners in found.regions.items():
            assert pick_at(table, np.mean(corners, axis=0)) == name
            x, y, _ = np.transpose(corners)
            areas[name] = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1))
            assert found.areas[name] == pytest.approx(areas[name], abs=0.02)
        assert sum(areas.values()) == pytest.approx(1)


def test_the_flip_is_the_nearest_change_of_winner():
    start, trials = np.array([0.5, 0.3, 0.2]), np.random.default_rng(1).dirichlet([1] * 3, 20_000)
    for table in tables():
        decision = decide(table, weights=dict(zip(CRITERIA, start, strict=True)))
        flip, losses = sensitivity(decision).flip, np.log(table)
        flipped = trials[table.index[(trials @ losses.to_numpy().T).argmin(1)] != decision.pick]
        if flip is None:
            assert not len(flipped)
            continue
        scores = losses @ pd.Series(flip.weights)
        assert scores[flip.rival] == pytest.approx(scores[decision.pick])
        assert flip.moved <= abs(flipped - start).sum(axis=1).min() / 2 < flip.moved + 0.03


@pytest.mark.parametrize("choose", [decide, as_in_the_paper], ids=["ratio", "max"])
@pytest.mark.parametrize("weights", [RANGES, None, dict.fromkeys(CRITERIA, 1)])
@pytest.mark.slow
def test_every_loser_that_changes_the_pick_is_found(weights, choose):
    changes = 0
    for table in tables(25):
        low = table.mask(table < 2, 0)
        decision = choose(low, table, weights=weights)
        losers = table.index.difference(decision.winners)
        picks = {n: choose(low.drop(n), table.drop(n), weights=weights).pick for n in losers}
        expected = {name: pick for name, pick in picks.items() if pick != decision.pick}
        assert sensitivity(decision).pick_without == expected
        changes += len(expected)
    has_no_say = choose is decide and weights not in (RANGES, None)
    assert bool(changes) != has_no_say


def test_the_last_criterion_and_the_ranges_can_favour_another():
    table = pd.DataFrame([[2, 9, 7], [8, 4, 6], [10, 10, 10]], [*"abc"], CRITERIA)
    weights = {"error": (0.2, 0.4), "time": (0.3, 0.5), "memory": (0.1, 0.5)}
    found = sensitivity(as_in_the_paper(table, weights=weights))
    assert as_in_the_paper(table[["time", "memory", "error"]], weights=weights).pick == "a"
    assert (found.pick_with_last, found.rivals_in_ranges) == ({"error": "a"}, ["a"])


def test_a_nearly_constant_criterion_is_seen_to_drive_the_game():
    table = pd.DataFrame([[0.4, 1, 99], [0.05, 0.3, 100]], ["gd", "lbfgs"], CRITERIA)
    flat = sensitivity(as_in_the_paper(table, weights=None)).flat_criteria
    assert flat == pytest.approx({"memory": 0.01})
    assert (
        sensitivity(as_in_the_paper(table.assign(memory=[9, 99]), weights=None)).flat_criteria == {}
    )
    assert decide(table, weights=None).pick == "lbfgs"


def test_the_working_holds_the_numbers_of_each_step():
    low = pd.DataFrame({"error": [0, 1], "time": [1, 10]}, index=["a", "b"])
    high = pd.DataFrame({"error": [50, 4], "time": [4, 10]}, index=["a", "b"])
    weights = {"error": 3, "time": 1}
    steps = {s.heading: s.table for s in working(decide(low, high, weights=weights))}
    assert steps["Intervals to points"]["error"].tolist() == [25, 2.5]
    assert steps["Ratios to the best"].loc["a"].tolist() == pytest.approx([np.log(10), 0])
    steps = {s.heading: s.table for s in working(as_in_the_paper(low, high, weights=weights))}
    assert steps["Intervals to points (28)"]["error"].tolist() == pytest.approx([5, 2, 0.5])
    assert steps["Standardize (4)"].loc["a"].tolist() == pytest.approx([1, 0.2])
    assert steps["Score (7)"].loc["b"].tolist() == pytest.approx([0.3, 0.25, 0.55])


def test_a_schedule_is_within_one_training_of_the_mix_wherever_it_stops():
    rng = np.random.default_rng(0)
    for count in [1, 2, 3, 5, 8] * 6:
        mix = dict(zip("abcdefgh", rng.dirichlet([0.4] * count), strict=False))
        plan = np.array(schedule(mix | {"unused": 0}, 60))
        for name, share in mix.items():
            assert abs((plan == name).cumsum() - share * np.arange(1, 61)).max() < 1
        assert "unused" not in plan


@pytest.mark.parametrize(("mix", "count"), [({"a": 1}, 0), ({"a": 1}, 10**9), ({"a": 0}, 3)])
def test_an_impossible_schedule_is_refused(mix, count):
    with pytest.raises(DecisionError, match="schedule"):
        schedule(mix, count)
