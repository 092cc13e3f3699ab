"""From intervals to comparable losses: screening (27), points (28) and standardizing (4), (5).

Arrays of cells have the axes (matrix, algorithm, criterion), so that many are scaled at once.
"""

from dataclasses import dataclass

import numpy as np

from decision.basics import Flags, Floats
from decision.preferences import Preferences


@dataclass(frozen=True, eq=False)
class Scaled:
    """Each stage of the scaling. An infeasible algorithm's cells are zero."""

    feasible: Flags
    floored: Flags  # cells whose zero low end was raised
    floors: Floats
    points: Floats
    divisors: Floats
    losses: Floats  # the paper's k


def scale(low: Floats, high: Floats, preferences: Preferences) -> Scaled:
    """Screen by the limits, then put what is left on one scale."""
    acceptable = np.isfinite(low) & np.isfinite(high) & (high <= preferences.limits)
    feasible = np.asarray(acceptable.all(axis=-1))
    low, high = (np.where(feasible[..., None], end, 0.0) for end in (low, high))

    # Without a floor, the geometric mean would call [0, anything] perfect.
    ends = np.concatenate([low, high], axis=1)
    floors = ends.min(axis=1, where=ends > 0, initial=np.inf) / 2
    floored = (low == 0) & (high > 0)
    raised = np.where(floored, floors[:, None], low)
    points = np.where(low == high, low, np.sqrt(raised) * np.sqrt(high))

    divisors = np.where(preferences.divides_by_limit, preferences.limits, points.max(axis=1))
    losses = points / np.where(divisors > 0, divisors, 1.0)[:, None]
    return Scaled(feasible, floored, floors, points, divisors, losses)
