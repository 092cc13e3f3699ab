"""A sheet of an Excel or OpenDocument workbook, as a grid."""

from collections.abc import Callable
from functools import partial
from io import BytesIO

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from harness.data.cells import fold, listed, shown, text_of
from harness.data.layout import Grid
from harness.data.limits import check_shape
from harness.errors import InputError, unknown


def read_workbook(data: bytes, wanted: str | None) -> tuple[Grid, list[str]]:
    """The wanted sheet, or the first that holds a table; and a note if there was a choice."""
    try:
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        # Calamine cannot list the merged cells of an OpenDocument file.
        is_excel = b"opendocument" not in data[:100]
        read = partial(book.get_sheet_by_name, load_merged_cells=is_excel)
        sheet = _first_table(book, read) if wanted is None else read(_full_name(book, wanted))
        check_shape(sheet.height, sheet.width)
        rows = sheet.to_python()
    except CalamineError as error:
        raise InputError(f"the workbook is damaged or has a password ({error})") from None
    if not rows or sheet.start is None:
        raise InputError(f"the sheet {shown(sheet.name)} is empty")
    if is_excel:
        _fill_merged(rows, sheet)
    others = [name for name in book.sheet_names if name != sheet.name]
    note = f"Read the sheet {shown(sheet.name)}, not {listed(others)} (data.sheet picks another)."
    columns = [text_of(column) for column in zip(*rows, strict=True)]
    grid = Grid(columns, np.arange(len(rows)) + sheet.start[0] + 1)
    return grid, [note] if others and wanted is None else []


def _full_name(book: CalamineWorkbook, wanted: str) -> str:
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    names = by_number | {fold(name): name for name in book.sheet_names}
    if fold(wanted) not in names:
        raise unknown("sheet", wanted, book.sheet_names)
    return names[fold(wanted)]


def _first_table(book: CalamineWorkbook, read: Callable[[str], CalamineSheet]) -> CalamineSheet:
    for entry in book.sheets_metadata:
        if entry.visible == SheetVisibleEnum.Visible:
            sheet = read(entry.name)
            if sheet.height > 1 and sheet.width > 1:
                return sheet
    return read(book.sheet_names[0])


def _fill_merged(rows: list[list], sheet: CalamineSheet) -> None:
    """A cell merged down a column is stored once, but speaks for each of its rows."""
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in sheet.merged_cell_ranges:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
