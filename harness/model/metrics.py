"""How good predictions are, in the user's own units and labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from harness.data.encode.heads import by_head, chosen_classes, with_both_classes

if TYPE_CHECKING:  # workers score with this module, and load no pandas
    from harness.data.encode.encoder import Encoder
    from harness.data.values.categories import Label


class Numbers(NamedTuple):
    """A regression target's values and predictions: rows, or rows x numbers that share one unit."""

    actual: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray | None = None

    def losses(self) -> np.ndarray:
        """Each row's squared error, weighted."""
        return (self.predicted - self.actual) ** 2 * _shares(self.weights)

    def metrics(self) -> dict[str, Any]:
        squared, is_constant = self.losses().mean(), not np.ptp(self.actual, axis=0).any()
        return {
            "rmse": float(np.sqrt(squared)),
            "mae": float(np.mean(abs(self.predicted - self.actual) * _shares(self.weights))),
            "r2": None
            if is_constant
            else float(1 - squared / variance(self.actual, self.weights).mean()),
        }


class Classes(NamedTuple):
    """A class target's places in `labels`, and its predicted probabilities."""

    actual: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray  # rows x classes
    labels: Sequence["Label"]
    is_balanced: bool
    weights: np.ndarray | None = None

    def losses(self) -> np.ndarray:
        """Each row's mistake, weighted so that their mean is the error that the study counts."""
        return mistakes(self.predicted, self.actual, self.is_balanced, self.weights)

    def metrics(self) -> dict[str, Any]:
        size = len(self.labels)
        pairs = np.bincount(self.actual * size + self.predicted, minlength=size * size)
        confusion = pairs.reshape(size, size)
        rows, truth = confusion.sum(1), self.actual[:, None] == np.arange(size)
        recalls = {int(each): confusion[each, each] / rows[each] for each in np.flatnonzero(rows)}
        areas = [
            _area(self.chances[:, each], truth[:, each]) for each in recalls if len(recalls) > 1
        ]
        squares = ((self.chances - truth) ** 2).sum(1)
        return {
            "error_rate": float(self._replace(is_balanced=False).losses().mean()),
            "balanced_error_rate": float(self._replace(is_balanced=True).losses().mean()),
            "auc": float(np.mean(areas)) if areas else None,
            # Of two classes, by convention, only one counts.
            "brier": float(np.average(squares, weights=self.weights) / (2 if size == 2 else 1)),
            "classes": list(self.labels),
            "confusion": confusion.tolist(),
            "recall": {str(self.labels[each]): float(share) for each, share in recalls.items()},
        }


def by_target(
    encoder: "Encoder",
    targets: np.ndarray,
    values: np.ndarray,
    is_balanced: bool,
    weights: np.ndarray | None = None,
) -> dict[str, Numbers | Classes]:
    """Encoded `targets` beside standardized outputs or probabilities, as `predict` gives them."""
    if not encoder.heads:
        return {
            target.form.name: Numbers(actual * target.deviation + target.mean, predicted, weights)
            for target, actual, predicted in zip(
                encoder.targets, targets.T, encoder.in_units(values).T, strict=True
            )
        }
    heads = (by_head(each, encoder.heads) for each in (targets, values))
    return {
        target.form.name: Classes(
            chosen_classes(actual),
            chosen_classes(head, target.class_weights),
            with_both_classes(head),
            target.form.labels,
            is_balanced,
            weights,
        )
        for target, actual, head in zip(encoder.targets, *heads, strict=True)
    }


def mistakes(
    predicted: np.ndarray, actual: np.ndarray, is_balanced: bool, weights: np.ndarray | None
) -> np.ndarray:
    """Each row's, weighted so that their mean is the error rate, or its mean over the classes."""
    weights = np.ones(len(actual)) if weights is None else weights
    if is_balanced:
        weights = weights / np.bincount(actual, weights)[actual]
    return (predicted != actual) * _shares(weights)


def variance(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Over the rows."""
    shares = _shares(weights)
    return np.mean((values - np.mean(values * shares, axis=0)) ** 2 * shares, axis=0)


def _shares(weights: np.ndarray | None) -> np.ndarray | float:
    return 1.0 if weights is None else weights / weights.mean()


def _area(chances: np.ndarray, is_member: np.ndarray) -> float:
    """Under the ROC curve: how often a member has a greater chance than another row, ties half."""
    others = np.sort(chances[~is_member])
    below = [np.searchsorted(others, chances[is_member], side) for side in ("left", "right")]
    return float(np.mean(below) / len(others))
