"""Whether the target wanders in time, so that a random split would flatter a model.

It wanders if what the inputs and a smooth trend leave of it is alike in neighbouring moments, yet
rough from one to the next. Noise about a curve is not alike, and an exact curve is not rough.
"""

import re
from collections.abc import Iterator
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.data.columns.column import Column, Form
from harness.data.screen.sample import Sample, linear_fit, standard_scores
from harness.data.values.cells import name_words

MOST_UNDATED = 0.1  # the share of rows that may have no time
_LEAST_MOMENTS = 24  # in one series
_MOST_SERIES_COLUMNS = _MOST_CLASSES = 8
# The share of a column's moves that may go back if it is sorted, and if it is swept in laps.
_SORTED, _SWEPT = 0.05, 0.25
_JUMP = 3  # ordinary steps of the target, which part one series from the next
# Correlations of neighbours, beyond those of noise. That of steps is near 1 on an exact curve.
_ALIKE, _SMOOTH_STEPS = 0.2, 0.3
_STANDARD_ERRORS = 3.5
_UNIX_SECONDS = 1e9, 2e9
_STAMP = re.compile(r"(.* )?(date|datetime|timestamp)")
_BIRTH = re.compile(r"birth|\b(born|dob)\b")


class _Trend(NamedTuple):
    """A polynomial for each stretch of so many moments, and the least that it must leave.

    That is a share of the target's variance, and a further one over the series' length.
    """

    degree: int
    moments: float
    least_stretches: int
    least_share: float
    least_share_of_step: float = 0
    jumpiness: float = np.inf  # the most that the steps' mean size may be of their median size


# A sorted input may be a swept one, whose curve bends often. A random walk leaves 3 / length.
_SUPPLE = _Trend(7, 40, 3, 0, 0.2, 1.7)
# Dates are no experiment's, so a walk counts even behind a steep rise or much noise.
_OF_DATES = _SUPPLE._replace(least_share=1e-10, least_share_of_step=0), _Trend(5, np.inf, 1, 0.02)


class Drift(NamedTuple):
    """The place of the input that holds the time, or None if the file's order does."""

    place: int | None


class _Timeline(NamedTuple):
    """Each row's time, and its lap if the times start afresh down the file."""

    place: int | None
    times: np.ndarray
    is_date: bool
    laps: np.ndarray | None = None


def find_drift(sample: Sample, targets: list[Column]) -> Drift | None:
    """The order in which a target wanders, if there is one. Dates come before the file's order."""
    signals = [(target.values[sample.rows].astype(float), target.form) for target in targets]
    dates = [
        (_likeness(sample, line, values, form), place)
        for place, each in enumerate(sample.forms)
        if _holds_dates(each, sample.values[:, place])
        for line in [_Timeline(place, sample.values[:, place], is_date=True)]
        for values, form in signals
    ]
    if dates and max(dates)[0] > _ALIKE:
        return Drift(max(dates)[1])
    for values, form in signals:
        # A file may well be sorted by its target, or have its classes in blocks.
        if form.labels or _moves_if_sorted(values) or _is_in_runs(values):
            continue
        line = _order_of_the_file(sample, values)
        if _likeness(sample, line, values, form) > _ALIKE:
            return Drift(line.place if np.isnan(line.times).mean() <= MOST_UNDATED else None)
    return None


def _holds_dates(form: Form, values: np.ndarray) -> bool:
    """Dates, numbers named as dates, or sorted numbers that count the seconds since 1970."""
    words, times = name_words(form.name), values[~np.isnan(values)]
    if form.kind == "categorical" or form.order == "clock" or _BIRTH.search(words):
        return False
    if len(times) < (1 - MOST_UNDATED) * len(values):
        return False
    is_unix = _UNIX_SECONDS[0] < times.min() and times.max() < _UNIX_SECONDS[1]
    return bool(
        form.kind == "date" or _STAMP.fullmatch(words) or (is_unix and _moves_if_sorted(times))
    )


def _order_of_the_file(sample: Sample, target: np.ndarray) -> _Timeline:
    """The finest input by which the file is sorted, or else the rows' own numbers.

    An input that starts afresh counts if the target jumps there, as at a panel's next country
    and not at the next month's first day.
    """
    moves = [
        0 if form.kind == "categorical" else _moves_if_sorted(column, _SWEPT)
        for form, column in zip(sample.forms, sample.values.T, strict=True)
    ]
    jumps = abs(np.diff(target))
    for place in np.argsort(moves)[::-1].tolist():
        if moves[place] < _LEAST_MOMENTS:
            break
        times = sample.values[:, place]
        steps = np.sign(pd.Series(times).ffill().diff().fillna(0).to_numpy()[1:])
        is_restart = steps == (-1 if steps.sum() > 0 else 1)
        if not is_restart.any():
            return _Timeline(place, times, is_date=False)
        if np.median(jumps[is_restart]) > _JUMP * np.median(jumps[~is_restart]):
            return _Timeline(place, times, is_date=False, laps=np.r_[0, is_restart.cumsum()])
    return _Timeline(None, sample.rows.astype(float), is_date=False)


