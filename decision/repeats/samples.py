"""From repeated measurements to the intervals and typical values of a decision matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from decision.basics import DECIMALS, DecisionError, Flags, Floats, floor_of
from decision.matrix import Cells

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
    counts: Mapping[int, float] = field(default_factory=dict)  # criteria that count: their unit

    @property
    def repeats(self) -> int:
        return self.values.shape[-1]

    def ends(self, draws: np.ndarray | None = None) -> tuple[Floats, Floats]:
        """The low and high matrices, or a stack of them for a stack of `draws`.

        Draws are indices of repeats, with the axes (resample, algorithm or 1, 1, repeat).
        """
        values = _drawn(self.values, draws)
        ends = np.array(intervals(values, self.kind, self.coverage))
        if self.cut_short is not None and self.cut_short.any():
            complete = np.where(_drawn(self.cut_short, draws), np.nan, values)
            ends = np.maximum(ends, intervals(complete, self.kind, self.coverage))
        ends[..., self.rates] = values[..., self.rates, :].mean(axis=-1)
        return ends[0], ends[1]

    def typical(self, draws: np.ndarray | None = None) -> Floats:
        """The geometric mean of the runs; of a count, which may be zero, the mean plus one half."""
        runs = _drawn(self._tempered, draws)
        with np.errstate(divide="ignore"):
            geometric = np.exp(np.log(runs).mean(axis=-1))
        exact = geometric.clip(runs.min(axis=-1), runs.max(axis=-1))  # if all runs are equal
        return np.where(self.units > 0, runs.mean(axis=-1) + self.units / 2, exact)

    def cells(self, draws: np.ndarray | None = None) -> Cells:
        return Cells(*self.ends(draws), self.typical(draws))

    @cached_property
    def units(self) -> Floats:
        """By criterion, what one more of a count adds; zero where nothing is counted."""
        units = dict.fromkeys(self.rates, 1 / self.repeats) | dict(self.counts)
        return np.array([units.get(column, 0.0) for column in range(self.values.shape[1])])

    def differences(self, reference: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each algorithm's weighted log ratio to the `reference` mix, and its standard error."""
        typical = self.typical()
        typical = np.where(typical > 0, typical, 1)
        # The logarithm of a mean count is linearized, so that it too is a mean over the repeats.
        runs, centre = self._tempered, self._tempered.mean(axis=-1, keepdims=True)
        linear = np.log(typical)[..., None] + (runs - centre) / typical[..., None]
        logs = np.where(self.units[:, None] > 0, linear, np.log(np.where(runs > 0, runs, 1)))
        scores = np.einsum("acr,c->ar", logs, weights)
        paired = (scores - reference @ scores).round(DECIMALS)
        errors = paired.std(axis=-1, ddof=1) / np.sqrt(self.repeats)
        # Counts that agreed in every repeat so far may still differ by one in the next.
        least = np.array([self.counts.get(column, 0) for column in range(len(weights))])
        least = (weights * least / np.maximum(typical, reference @ typical)).max(axis=-1)
        return paired.mean(axis=-1), np.maximum(errors, least * (reference < 1) / self.repeats)

    @cached_property
    def _tempered(self) -> Floats:
        """The runs as they count in a typical value, where no accident may help."""
        cut_short = np.zeros_like(self.values, bool) if self.cut_short is None else self.cut_short
        complete = np.isfinite(self.values) & ~cut_short
        worst = self.values.max(axis=-1, where=complete, initial=0, keepdims=True)
        total = self.values.sum(axis=-1, where=complete, keepdims=True)
        usual = total / complete.sum(axis=-1, keepdims=True).clip(1)
        runs = np.where(np.isinf(self.values), worst, self.values)
        runs = np.where(complete, runs, np.fmax(runs, usual))
        # One run near zero would drag a geometric mean anywhere.
        floored = np.where(runs > 0, runs, floor_of(runs, axis=(0, 2))[:, None])
        second_best = np.sort(floored, axis=-1)[..., :2][..., -1:]
        return np.where(self.units[:, None] > 0, runs, np.maximum(floored, second_best / 2))


def _drawn(cells: np.ndarray, draws: np.ndarray | None) -> np.ndarray:
    return cells if draws is None else np.take_along_axis(cells[None], draws, axis=-1)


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
