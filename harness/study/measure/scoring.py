"""A trained network's error (EPR) on test rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from harness.data.encode.heads import by_head, chosen_classes
from harness.model.outputs import probabilities_of
from harness.settings.groups import EprSettings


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

    def epr(self, outputs: np.ndarray, targets: np.ndarray) -> float:
        """The error of a network's `outputs` against encoded `targets`."""
        return self._error(self._predicted(outputs), targets)

    def baseline(self, training_targets: np.ndarray, targets: np.ndarray) -> float:
        """The error of always predicting the training mean, and so the commonest class."""
        mean = training_targets.mean(0, dtype=np.float64)
        return self._error(np.broadcast_to(mean, targets.shape), targets)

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

    def _error(self, predicted: np.ndarray, targets: np.ndarray) -> float:
        if self.heads:
            pairs = self._classes(predicted, targets)
            return float(np.mean([self._misclassified(*pair) for pair in pairs]))
        targets = targets.astype(np.float64)
        if (tolerance := self.settings.tolerance) is None:
            # Test rows that are all alike fall back on the training rows' variance of one.
            variance = np.where(np.ptp(targets, axis=0) > 0, targets.var(0), 1)
            return float(np.mean(np.mean((predicted - targets) ** 2, axis=0) / variance))
        allowed = tolerance
        if isinstance(tolerance, str):
            allowed = float(tolerance[:-1]) / 100 * abs(targets * self.deviations + self.means)
        return float(np.mean(~(abs(predicted - targets) * self.deviations <= allowed)))

    def _misclassified(self, predicted: np.ndarray, actual: np.ndarray) -> float:
        wrong = predicted != actual
        if self.settings.kind != "balanced":
            return float(wrong.mean())
        counts = np.bincount(actual)
        return float(np.mean(np.bincount(actual, wrong)[counts > 0] / counts[counts > 0]))
