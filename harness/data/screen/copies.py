"""Rows whose inputs repeat another row's, and which would test a network on what it has seen."""

import numpy as np
import pandas as pd

from harness.data.columns.block import Block

_FIRST_COLUMNS = 4
_SAMPLE_ROWS = 2000
_LEAST_ORIGINALS = 10
# Equal rows are copies if they are this many times as frequent as chance would make them.
_OVER_CHANCE = 8
# Inputs are a usual case, such as all zeros, if they recur in a larger share of the rows and
# more than this many times as often as is typical.
_USUAL_SHARE, _USUAL_TIMES = 0.05, 3


def find_originals(block: Block) -> np.ndarray | None:
    """For each row the first with the same inputs, or None if the table has no copies."""
    rows = np.arange(len(block))
    suspects = _suspects(block)
    if not len(suspects):
        return None
    keys = np.concatenate([_hashes(chunk).sum(axis=1) for _, chunk in block.chunks(suspects)])
    _, firsts, groups, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    typical = np.median(np.r_[sizes, np.ones(len(rows) - len(suspects))])
    # The recurring values of a single input are the levels of an experiment.
    most = max(_USUAL_SHARE * len(rows), _USUAL_TIMES * (typical if block.width > 1 else 1))
    is_copied = sizes <= most
    originals = rows.copy()
    originals[suspects] = np.where(is_copied[groups], suspects[firsts][groups], suspects)
    pairs = (sizes * (sizes - 1) / 2)[is_copied].sum()
    distinct = np.flatnonzero(originals == rows)
    if not pairs or len(distinct) < _LEAST_ORIGINALS:
        return None
    by_chance = (
        len(rows) ** 2 / 2 * _chance_of_equal_rows(*(_some(block, r) for r in (rows, distinct)))
    )
    return originals if pairs > _OVER_CHANCE * by_chance else None


def _suspects(block: Block) -> np.ndarray:
    """The rows that a few columns do not tell apart, which spares most tables a whole pass."""
    rows = np.arange(len(block))
    places = np.unique(np.linspace(0, block.width - 1, _FIRST_COLUMNS).astype(int))
    keys = _hashes(np.column_stack([block.column(place, rows) for place in places]))
    return rows[pd.Index(keys.sum(axis=1)).duplicated(keep=False)]


def _hashes(values: np.ndarray) -> np.ndarray:
    """64 bits for each cell, which add up to a hash of its row. All gaps are alike."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    factors = np.random.default_rng(0).integers(2**64, size=values.shape[1], dtype=np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= factors | np.uint64(1)
    bits ^= bits >> np.uint64(29)
    return bits


def _some(block: Block, rows: np.ndarray) -> np.ndarray:
    size = min(len(rows), _SAMPLE_ROWS)
    chosen = np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
    return np.vstack([chunk for _, chunk in block.chunks(chosen)])


@np.errstate(over="ignore", invalid="ignore")
def _chance_of_equal_rows(rows: np.ndarray, distinct: np.ndarray) -> float:
    """How often two rows would be equal with no copying, judged from samples of the table."""
    ties = np.array([_chance_of_a_tie(column) for column in distinct.T])
    if not ties.all():
        return 0.0
    # Columns that go together make equal rows commoner than independent ones would, and make
    # rows that differ in just one column commoner with them. Copying adds none of those.
    cells = _hashes(rows)
    keys = cells.sum(axis=1)
    near = sum(_share_of_ties(keys - cell) for cell in cells.T) - len(ties) * _share_of_ties(keys)
    return max(ties.prod(), near / (1 / ties - 1).sum())


def _chance_of_a_tie(column: np.ndarray) -> float:
    # Distinct rows hide the ties of a narrow table, so its grid of values has a say too.
    steps = np.diff(np.unique(column[~np.isnan(column)]))
    on_grid = steps.min() / (steps.sum() + steps.min()) if len(steps) else 0.0
    return max(_share_of_ties(column), on_grid)


def _share_of_ties(values: np.ndarray) -> float:
    """The share of all pairs that are equal."""
    counts = np.unique(values, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / (len(values) * (len(values) - 1)))
