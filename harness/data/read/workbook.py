"""A sheet of an Excel or OpenDocument workbook, as a grid."""

import re
import warnings
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from functools import cache, partial
from io import BytesIO

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from harness.common.errors import InputError, unknown
from harness.data.read.layout import TextGrid
from harness.data.read.limits import check_shape
from harness.data.read.raw import PercentRows
from harness.data.values.cells import cell_text, fold, name_key, shown, text_of

_FEW_ROWS, _HEAD_ROWS = 30, 50


def read_workbook(
    data: bytes, wanted: str | None, expected: Collection[str]
) -> tuple[TextGrid, str, list[str], PercentRows]:
    """The wanted sheet or the likeliest, its name, the others' names, and its percentages."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        # Calamine cannot list the merged cells of an OpenDocument file.
        is_excel = b"opendocument" not in data[:100]
        read = partial(book.get_sheet_by_name, load_merged_cells=is_excel)
        sheet = (
            _likeliest(book, read, expected) if wanted is None else read(_full_name(book, wanted))
        )
        check_shape(sheet.height, sheet.width)
        rows = sheet.to_python()
    except CalamineError as error:
        raise InputError(f"the workbook is damaged or has a password ({error})") from None
    if not rows or sheet.start is None:
        raise InputError(f"the sheet {shown(sheet.name)} is empty")
    if is_excel:
        _fill_merged(rows, sheet)
    others = [name for name in book.sheet_names if name != sheet.name]
    columns = [text_of(column) for column in zip(*rows, strict=True)]
    grid = TextGrid(columns, np.arange(len(rows)) + sheet.start[0] + 1)
    # Formats are slow to read, so they wait until a column is in doubt.
    percentages, left = cache(partial(_percentages, data, sheet.name)), sheet.start[1] + 1
    return grid, sheet.name, others, lambda position: percentages().get(left + position, [])


def _percentages(data: bytes, sheet: str) -> dict[int, list[int]]:
    """The rows that have a % format in each column, counted from 1. Calamine gives no formats."""
    from openpyxl import load_workbook

    rows: dict[int, list[int]] = {}
    # openpyxl reads only xlsx, and fails in many ways on styles that do the values no harm.
    with (
        suppress(Exception),
        warnings.catch_warnings(action="ignore"),
        closing(load_workbook(BytesIO(data), read_only=True)) as book,
    ):
        cells = book[sheet]
        cells.reset_dimensions()  # some programs state them wrongly
        for cell in (cell for row in cells.iter_rows() for cell in row):
            # A sign that is quoted or escaped is mere text, and scales nothing.
            if "%" in re.sub(r'"[^"]*"|[\\_].', "", cell.number_format or ""):
                rows.setdefault(cell.column, []).append(cell.row)
    return rows


def _full_name(book: CalamineWorkbook, wanted: str) -> str:
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    names = by_number | {fold(name): name for name in book.sheet_names}
    if fold(wanted) not in names:
        raise unknown("sheet", wanted, book.sheet_names)
    return names[fold(wanted)]


def _likeliest(
    book: CalamineWorkbook, read: Callable[[str], CalamineSheet], expected: Collection[str]
) -> CalamineSheet:
    """The first sheet with the `expected` names, or else the first table that is no mere note."""
    tables = []
    for entry in book.sheets_metadata:
        if entry.visible == SheetVisibleEnum.Visible and (sheet := read(entry.name)).height > 1:
            if expected and _has_names(sheet, expected):
                return sheet
            if sheet.width > 1:
                tables.append(sheet)
                if sheet.height > _FEW_ROWS and not expected:
                    break
    most = max((sheet.height * sheet.width for sheet in tables), default=0)
    real = (s for s in tables if s.height > _FEW_ROWS or 5 * s.height * s.width > most)
    return next(real, None) or read(book.sheet_names[0])


def _has_names(sheet: CalamineSheet, names: Collection[str]) -> bool:
    keys = set(map(name_key, names))
    rows = sheet.to_python(nrows=_HEAD_ROWS)
    return any(keys <= {name_key(cell_text(cell)) for cell in row} for row in rows)


def _fill_merged(rows: list[list], sheet: CalamineSheet) -> None:
    """A cell merged down a column is stored once, but speaks for each of its rows."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
