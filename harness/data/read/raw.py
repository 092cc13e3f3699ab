"""A table whose columns are found and named, but not yet typed."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import TypeAlias

import numpy as np

from harness.common.errors import InputError, unknown
from harness.data.values.cells import Cells, Text, is_empty, name_key, shown, tidy

# Gives a column's text on the given lines, for a file whose numbers are not held as text.
Spell: TypeAlias = Callable[[int, np.ndarray], Text]
# Gives the numbers of the rows in which a workbook's column is formatted as a percentage.
PercentRows: TypeAlias = Callable[[int], list[int]]


@dataclass
class RawTable:
    """Columns of cells as they were saved. A column with no heading is named by its number."""

    columns: list[Cells]
    headings: list[str]
    # Each row's number in its file, as an editor or a spreadsheet shows it.
    row_numbers: np.ndarray | None = None
    separator: str | None = None
    decimal: str | None = None  # the decimal mark that a file's cells show, if any
    spell: Spell | None = None
    percent_rows: PercentRows | None = None
    # The leading columns as one array, when the source is one: it is then never copied.
    matrix: np.ndarray | None = None
    # Columns that the source itself declares to be categories, and to be targets.
    categorical: set[int] = field(default_factory=set)
    targets: list[int] = field(default_factory=list)
    zones: dict[int, tzinfo] = field(default_factory=dict)  # of datetimes, which are held in UTC
    notes: list[str] = field(default_factory=list)
    sheet: str | None = None  # when it was one of several, and the user named none

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def is_written(self) -> bool:
        """Whether it comes from text or a workbook, where the cells have no types of their own."""
        return self.row_numbers is not None

    @property
    def has_doubtful_points(self) -> bool:
        """Whether `1.234` may be a thousand and more: semicolons go with decimal commas."""
        return self.separator == ";" and self.decimal is None

    @cached_property
    def names(self) -> list[str]:
        """A different name for every column: a second `x` becomes `x_2`."""
        wanted = [tidy(heading) or str(n) for n, heading in enumerate(self.headings, 1)]
        taken, seen, names = set(wanted), Counter[str](), []
        for name in wanted:
            unique = name
            while seen[name] and unique in taken:
                seen[name] += 1
                unique = f"{name}_{seen[name]}"
            seen[name] = max(seen[name], 1)
            taken.add(unique)
            names.append(unique)
        return names

    @cached_property
    def occupied(self) -> list[int]:
        """The positions of the columns, less those of a file that have no heading and no cell."""
        return [
            position
            for position, cells in enumerate(self.columns)
            if not self.is_written or self.headings[position].strip() or not is_empty(cells)
        ]

    def spelt(self, position: int) -> Cells:
        """A column as its source has it, for when the spelling of a number matters."""
        if self.spell and isinstance(self.columns[position], np.ndarray):
            self.columns[position] = self.spell(position, np.asarray(self.row_numbers))
        return self.columns[position]

    def row_number(self, row: int) -> int:
        return row + 1 if self.row_numbers is None else int(self.row_numbers[row])

    def matches(self, name: str | int) -> list[int]:
        """The positions of the columns called `name`; its case counts only where it has to."""
        found = self._positions.get(name_key(str(name)), [])
        return [p for p in found if self.names[p] == tidy(str(name))] or found

    def find(self, names: Iterable[str | int]) -> list[int]:
        """The position of each named column."""
        positions = []
        for name in names:
            found = self.matches(name)
            if len(found) > 1:
                raise InputError(f"{shown(name)} names several columns; give it in its exact case")
            if not found and not any(self.headings):
                raise InputError(
                    f"unknown column {shown(name)}: the table has no header, so give a number "
                    f"from 1 to {len(self.columns)} (or set data.header=true)"
                )
            if not found:
                raise unknown("column", str(name), (self.names[p] for p in self.occupied))
            positions += found
        return list(dict.fromkeys(positions))

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions
