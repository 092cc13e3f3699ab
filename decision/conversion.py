"""Larger-is-better values as costs. The conversion changes ratios, so the user must choose it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from decision.basics import DecisionError, Floats


@dataclass(frozen=True)
class Conversion:
    """The shortfall from a `best` possible value, or the reciprocal if there is none."""

    criterion: str
    best: float | Literal["reciprocal"]

    def to_cost(self, values: Floats | float) -> Floats:
        costs = self.from_cost(values)  # either conversion is its own inverse
        for value in np.extract(costs < 0, values)[:1]:
            raise DecisionError(f"{self.criterion!r} is {value:g}, which makes {self} negative")
        return costs

    def from_cost(self, costs: Floats | float) -> Floats:
        costs = np.asarray(costs, dtype=float)
        with np.errstate(divide="ignore"):
            return 1 / costs if self.best == "reciprocal" else self.best - costs

    def __str__(self) -> str:
        start = "1 /" if self.best == "reciprocal" else f"{self.best:g} -"
        return f"{start} {self.criterion}"
