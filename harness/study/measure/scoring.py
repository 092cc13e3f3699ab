"""A trained network's error (EPR) on test rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.data.encode.heads import by_head, chosen_classes
from harness.model.metrics import Classes, Numbers, mistakes, variance
from harness.model.outputs import class_chances, probabilities_of
from harness.settings.groups import EprSettings

Weights = np.ndarray | None  # of the rows


@dataclass(frozen=True)
class Scorer:
    """EPR as the settings define it, averaged over the targets."""

    settings: EprSettings
    heads: tuple[int, ...]  # empty for regression
    are_logits: bool
    # Of the regression targets on the training rows, to get back to the user's units.
    means: np.ndarray
    deviations: np.ndarray
    # What the saved model does to its outputs, so that EPR is the error of its predictions.
    floors: np.ndarray
    ceilings: np.ndarray
    class_weights: tuple[tuple[float, ...], ...]

    def epr(self, outputs: np.ndarray, targets: np.ndarray, weights: Weights = None) -> float:
        """The error of a network's `outputs` against encoded `targets`."""
        return self._error(self._predicted(outputs), targets, weights)

    def baseline(
        self, training_targets: np.ndarray, targets: np.ndarray, weights: Weights = None
    ) -> float:
        """The error of always predicting the training mean, and so the commonest class."""
        mean = training_targets.mean(0, dtype=np.float64)
        return self._error(np.broadcast_to(mean, targets.shape), targets, weights)

    def _predicted(self, outputs: np.ndarray) -> np.ndarray:
        """Class probabilities, or standardized values within their bounds."""
        if self.heads:
            return probabilities_of(outputs, self.heads, self.are_logits)
        bounds = ((bound - self.means) / self.deviations for bound in (self.floors, self.ceilings))
        return np.clip(outputs, *bounds)

    def _classes(
        self, chances: np.ndarray, targets: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each target, the predicted and the actual classes."""
        heads = (by_head(each, self.heads) for each in (chances, targets))
        for predicted, actual, weights in zip(*heads, self.class_weights, strict=True):
            yield chosen_classes(predicted, weights), chosen_classes(actual)

    def _error(self, predicted: np.ndarray, targets: np.ndarray, weights: Weights) -> float:
        if self.heads:
            pairs, is_balanced = self._classes(predicted, targets), self.settings.kind == "balanced"
            return float(np.mean([mistakes(*pair, is_balanced, weights).mean() for pair in pairs]))
        targets, column = targets.astype(np.float64), _as_column(weights)
        if self.settings.tolerance is not None:
            errors = (predicted - targets) * self.deviations
            return _missed(errors, targets * self.deviations + self.means, self.settings, weights)
        # Test rows that are all alike fall back on the training rows' variance of one.
        variances = np.where(np.ptp(targets, axis=0) > 0, variance(targets, column), 1)
        return float(np.mean(np.average((predicted - targets) ** 2, 0, weights) / variances))


@dataclass(frozen=True)
class TensorScorer:
    """EPR over all the numbers or classes of a target, which share one unit."""

    settings: EprSettings
    shape: tuple[int, ...]  # of a row's outputs
    classifies: bool
    class_axis: int | None  # of the outputs; None if each stands for one number, or a choice of two
    are_logits: bool

    def epr(self, outputs: np.ndarray, targets: np.ndarray, weights: Weights = None) -> float:
        """The error of a network's `outputs`, which are rows x numbers."""
        return self._error(self.scored(outputs, targets, weights), weights)

    def baseline(
        self, training_targets: np.ndarray, targets: np.ndarray, weights: Weights = None
    ) -> float:
        """The error of always predicting the training mean, or the commonest class."""
        own = self.scored(np.zeros((len(targets), *self.shape)), targets, weights)
        usual = training_targets.mean(0, dtype=np.float64).ravel()
        if self.classifies:
            usual = np.bincount(training_targets.astype(int).ravel()).argmax()
        return self._error(
            own._replace(predicted=np.broadcast_to(usual, own.actual.shape)), weights
        )

    def scored(
        self, outputs: np.ndarray, targets: np.ndarray, weights: Weights
    ) -> Numbers | Classes:
        """The predictions beside the truth."""
        actual: np.ndarray
        if not self.classifies:
            actual, predicted = (each.reshape(len(targets), -1) for each in (targets, outputs))
            return Numbers(actual.astype(np.float64), predicted, _as_column(weights))
        chances = class_chances(outputs.reshape(-1, *self.shape), self.class_axis, self.are_logits)
        chances, actual = chances.reshape(targets.size, -1), targets.astype(int).ravel()
        each = None if weights is None else weights.repeat(targets[0].size)
        labels, is_balanced = range(chances.shape[1]), self.settings.kind == "balanced"
        return Classes(actual, chances.argmax(1), chances, labels, is_balanced, each)

    def _error(self, scored: Numbers | Classes, weights: Weights) -> float:
        if isinstance(scored, Classes):
            return float(scored.losses().mean())
        if self.settings.tolerance is not None:
            return _missed(scored.predicted - scored.actual, scored.actual, self.settings, weights)
        return float(scored.losses().mean() / (variance(scored.actual, scored.weights).mean() or 1))


def _missed(
    errors: np.ndarray, actual: np.ndarray, settings: EprSettings, weights: Weights
) -> float:
    """The share of the errors that are beyond the tolerance."""
    allowed: Any = settings.tolerance
    if isinstance(allowed, str):
        allowed = float(allowed[:-1]) / 100 * abs(actual)
    return float(np.average(~(abs(errors) <= allowed), 0, weights).mean())


def _as_column(weights: Weights) -> Weights:
    return None if weights is None else weights[:, None]
