"""The decision matrix: an interval for each algorithm on each criterion."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from decision.basics import DecisionError, Floats

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ALGORITHMS, MAX_CRITERIA = 1000, 50


class Cells(NamedTuple):
    """The numbers of a matrix, or of a stack of matrices."""

    low: Floats
    high: Floats
    typical: Floats

    def part(self, index: slice | None) -> "Cells":
        """Some matrices of a stack, or with None one matrix as a stack."""
        return Cells(*(each[index] for each in self))


@dataclass(frozen=True, eq=False)
class Matrix:
    """The arrays have a row per algorithm and a column per criterion."""

    algorithms: tuple[str, ...]
    criteria: tuple[str, ...]
    low: Floats
    high: Floats
    typical: Floats | None = None  # known only where there are runs

    def __post_init__(self) -> None:
        for faulty, fault in (
            ((self.low < 0) | (self.high < 0), "is negative"),
            (np.isfinite(self.low) & (self.low > self.high), "has its low end above its high end"),
        ):
            for row, column in np.argwhere(faulty)[:1]:
                low, high = self.low[row, column], self.high[row, column]
                cell = f"{low:g}" if low == high else f"{low:g} to {high:g}"
                where = f"{self.criteria[column]!r} of {self.algorithms[row]!r}"
                raise DecisionError(f"{where} {fault}: {cell}")
        if self.typical is not None:
            usable = np.isfinite(self.typical) & (self.typical >= 0)
            if (np.isfinite(self.low) & np.isfinite(self.high) & ~usable).any():
                raise DecisionError("every interval needs a typical value, finite and not negative")

    @property
    def cells(self) -> Cells:
        """Without runs, the middle stands for an interval: a lucky low end hardly moves it."""
        typical = self.low / 2 + self.high / 2 if self.typical is None else self.typical
        return Cells(self.low, self.high, typical)

    @classmethod
    def from_frames(
        cls, low: "DataFrame", high: "DataFrame | None" = None, typical: "DataFrame | None" = None
    ) -> Self:
        """Check the tables, and match the others to the first by their labels."""
        algorithms, criteria, lows = _unpack(low)

        def matched(frame: "DataFrame", name: str) -> Floats:
            rows, columns, cells = _unpack(frame)
            if strays := {*algorithms} ^ {*rows} | {*criteria} ^ {*columns}:
                raise DecisionError(f"{min(strays)!r} is in only one of the tables low and {name}")
            return cells[np.ix_([*map(rows.index, algorithms)], [*map(columns.index, criteria)])]

        highs = lows if high is None else matched(high, "high")
        typicals = None if typical is None else matched(typical, "typical")
        return cls(algorithms, criteria, lows, highs, typicals)


def distinct_names(labels: Iterable[object], kind: str, most: int) -> tuple[str, ...]:
    """The labels as text, of which there must be between one and `most`, all different."""
    names = tuple(map(str, labels))
    if not 0 < len(names) <= most:
        raise DecisionError(f"a decision needs between 1 and {most} {kind}, not {len(names)}")
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise DecisionError(f"{name!r} appears more than once among the {kind}")
    return names


def _unpack(frame: "DataFrame") -> tuple[tuple[str, ...], tuple[str, ...], Floats]:
    from pandas import DataFrame, isna

    if not isinstance(frame, DataFrame):
        raise DecisionError(
            "expected a DataFrame with a row per algorithm and a column per criterion, "
            f"not {type(frame).__name__}"
        )
    algorithms = distinct_names(frame.index, "algorithms", MAX_ALGORITHMS)
    criteria = distinct_names(frame.columns, "criteria", MAX_CRITERIA)
    cells = frame.to_numpy(dtype=object)
    try:
        return algorithms, criteria, np.where(isna(cells), np.nan, cells).astype(float)
    except (TypeError, ValueError) as error:
        raise DecisionError(f"every cell must be a number: {error}") from None
