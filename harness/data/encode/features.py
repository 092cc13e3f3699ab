"""How typed columns become a network's inputs, and what that takes from the training rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from harness.common.errors import InputError
from harness.data.columns.column import Form
from harness.data.encode.ramps import NO_RAMPS, Ramps
from harness.data.screen.wild import NO_FENCES, Fences, tame
from harness.data.table import Table
from harness.data.values.cells import shown
from harness.settings.defaults import fallback

# Stored models name these, so a period must never change.
PERIODS = {"day": 86_400.0, "week": 7 * 86_400.0, "year": 365.2425 * 86_400.0}


@dataclass(frozen=True)
class Feature:
    """One input column's treatment.

    A number or a date is standardized, and a date also goes round each of its `cycles`. A
    category is one-hot over `form.labels`, or -1 and 1 if they are two. A missing cell, a number
    beyond the `fences` or an unseen category gives zeros, and so does a column that was constant
    in training. A tick box, a column of one value and blanks, gives 1 for that value and else -1.
    """

    form: Form
    mean: float = 0.0
    deviation: float = 0.0
    cycles: tuple[str, ...] = ()
    is_tick: bool = False
    fences: Fences = NO_FENCES
    # Whether a further input is 1 for a wild cell, which may be a signal as well as a slip.
    flags_wild: bool = False
    span: tuple[float, float] | None = None  # the least and the greatest training value
    missing_share: float = 0.0  # of the training rows
    ramps: Ramps = NO_RAMPS  # of the standardized value

    @property
    def is_scaled(self) -> bool:
        """Whether it gives a standardized value."""
        return self.form.kind != "categorical" and not self.is_tick

    @property
    def extra_names(self) -> list[str]:
        """The names of the inputs that it gives beside any standardized value."""
        name, labels = self.form.name, self.form.labels
        if self.form.kind == "categorical":
            shown_labels = labels if len(labels) > 2 else labels[-1:]
            return [f"{name}={label}" for label in shown_labels] or [name]
        if self.is_tick and self.form.kind == "date":
            return [f"{name}:filled"]
        if self.is_tick or self.flags_wild:
            return [f"{name}={self.mean:g}" if self.is_tick else f"{name}:wild"]
        return [f"{name}:{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos")]

    def write_extras(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill the zeroed columns `out` from numbers, seconds, or places in `form.labels`."""
        rows = np.flatnonzero(~np.isnan(values))
        if self.is_tick:
            out[:, 0] = np.where(np.isclose(values, self.mean, rtol=1e-6, atol=0), 1, -1)
        elif self.flags_wild:
            out[:, 0] = self.fences.exclude(values)
        elif len(self.form.labels) > 2:
            out[rows, values[rows].astype(int)] = 1
        elif len(self.form.labels) == 2:
            out[rows, 0] = 2 * values[rows] - 1
        for place, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * (values[rows] / PERIODS[cycle] % 1)
            out[rows, 2 * place], out[rows, 2 * place + 1] = np.sin(angle), np.cos(angle)


class Moments(NamedTuple):
    """Of each column's filled cells."""

    counts: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    least: np.ndarray
    greatest: np.ndarray


def fit_features(table: Table, rows: np.ndarray) -> list[Feature]:
    """Learn each input's treatment from `rows`."""
    block, most = table.block, table.options.max_categories or fallback("data", "max_categories")
    found = moments(_tamed_chunks(table, rows), block.has_gaps or bool(table.fences))
    features = []
    for place, (form, *each) in enumerate(zip(table.inputs, *map(list, found), strict=True)):
        count, mean, deviation, least, greatest = map(float, each)
        feature = Feature(form, missing_share=1 - count / len(rows))
        if place in table.fences:
            fences = table.fences[place]
            flags_wild = bool(fences.exclude(block.column(place, rows)).any())
            feature = replace(feature, fences=fences, flags_wild=flags_wild)
        elif least == greatest and count < len(rows):
            feature = replace(feature, is_tick=True)
        if form.kind == "categorical":
            feature = replace(feature, form=_commonest(form, block.column(place, rows), most))
        else:
            check_scale(form, mean, deviation)
            cycles = _cycles(block.column(place, rows)) if form.kind == "date" else ()
            span = (least, greatest) if count else None
            feature = replace(feature, mean=mean, deviation=deviation, cycles=cycles, span=span)
        features.append(feature)
    return features


def check_scale(form: Form, mean: float, deviation: float) -> None:
    if not abs(mean) + deviation < np.inf:
        raise InputError(f"{shown(form.name)} has values too large to scale, beyond 1e150")


def _tamed_chunks(table: Table, rows: np.ndarray) -> Iterator[np.ndarray]:
    return (tame(chunk, table.fences) for _, chunk in table.block.chunks(rows))


def moments(chunks: Iterable[np.ndarray], has_gaps: bool) -> Moments:
    """Each column's mean, deviation and extremes, in one pass that overwrites the chunks."""
    origin = np.empty(0)
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in chunks:
            if not len(origin):
                # Sums about one of the column's own values keep the digits of 1e9 + noise.
                first = np.isnan(chunk).argmin(axis=0) if has_gaps else 0
                origin = np.nan_to_num(chunk[first, np.arange(chunk.shape[1])])
                count, total, squares = np.zeros((3, chunk.shape[1]))
                least, greatest = np.full((2, chunk.shape[1]), np.nan)
            least = np.fmin(least, np.fmin.reduce(chunk))
            greatest = np.fmax(greatest, np.fmax.reduce(chunk))
            chunk -= origin
            count += len(chunk)
            if has_gaps:
                gaps = np.isnan(chunk)
                count -= gaps.sum(axis=0)
                chunk[gaps] = 0
            total += chunk.sum(axis=0)
            squares += np.einsum("ij,ij->j", chunk, chunk)
        mean, mean_square = total / np.maximum(count, 1), squares / np.maximum(count, 1)
        variance = mean_square - mean**2
        # What is left of a constant column is rounding error, which must not be magnified.
        noise = np.maximum(1e-14 * mean_square, (4e-16 * (origin + mean)) ** 2)
        variance[np.isfinite(variance) & (variance <= noise)] = 0
        return Moments(count, origin + mean, np.sqrt(variance), least, greatest)


def _commonest(form: Form, codes: np.ndarray, most: int) -> Form:
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(form.labels))
    chosen = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
    return replace(form, labels=tuple(form.labels[code] for code in chosen))


def _cycles(seconds: np.ndarray) -> tuple[str, ...]:
    """The cycles that the dates go round, and do not always meet at the same point."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds):
        return ()
    span = np.ptp(seconds)
    return tuple(
        cycle
        for cycle, period in PERIODS.items()
        if span >= 0.75 * period and abs(np.exp(2j * np.pi * (seconds / period % 1)).mean()) < 0.99
    )
