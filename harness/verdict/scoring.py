"""What a study's error was measured on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.settings.study import Settings


@dataclass(frozen=True)
class Scoring:
    """The test rows, and the kind of error."""

    test_rows: int  # zero for a problem, whose error is exact
    counts_mistakes: bool  # rather than summing squares
    dtype: str = "float32"

    @classmethod
    def of(cls, settings: Settings, environment: dict[str, Any]) -> Self:
        data = environment["data"]
        return cls.for_task(settings, data["task"], data["split"]["test"])

    @classmethod
    def for_task(cls, settings: Settings, task: str, test_rows: int) -> Self:
        counts = task == "classification" or settings.epr.tolerance is not None
        return cls(test_rows, counts, settings.dtype)

    @property
    def one_row(self) -> float:
        """A test row's share."""
        return 1 / self.test_rows if self.test_rows else 0.0

    def noise(self, error: float) -> float:
        """The relative standard error of such an error: binomial, or that of a normal variance."""
        variance = max(1 - error, 0) / error if self.counts_mistakes else 2
        return float(np.sqrt(variance * self.one_row))
