"""Games in which we mix algorithms and an opponent then chooses the weights.

`losses` has the axes (game, algorithm, criterion). Each program is rescaled so that its value is
near one, which turns the solver's absolute tolerance into the relative one that the method needs.
"""

from dataclasses import dataclass

import numpy as np

from decision.basics import EPS, Flags, Floats, fractions
from decision.linear_programs import Optimum, minimize_each
from decision.ranking import dominance
from decision.weights import WeightRanges

# An algorithm this many times worse than the value could only get a share below EPS.
_HOPELESS = 10 / EPS
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Play:
    """Both players' optimal strategies, and the loss that they lead to."""

    mix: Floats
    weights: Floats
    value: Floats


def open_game(losses: Floats, entrants: Flags) -> Play:
    """The game (13), (17) over all weights, with the leximax mix among the optimal ones.

    Each round lowers the largest loss among the free criteria, then holds those that stood in
    the way where they are. A round with a single optimum is the last.
    """
    players, equal = _players(losses, entrants)
    games, algorithms, criteria = losses.shape
    mix = np.eye(algorithms)[np.where(players, losses.max(axis=-1), np.inf).argmin(axis=-1)]
    weights = np.zeros((games, criteria))
    free = np.ones((games, criteria), dtype=bool)
    for round_ in range(criteria):
        going = np.flatnonzero(free.any(axis=-1))
        if not going.size:
            break
        mix[going], prices, unique = _lower_free_losses(
            losses[going], players[going], mix[going], free[going]
        )
        if round_ == 0:
            weights = fractions(prices)
        free[going] &= (prices <= EPS) & ~unique[:, None]
    return Play(_shared(mix, equal), weights, mixed_losses(mix, losses).max(axis=-1))


def constrained_game(losses: Floats, entrants: Flags, ranges: WeightRanges) -> Play:
    """The game in which the opponent must keep the weights within their ranges.

    By duality, the worst score of losses y is the least low y + spare z + width p
    over z, p >= 0 with y <= z + p. The prices of those rows are the weights above `low`.
    """
    players, equal = _players(losses, entrants)
    games, algorithms, criteria = losses.shape
    alone = ranges.worst_score(losses)
    best_alone = alone.min(axis=-1, where=players, initial=np.inf, keepdims=True)
    players &= alone <= _HOPELESS * best_alone
    counted = players[..., None] & (ranges.high > 0)
    scaled = np.where(counted, losses, 0) / np.where(best_alone > 0, best_alone, 1)[..., None]

    def for_each_game(block: Floats) -> Floats:
        return np.broadcast_to(block, (games, *block.shape))

    extra_cost = np.append(ranges.spare, ranges.high - ranges.low)
    extra_rows = -np.column_stack([np.ones(criteria), np.eye(criteria)])
    optimum = minimize_each(
        cost=np.hstack([scaled @ ranges.low, for_each_game(extra_cost)]),
        rows=np.dstack([scaled.swapaxes(1, 2), for_each_game(extra_rows)]),
        ceilings=np.zeros((games, criteria)),
        summed=np.pad(players * 1.0, ((0, 0), (0, criteria + 1))),
        total=1,
        lower=np.zeros((games, algorithms + 1 + criteria)),
    )
    mix = _cleaned(optimum.point[:, :algorithms], players)
    # Where z is zero the prices may leave weight over, and any criterion with room can take it.
    weights = np.minimum(ranges.low + optimum.prices, ranges.high)
    weights += (1 - weights.sum(axis=-1, keepdims=True)).clip(0) * fractions(ranges.high - weights)
    return Play(_shared(mix, equal), weights, ranges.worst_score(mixed_losses(mix, losses)))


def may_reach_value(losses: Floats, entrants: Flags, ranges: WeightRanges) -> Flags:
    """False where bounds alone show that no optimal weights lie in the ranges, failing (15)."""
    at_least = losses.min(axis=1, where=entrants[..., None], initial=np.inf).max(axis=-1)
    at_most = ranges.worst_score(losses).min(axis=-1, where=entrants, initial=np.inf)
    return reaches_value(at_most, at_least)


def reaches_value(constrained_value: Floats, open_value: Floats) -> Flags:
    """Test (15): the ranges hold optimal weights exactly when they cost the opponent nothing."""
    return constrained_value >= (1 - EPS) * open_value


def mixed_losses(mix: Floats, losses: Floats) -> Floats:
    """The expected loss of a mix on each criterion."""
    return np.einsum("...a,...ac->...c", mix, losses)


def _lower_free_losses(
    losses: Floats, players: Flags, mix: Floats, free: Flags
) -> tuple[Floats, Floats, Flags]:
    """One round: the better mix, the price of each criterion, and whether the mix is unique.

    The variables are the change of the mix and the largest free loss. No change is then exactly
    feasible, whatever rounding the earlier rounds left.
    """
    current = mixed_losses(mix, losses)
    units = np.where(free, current.max(axis=-1, where=free, initial=0, keepdims=True), current)
    movable = players & (losses <= _HOPELESS * units[:, None]).all(axis=-1)
    units = np.where(units > 0, units, 1)
    scaled = np.where(movable[..., None], losses, 0) / units[:, None]
    nothing, one = np.zeros((len(mix), 1)), np.ones((len(mix), 1))
    optimum = minimize_each(
        cost=np.hstack([0 * mix, one]),
        rows=np.dstack([scaled.swapaxes(1, 2), -1.0 * free]),
        ceilings=np.where(free, -current / units, 0),
        summed=np.hstack([movable, nothing]),
        total=0,
        lower=np.hstack([np.where(movable, -mix, 0), -one]),
    )
    better = _cleaned(mix + optimum.point[:, :-1], players)
    return better, optimum.prices, _is_unique(optimum, movable)


def _is_unique(optimum: Optimum, movable: Flags) -> Flags:
    """An optimum is unique when only its basic variables can move at no cost."""
    costless_shares = (movable & (optimum.reduced_costs[:, :-1] <= EPS)).sum(axis=-1)
    costless_slacks = (optimum.prices <= EPS).sum(axis=-1)
    return costless_shares + costless_slacks == optimum.prices.shape[-1]


def _players(losses: Floats, entrants: Flags) -> tuple[Flags, Flags]:
    """The undominated entrants, one for each group of equals; and who equals whom."""
    dominates, equal = dominance(losses, entrants)
    return entrants & ~(dominates | np.triu(equal, 1)).any(axis=-2), equal


def _cleaned(mix: Floats, players: Flags) -> Floats:
    return fractions(np.where(players & (mix > _ROUNDING), mix, 0))


def _shared(mix: Floats, equal: Flags) -> Floats:
    """Equal algorithms split their share, so that their order does not matter."""
    return np.einsum("ga,gab->gb", mix / equal.sum(axis=-1).clip(1), equal)
