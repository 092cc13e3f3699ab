"""Delimited text, as a grid."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, zip_longest

import charset_normalizer
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from harness.data.layout import Grid, uneven_row
from harness.data.limits import check_shape
from harness.errors import InputError

_SEPARATORS = [",", ";", "\t", "|", " "]
_HEAD_LINES, _SNIFFED_CHARACTERS, _BATCH_CELLS = 200, 20_000, 1_000_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_COMMENT = re.compile(r"#|//|%|```")


def read_delimited(data: bytes, separator: str | None) -> Grid:
    """Split `data` into cells. A space as `separator` stands for any run of spaces and tabs."""
    data = _as_utf8(data)
    head = list(islice(_lines(data), _HEAD_LINES))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator = separator or hint[1]
        # An empty line in its place keeps the row numbers.
        data, head[0] = data[len(head[0].rstrip("\r\n").encode()) :], "\n"
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!a-zA-Z]\w+[\s>])', head[0]):
        raise InputError("the file holds JSON, XML or HTML; save the table as CSV")
    separator = separator or _sniff(head)
    check_shape(1, max(line.count(separator) for line in head) if separator != " " else 1)
    return _read_even(data, head, separator) or _read_uneven(data, separator)


def _as_utf8(data: bytes) -> bytes:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise InputError("the file is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return (data if match.encoding == "utf_8" else match.output()).removeprefix(codecs.BOM_UTF8)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _sniff(head: list[str]) -> str:
    lines = [re.sub(" +", " ", line.strip(" \r\n")) for line in head if line.strip()]
    table = [line for line in lines if not _COMMENT.match(line)] or lines
    sample = "\n".join(table[-50:])[-_SNIFFED_CHARACTERS:]
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError("cannot tell what separates the columns; set data.separator")
    return dialect.delimiter or ","


def _read_even(data: bytes, head: list[str], separator: str) -> Grid | None:
    """The quick way, for a file with one row on each line and as many fields in every row."""
    if separator == " " or any(f'{separator} "' in line or _COMMENT.match(line) for line in head):
        return None
    names = [str(place) for place in range(max(len(row) for _, row in _records(head, separator)))]
    block = max(2**22, 1000 * max(map(len, head)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=min(block, 2**30)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if b'"' in data and len(table) != data.count(b"\n") + (not data.endswith(b"\n")):
        return None
    return Grid(table.columns, np.arange(1, len(table) + 1), separator=separator)


def _read_uneven(data: bytes, separator: str) -> Grid:
    lines = _spaced(_lines(data)) if separator == " " else _lines(data)
    records = _records(lines, separator, whole=True)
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
        batch = list(islice(records, _BATCH_CELLS // width + 1))
    columns = [pa.chunked_array(column, pa.large_string()) for column in chunks]
    return Grid(columns, np.array(numbers, int), np.array(fields, int), separator)


def _spaced(lines: Iterator[str]) -> Iterator[str]:
    """Lines with spaces for tabs; the `# ` that NumPy puts before a header joins its first name."""
    for line in lines:
        yield re.sub("^# +", "#\u00a0", line.replace("\t", " ").strip()) + "\n"


def _records(
    lines: Iterator[str] | list[str], separator: str, whole: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not an empty line, with its line's number."""
    consumed: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    number = 1
    try:
        for row in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            if whole and len(consumed) > 1:
                # A stray quote swallows the rows after it, which only strict reading notices.
                next(csv.reader(consumed, delimiter=separator, skipinitialspace=True, strict=True))
            if len(row) > 1 or "".join(row).strip():
                yield number, row
            number += len(consumed)
            consumed.clear()
    except csv.Error:
        raise InputError(
            f"row {number} opens a quote that is not closed, or has a cell of more than "
            f"{csv.field_size_limit():,} characters"
        ) from None
