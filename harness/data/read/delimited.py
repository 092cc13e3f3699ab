"""Delimited text, as a raw table."""

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, zip_longest

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa

from harness.common.errors import InputError
from harness.data.read.bulk import Bytes, Cut, cut_up, read_body
from harness.data.read.layout import Grid, lay_out, mentions_total, uneven_row
from harness.data.read.limits import check_shape
from harness.data.read.raw import RawTable
from harness.data.values.cells import name_key
from harness.settings.data import DataOptions

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = [",", ";", "\t", "|", " "]
_HEAD_LINES, _HEAD_BYTES, _SNIFFED_CHARACTERS, _BATCH_CELLS = 200, 2**22, 20_000, 10_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_NOT_TEXT = "the file is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"
_BINARY = re.compile(r"[\x01-\x08].{0,20}[\x01-\x08]|\0[^\0]\0[^\0]\0")
_COMMENT = re.compile(r"#|//|%|```")


def read_delimited(data: Bytes, options: DataOptions, expected: Collection[str] | None) -> RawTable:
    """The table in `data`. A space as the separator stands for any run of spaces and tabs."""
    data, separator = _as_utf8(data), options.separator
    head = list(islice(_lines(data[:_HEAD_BYTES]), _HEAD_LINES))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator = separator or hint[1]
        # An empty line in its place keeps the row numbers.
        data, head[0] = data[len(head[0].rstrip("\r\n").encode()) :], "\n"
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!a-zA-Z]\w+[\s>])', head[0]):
        raise InputError("the file holds JSON, XML or HTML; save the table as CSV")
    if _BINARY.search("".join(line[:1000] for line in head[:20])):
        raise InputError(_NOT_TEXT)
    if list(map(name_key, expected or ())) == [name_key(head[0])]:
        # A model's only input, alone in the file: its commas and spaces separate nothing.
        separator = separator or "\t"
    separator = separator or _sniff(head)
    check_shape(1, max(line.count(separator) for line in head) if separator != " " else 1)
    with suppress(InputError):  # the whole file will show whether it is a real fault
        if table := _read_long(data, separator, options, expected):
            return table
    return lay_out(_grid(bytes(data), separator), options, expected)


def _as_utf8(data: Bytes) -> Bytes:
    if np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data  # ASCII, which saves a copy of the file
    data = bytes(data)
    # The library's taste is for prose, which a table of signs such as °C is not. So any encoding
    # that can decode the bytes is accepted, and the strictest of them is taken.
    matches = charset_normalizer.from_bytes(
        data, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise InputError(_NOT_TEXT)
    return (data if match.encoding == "utf_8" else match.output()).removeprefix(codecs.BOM_UTF8)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="replace", newline="")


def _sniff(head: list[str]) -> str:
    lines = [re.sub(" +", " ", line.strip(" \r\n")) for line in head if line.strip()]
    table = [line for line in lines if not _COMMENT.match(line)] or lines
    sample = "\n".join(table[-50:])[-_SNIFFED_CHARACTERS:].replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError("cannot tell what separates the columns; set data.separator")
    return dialect.delimiter or ","


def _read_long(
    data: Bytes, separator: str, options: DataOptions, expected: Collection[str] | None
) -> RawTable | None:
    """The quick way, for many lines that each hold one row."""
    cuts = cut_up(data)
    lines = cuts[-1].lines_before
    if lines < 4 * _HEAD_LINES:
        return None
    starts, stops = [0], [len(data)]  # of the first lines, and of the last ones backwards
    for _ in range(_HEAD_LINES):
        starts.append(data.find(b"\n", starts[-1]) + 1)
        stops.append(data.rfind(b"\n", 0, stops[-1] - 1) + 1)
    outline = data[: starts[-1]] + data[stops[-1] :]
    # Arrow would take a quote after a space for text, and count a lone CR as a line.
    if f'{separator} "'.encode() in outline or re.search(rb"\r(?!\n)", outline):
        return None
    grid = _grid(outline, separator)
    if expected is not None and mentions_total(grid.row(-1)):
        return None  # it takes every row to check a sum
    unseen = (lines - 2 * _HEAD_LINES) * (grid.row_numbers > _HEAD_LINES)
    ends = lay_out(replace(grid, row_numbers=grid.row_numbers + unseen), options, expected)
    first, last = ends.row_number(0), ends.row_number(ends.rows - 1)
    if first > _HEAD_LINES or last <= _HEAD_LINES:
        return None
    as_text = {p for name in options.categorical + options.date for p in ends.matches(name)}
    start, stop = Cut(starts[first - 1], first - 1), Cut(stops[lines - last], last)
    inner = [cut for cut in cuts if start < cut < stop]
    return read_body(data, [start, *inner, stop], ends, as_text)


def _grid(data: bytes, separator: str) -> Grid:
    lines = _spaced(_lines(data)) if separator == " " else _lines(data)
    records = _records(lines, separator)
    batch = list(islice(records, _HEAD_LINES))
    lengths = [len(row) for _, row in batch]
    usual = int(np.bincount(lengths[len(lengths) // 2 :]).argmax()) if batch else 1
    width = max(lengths, default=1)
    check_shape(max(data.count(b"\n"), data.count(b"\r")), width)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, fields = [], []
    while batch:
        rows = [[""] * width]  # gives every batch the full width; sliced off below
        for number, row in batch:
            if len(row) != usual and _COMMENT.match(row[0]) and (number > 1 or len(row) < usual):
                continue
            if len(row) > width and "".join(row[width:]).strip():
                raise uneven_row(number, len(row), usual)
            rows.append(row[:width])
            numbers.append(number)
            fields.append(len(row))
        for column, cells in zip(chunks, zip_longest(*rows, fillvalue=""), strict=True):
            column.append(pa.array(cells[1:], pa.large_string()))
        batch = list(islice(records, max(_HEAD_LINES, _BATCH_CELLS // width)))
    columns = [pa.chunked_array(column, pa.large_string()) for column in chunks]
    return Grid(columns, np.array(numbers, int), np.array(fields, int), separator)


def _spaced(lines: Iterator[str]) -> Iterator[str]:
    """Lines with spaces for tabs; the `# ` that NumPy puts before a header joins its first name."""
    for line in lines:
        yield re.sub("^# +", "#\u00a0", line.replace("\t", " ").strip()) + "\n"


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not an empty line, with its line's number."""
    consumed: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    number = 1
    try:
        for row in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            if len(consumed) > 1:
                # A stray quote swallows the rows after it, which only strict reading notices.
                next(csv.reader(consumed, delimiter=separator, skipinitialspace=True, strict=True))
            if len(row) > 1 or consumed[0].strip():
                yield number, row
            number += len(consumed)
            consumed.clear()
    except csv.Error:
        raise InputError(
            f"row {number} opens a quote that is not closed, or has a cell of more than "
            f"{csv.field_size_limit():,} characters"
        ) from None
