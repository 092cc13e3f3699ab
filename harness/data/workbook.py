"""A sheet of an Excel or OpenDocument workbook, as a grid."""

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
        sheet = _first_table(book) if wanted is None else _named(book, wanted)
        check_shape(sheet.height, sheet.width)
        rows = sheet.to_python()
    except CalamineError as error:
        raise InputError(f"the workbook is damaged or has a password ({error})") from None
    if not rows or sheet.start is None:
        raise InputError(f"the sheet {shown(sheet.name)} is empty")
    others = [name for name in book.sheet_names if name != sheet.name]
    note = f"Read the sheet {shown(sheet.name)}, not {listed(others)} (data.sheet picks another)."
    columns = [text_of(column) for column in zip(*rows, strict=True)]
    grid = Grid(columns, np.arange(len(rows)) + sheet.start[0] + 1)
    return grid, [note] if others and wanted is None else []


def _named(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    names = by_number | {fold(name): name for name in book.sheet_names}
    if fold(wanted) not in names:
        raise unknown("sheet", wanted, book.sheet_names)
    return book.get_sheet_by_name(names[fold(wanted)])


def _first_table(book: CalamineWorkbook) -> CalamineSheet:
    for entry in book.sheets_metadata:
        if entry.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(entry.name)
            if sheet.height > 1 and sheet.width > 1:
                return sheet
    return book.get_sheet_by_index(0)
