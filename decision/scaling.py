"""From intervals to comparable losses: screening (27), points, and standardizing.

Arrays of cells have the axes (matrix, algorithm, criterion), so that many are scaled at once.
"""

from dataclasses import dataclass

import numpy as np

from decision.basics import DECIMALS, Flags, Floats, floor_of
from decision.matrix import Cells
from decision.preferences import Preferences


@dataclass(frozen=True, eq=False)
class Scaled:
    """Each stage of the scaling. An infeasible algorithm's cells are zero."""

    feasible: Flags
    floored: Flags  # cells in which a zero was raised
    floors: Floats
    points: Floats
    divisors: Floats
    losses: Floats  # the paper's k


def scale(cells: Cells, preferences: Preferences) -> Scaled:
    """Screen by the limits, then put what is left on one scale."""
    low, high, typical = cells
    acceptable = np.isfinite(low) & np.isfinite(high) & (high <= preferences.limits)
    feasible = np.asarray(acceptable.all(axis=-1))
    low, high, typical = (np.where(feasible[..., None], each, 0.0) for each in cells)
    if preferences.standardize == "ratio":
        return _against_the_best(typical, feasible)
    return _as_in_the_paper(low, high, feasible, preferences)


def _against_the_best(typical: Floats, feasible: Flags) -> Scaled:
    """Logarithms of ratios, whose differences do not depend on who else takes part."""
    counted, floors = feasible[..., None], floor_of(typical, axis=1)
    floored = counted & (typical == 0) & (floors[:, None] > 0)
    points = np.where(floored, floors[:, None], typical)
    best = points.min(axis=1, where=counted, initial=np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        losses = np.where(points > 0, np.log(points) - np.log(best[:, None]), 0.0)
    return Scaled(feasible, floored, floors, points, best, losses.round(DECIMALS))


def _as_in_the_paper(
    low: Floats, high: Floats, feasible: Flags, preferences: Preferences
) -> Scaled:
    """The geometric mean of the ends (28), over the worst value (4) or the limit (5)."""
    # Without a floor, the geometric mean would call [0, anything] perfect.
    floors = floor_of(np.concatenate([low, high], axis=1), axis=1)
    floored = (low == 0) & (high > 0)
    raised = np.where(floored, floors[:, None], low)
    points = np.where(low == high, low, np.sqrt(raised) * np.sqrt(high))

    divisors = np.where(preferences.divides_by_limit, preferences.limits, points.max(axis=1))
    losses = points / np.where(divisors > 0, divisors, 1.0)[:, None]
    return Scaled(feasible, floored, floors, points, divisors, losses)
