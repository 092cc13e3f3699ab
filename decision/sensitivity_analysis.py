"""What would have to be different for another algorithm to win."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from decision.basics import EPS, Floats, fractions
from decision.game import constrained_game, open_game
from decision.matrix import Cells
from decision.method import winning_shares
from decision.ranking import contest, dominance
from decision.result import Decision
from decision.weights import fill_in_order

_FLAT = 0.1  # a criterion is nearly constant if its best value is within this of its worst
_DRIVING = 0.5  # and it drives the game from this weight on
_WEIGHT_DRAWS = 10_000  # areas are then good to about one percentage point


@dataclass(frozen=True)
class Flip:
    """The nearest weights at which a rival draws level with the pick."""

    rival: str
    moved: float  # the total weight taken from some criteria and given to another
    weights: dict[str, float]


@dataclass(frozen=True)
class Sensitivity:
    """Only feasible algorithms appear. Regions and areas are for point weights under rule (7)."""

    pareto: list[str]
    dominated_by: dict[str, list[str]] = field(default_factory=dict)
    # With two or three criteria: the corners, in order, of the weights for which each one wins.
    regions: dict[str, list[list[float]]] = field(default_factory=dict)
    areas: dict[str, float] = field(default_factory=dict)  # its fraction of all possible weights
    flip: Flip | None = None
    rivals_in_ranges: list[str] = field(default_factory=list)  # beat the pick at allowed weights
    pick_without: dict[str, str] = field(default_factory=dict)  # a loser -> the pick without it
    pick_with_last: dict[str, str] = field(default_factory=dict)  # a criterion put last -> pick
    flat_criteria: dict[str, float] = field(default_factory=dict)  # driving the game -> spread

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def sensitivity(decision: Decision) -> Sensitivity:
    """Question a decision: other weights, fewer algorithms, another order of criteria."""
    if len(decision.feasible) < 2:
        return Sensitivity(pareto=decision.feasible)
    dominates, _ = dominance(decision.losses, decision.is_feasible)
    efficient = decision.is_feasible & ~dominates.any(axis=0)
    pareto, front = decision.names(efficient), decision.losses[efficient]
    is_pure = decision.status == "pure"
    return Sensitivity(
        pareto=pareto,
        dominated_by={
            name: decision.names(dominates[:, column] & efficient)
            for column, name in enumerate(decision.matrix.algorithms)
            if dominates[:, column].any()
        },
        regions=_regions(pareto, front) if front.shape[1] in (2, 3) else {},
        areas=_areas(pareto, front),
        flip=_nearest_flip(decision, pareto, front) if is_pure else None,
        rivals_in_ranges=_rivals_in_ranges(decision, efficient) if is_pure else [],
        pick_without=_picks_without_losers(decision),
        pick_with_last=_picks_with_other_last(decision) if is_pure else {},
        flat_criteria={} if is_pure else _flat_criteria(decision),
    )


def _regions(names: list[str], losses: Floats) -> dict[str, list[list[float]]]:
    regions = {}
    for name, own in zip(names, losses, strict=True):
        corners = list(np.eye(len(own)))
        for rival in losses:
            corners = corners and _clip(corners, own - rival)
        distinct = dict.fromkeys(tuple(corner.round(12).tolist()) for corner in corners)
        if len(distinct) >= len(own):
            regions[name] = [list(corner) for corner in distinct]
    return regions


def _clip(corners: list[Floats], normal: Floats) -> list[Floats]:
    """The part of a convex polygon where normal . x <= 0 (Sutherland and Hodgman)."""
    kept = []
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        before, after = start @ normal, end @ normal
        if before <= 0:
            kept.append(start)
        if min(before, after) < 0 < max(before, after):
            kept.append(start + before / (before - after) * (end - start))
    return kept


def _areas(names: list[str], losses: Floats) -> dict[str, float]:
    weights = np.random.default_rng(0).dirichlet(np.ones(losses.shape[1]), _WEIGHT_DRAWS)
    distinct, group = np.unique(losses, axis=0, return_inverse=True)
    wins = np.bincount((weights @ distinct.T).argmin(axis=1), minlength=len(distinct))
    return dict(zip(names, (wins[group.ravel()] / _WEIGHT_DRAWS).tolist(), strict=True))


def _nearest_flip(decision: Decision, names: list[str], losses: Floats) -> Flip | None:
    """Weight is best moved to the rival's strongest criterion, from its weakest ones first."""
    weights, flips = decision.weight_vector, []
    for rival, gaps in zip(names, losses - _pick_losses(decision), strict=True):
        if gaps.min() >= 0:
            continue
        givers = np.flatnonzero(gaps > gaps.min())
        givers = givers[np.argsort(-gaps[givers])]
        gain_per_weight = gaps[givers] - gaps.min()
        taken = fill_in_order(weights[givers] * gain_per_weight, weights @ gaps) / gain_per_weight
        level = weights.copy()
        level[givers] = (level[givers] - taken).clip(0)
        level[gaps.argmin()] += taken.sum()
        named = dict(zip(decision.matrix.criteria, level.tolist(), strict=True))
        flips.append(Flip(rival, float(taken.sum()), named))
    return min(flips, key=lambda flip: flip.moved, default=None)


