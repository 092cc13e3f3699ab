"""A table's inputs as one matrix, which is read a few rows at a time and never copied whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from harness.data.columns import unmarked

# A megabyte of float64, so that the passes over a chunk stay in the processor's cache.
_CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class Block:
    """Some rows and columns of `source`: numbers, dates in seconds, and category codes."""

    source: np.ndarray
    columns: np.ndarray
    kept: np.ndarray | None = None  # the rows in use, when they are not all
    markers: np.ndarray = field(default_factory=lambda: np.empty(0))
    has_gaps: bool = True

    @classmethod
    def stacked(cls, columns: Sequence[np.ndarray]) -> "Block":
        """A copy of the columns, in float32 if they all are."""
        dtype = np.result_type(np.float32, *{column.dtype for column in columns})
        source = np.empty((len(columns[0]), len(columns)), dtype)
        # In pieces, since writing whole columns into rows would miss the cache on every cell.
        step = max(1024, _CHUNK_CELLS // len(columns))
        for start in range(0, len(source), step):
            piece = np.stack([column[start : start + step] for column in columns], dtype=dtype)
            source[start : start + step] = piece.T
        return cls(source, np.arange(len(columns)))

    def __len__(self) -> int:
        return len(self.source if self.kept is None else self.kept)

    def surveyed(self) -> tuple["Block", np.ndarray, np.ndarray]:
        """The block knowing whether it has gaps, and each column's missing and infinite cells."""
        missing, infinite = np.zeros((2, len(self.columns)), int)
        for _, chunk in self.stored_chunks():
            if not (finite := np.isfinite(chunk)).all():
                missing += len(chunk) - finite.sum(axis=0)
                infinite += np.isinf(chunk).sum(axis=0)
        return replace(self, has_gaps=bool(missing.any())), missing, infinite

    def chunks(self, rows: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """Fresh float64 copies of the rows, with NaN for every gap, and their places in `rows`."""
        for places, stored in self.stored_chunks(rows):
            chunk = stored.astype(float)
            if self.has_gaps:
                chunk[np.isinf(chunk)] = np.nan
            yield places, chunk

    def stored_chunks(self, rows: np.ndarray | None = None) -> Iterator[tuple[slice, np.ndarray]]:
        """The same in the source's own type, and not to be written to."""
        if self.kept is not None:
            rows = self.kept if rows is None else self.kept[rows]
        first, last = self.columns[0], self.columns[-1]
        columns = slice(first, last + 1) if last - first + 1 == len(self.columns) else self.columns
        step = max(1, _CHUNK_CELLS // self.source.shape[1])
        for start in range(0, len(self.source if rows is None else rows), step):
            places = slice(start, start + step)
            chunk = self.source[places if rows is None else rows[places]][:, columns]
            yield places, unmarked(chunk, self.markers)

    def column(self, place: int, rows: np.ndarray) -> np.ndarray:
        """One column of dates or category codes, on the given rows."""
        rows = rows if self.kept is None else self.kept[rows]
        return self.source[rows, self.columns[place]].astype(float)
