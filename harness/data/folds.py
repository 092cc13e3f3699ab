"""Folds for cross-validation, which keep apart what a split keeps apart."""

import numpy as np

from harness.data.split import Split, strata_of
from harness.data.table import Table
from harness.settings.split import SplitOptions


def folds_of(
    table: Table, rows: np.ndarray, options: SplitOptions, count: int, seed: int
) -> list[Split]:
    """Up to `count` ways to hold out some of `rows` as selection rows, each row in one of them.

    Folds are stretches of time under `split=time`. Otherwise they are drawn at random, with each
    class in proportion, and with groups or copies together.
    """
    random = np.random.default_rng(seed)
    key = None if options.column is None else table.reserved_column(options.column).values[rows]
    if options.method == "time":
        moments = rows if key is None else np.where(np.isfinite(key), key, -np.inf)
        _, lots = np.unique(moments, return_inverse=True)
        folds = lots * count // (lots.max() + 1)
    else:
        if options.method != "group":
            key = rows if table.originals is None else table.originals[rows]
        assert key is not None
        _, firsts, lots = np.unique(key, return_index=True, return_inverse=True)
        order = random.permutation(len(firsts))
        order = order[np.argsort(strata_of(table, rows[firsts])[order], kind="stable")]
        folds = (np.argsort(order) % count)[lots]
    if not folds.any():  # the rows are all copies of one
        folds = np.arange(len(rows)) % count
    held_out = (folds == fold for fold in np.unique(folds))
    return [Split(rows[~each], rows[each], rows[:0]) for each in held_out]


def at_most(count: int, rows: np.ndarray, seed: int = 0) -> np.ndarray:
    """A random sample of `rows`, in rising order."""
    return np.sort(np.random.default_rng(seed).permutation(rows)[:count])
