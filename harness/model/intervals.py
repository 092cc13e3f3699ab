"""Prediction intervals from a model's errors on held-out rows, by split conformal prediction."""

from math import ceil
from typing import NamedTuple, Self

import numpy as np

from harness.common.errors import InputError

_BAND_ROWS, _MOST_BANDS = 60, 5
_LEAST_SCALE = 0.1  # of the mean error, so that a band of exact hits still gets some width
_MOST_SCORES = 999


class Spread(NamedTuple):
    """One target's errors, as multiples of the mean error at about the same prediction."""

    predictions: list[float]  # the middles of some bands, in rising order
    scales: list[float]  # the mean absolute error in each
    scores: list[float]  # the multiples, in rising order

    @classmethod
    def fit(cls, actual: np.ndarray, predicted: np.ndarray) -> Self:
        errors = abs(actual - predicted)
        count = np.clip(len(errors) // _BAND_ROWS, 1, _MOST_BANDS)
        bands = np.array_split(np.argsort(predicted, kind="stable"), count)
        middles = [float(np.median(predicted[band])) for band in bands]
        least = _LEAST_SCALE * errors.mean() or 1.0
        scales = [float(max(errors[band].mean(), least)) for band in bands]
        scores = np.sort(errors / np.interp(predicted, middles, scales))
        if len(scores) > _MOST_SCORES:
            levels = np.arange(1, _MOST_SCORES + 1) / (_MOST_SCORES + 1)
            scores = np.quantile(scores, levels, method="higher")
        return cls(middles, scales, scores.tolist())

    def margins(self, predicted: np.ndarray, coverage: float) -> np.ndarray:
        """How far from each prediction the truth lies in at least that share of new rows."""
        count = len(self.scores)
        if isinstance(coverage, bool) or not 0 < coverage < 1:
            raise InputError(f"interval is a share between 0 and 1, such as 0.9, not {coverage}")
        if (rank := ceil(round(coverage * (count + 1), 9))) > count:
            most = 1000 * count // (count + 1) / 1000
            raise InputError(f"this model's held-out rows allow an interval of at most {most:g}")
        return self.scores[rank - 1] * np.interp(predicted, self.predictions, self.scales)
