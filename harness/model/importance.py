"""Which columns a model relies on, by shuffling one at a time."""

from collections.abc import Callable, Mapping

import numpy as np

_MOST_ROWS = 2000
_MOST_CELLS = 2 * 10**8  # passed through the network, for all columns together
_LEAST_ROWS = 100


def rises_in_error(
    predict: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    y: np.ndarray,
    donors: np.ndarray,
    columns: Mapping[str, list[int]],
) -> np.ndarray:
    """For each column, how much the mean squared error grows when its values come from `donors`.

    `columns` gives the places of each column's inputs, and `donors` are rows like those of `x`.
    """
    random = np.random.default_rng(0)
    most = np.clip(_MOST_CELLS // (len(columns) * x.shape[1]), _LEAST_ROWS, _MOST_ROWS)
    # A few rows are used several times over, each time with other donors.
    rows = np.resize(random.permutation(len(x)), np.clip(len(x), _LEAST_ROWS, most))
    x, y, donors = x[rows], y[rows], donors[random.integers(len(donors), size=len(rows))]

    def error() -> float:
        return float(((predict(x) - y) ** 2).mean())

    usual, rises = error(), []
    for places in columns.values():
        own, x[:, places] = x[:, places], donors[:, places]
        rises.append(error() - usual)
        x[:, places] = own
    return np.array(rises)
