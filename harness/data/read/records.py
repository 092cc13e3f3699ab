"""The records of delimited text, parsed by Arrow in pieces side by side.

Text takes twice the time and memory of numbers. So where a piece has bare numbers in a column,
they go straight into an array, and the column is parsed again if its spelling is wanted.
"""

import csv
import io
import mmap
import re
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from harness.common.errors import InputError
from harness.data.read.layout import TextGrid, uneven_row
from harness.data.read.limits import check_shape
from harness.data.values.cells import NO_VALUE, Text, as_slice, take

Bytes: TypeAlias = bytes | mmap.mmap

COMMENT = re.compile(r"#|//|%|```")
_PIECE_BYTES, _PIECE_LINES, _MOST_THREADS = 2**20, 250, 8
_NULLS = sorted({"NaN", "None", *NO_VALUE, *map(str.upper, NO_VALUE)})


class Piece(NamedTuple):
    """Some whole records: where their bytes are, and the numbers of their lines."""

    place: slice
    lines: range


class Records:
    """UTF-8 text, whose first lines are `head`. A space as the separator is any run of blanks."""

    def __init__(self, data: Bytes, head: list[str], separator: str) -> None:
        self._data, self._separator = data, separator
        self._pieces = list(_cut_up(data, max(_PIECE_BYTES, _PIECE_LINES * max(map(len, head)))))
        self.head = [row for _, row in islice(self._rows(self._pieces[0]), len(head))] or [[""]]
        lengths = list(map(len, self.head))
        self.usual = int(np.bincount(lengths[len(lengths) // 2 :]).argmax())
        self.is_long = len(self._pieces) > 2
        self._width, self._lines = max(lengths), self._pieces[-1].lines.stop
        check_shape(self._lines, self._width)

    def read(self, numeric: Collection[int]) -> tuple[TextGrid, dict[int, np.ndarray], np.ndarray]:
        """The grid, the `numeric` columns' numbers by line, and the lines that have them.

        On those lines the grid shows only whether such a cell is filled. The first and last
        pieces, where titles and totals lie, are always text.
        """
        numbers = dict(zip(numeric, np.empty((len(numeric), self._lines)), strict=True))
        has_numbers = np.zeros(self._lines, bool)
        filled = pa.repeat("0", max(len(piece.lines) for piece in self._pieces))

        def read_piece(piece: Piece) -> tuple[pa.Table, np.ndarray, np.ndarray]:
            is_inner = piece is not self._pieces[0] and piece is not self._pieces[-1]
            table, lines, fields = self._parse(
                piece, range(self._width), numeric if is_inner else ()
            )
            columns, place = table.columns, as_slice(lines)
            for position in numeric:
                if (cells := columns[position]).type == pa.float64():
                    numbers[position][place], has_numbers[place] = cells.to_numpy(), True
                    marks = filled[: len(lines)]
                    columns[position] = (
                        pc.if_else(cells.is_valid(), marks, "") if cells.null_count else marks
                    )
            _release(self._data, piece.place)
            return pa.table(columns, table.column_names), lines, fields

        with _threads() as pool:
            tables, lines, fields = zip(*pool.map(read_piece, self._pieces), strict=True)
        columns = [column.fill_null("") for column in pa.concat_tables(tables).columns]
        grid = TextGrid(columns, np.concatenate(lines), np.concatenate(fields), self._separator)
        return grid, numbers, has_numbers

    def spelt(self, position: int, lines: np.ndarray) -> Text:
        """The text of one column, on the given lines."""
        with _threads() as pool:
            parsed = pool.map(lambda piece: self._parse(piece, [position], ())[:2], self._pieces)
            tables, found = zip(*parsed, strict=True)
        column = pa.concat_tables(tables).column(0).fill_null("")
        return take(column, np.searchsorted(np.concatenate(found), lines))

    def _parse(
        self, piece: Piece, positions: Iterable[int], numeric: Collection[int]
    ) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """A piece's records, with the line that each starts on and its number of fields."""
        text, names = memoryview(self._data)[piece.place], list(map(str, positions))
        if not self._has_padding(piece):
            with suppress(pa.ArrowInvalid):
                table = self._table(text, self.usual, names, numeric)
                if len(table) == len(piece.lines):
                    lines = np.arange(piece.lines.start, piece.lines.stop, dtype=np.int32)
                    return table, lines, np.full(len(table), self.usual, np.int32)
        evened, lines, fields = self._evened(piece)
        return self._table(memoryview(evened), self._width, names, numeric), lines, fields

    def _table(
        self, text: memoryview, width: int, names: list[str], numeric: Collection[int]
    ) -> pa.Table:
        floats = dict.fromkeys(map(str, numeric), pa.float64())
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(text or b"\n"),
                pyarrow.csv.ReadOptions(
                    column_names=list(map(str, range(width))),
                    use_threads=False,
                    block_size=2**31 - 1,
                ),
                pyarrow.csv.ParseOptions(delimiter=self._separator),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()) | floats,
                    include_columns=names,
                    include_missing_columns=True,
                    null_values=_NULLS,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not numeric:
                raise
            return self._table(text, width, names, ())

    def _evened(self, piece: Piece) -> tuple[bytes, np.ndarray, np.ndarray]:
        """Arrow wants records of one width, and does not say on which lines they were."""
        evened, lines, fields = io.StringIO(), [], []
        writer = csv.writer(evened, delimiter=self._separator)
        for line, row in self._rows(piece):
            is_ragged = len(row) < self.usual or (len(row) > self.usual and line > 1)
            if is_ragged and COMMENT.match(row[0]):
                continue
            if "".join(row[self._width :]).strip():
                raise uneven_row(line, len(row), self.usual)
            writer.writerow(row[: self._width] + [""] * (self._width - len(row)))
            lines.append(line)
            fields.append(len(row))
        return evened.getvalue().encode(), np.array(lines, np.int32), np.array(fields, np.int32)

    def _rows(self, piece: Piece) -> Iterator[tuple[int, list[str]]]:
        return _split(lines_of(self._data[piece.place]), piece.lines.start, self._separator)

    def _has_padding(self, piece: Piece) -> bool:
        """Whether it has blanks that Arrow would take for cells, or that hide a quote from it."""

        def has(mark: bytes) -> bool:
            return self._data.find(mark, max(0, piece.place.start - 1), piece.place.stop) >= 0

        if self._separator != " ":
            return has(b'"') and has(b' "')
        return not piece.place.start or any(map(has, (b"\t", b"  ", b"\n ", b" \n", b" \r")))


def lines_of(text: bytes) -> Iterator[str]:
    """The lines of `text`, with their endings."""
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", errors="replace", newline="")


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(_MOST_THREADS, pa.cpu_count()))


def _release(data: Bytes, place: slice) -> None:
    """Let go of a mapped file's pages, which are read again if they are needed."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start = place.start - place.start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, place.stop - start)


def _cut_up(data: Bytes, size: int) -> Iterator[Piece]:
    """Pieces of about `size` bytes, each ending on a line's end outside quotes."""
    letters = np.frombuffer(data, np.uint8)
    start = stop = quotes = 0
    first_line = next_line = 1
    while (at := stop) < len(data):
        stop = data.find(b"\n", at + size) + 1 or len(data)
        part = letters[at:stop]
        ends = part[:-1] == ord("\n")
        if data.find(b"\r", at, stop) >= 0:
            ends |= (part[:-1] == ord("\r")) & (part[1:] != ord("\n"))
        next_line += int(np.count_nonzero(ends)) + 1
        if data.find(b'"', at, stop) >= 0:
            quotes += int(np.count_nonzero(part == ord('"')))
        if quotes % 2 == 0 or stop == len(data):
            yield Piece(slice(start, stop), range(first_line, next_line))
            start, first_line = stop, next_line


def _split(lines: Iterable[str], line: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not an empty line, with its line's number."""
    consumed: list[str] = []

    def noted() -> Iterator[str]:
        for text in lines:
            if separator == " ":
                # The `# ` that NumPy puts before a header joins its first name.
                text = re.sub("^# +", "#\u00a0", text.replace("\t", " ").strip()) + "\n"
            consumed.append(text)
            yield text

    try:
        for row in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            if len(consumed) > 1:
                # A stray quote swallows the rows after it, which only strict reading notices.
                next(csv.reader(consumed, delimiter=separator, skipinitialspace=True, strict=True))
            if len(row) > 1 or consumed[0].strip():
                yield line, row
            line += len(consumed)
            consumed.clear()
    except csv.Error:
        raise InputError(
            f"row {line} opens a quote that is not closed, or has a cell of more than "
            f"{csv.field_size_limit():,} characters"
        ) from None
