"""Whether rows that are close in time are so alike that a random split would flatter a model."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.data.columns.column import Column, Form
from harness.data.screen.sample import Sample, standard_scores
from harness.data.values.cells import name_words

MOST_UNDATED = 0.1  # the share of rows that may have no time
_LEAST_ROWS, _LEAST_MOMENTS = 30, 10
# The correlation of neighbours that counts. The order of a file may mean anything, and needs more.
_ALIKE_IN_TIME, _ALIKE_IN_FILE = 0.3, 0.9
_STANDARD_ERRORS = 4
_MOST_SERIES_COLUMNS = 8
_CALENDAR = re.compile(
    r"(.* )?(hour|day|week|month|quarter|year|period|step|timestep)( (no|nr|num|number|index))?"
)
_STAMP = re.compile(r"(.* )?(date|datetime|timestamp)")
_BIRTH = re.compile(r"birth|\b(born|dob)\b")


def drifting_column(sample: Sample, targets: list[Column]) -> int | None:
    """The input that holds the time, if its order predicts a target."""
    likeness = {
        place: max(_likeness_in_time(sample, place, target) for target in targets)
        for place, form in enumerate(sample.forms)
        if _holds_time(form, sample.values[:, place])
    }
    place = max(likeness, key=likeness.__getitem__, default=None)
    return (
        place if place is not None and likeness[place] > _needed(sample, _ALIKE_IN_TIME) else None
    )


def drifts_down_the_file(sample: Sample, targets: list[Column]) -> bool:
    """Whether each row's target is close to the last one's, though nothing sorts the table."""
    if any(target.form.labels for target in targets):
        return False
    columns = [target.values[sample.rows].astype(float) for target in targets]
    if max(_likeness(_ranks(column)) for column in columns) <= _needed(sample, _ALIKE_IN_FILE):
        return False
    return not any(map(_is_sorted, (*columns, *sample.values.T)))


def _needed(sample: Sample, correlation: float) -> float:
    rows = len(sample.rows)
    return max(correlation, _STANDARD_ERRORS / rows**0.5) if rows >= _LEAST_ROWS else np.inf


def _holds_time(form: Form, values: np.ndarray) -> bool:
    """Dates, numbers named as dates, or numbers named as periods in whose order the rows are."""
    words = name_words(form.name)
    is_date = form.kind == "date" or _STAMP.fullmatch(words)
    is_period = _CALENDAR.fullmatch(words)
    if not (is_date or is_period or words in ("t", "time")):
        return False
    if form.kind == "categorical" or form.order == "clock" or _BIRTH.search(words):
        return False
    times = values[~np.isnan(values)]
    if len(times) < (1 - MOST_UNDATED) * len(values) or len(np.unique(times)) < _LEAST_MOMENTS:
        return False
    steps = np.diff(times)
    is_in_order = (steps >= 0).all() or (steps <= 0).all()
    # A `time` with fractions is the axis of a curve, which is there to be interpolated.
    return bool(is_date or (is_in_order and (is_period or (times % 1 == 0).all())))


def _likeness_in_time(sample: Sample, place: int, target: Column) -> float:
    """The most that neighbours agree, in the target or in what the other inputs leave of it."""
    times, values = sample.values[:, place], target.values[sample.rows].astype(float)
    # Rows of one moment are shuffled, since the file may be sorted by something else.
    order = np.random.default_rng(0).permutation(len(times))
    order = order[np.argsort(times[order], kind="stable")]
    if target.form.labels:
        if _is_in_runs(values[order]):
            return 0.0  # the classes were collected one after another
        signals = values[:, None] == np.unique(values)[:_MOST_SERIES_COLUMNS]
        signals = standard_scores(signals.astype(float))
        return max(_likeness(signals, order, series) for series in _series(sample))
    # Scaled down first, so that no square overflows.
    residuals = sample.residuals(standard_scores(values), without=place)
    candidates = [values, residuals] if residuals.var() > 1e-6 else [values]
    return max(
        _likeness(_ranks(candidate), order, series)
        for candidate in candidates
        for series in _series(sample)
    )


def _series(sample: Sample) -> Iterator[np.ndarray | None]:
    """Ways to part the rows into series: not at all, or by a column such as the shop."""
    yield None
    codes = (pd.factorize(column, use_na_sentinel=False)[0] for column in sample.values.T)
    few = (each for each in codes if 0 < each.max() < len(each) / _LEAST_MOMENTS)
    for _, each in zip(range(_MOST_SERIES_COLUMNS), few, strict=False):
        yield each


def _likeness(
    signals: np.ndarray, order: np.ndarray | None = None, series: np.ndarray | None = None
) -> float:
    """The correlation of each row with the next in `order`, within its series."""
    order = np.arange(len(signals)) if order is None else order
    if series is not None:
        signals = signals - pd.DataFrame(signals).groupby(series).transform("mean").to_numpy()
        order = order[np.argsort(series[order], kind="stable")]
    signals = signals[order]
    # The floor keeps rounding error from counting where the series settles the target.
    return float((signals[1:] * signals[:-1]).sum() / max((signals**2).sum(), 1e-6))


def _ranks(values: np.ndarray) -> np.ndarray:
    return standard_scores(pd.DataFrame(values).rank().to_numpy())


def _is_sorted(values: np.ndarray) -> bool:
    """Whether a column rises or falls all along, perhaps afresh in a few stretches."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return rises + falls > 0 and (min(rises, falls) < 0.05 * (rises + falls) or _is_in_runs(values))


def _is_in_runs(values: np.ndarray) -> bool:
    """Whether equal values stand together, and are more than a few rows each."""
    runs = 1 + int(np.count_nonzero(np.diff(values)))
    return runs == len(np.unique(values)) and 2 * runs <= len(values)
