"""Inputs that give a target away: the target in another form, or the terms of its formula."""

from enum import IntEnum

import numpy as np

from harness.data.columns.column import Column, Form
from harness.data.screen.sample import Sample, linear_fit, standard_scores

_LEAST_ROWS = 20
_ROWS_PER_VALUE = 4  # with fewer, values pair off by chance
_MOST_TERMS = 12
_TAIL_SHARE = 0.02
# Shares of the target's variance that are left unexplained.
_ON_A_LINE, _CLOSE, _BY_FORMULA, _EXACT = 1e-2, 1e-3, 1e-4, 1e-10
_LEAST_EXPLAINED = 0.05


class Tie(IntEnum):
    """How an input is tied to the target."""

    NONE = 0
    CLOSE = 1  # on a line, with a little noise
    EXACT = 2  # relabelled, rescaled or a logarithm; either may have come from the other
    COPY = 3  # equal to the target or rounded from it, and so no cause of it


def without_tails(sample: Sample, target: Column) -> Sample:
    """The sample less the target's extremes, a few of which can make any fit look exact."""
    values = target.values[sample.rows].astype(float)
    if target.form.labels or len(values) < 2 * _LEAST_ROWS:
        return sample
    low, high = np.quantile(values, [_TAIL_SHARE, 1 - _TAIL_SHARE])
    is_central = (low <= values) & (values <= high)
    return sample.only(is_central) if low < high else sample


def ties(sample: Sample, form: Form, target: np.ndarray) -> dict[int, Tie]:
    """The inputs that are tied to the target, by their places."""
    if len(target) < _LEAST_ROWS:
        return {}
    found, values = {}, len(np.unique(target))
    for place, other in enumerate(sample.forms):
        column = sample.values[:, place]
        if "categorical" in (form.kind, other.kind):
            tie = Tie.EXACT if _is_relabelled(column, target, values) else Tie.NONE
        else:
            tie = _tie_of_numbers(column, target)
        if tie:
            is_equal = ((column == target) | np.isnan(column)).all() and other.labels == form.labels
            found[place] = Tie.COPY if is_equal else tie
    return found


def is_predicted(sample: Sample, form: Form, target: np.ndarray, without: list[int]) -> bool:
    """Whether the inputs, less those at `without`, explain more of the target than chance does."""
    terms = sample.terms(sample.values, without)
    signals = target[:, None] == np.unique(target)[:_MOST_TERMS] if form.labels else target
    left = linear_fit(terms, standard_scores(signals.astype(float)))[1].var(axis=0).min()
    count = terms.shape[1] - 1
    by_chance = (count + 4 * (2 * count) ** 0.5) / len(target)
    return bool(1 - left > max(_LEAST_EXPLAINED, by_chance))


def formula_terms(sample: Sample, target: np.ndarray, places: list[int]) -> list[int]:
    """A few of the inputs at `places` whose weighted sum, or product of powers, is the target."""
    numbers = np.array([place for place in places if sample.forms[place].kind == "numeric"], int)
    if len(target) < _LEAST_ROWS:
        return []
    values = sample.values[:, numbers]
    terms = numbers[_sparse_fit(values, target)]
    if not len(terms) and target.min() > 0:
        is_positive = ~(values <= 0).any(axis=0)
        terms = numbers[is_positive][_sparse_fit(np.log(values[:, is_positive]), np.log(target))]
    return sorted(terms.tolist())


def _is_relabelled(column: np.ndarray, target: np.ndarray, values: int) -> bool:
    """Whether the values pair off one to one. Beside a single value, a blank is the other."""
    is_filled = ~np.isnan(column)
    labels = np.unique(column[is_filled])
    if len(labels) == 1:
        return values == 2 == len(np.unique(target + 1j * is_filled)) and not is_filled.all()
    if len(labels) != values or is_filled.sum() < max(_LEAST_ROWS, _ROWS_PER_VALUE * values):
        return False
    column, target = column[is_filled], target[is_filled]
    return len(np.unique(target)) == values == len(np.unique(target + 1j * column))


def _tie_of_numbers(column: np.ndarray, target: np.ndarray) -> Tie:
    """The tie of an input to the target or to its logarithm."""
    is_filled = ~np.isnan(column)
    if is_filled.sum() < _LEAST_ROWS:
        return Tie.NONE
    column, target = column[is_filled], target[is_filled]
    scores, tie = standard_scores(column), Tie.NONE
    for is_log in (False, True) if target.min() > 0 else (False,):
        line = np.log(target) if is_log else target
        unexplained = 1 - np.mean(scores * standard_scores(line)) ** 2
        if unexplained >= _ON_A_LINE:
            continue
        slope = np.mean(target**-2.0) if is_log else 1
        if unexplained < _EXACT or _is_rounded(target, column, unexplained * line.var() / slope):
            return Tie.EXACT
        if _is_rounded(column, target, unexplained * column.var()):
            return Tie.COPY
        tie = Tie.CLOSE if unexplained < _CLOSE else tie
    return tie


def _is_rounded(values: np.ndarray, source: np.ndarray, scatter: float) -> bool:
    """Whether `values` follow `source` with never a step back, and scatter as rounding would."""
    order = np.argsort(source)
    steps = np.diff(values[order])
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    is_function = is_monotone and not steps[np.diff(source[order]) == 0].any()
    return bool(is_function and _rounding(values) / 2 < scatter < 2 * _rounding(values))


def _rounding(values: np.ndarray) -> float:
    """The variance that rounding to the values' last decimal place has added."""
    steps = (10.0**-places for places in range(9) if (values.round(places) == values).all())
    step = next(steps, 0.0)
    # Values of a few steps are counts or grades, which nothing has rounded.
    return step**2 / 12 if np.ptp(values) > 20 * step else 0.0


def _sparse_fit(values: np.ndarray, target: np.ndarray) -> list[int]:
    """The columns of an exact linear fit, chosen greedily; none if there is no such fit."""
    scores, residuals = standard_scores(values), standard_scores(target)
    chosen: list[int] = []
    complete = np.ones(len(target), bool)
    for _ in range(min(_MOST_TERMS, values.shape[1])):
        # Each column counts for what it adds to those chosen, so that a small term is found too.
        novel = linear_fit(_with_constant(scores[complete][:, chosen]), scores[complete])[1]
        sizes = np.sqrt((novel**2).sum(axis=0))
        chosen.append(int(np.argmax(abs(residuals @ novel) / np.maximum(sizes, 1e-6))))
        complete &= ~np.isnan(values[:, chosen[-1]])
        if complete.sum() < max(_LEAST_ROWS, 3 * len(chosen)) or np.ptp(target[complete]) == 0:
            break
        terms = _with_constant(scores[complete][:, chosen])
        weights, residuals = linear_fit(terms, standard_scores(target[complete]))
        if residuals.var() < _BY_FORMULA:
            matters = abs(weights[1:]) > max(residuals.std(), 1e-6)
            return np.array(chosen)[matters].tolist()
    return []


def _with_constant(terms: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(terms)), terms])
