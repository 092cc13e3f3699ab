"""The weight that a user gives to each row."""

from typing import Any

import numpy as np

from harness.common.errors import InputError


def checked_weights(given: Any, rows: int, name: str = "sample_weight") -> np.ndarray:
    """One for each of so many rows, from a tensor, an array or a list."""
    try:
        weights = np.array(
            given.detach().cpu().numpy() if hasattr(given, "detach") else given, float
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, one for each row") from None
    if weights.size != rows:
        raise InputError(f"{name} has {weights.size:,} values, but there are {rows:,} rows")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(f"{name} needs a number from zero up in every row, and not all zero")
    return weights.ravel()
