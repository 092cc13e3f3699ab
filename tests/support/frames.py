"""What the reader made of a file, as a DataFrame with no targets or roles."""

import numpy as np
import openpyxl
import pandas as pd

from harness.data.columns.column import Form
from harness.data.columns.reader import ColumnReader
from harness.data.read.sources import read_source
from harness.settings.data import AUTO


def read_frame(path, options=AUTO):
    """Columns of numbers as floats, with NaN for blanks; every other column as text.

    A column with even one cell that is not a number stays text, so that nothing is lost.
    """
    raw = read_source(path, options)
    reader = ColumnReader(raw, options)
    columns = {}
    for position in raw.occupied:
        cells = raw.columns[position]
        if (values := _only_numbers(reader, position)) is not None:
            columns[raw.names[position]] = values.astype(float)
        else:
            words = cells if isinstance(cells, np.ndarray) else cells.to_pylist()
            columns[raw.names[position]] = np.array([str(word).strip() for word in words], object)
    return pd.DataFrame(columns)


def _only_numbers(reader, position):
    numbers = reader.numbers(position, Form("", "numeric"), is_training=True)
    return None if len(numbers.strays) else reader.column(position, numbers).values


def saved_workbook(path, cells, number_format="General"):
    """A workbook of a column `x` with these cells, another input and a target."""
    book = openpyxl.Workbook()
    book.active.append(["x", "z", "y"])
    for row, cell in enumerate(cells):
        book.active.append([cell, row % 3, row * row + 0.5])
        book.active.cell(row + 2, 1).number_format = number_format
    book.save(path)
    return path