def _rivals_in_ranges(decision: Decision, efficient: np.ndarray) -> list[str]:
    ranges, own = decision.preferences.ranges, _pick_losses(decision)
    assert ranges is not None
    return decision.names(efficient & (ranges.worst_score(own - decision.losses) > EPS * own.max()))


def _picks_without_losers(decision: Decision) -> dict[str, str]:
    matrix = decision.matrix
    losers = np.flatnonzero(_influential(decision) & (decision.shares <= EPS))
    if not losers.size:
        return {}
    dropped = (losers[:, None] == np.arange(len(matrix.algorithms)))[..., None]
    without = Cells(*(np.where(dropped, np.inf, each) for each in matrix.cells))
    shares = winning_shares(without, decision.preferences)
    names = [matrix.algorithms[loser] for loser in losers]
    return _changed_picks(decision, dict(zip(names, shares, strict=True)))


def _influential(decision: Decision) -> np.ndarray:
    """Who sets a divisor or a floor, or plays in a game of test (15). Nobody else can matter."""
    scaled, matrix, ranges = decision.outcomes.scaled, decision.matrix, decision.preferences.ranges
    is_lowest = (np.array(matrix.cells) == 2 * scaled.floors[0]).any(axis=0)
    sets_floor = scaled.floored[0].any(axis=0) & is_lowest
    sets_divisor = (decision.points == scaled.divisors[0]) & (decision.points > 0)
    sole = sets_divisor & (sets_divisor.sum(axis=0) == 1)
    influential = (sets_floor | sole).any(axis=1)
    if ranges is not None and not ranges.are_points and decision.status == "pure":
        influential |= open_game(scaled.losses, scaled.feasible).mix[0] > 0
        influential |= constrained_game(scaled.losses, scaled.feasible, ranges).mix[0] > 0
    return influential & decision.is_feasible


def _picks_with_other_last(decision: Decision) -> dict[str, str]:
    ranges, criteria = decision.preferences.ranges, decision.matrix.criteria
    assert ranges is not None
    shares = {}
    for last, name in enumerate(criteria[:-1]):
        # Test (15) ignores the order, so only the resolved weights can change.
        weights = ranges.resolved(last)
        shares[name] = fractions(contest(decision.losses, weights, decision.is_feasible)["11"])
    return _changed_picks(decision, shares)


def _changed_picks(decision: Decision, shares_if: dict[str, Floats]) -> dict[str, str]:
    """The new leader in each case in which the pick no longer leads."""
    algorithms = decision.matrix.algorithms
    own = algorithms.index(decision.pick)
    return {
        case: algorithms[shares.argmax()]
        for case, shares in shares_if.items()
        if shares[own] < shares.max() - EPS
    }


def _flat_criteria(decision: Decision) -> dict[str, float]:
    losses = decision.losses[decision.is_feasible]
    worst = losses.max(axis=0)
    spreads = np.ptp(losses, axis=0) / np.where(worst > 0, worst, 1)
    # An exactly constant criterion takes all the weight too, but leaves the mix to the others.
    flat = (spreads > EPS) & (spreads <= _FLAT)
    if decision.weight_vector[flat].sum() < _DRIVING or flat.all():
        return {}
    driving = np.flatnonzero(flat & (decision.weight_vector > EPS))
    return {decision.matrix.criteria[column]: float(spreads[column]) for column in driving}


def _pick_losses(decision: Decision) -> Floats:
    return decision.losses[decision.matrix.algorithms.index(decision.pick)]
