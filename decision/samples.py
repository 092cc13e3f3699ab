"""From repeated measurements to the intervals of a decision matrix."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from decision.basics import DecisionError, Flags, Floats

IntervalKind = Literal["central", "range", "mean"]


def intervals(
    values: Floats, kind: IntervalKind = "central", coverage: float = 0.9
) -> tuple[Floats, Floats]:
    """The low and high ends over the last axis of `values`.

    `central` holds the middle `coverage` of the values, `range` all of them, and `mean` is
    Student's confidence interval of their mean. NaN is an absent value. Infinity is a failure:
    any end that it enters is infinite, as is the interval of no values.
    """
    if kind not in get_args(IntervalKind):
        raise DecisionError(f"interval must be central, range or mean, not {kind!r}")
    if not 0 < coverage < 1:
        raise DecisionError(f"coverage must lie between 0 and 1, not {coverage:g}")
    ordered = np.sort(np.asarray(values, dtype=float), axis=-1)  # NaN goes last
    count = (~np.isnan(ordered)).sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        if kind == "mean":
            low, high = _around_mean(ordered, count, coverage)
        else:
            tail = (1 - coverage) / 2 if kind == "central" else 0
            low, high = _quantile(ordered, count, tail), _quantile(ordered, count, 1 - tail)
    return np.where(np.isnan(low), np.inf, low), np.where(np.isnan(high), np.inf, high)


@dataclass(frozen=True, eq=False)
class Samples:
    """Paired measurements with the axes (algorithm, criterion, repeat), and how to sum them up."""

    values: Floats
    kind: IntervalKind = "central"
    coverage: float = 0.9
    cut_short: Flags | None = None  # values that may raise an interval but never lower it
    rates: tuple[int, ...] = ()  # criteria of zeros and ones, which count by their mean

    @property
    def repeats(self) -> int:
        return self.values.shape[-1]

    def ends(self, draws: np.ndarray | None = None) -> tuple[Floats, Floats]:
        """The low and high matrices, or a stack of them for a stack of `draws`.

        Draws are indices of repeats, with the axes (resample, algorithm or 1, 1, repeat).
        """

        def drawn(cells: np.ndarray) -> np.ndarray:
            return cells if draws is None else np.take_along_axis(cells[None], draws, axis=-1)

        values = drawn(self.values)
        ends = np.array(intervals(values, self.kind, self.coverage))
        if self.cut_short is not None and self.cut_short.any():
            complete = np.where(drawn(self.cut_short), np.nan, values)
            ends = np.maximum(ends, intervals(complete, self.kind, self.coverage))
        ends[..., self.rates] = values[..., self.rates, :].mean(axis=-1)
        return ends[0], ends[1]


def _quantile(ordered: Floats, count: np.ndarray, level: float) -> Floats:
    """NumPy's default quantile, which itself gives NaN next to an infinite value."""
    position = np.round(level * (count - 1).clip(0), 9)
    below, above = (
        np.take_along_axis(ordered, step(position).astype(int)[..., None], axis=-1)[..., 0]
        for step in (np.floor, np.ceil)
    )
    return np.where(below == above, below, below + position % 1 * (above - below))


def _around_mean(ordered: Floats, count: np.ndarray, coverage: float) -> tuple[Floats, Floats]:
    from scipy.special import stdtrit

    # Measured from the smallest value, equal values give an exact point.
    least = ordered[..., 0]
    excess = np.where(np.isnan(ordered), np.nan, ordered - least[..., None])
    mean = np.nansum(excess, axis=-1) / count
    freedom = (count - 1).clip(1)
    error = np.sqrt(np.nansum((excess - mean[..., None]) ** 2, axis=-1) / freedom / count)
    factors = stdtrit(np.arange(ordered.shape[-1] + 1), (1 + coverage) / 2)
    margin = factors[freedom] * error
    # A low end below every run would reward noise, through the geometric mean of the ends.
    return least + np.maximum(mean - margin, 0), least + mean + margin
