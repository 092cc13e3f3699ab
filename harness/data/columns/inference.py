"""What kind of thing a column holds, judged from its cells."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from harness.data.columns.column import Column, Form, Kind, setting_for
from harness.data.columns.lookalikes import (
    are_dates,
    are_names,
    may_be_day_counts,
    padded_row,
    recur_as_codes,
)
from harness.data.columns.reader import ColumnReader
from harness.data.values.cells import NO_VALUE, Text, is_among, text_of
from harness.data.values.dates import Dates, looks_like_date
from harness.data.values.durations import is_beyond_the_clock, looks_like_duration, read_durations
from harness.data.values.numbers import Numbers, begins_with_numbers, looks_like_number
from harness.settings.defaults import fallback

_SAMPLE_CELLS = 400
_NUMBERS, _DATES = Form("", "numeric"), Form("", "date")


def infer(reader: ColumnReader, position: int, finds_dates: bool = True) -> Column:
    """The column as whatever its cells mostly are. Without `finds_dates`, only datetimes are."""
    cells = reader.raw.columns[position]
    if position in reader.raw.categorical:
        return reader.categories(position)
    if not isinstance(cells, np.ndarray):
        numbers = _mostly_numbers(reader, position)
    elif cells.dtype.kind == "M":
        return reader.read(position, "date")
    elif cells.dtype.kind in "bO" and reader.raw.matrix is None:
        return reader.categories(position)
    else:
        numbers = reader.numbers(position, _NUMBERS, is_training=True)
    if numbers:
        return _from_numbers(reader, position, numbers, finds_dates)
    found = _mostly_durations(reader, position) or (finds_dates and _mostly_dates(reader, position))
    return reader.column(position, found) if found else reader.categories(position)


def _mostly_numbers(reader: ColumnReader, position: int) -> Numbers | None:
    """A column of text as numbers, unless too much of it is something else."""
    is_likely = begins_with_numbers(reader.raw.columns[position])
    if not is_likely and _share(reader, position, looks_like_number) < 0.2:
        return None
    numbers = reader.numbers(position, _NUMBERS, is_training=True)
    if numbers.unit and are_names(reader.raw.columns[position], numbers.values):
        return None
    return numbers if reader.has_few_strays(position, numbers) else None


def _from_numbers(
    reader: ColumnReader, position: int, numbers: Numbers, finds_dates: bool
) -> Column:
    """The column as quantities, unless its numbers are dates or codes."""
    column, values = reader.column(position, numbers), numbers.values
    if numbers.unit:
        return column

    def guess(read: Column, reading: str, other: str, kind: Kind, row: int | None = None) -> Column:
        cell = reader.cell(position, int(np.isfinite(values).argmax()) if row is None else row)
        setting = setting_for(read.form.name, kind)
        read.notes.append(f"In {cell}, which is read as {reading}; for {other}, set {setting}.")
        return read

    if finds_dates and are_dates(column.form.name, values):
        dates = reader.dates(position, _DATES, is_training=True)
        if len(dates.strays) <= len(numbers.strays):
            return guess(reader.column(position, dates), "a date", "quantities", "numeric")
    if (row := padded_row(reader.raw, position, values)) is not None:
        if recur_as_codes(
            values, reader.options.max_categories or fallback("data", "max_categories")
        ):
            return guess(reader.categories(position), "a category", "quantities", "numeric", row)
        return guess(column, "a quantity", "codes", "categorical", row)
    if finds_dates and may_be_day_counts(values):
        return guess(column, "a quantity", "a spreadsheet's dates", "date")
    return column


def _mostly_durations(reader: ColumnReader, position: int) -> Numbers | None:
    cells = reader.raw.columns[position]
    if _share(reader, position, looks_like_duration) < 0.5 or not is_beyond_the_clock(cells):
        return None
    seconds = read_durations(cells, reader.markers)
    return seconds if reader.has_few_strays(position, seconds) else None


def _mostly_dates(reader: ColumnReader, position: int) -> Dates | None:
    if _share(reader, position, looks_like_date) < 0.5:
        return None
    dates = reader.dates(position, _DATES, is_training=True)
    return dates if reader.has_few_strays(position, dates) else None


def _share(reader: ColumnReader, position: int, passes: Callable[[pa.Array], np.ndarray]) -> float:
    """The share of cells that pass, in a sample from all along a column of text."""
    cells: Text = reader.raw.columns[position]
    step = max(1, len(cells) // _SAMPLE_CELLS)
    starts = range(0, len(cells), step * 20)
    sample = text_of(cell for start in starts for cell in cells[start : start + 20].to_pylist())
    filled = sample.filter(~is_among(sample, NO_VALUE | reader.markers)).combine_chunks()
    return float(passes(filled).mean()) if len(filled) else 1
