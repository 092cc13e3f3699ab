"""How a target becomes a network's outputs, and what may be predicted for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.data.columns.column import Column, Form
from harness.data.encode.features import check_scale, moments

_LEAST_ROWS = 20  # fewer may all have one sign by chance
_CEILINGS = (1.0, 100.0)  # of shares and of percentages
# A ceiling is real if this share of the rows lies within this share of it.
_CROWD, _NEAR = 0.05, 0.02

# Whether classes are predicted as if all were equally common; or, to the same end, the weights
# that the loss has given them already.
Balance = bool | Sequence[float]


@dataclass(frozen=True)
class Target:
    """One target's treatment.

    A number is standardized, and no prediction passes its `floor` or `ceiling`. A class is
    predicted where its probability is greatest, after multiplying by any `class_weights`.
    """

    form: Form
    mean: float = 0.0
    deviation: float = 0.0
    floor: float | None = None
    ceiling: float | None = None
    class_weights: tuple[float, ...] = ()

    @classmethod
    def fit(cls, column: Column, rows: np.ndarray, balance: Balance) -> "Target":
        """Learn from `rows` alone."""
        form, values = column.form, column.values[rows]
        if form.labels:
            counts = np.maximum(np.bincount(values, minlength=len(form.labels)), 1)
            if balance is False:
                return cls(form)
            given = 1 if balance is True else np.array(balance)
            return cls(form, class_weights=tuple((len(rows) / counts / given).tolist()))
        found = moments([values.astype(float)[:, None]], has_gaps=False)
        mean, deviation = float(found.means[0]), float(found.deviations[0])
        check_scale(form, mean, deviation)
        return cls(form, mean, deviation or abs(mean) or 1.0, *_bounds(values))

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest prediction."""
        floor, ceiling = self.floor, self.ceiling
        return -np.inf if floor is None else floor, np.inf if ceiling is None else ceiling


def _bounds(values: np.ndarray) -> tuple[float | None, float | None]:
    """A target of one sign keeps it, and a share stays within its whole."""
    if len(values) < _LEAST_ROWS:
        return None, None
    least, greatest = values.min(), values.max()
    if least < 0:
        return None, 0.0 if greatest <= 0 else None
    for ceiling in _CEILINGS:
        uses_the_scale = least <= ceiling / 2 and greatest <= ceiling
        if uses_the_scale and np.mean(values >= (1 - _NEAR) * ceiling) >= _CROWD:
            return 0.0, ceiling
    return 0.0, None
