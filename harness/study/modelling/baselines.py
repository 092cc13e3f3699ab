"""The simple models that a card compares with, as a worker fits them."""

import warnings
from contextlib import ExitStack
from multiprocessing import get_start_method, set_start_method
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from harness.data.encode.heads import by_head, chosen_classes
from harness.study.measure.job import RepeatData

_MOST_CELLS = 10**8  # scikit-learn copies the rows in double precision
_MOST_BOOSTED_OUTPUTS = 50  # it grows a hundred trees for each
_MOST_LINEAR_PRODUCTS = 10**10  # rows x inputs x the greater of inputs and outputs


class BaselineJob(NamedTuple):
    kind: str
    data: RepeatData
    heads: tuple[int, ...]


def usual_seconds(rows: int, inputs: int, outputs: int) -> dict[str, float]:
    """About how long each takes on one core, for those that a table of this size can afford."""
    seconds, products = {}, rows * inputs * max(inputs, outputs)
    if rows * inputs <= _MOST_CELLS:
        if products <= _MOST_LINEAR_PRODUCTS:
            seconds["linear"] = 0.02 + 3e-9 * products
        if outputs <= _MOST_BOOSTED_OUTPUTS:
            seconds["boosting"] = outputs * (0.1 + 6e-7 * rows * inputs)
    return seconds


def baseline_values(job: BaselineJob, device: str) -> np.ndarray:
    """Standardized targets or class probabilities for the test rows."""
    from sklearn import ensemble, linear_model

    (x, y), (new, _) = job.data.training.arrays(), job.data.test.arrays()
    heads, is_linear, weights = job.heads, job.kind == "linear", job.data.training.weights
    weights = None if weights is None else weights / weights.mean()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        # joblib would settle how the caller's own processes start.
        stack.callback(set_start_method, get_start_method(allow_none=True), force=True)
        if heads:
            classifier = (
                linear_model.LogisticRegression(max_iter=300)
                if is_linear
                else ensemble.HistGradientBoostingClassifier(random_state=0)
            )
            return np.hstack(
                [_chances(classifier, x, head, weights, new) for head in by_head(y, heads)]
            )
        regressor = (
            linear_model.RidgeCV(np.logspace(-4, 4, 17))
            if is_linear
            else ensemble.HistGradientBoostingRegressor(random_state=0)
        )
        x, new = x.astype(float), new.astype(float)
        return np.column_stack(
            [
                regressor.fit(x, each, sample_weight=weights).predict(new)
                for each in y.T.astype(float)
            ]
        )


def _chances(
    classifier: Any, x: np.ndarray, head: np.ndarray, weights: np.ndarray | None, new: np.ndarray
) -> np.ndarray:
    """As the head gives them, although these training rows may lack a class."""
    classes, chances = chosen_classes(head), np.zeros((len(new), max(2, head.shape[1])))
    present = np.unique(classes)
    fitted = len(present) > 1 and classifier.fit(x, classes, sample_weight=weights)
    chances[:, present] = classifier.predict_proba(new) if fitted is not False else 1
    return chances[:, -head.shape[1] :]
