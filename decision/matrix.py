"""The decision matrix: an interval for each algorithm on each criterion."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from decision.basics import DecisionError, Floats

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ALGORITHMS, MAX_CRITERIA = 1000, 50


@dataclass(frozen=True, eq=False)
class Matrix:
    """`low` and `high` have a row per algorithm and a column per criterion."""

    algorithms: tuple[str, ...]
    criteria: tuple[str, ...]
    low: Floats
    high: Floats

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

    @classmethod
    def from_frames(cls, low: "DataFrame", high: "DataFrame | None" = None) -> Self:
        """Check two tables, and match the second to the first by its labels."""
        algorithms, criteria, lows = _unpack(low)
        if high is None:
            return cls(algorithms, criteria, lows, lows)
        rows, columns, highs = _unpack(high)
        if strays := {*algorithms} ^ {*rows} | {*criteria} ^ {*columns}:
            raise DecisionError(f"{min(strays)!r} is in only one of the tables low and high")
        order = np.ix_([*map(rows.index, algorithms)], [*map(columns.index, criteria)])
        return cls(algorithms, criteria, lows, highs[order])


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
