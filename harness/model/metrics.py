"""How good predictions are, in the user's own units and labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness.data.encode.encoder import Encoder
from harness.data.encode.heads import by_head, chosen_classes, with_both_classes
from harness.data.values.categories import Label


class Numbers(NamedTuple):
    """A regression target's values and predictions."""

    actual: np.ndarray
    predicted: np.ndarray

    def losses(self) -> np.ndarray:
        """Each row's squared error."""
        return (self.predicted - self.actual) ** 2

    def metrics(self) -> dict[str, Any]:
        squared, is_constant = self.losses().mean(), not np.ptp(self.actual)
        return {
            "rmse": float(np.sqrt(squared)),
            "mae": float(abs(self.predicted - self.actual).mean()),
            "r2": None if is_constant else float(1 - squared / self.actual.var()),
        }


class Classes(NamedTuple):
    """A class target's places in `labels`, and its predicted probabilities."""

    actual: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray  # rows x classes
    labels: Sequence[Label]
    is_balanced: bool

    def losses(self) -> np.ndarray:
        """Each row's mistake, weighted so that their mean is the error that the study counts."""
        counts = np.bincount(self.actual)
        weights = len(self.actual) / np.count_nonzero(counts) / counts[self.actual]
        return (self.predicted != self.actual) * (weights if self.is_balanced else 1.0)

    def metrics(self) -> dict[str, Any]:
        size = len(self.labels)
        pairs = np.bincount(self.actual * size + self.predicted, minlength=size * size)
        confusion = pairs.reshape(size, size)
        rows, truth = confusion.sum(1), self.actual[:, None] == np.arange(size)
        recalls = {int(each): confusion[each, each] / rows[each] for each in np.flatnonzero(rows)}
        areas = [
            _area(self.chances[:, each], truth[:, each]) for each in recalls if len(recalls) > 1
        ]
        return {
            "error_rate": float(np.mean(self.predicted != self.actual)),
            "balanced_error_rate": float(1 - np.mean(list(recalls.values()))),
            "auc": float(np.mean(areas)) if areas else None,
            # Of two classes, by convention, only one counts.
            "brier": float(((self.chances - truth) ** 2).sum(1).mean() / (2 if size == 2 else 1)),
            "classes": list(self.labels),
            "confusion": confusion.tolist(),
            "recall": {str(self.labels[each]): float(share) for each, share in recalls.items()},
        }


def by_target(
    encoder: Encoder, targets: np.ndarray, values: np.ndarray, is_balanced: bool
) -> dict[str, Numbers | Classes]:
    """Encoded `targets` beside standardized outputs or probabilities, as `predict` gives them."""
    if not encoder.heads:
        return {
            target.form.name: Numbers(actual * target.deviation + target.mean, predicted)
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
        )
        for target, actual, head in zip(encoder.targets, *heads, strict=True)
    }


def _area(chances: np.ndarray, is_member: np.ndarray) -> float:
    """Under the ROC curve: how often a member has a greater chance than another row, ties half."""
    others = np.sort(chances[~is_member])
    below = [np.searchsorted(others, chances[is_member], side) for side in ("left", "right")]
    return float(np.mean(below) / len(others))