def _likeness(sample: Sample, line: _Timeline, target: np.ndarray, form: Form) -> float:
    """How alike neighbours are in what nothing explains, or 0 if that is not rough."""
    timed = np.flatnonzero(~np.isnan(line.times))
    if len(timed) < _LEAST_MOMENTS:
        return 0.0
    if form.labels and _is_in_runs(target[np.argsort(line.times)]):
        return 0.0  # the classes were collected one after another
    signals = target[:, None] == np.unique(target)[:_MOST_CLASSES] if form.labels else target
    signals = standard_scores(np.column_stack([signals]).astype(float))
    terms, most = sample.terms(sample.values, without=[line.place]), 0.0
    for series in _series(sample, line):
        order = timed[np.lexsort([line.times[timed], series[timed]])]
        is_within = np.diff(series[order]) == 0
        # Fitted to the steps, in which a wandering target is mere noise and misleads no weight.
        weights = linear_fit(*(np.diff(a[order], axis=0)[is_within] for a in (terms, signals)))[0]
        moments = pd.DataFrame(signals - terms @ weights).groupby([series, line.times]).mean()
        for trend in _OF_DATES if line.is_date else [_SUPPLE]:
            most = max(most, _likeness_of_series(moments, trend))
    return most


def _series(sample: Sample, line: _Timeline) -> Iterator[np.ndarray]:
    """Ways to part the rows into series: by laps, or where moments recur, as by the shop."""
    rows = len(line.times)
    yield np.zeros(rows, int) if line.laps is None else line.laps
    if line.laps is None and len(np.unique(line.times)) < rows:
        codes = (pd.factorize(column, use_na_sentinel=False)[0] for column in sample.values.T)
        few = (each for each in codes if 0 < each.max() < rows / _LEAST_MOMENTS)
        yield from islice(few, _MOST_SERIES_COLUMNS)


def _likeness_of_series(moments: pd.DataFrame, trend: _Trend) -> float:
    """The likeness in the middling stretch, so that one jump or peak counts for nothing."""
    stretches = list(_detrended(moments, trend))
    if len(stretches) < trend.least_stretches:
        return 0.0
    # Each term of a trend makes noise a little less alike than it was.
    likeness = median(
        _correlation(each) + (trend.degree + 1) / len(each)
        if each.any() and _correlation(np.diff(each, axis=0)) < _SMOOTH_STEPS
        else 0.0
        for each in stretches
    )
    return likeness if likeness > _STANDARD_ERRORS / sum(map(len, stretches)) ** 0.5 else 0.0


def _detrended(moments: pd.DataFrame, trend: _Trend) -> Iterator[np.ndarray]:
    """Each stretch of each series, less its trend. `moments` is indexed by series and time."""
    series, times = (moments.index.get_level_values(level).to_numpy() for level in (0, 1))
    values = moments.to_numpy()
    for rows in np.split(np.arange(len(times)), np.flatnonzero(np.diff(series)) + 1):
        if len(rows) < _LEAST_MOMENTS:
            continue
        least = trend.least_share + trend.least_share_of_step / len(rows)
        for part in np.array_split(rows, max(1, round(len(rows) / trend.moments))):
            powers = np.vander(standard_scores(times[part]), trend.degree + 1)
            left = linear_fit(powers, values[part])[1]
            # A walk moves at every step, unlike a staircase or noise with a few spikes.
            steps = np.diff(values[part], axis=0)
            sizes = abs(steps - np.median(steps, axis=0))
            is_even = sizes.mean() / trend.jumpiness <= np.median(sizes)
            yield left * (is_even and left.var() > least)


def _correlation(values: np.ndarray) -> float:
    """The correlation of each row with the next."""
    values = values - values.mean(axis=0)
    return float((values[1:] * values[:-1]).sum() / (values**2).sum())


def _moves_if_sorted(values: np.ndarray, most_back: float = _SORTED) -> int:
    """How often a column moves, if it rises or falls all along or in a few laps; otherwise 0."""
    steps = np.diff(values[~np.isnan(values)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return max(rises, falls) if min(rises, falls) < most_back * (rises + falls) else 0


def _is_in_runs(values: np.ndarray) -> bool:
    """Whether equal values stand together, and are more than a few rows each."""
    runs = 1 + int(np.count_nonzero(np.diff(values)))
    return runs == len(np.unique(values)) and 2 * runs <= len(values)
