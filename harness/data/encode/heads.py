"""A network's outputs, parted among its classification targets."""

from collections.abc import Sequence

import numpy as np


def by_head(outputs: np.ndarray, heads: Sequence[int]) -> list[np.ndarray]:
    """Views of rows x outputs, one for each target; `heads` gives their widths."""
    return np.split(outputs, np.cumsum(heads)[:-1], axis=1)
