"""A network's outputs, parted among its classification targets."""

from collections.abc import Sequence

import numpy as np


def by_head(outputs: np.ndarray, heads: Sequence[int]) -> list[np.ndarray]:
    """Views of rows x outputs, one for each target; `heads` gives their widths."""
    return np.split(outputs, np.cumsum(heads)[:-1], axis=1)


def with_both_classes(head: np.ndarray) -> np.ndarray:
    """A column for every class, from a head that for two classes has the second's chance alone."""
    return np.hstack([1 - head, head]) if head.shape[1] == 1 else head


def chosen_classes(head: np.ndarray, class_weights: Sequence[float] = ()) -> np.ndarray:
    """Each row's class: the one whose probability, times any weight, is greatest."""
    chances = with_both_classes(head)
    return (chances * class_weights if len(class_weights) else chances).argmax(axis=1)
