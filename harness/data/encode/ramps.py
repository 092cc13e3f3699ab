"""Piecewise-linear inputs, which let a small network bend in one column at a time."""

from typing import NamedTuple, Self

import numpy as np


class Ramps(NamedTuple):
    """Each rises from 0 to 1 between two neighbouring `knots`, less its mean in training."""

    knots: tuple[float, ...] = ()
    means: tuple[float, ...] = ()

    @classmethod
    def fit(cls, values: np.ndarray, count: int) -> Self:
        """Up to `count` ramps between quantiles; none where one would only repeat the column."""
        knots = np.unique(np.quantile(values, np.linspace(0, 1, count + 1), method="nearest"))
        if len(knots) < 3:
            return cls()
        plain = cls(tuple(knots.tolist()), (0.0,) * (len(knots) - 1))
        return plain._replace(means=tuple(plain.of(values).mean(0).tolist()))

    def of(self, values: np.ndarray) -> np.ndarray:
        """Rows x ramps."""
        # Ramps x rows first, so that the arithmetic runs along the long axis.
        knots = np.array(self.knots)[:, None]
        rises = (values - knots[:-1]) / (knots[1:] - knots[:-1])
        return (rises.clip(0, 1, out=rises) - np.array(self.means)[:, None]).T


NO_RAMPS = Ramps()
