"""Where the table lies in a grid of text: under its titles and header, above its totals."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.common.errors import InputError
from harness.data.read.header import Window, find_header
from harness.data.read.raw import RawTable, Spell
from harness.data.values.cells import (
    Text,
    as_slice,
    blank_rows,
    counted,
    fold,
    is_blank,
    mask,
    shown,
    take,
)
from harness.data.values.numbers import commonest_decimal, read_numbers
from harness.settings.data import DataOptions

_HEAD_ROWS, _HEAD_CELLS, _FOOT_ROWS = 200, 100_000, 20
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt)\b")
_STATISTIC = re.compile(r"(mean|average|avg|median|min|max|count|std|stdev)\b")


@dataclass(frozen=True)
class TextGrid:
    """Every row of a text file or a sheet, as columns of text."""

    columns: list[Text]
    row_numbers: np.ndarray
    # For a text file whose lines differ in length: how many fields each has.
    fields: np.ndarray | None = None
    separator: str | None = None
    spell: Spell | None = None

    def take(self, rows: np.ndarray) -> "TextGrid":
        """The given rows, in rising order."""
        if len(rows) == len(self.row_numbers):
            return self
        columns = [take(column, rows) for column in self.columns]
        kept = as_slice(rows)
        fields = None if self.fields is None else self.fields[kept]
        return replace(self, columns=columns, row_numbers=self.row_numbers[kept], fields=fields)

    def spelt(self, position: int) -> Text:
        return self.spell(position, self.row_numbers) if self.spell else self.columns[position]

    def row(self, row: int) -> list[str]:
        return [column[row].as_py().strip() for column in self.columns]


def lay_out(
    grid: TextGrid, options: DataOptions, expected: Collection[str] | None = None
) -> RawTable:
    """Cut the table out of `grid`.

    With `expected` names the rows are new ones to predict: the header is the row that has those
    names, and empty rows among the data keep their places.
    """
    whole, blank = grid, blank_rows(grid.columns)
    filled = np.flatnonzero(~blank & ~_rules(grid))
    grid = grid.take(filled)
    if not len(grid.row_numbers):
        raise InputError("the file is empty")
    head = max(_FOOT_ROWS, min(_HEAD_ROWS, _HEAD_CELLS // len(grid.columns)))
    sample = Window.of([column[:head] for column in grid.columns], grid.row_numbers, options)
    header, start = find_header(sample, options.header, expected or (), grid.separator == " ")
    headings = [""] * len(grid.columns) if header is None else grid.row(header)
    headings[0] = re.sub(r"^#\s+(?=\S)", "", headings[0])
    stop = _foot(grid, start, sample, is_new=expected is not None)

    repeats = np.empty(0, int) if header is None else np.flatnonzero(_repeats(grid, header))
    repeats = repeats[(start <= repeats) & (repeats < stop)]
    skipped = {
        "above the data": np.flatnonzero(np.arange(start) != header),
        "of repeated headings": repeats,
        "below the data": np.arange(stop, len(grid.row_numbers)),
    }
    notes = [
        f"Skipped {counted(len(rows), 'row')} {where}, from row {grid.row_numbers[rows[0]]} "
        f"({shown(next(cell for cell in grid.row(rows[0]) if cell))})."
        for where, rows in skipped.items()
        if len(rows)
    ]
    rows = np.delete(filled[start:stop], repeats - start) if len(repeats) else filled[start:stop]
    if expected is not None:
        rows = _with_blanks(rows, blank, int(filled[start - 1]) if start else -1)
    if not len(rows):
        raise InputError("the file has no rows of data")
    if header is None and (expected is None or expected):
        notes.append("Found no header, so columns go by number (data.header=true if there is one).")
    table = whole.take(rows)
    if grid.fields is not None:
        width = None if header is None else int(grid.fields[header])
        headings = _align(table, headings, width, notes)
    decimal = commonest_decimal(column[:head] for column in table.columns)
    if not decimal and len(rows) > head:
        with_commas = (column.filter(pc.match_substring(column, ",")) for column in table.columns)
        decimal = commonest_decimal(column[:head] for column in with_commas)
    return RawTable(
        list(table.columns),
        headings,
        table.row_numbers,
        grid.separator,
        decimal,
        grid.spell,
        notes=notes,
    )


def _rules(grid: TextGrid) -> np.ndarray:
    """The rows of dashes that are drawn around a header."""
    rules = np.zeros(len(grid.row_numbers), bool)
    for row in range(min(len(rules), 5)):
        rules[row] = all(re.fullmatch(r"(:?[-=]{3,}:?)?", cell) for cell in grid.row(row))
    return rules


def _with_blanks(rows: np.ndarray, blank: np.ndarray, top: int) -> np.ndarray:
    """`rows` and the blank rows below `top` among them."""
    last = rows[-1] if len(rows) else top
    # One blank row at the very end is a row, whereas several are a spreadsheet's padding.
    stop = len(blank) if len(blank) == last + 2 else last
    blanks = top + 1 + np.flatnonzero(blank[top + 1 : max(stop, 0)])
    return np.union1d(rows, blanks)


def _repeats(grid: TextGrid, header: int) -> np.ndarray:
    """Rows that say the header again, as where files were joined."""
    same = np.ones(len(grid.row_numbers), bool)
    for column, heading in zip(grid.columns, grid.row(header), strict=True):
        same &= mask(pc.equal(pc.ascii_trim_whitespace(column), heading))
        if same.sum() <= 1:
            break
    return same if re.search(r"[^\W\d]", "".join(grid.row(header))) else np.zeros_like(same)


def _foot(grid: TextGrid, start: int, sample: Window, is_new: bool) -> int:
    """The end of the data: the totals and remarks below it are not part of it."""
    rows = len(grid.row_numbers)
    first = max(start + 1, rows - _FOOT_ROWS)
    if first >= rows:
        return rows
    foot = Window.of([column[first:] for column in grid.columns], grid.row_numbers[first:])
    stop = rows
    for row in reversed(range(first, rows)):
        words, values = foot.words[row - first], foot.values[row - first]
        if not words.any():
            break
        place = int(words.argmax())
        label = grid.columns[place][row]
        misplaced = sample.valued[place]
        filled = int(foot.filled[row - first].sum())
        is_cut_off = grid.fields is not None and grid.fields[row] < grid.fields[start]
        is_apart = (np.diff(grid.row_numbers[first - 1 : row + 1]) > 1).any()
        is_remark = ((misplaced and not is_new) or is_cut_off or is_apart) and (
            (filled == 1 and len(words) > 1) or (not values.any() and sample.valued.any())
        )
        is_sparse = not is_new and 2 * filled <= len(words)
        stands_out = bool(misplaced or is_apart or is_sparse)
        is_total = _is_total(label, grid.columns[place], stands_out)
        if is_total and is_new and not stands_out:
            is_total = _adds_up(grid, start, row, values)  # Total is also a company
        if not (is_remark or (is_total and words.sum() == 1)):
            break
        stop = row
    return stop


def _is_total(label: pa.Scalar, column: Text, stands_out: bool) -> bool:
    word = fold(label.as_py()).rstrip(" :")
    named = _TOTAL.fullmatch(word) or (
        stands_out and (_TOTAL.match(word) or _STATISTIC.match(word))
    )
    return bool(named) and pc.sum(pc.equal(column, label)).as_py() == 1


def _adds_up(grid: TextGrid, start: int, row: int, has_value: np.ndarray) -> bool:
    """Whether a number in `row` is the sum of several above it."""
    for place in np.flatnonzero(has_value).tolist():
        values = read_numbers(grid.spelt(place)[start : row + 1]).values
        parts = values[:-1][np.isfinite(values[:-1]) & (values[:-1] != 0)]
        if len(parts) > 1 and np.isclose(parts.sum(), values[-1], rtol=1e-4):
            return True
    return False


def _align(body: TextGrid, headings: list[str], width: int | None, notes: list[str]) -> list[str]:
    """Check rows of unequal length against the header's `width`, and give the headings."""
    assert body.fields is not None
    # R writes no heading over its row names.
    if width and (body.fields == width + 1).all() and not is_blank(body.columns[width]).all():
        row_names = body.columns[0]
        if len(row_names) > 2 and pc.count_distinct(row_names).as_py() == len(row_names):
            return ["", *headings[:-1]]
    width = width or int(np.bincount(body.fields).argmax())
    uneven = np.zeros(len(body.fields), bool)
    for column in body.columns[width:]:
        uneven |= ~is_blank(column)
    short = body.fields < max((n for n, name in enumerate(headings, 1) if name), default=width)
    if body.separator == " ":
        # Between spaces there is no telling which cell was left out.
        uneven |= short
    if uneven.any():
        row = int(uneven.argmax())
        raise uneven_row(body.row_numbers[row], body.fields[row], width)
    if short.any():
        notes.append(
            f"Read the last cells of {counted(int(short.sum()), 'short row')} as missing, "
            f"from row {body.row_numbers[short.argmax()]}."
        )
    return headings


def uneven_row(row_number: int, fields: int, width: int) -> InputError:
    """The error for a line whose cells cannot be matched to the columns."""
    return InputError(
        f"row {row_number} has {counted(fields, 'field')} where the table has {width}; put quotes "
        "around cells that hold the separator, or set data.separator or data.header"
    )
