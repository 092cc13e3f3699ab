"""A long text file whose rows are all alike, read at Arrow's speed.

Its two ends are laid out as any small file is. They tell where the body begins and ends, and
which columns are plain numbers that need never be held as text.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.data.cells import MISSING, Cells, Text, blank_rows, is_among
from harness.data.raw import RawTable

# Neither a code with a leading zero nor one too long for a float to hold.
_PLAIN = r"^\s*[+-]?((0|[1-9]\d{0,14})|(0|[1-9]\d*)?\.\d+|\d+(\.\d*)?[eE][+-]?\d+)\s*$"
_NULLS = sorted({"NaN", *MISSING, *(word.upper() for word in MISSING)})


def read_body(body: memoryview, ends: RawTable, as_text: set[int]) -> RawTable | None:
    """The whole table of which `ends` has the first and last rows; None if its rows differ."""
    assert ends.row_numbers is not None
    row_numbers = np.arange(ends.row_numbers[0], ends.row_numbers[-1] + 1)
    has_points = ends.decimal != "," and not ends.has_doubtful_points
    numeric = {
        position
        for position, cells in enumerate(ends.columns)
        if position not in as_text and has_points and _is_plain(cells)
    }
    columns = _parse(body, ends, len(row_numbers), numeric)
    if columns is None and numeric:
        columns = _parse(body, ends, len(row_numbers), set())
    if columns is None or blank_rows(columns).any():
        return None
    if any(ends.headings) and _repeats_header(columns, ends.headings):
        return None
    return replace(ends, columns=columns, row_numbers=row_numbers)


def _repeats_header(columns: list[Cells], headings: list[str]) -> bool:
    return all(
        not isinstance(cells, np.ndarray) and pc.any(pc.equal(cells, heading)).as_py()
        for cells, heading in zip(columns[:2], headings, strict=False)
    )


def _is_plain(cells: Text) -> bool:
    filled = cells.filter(~is_among(cells, MISSING))
    return bool(pc.all(pc.match_substring_regex(filled, _PLAIN)).as_py())


def _parse(body: memoryview, ends: RawTable, rows: int, numeric: set[int]) -> list[Cells] | None:
    """The columns; None unless there are `rows` rows, with only numbers in the `numeric` ones."""
    positions = range(len(ends.columns))
    types = {str(p): pa.float64() if p in numeric else pa.large_string() for p in positions}
    numbers = {position: np.empty(rows) for position in numeric}
    texts: dict[int, list[pa.Array]] = {p: [] for p in positions if p not in numeric}
    stop = 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=list(types), block_size=max(2**20, 2**13 * len(types))
            ),
            pyarrow.csv.ParseOptions(delimiter=ends.separator),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, check_utf8=False),
        ):
            start, stop = stop, stop + len(batch)
            if stop > rows:
                return None
            for position, values in numbers.items():
                values[start:stop] = batch.column(position).to_numpy(zero_copy_only=False)
            for position, chunks in texts.items():
                chunks.append(batch.column(position))
    except pa.ArrowInvalid:
        return None
    if stop < rows:
        return None
    return [numbers[p] if p in numeric else pa.chunked_array(texts[p]) for p in positions]
