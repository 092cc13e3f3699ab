"""The tolerance, array types and error that the whole package shares."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

EPS = 1e-9  # values closer than this, relatively, are equal
DECIMALS = 12  # of a logarithm; without rounding, equal values in other units would not tie
_LARGEST_LOGARITHM = 700

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]


class DecisionError(ValueError):
    """Input on which no decision can be made. The message is one line that names the cause."""


def number(value: object, what: str) -> float:
    """`value` as a float that is zero or more."""
    try:
        result = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        raise DecisionError(f"{what} must be a number, not {value!r}") from None
    if not result >= 0:
        raise DecisionError(f"{what} must be zero or more, not {result:g}")
    return result


def fractions(amounts: Floats | Flags) -> Floats:
    """`amounts` scaled to sum to one along the last axis; all zeros stay zeros."""
    total = amounts.sum(axis=-1, keepdims=True)
    return amounts / np.where(total > 0, total, 1.0)


def floor_of(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """What a zero counts as where ratios matter: half the least positive value, if there is one."""
    least = values.min(axis=axis, where=values > 0, initial=np.inf)
    return np.where(np.isfinite(least), least / 2, 0.0)


def factor_of(logarithm: float) -> float:
    """The exponential, kept finite so that JSON can hold it."""
    return float(np.exp(min(logarithm, _LARGEST_LOGARITHM)))
