"""A long text file whose rows are all alike, read at Arrow's speed.

Its two ends are laid out as any small file is. They tell where the body begins and ends, and
which columns are plain numbers that need never be held as text.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from mmap import mmap
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.data.read.raw import RawTable
from harness.data.values.categories import PADDED_DECIMAL
from harness.data.values.cells import MISSING, Cells, Text, blank_rows, is_among

Bytes: TypeAlias = bytes | mmap

_PIECE_BYTES, _PIECE_LINES, _MOST_THREADS = 2**20, 500, 8
# Neither a code with a leading zero nor one too long for a float to hold.
_PLAIN = r"^\s*[+-]?((0|[1-9]\d{0,14})|(0|[1-9]\d*)?\.\d+|\d+(\.\d*)?[eE][+-]?\d+)\s*$"
_NULLS = sorted({"NaN", *MISSING, *(word.upper() for word in MISSING)})


class Cut(NamedTuple):
    """The start of a line."""

    offset: int
    lines_before: int


def cut_up(data: Bytes) -> list[Cut]:
    """Cuts that part `data` into pieces of whole lines, from its start to its end."""
    size = max(_PIECE_BYTES, _PIECE_LINES * data.find(b"\n"))
    letters, cuts = np.frombuffer(data, np.uint8), [Cut(0, 0)]
    while (start := cuts[-1].offset) < len(data):
        stop = data.find(b"\n", start + size) + 1 or len(data)
        lines = np.count_nonzero(letters[start : stop - 1] == ord("\n")) + 1
        cuts.append(Cut(stop, cuts[-1].lines_before + int(lines)))
    return cuts


def read_body(data: Bytes, cuts: list[Cut], ends: RawTable, as_text: set[int]) -> RawTable | None:
    """The rows from the first cut to the last, headed like `ends`; None if they are not alike."""
    has_points = ends.decimal != "," and not ends.has_doubtful_points
    numeric = {
        position
        for position, cells in enumerate(ends.columns)
        if position not in as_text and has_points and _is_plain(cells)
    }
    columns = _parse(data, cuts, ends, numeric)
    if columns is None and numeric:
        columns = _parse(data, cuts, ends, set())
    if columns is None or blank_rows(columns).any():
        return None
    if any(ends.headings) and _repeats_header(columns, ends.headings):
        return None
    row_numbers = np.arange(cuts[0].lines_before + 1, cuts[-1].lines_before + 1)
    return replace(ends, columns=columns, row_numbers=row_numbers)


def _repeats_header(columns: list[Cells], headings: list[str]) -> bool:
    return all(
        not isinstance(cells, np.ndarray) and pc.any(pc.equal(cells, heading)).as_py()
        for cells, heading in zip(columns[:2], headings, strict=False)
    )


def _is_plain(cells: Text) -> bool:
    filled = cells.filter(~is_among(cells, MISSING))
    padded = filled.filter(pc.match_substring_regex(filled, PADDED_DECIMAL))
    if len(padded) and pc.any(pc.is_in(filled, pc.utf8_rtrim(padded, "0"))).as_py():
        return False  # 1.1 beside 1.10 may be codes
    return bool(pc.all(pc.match_substring_regex(filled, _PLAIN)).as_py())


def _parse(data: Bytes, cuts: list[Cut], ends: RawTable, numeric: set[int]) -> list[Cells] | None:
    """The columns; None unless each line is a row, with only numbers in the `numeric` columns."""
    positions, top = range(len(ends.columns)), cuts[0].lines_before
    types = {str(p): pa.float64() if p in numeric else pa.large_string() for p in positions}
    # Numbers go straight to their place, so that they are never held twice.
    numbers = dict(zip(numeric, np.empty((len(numeric), cuts[-1].lines_before - top)), strict=True))

    def parse_piece(start: Cut, stop: Cut) -> pa.Table:
        piece = pyarrow.csv.read_csv(
            pa.BufferReader(memoryview(data)[start.offset : stop.offset]),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=2**31 - 1
            ),
            pyarrow.csv.ParseOptions(delimiter=ends.separator),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, check_utf8=False),
        )
        rows = slice(start.lines_before - top, stop.lines_before - top)
        if len(piece) != rows.stop - rows.start:
            raise pa.ArrowInvalid("an empty line, or a line break in a cell")
        for position, values in numbers.items():
            values[rows] = piece.column(position).to_numpy()
        return piece.select([p for p in positions if p not in numeric])

    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as pool:
        try:
            text = pa.concat_tables(pool.map(parse_piece, cuts[:-1], cuts[1:]))
        except pa.ArrowInvalid:
            return None
    return [numbers[p] if p in numeric else text[str(p)] for p in positions]
