"""Inputs that give a target away: the target in another form, or the terms of its formula."""

import numpy as np

from harness.data.columns.column import Column, Form
from harness.data.screen.sample import Sample, linear_fit, standard_scores

_LEAST_ROWS = 20
_ROWS_PER_VALUE = 4  # with fewer, values pair off by chance
_MOST_TERMS = 12
_TAIL_SHARE = 0.02
# Shares of the target's variance that are left unexplained.
_CLOSE, _BY_FORMULA, _EXACT = 1e-2, 1e-4, 1e-10


def without_tails(sample: Sample, target: Column) -> Sample:
    """The sample less the target's extremes, a few of which can make any fit look exact."""
    values = target.values[sample.rows].astype(float)
    if target.form.labels or len(values) < 2 * _LEAST_ROWS:
        return sample
    low, high = np.quantile(values, [_TAIL_SHARE, 1 - _TAIL_SHARE])
    is_central = (low <= values) & (values <= high)
    return sample.only(is_central) if low < high else sample


def restatements(sample: Sample, form: Form, target: np.ndarray) -> list[int]:
    """The inputs that are the target itself: relabelled, rescaled or as its logarithm."""
    if len(target) < _LEAST_ROWS:
        return []
    is_class = form.kind == "categorical"
    found, values = [], len(np.unique(target))
    for place, other in enumerate(sample.forms):
        column = sample.values[:, place]
        if is_class or other.kind == "categorical":
            is_same = _is_relabelled(column, target, values)
        else:
            is_same = _is_rescaled(column, target)
        if is_same:
            found.append(place)
    return found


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


def _is_rescaled(column: np.ndarray, target: np.ndarray) -> bool:
    """Whether the two lie on a line, but for their rounding."""
    is_filled = ~np.isnan(column)
    if is_filled.sum() < _LEAST_ROWS:
        return False
    column, target = column[is_filled], target[is_filled]
    scores = standard_scores(column)
    for is_log in (False, True) if target.min() > 0 else (False,):
        line = np.log(target) if is_log else target
        unexplained = 1 - np.mean(scores * standard_scores(line)) ** 2
        if unexplained < _CLOSE:
            slope = np.mean(target**-2.0) if is_log else 1
            rounding = _rounding(column) / column.var() + _rounding(target) * slope / line.var()
            if unexplained < _EXACT + 2 * rounding:
                return True
    return False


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
