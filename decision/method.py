"""Romanuke's method from screening to winners, on a stack of matrices at once.

One decision is a stack of one; resampling and what-if questions pass many.
"""

from dataclasses import dataclass

import numpy as np

from decision.basics import Flags, Floats, fractions
from decision.game import Play, constrained_game, may_reach_value, open_game, reaches_value
from decision.matrix import Cells
from decision.preferences import Preferences
from decision.ranking import contest
from decision.scaling import Scaled, scale

# Stacks are cut so that the pairwise comparisons of one part stay within about this many cells.
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The first axis counts the matrices."""

    scaled: Scaled
    shares: Floats  # the mix, or equal parts for tied winners; zeros if none is feasible
    weights: Floats
    value: Floats  # of the game, and NaN where none was played
    survivors: dict[str, Flags]  # after each of (7)-(11), where those rules apply

    def record(self, where: np.ndarray, play: Play) -> None:
        self.shares[where] = play.mix
        self.weights[where] = play.weights
        self.value[where] = play.value


def solve(cells: Cells, preferences: Preferences) -> Outcomes:
    """Decide on each matrix of a stack with the axes (matrix, algorithm, criterion)."""
    scaled = scale(cells, preferences)
    losses, feasible, ranges = scaled.losses, scaled.feasible, preferences.ranges
    count, _, criteria = losses.shape

    weights = np.zeros(criteria) if ranges is None else ranges.resolved()
    survivors = {} if ranges is None else contest(losses, weights, feasible)
    shares = fractions(survivors.get("11", feasible))
    outcomes = Outcomes(
        scaled, shares, np.tile(weights, (count, 1)), np.full(count, np.nan), survivors
    )
    if ranges is not None and ranges.are_points:
        return outcomes

    contested = feasible.sum(axis=-1) > 1
    if ranges is not None and preferences.rule == "romanuke":
        contested &= may_reach_value(losses, feasible, ranges)
    games = np.flatnonzero(contested)
    if not games.size:
        return outcomes

    play = open_game(losses[games], feasible[games])
    if ranges is None:
        outcomes.record(games, play)
        return outcomes

    within = constrained_game(losses[games], feasible[games], ranges)
    if preferences.rule == "constrained":
        outcomes.record(games, within)
    fits = reaches_value(within.value, play.value)
    outcomes.record(games[fits], Play(play.mix[fits], within.weights[fits], play.value[fits]))
    return outcomes


def winning_shares(cells: Cells, preferences: Preferences) -> Floats:
    """Each algorithm's share of the win in each matrix, for a stack of any height."""
    step = max(1, _PAIRS_AT_ONCE // cells.low.shape[1] ** 2)
    parts = (slice(start, start + step) for start in range(0, len(cells.low), step))
    return np.concatenate([solve(cells.part(part), preferences).shares for part in parts])
