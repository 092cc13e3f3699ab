"""From values to positions along an axis, with round ticks in human units."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from harness.common.units import display_unit, format_number

_LOG_FROM = 12  # the ratio of largest to smallest from which a linear axis hides the small
_MARGIN = 0.05
_EXTREME = 1e100  # values beyond it would overflow with the margin
_SECONDS_IN = {"min": 60, "h": 3600}


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    is_log: bool
    label: Callable[[float], str]

    @classmethod
    def around(
        cls, values: ArrayLike, label: Callable[[float], str], is_log: bool | None = None
    ) -> Self:
        """A scale that holds the finite values: by default logarithmic if they range widely."""
        shown = np.ravel(np.asarray(values, dtype=float))
        shown = shown[np.isfinite(shown) & (shown > 0 if is_log else True)]
        low, high = np.clip([shown.min(), shown.max()] if shown.size else [1, 1], None, _EXTREME)
        if is_log is None:
            is_log = bool(low > 0 and high >= _LOG_FROM * low)
        if is_log:
            low, high = max(low, 1 / _EXTREME), max(high, 1 / _EXTREME)
            margin = max((high / low) ** _MARGIN, 1.1)
            return cls(low / margin, high * margin, True, label)
        if low < high / 3 or low == high:
            low, high = min(low, 0), max(high, 0)
        margin = _MARGIN * (high - low or 1)
        return cls(low - margin, high + (margin if high > low else 1), False, label)

    def fraction(self, values: ArrayLike) -> np.ndarray:
        """How far along each value lies; one that is off the scale is held at its end."""
        held = np.clip(np.asarray(values, dtype=float), self.low, self.high)
        warp = np.log if self.is_log else np.asarray
        return (warp(held) - warp(self.low)) / (warp(self.high) - warp(self.low))

    def ticks(self, most: int) -> list[float]:
        """As many round values as can be had, up to `most`."""
        choices = self._log_ticks() if self.is_log else self._linear_ticks()
        inside = ([tick for tick in each if self.low <= tick <= self.high] for each in choices)
        return max((each for each in inside if len(each) <= most), key=len, default=[])

    def _linear_ticks(self) -> list[list[float]]:
        decade = 10.0 ** floor(log10(self.high - self.low))
        steps = (decade * factor for factor in (5, 2, 1, 0.5, 0.2))
        return [
            [n * step for n in range(ceil(self.low / step), floor(self.high / step) + 1)]
            for step in steps
        ]

    def _log_ticks(self) -> list[list[float]]:
        powers = range(floor(log10(self.low)), ceil(log10(self.high)) + 1)
        strides = (1, 2, 3, 5, 10, 20, 50)
        decades = [[10.0**power for power in powers if power % stride == 0] for stride in strides]
        finer = ([d * m for d in decades[0] for m in within] for within in ((1, 3), (1, 2, 5)))
        narrow = self._linear_ticks() if self.high < 3 * self.low else []
        return [*decades, *finer, *narrow]


def in_units_of(criterion: str) -> Callable[[float], str]:
    """Tick labels. Seconds stay seconds, since 100 of them are no round number of minutes."""

    def label(value: float) -> str:
        symbol, size = display_unit(value, criterion) if value else ("", 1)
        if symbol in _SECONDS_IN:
            symbol, size = "s", size / _SECONDS_IN[symbol]
        return f"{format_number(value / size)} {symbol}".rstrip()

    return label
