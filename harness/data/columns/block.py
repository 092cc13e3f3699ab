"""A table's inputs as a matrix that is read a few rows at a time, and never copied whole."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from harness.data.columns.column import unmarked

# A megabyte of float64, so that the passes over a chunk stay in the processor's cache.
_CHUNK_CELLS = 2**17

Rows = np.ndarray | slice


class Survey(NamedTuple):
    """For each column its missing cells, the infinite among them, and its extremes or NaN."""

    missing: np.ndarray
    infinite: np.ndarray
    least: np.ndarray
    greatest: np.ndarray


class Block(ABC):
    """Columns of numbers, of dates in seconds and of category codes, on the rows in `kept`."""

    def __init__(self, rows: int, kept: np.ndarray | None, chunk_rows: int) -> None:
        self.has_gaps = True
        self._rows = rows if kept is None else len(kept)
        self._kept = kept
        self._chunk_rows = chunk_rows

    def __len__(self) -> int:
        return self._rows

    @property
    def width(self) -> int:
        """The number of columns."""
        return self._take(slice(1)).shape[1]

    def survey(self) -> Survey:
        """Go through every cell once; sets `has_gaps`."""
        missing, infinite = np.zeros((2, self.width), int)
        least, greatest = np.full((2, self.width), np.nan)
        for _, chunk in self.stored_chunks():
            ends = chunk.min(axis=0), chunk.max(axis=0)
            if not np.isfinite(ends).all():
                finite = np.isfinite(chunk)
                missing += len(chunk) - finite.sum(axis=0)
                if (is_infinite := np.isinf(chunk)).any():
                    infinite += is_infinite.sum(axis=0)
                    chunk = np.where(finite, chunk, np.nan)
                ends = np.fmin.reduce(chunk), np.fmax.reduce(chunk)
            least, greatest = np.fmin(least, ends[0]), np.fmax(greatest, ends[1])
        self.has_gaps = bool(missing.any())
        return Survey(missing, infinite, least, greatest)

    def chunks(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Fresh float64 copies of the rows, with NaN for every gap, and their places in `rows`."""
        for places, stored in self.stored_chunks(rows):
            chunk = stored.astype(float, copy=False)  # choosing rows has made a copy already
            if self.has_gaps:
                chunk[np.isinf(chunk)] = np.nan
            yield places, chunk

    def stored_chunks(self, rows: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """The rows in the source's own type, perhaps as views of it."""
        rows = self._kept if rows is None else self.in_source(rows)
        for start in range(0, len(self if rows is None else rows), self._chunk_rows):
            places = slice(start, start + self._chunk_rows)
            yield places, self._take(places if rows is None else rows[places])

    def column(self, place: int, rows: np.ndarray) -> np.ndarray:
        """A fresh float64 copy of one column on the given rows, with NaN for every gap."""
        values = self._column(place, self.in_source(rows)).astype(float, copy=False)
        values[np.isinf(values)] = np.nan
        return values

    def in_source(self, rows: np.ndarray) -> np.ndarray:
        """The places of the block's rows among all the source's."""
        return rows if self._kept is None else self._kept[rows]

    @abstractmethod
    def _take(self, rows: Rows) -> np.ndarray: ...

    @abstractmethod
    def _column(self, place: int, rows: np.ndarray) -> np.ndarray: ...


class MatrixBlock(Block):
    """Some columns, in rising order, of the user's own array."""

    def __init__(
        self,
        matrix: np.ndarray,
        positions: list[int],
        markers: np.ndarray,
        kept: np.ndarray | None = None,
    ) -> None:
        super().__init__(len(matrix), kept, max(1, _CHUNK_CELLS // matrix.shape[1]))
        self._matrix, self._positions, self._markers = matrix, positions, markers
        run = slice(positions[0], positions[-1] + 1)
        self._chosen = run if run.stop - run.start == len(positions) else np.array(positions)

    def _take(self, rows: Rows) -> np.ndarray:
        return unmarked(self._matrix[rows][:, self._chosen], self._markers)

    def _column(self, place: int, rows: np.ndarray) -> np.ndarray:
        return unmarked(self._matrix[rows, self._positions[place]], self._markers)


class ColumnBlock(Block):
    """Columns that are arrays of their own."""

    def __init__(self, columns: list[np.ndarray], kept: np.ndarray | None = None) -> None:
        # Each column of each chunk costs a call, so chunks are long even in a wide table.
        super().__init__(len(columns[0]), kept, max(1024, _CHUNK_CELLS // len(columns)))
        self._columns = columns

    def _take(self, rows: Rows) -> np.ndarray:
        return np.array([column[rows] for column in self._columns], float).T

    def _column(self, place: int, rows: np.ndarray) -> np.ndarray:
        return self._columns[place][rows]
