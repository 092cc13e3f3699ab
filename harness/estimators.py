"""A whole study as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from harness.api import compare
from harness.settings.defaults import option

_LEAST_ROWS = 3


class _StudyEstimator(BaseEstimator):
    """The parameters are `compare`'s, and `settings` holds any others.

    Counted work stands for time in the decision, so that fitting again gives the same model.
    """

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        activation: str | None = None,
        algorithms: Sequence[str] | Mapping[str, Any] | None = None,
        repeats: int | str = 10,
        budget: float | str | None = None,
        final: str = "average",
        seed: int = 0,
        workers: int | None = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.hidden, self.activation, self.algorithms = hidden, activation, algorithms
        self.repeats, self.budget, self.final = repeats, budget, final
        self.seed, self.workers, self.settings = seed, workers, settings

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _conduct(self, x: Any, y: Any, task: str) -> Self:
        check_consistent_length(x, y)
        given = self.get_params(deep=False)
        given |= {"task": task, "progress": False} | dict(given.pop("settings") or {})
        if not any(
            key.startswith(("decision", "weights", "limits", "standardize")) for key in given
        ):
            weights = option("decision", "default")["default_weights"]["ratio"]
            weights["work"] = weights.pop("atp")
            given["decision"] = {"criteria": list(weights), "weights": weights}
        self.study_ = compare(x, y, **given)
        return self

    def _predictions(self, x: Any, probabilities: bool = False) -> pd.DataFrame:
        check_is_fitted(self)
        return self.study_.model.predict(self._checked(x, is_new=False), probabilities)

    def _checked(self, x: Any, is_new: bool) -> Any:
        """A DataFrame keeps its text and dates; anything else must be numbers."""
        is_frame = isinstance(x, pd.DataFrame)
        checks = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan", "dtype": np.float64}
        checks |= {"ensure_min_samples": _LEAST_ROWS if is_new else 1}
        return validate_data(self, x, reset=is_new, skip_check_array=is_frame, **checks)

    def _targets(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        return y


class TrainpickRegressor(RegressorMixin, _StudyEstimator):
    """Chooses a network and an algorithm, and predicts one number or several."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Conduct the study, which becomes `study_`."""
        x = self._checked(X, is_new=True)
        values = check_array(self._targets(y), ensure_2d=False, dtype=np.float64, input_name="y")
        self._is_flat = values.ndim == 1
        return self._conduct(x, _named_like(values, y), "regression")

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """In the shape of the `y` that was fitted."""
        values = self._predictions(X).to_numpy(copy=True)
        return values[:, 0] if self._is_flat else values


class TrainpickClassifier(ClassifierMixin, _StudyEstimator):
    """Chooses a network and an algorithm. In `study_`, a class is its place in `classes_`."""

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        """Conduct the study, which becomes `study_`."""
        x, labels = self._checked(X, is_new=True), column_or_1d(self._targets(y), warn=True)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class, so there is nothing to learn")
        return self._conduct(x, _named_like(places, y), "classification")

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        """Each row's class."""
        places = self._predictions(X)["prediction"].to_numpy(int)
        return self.classes_[places]

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        """Rows x classes, in the order of `classes_`."""
        return self._predictions(X, probabilities=True).iloc[:, 1:].to_numpy(copy=True)


def _named_like(values: np.ndarray, y: Any) -> Any:
    """So that the study's card has the targets' names."""
    if isinstance(y, pd.Series):
        return pd.Series(values, name=y.name)
    return pd.DataFrame(values, columns=y.columns) if isinstance(y, pd.DataFrame) else values
