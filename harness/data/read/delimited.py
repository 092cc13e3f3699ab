"""Delimited text, as a raw table."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import clevercsv
import numpy as np

from harness.common.errors import InputError
from harness.data.read.layout import lay_out
from harness.data.read.limits import check_shape
from harness.data.read.raw import RawTable
from harness.data.read.records import COMMENT, Bytes, Records, lines_of
from harness.data.values.cells import as_slice, name_key, take, text_of
from harness.data.values.numbers import bare_numbers, commonest_decimal
from harness.settings.data import DataOptions

_SEPARATORS = [",", ";", "\t", "|", " "]
_HEAD_LINES, _HEAD_BYTES, _SNIFFED_CHARACTERS = 200, 2**22, 20_000
_FEW_CLASSES = 10
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\s,;]*', re.IGNORECASE)
_BINARY = re.compile(r"[\x01-\x08].{0,20}[\x01-\x08]|\0[^\0]\0[^\0]\0")
# A stretch between tabs that holds only numbers, and too far apart to be the groups of one.
_SPACED_NUMBERS = re.compile(
    r"(?=.*\t)(?:[^\t]*\t)*?(?=[^\t]*(?:[\d.?]  +|\.\d* )[-+.?\d])[-+.?\deE ]+(?:\t|\s*$)"
)
NOT_TEXT = "the file is not text in UTF-8, UTF-16 or Windows-1252; name its data.encoding"


def read_delimited(data: Bytes, options: DataOptions, expected: Collection[str] | None) -> RawTable:
    """The table in `data`, which is UTF-8."""
    separator, head = options.separator, list(islice(lines_of(data[:_HEAD_BYTES]), _HEAD_LINES))
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator = separator or hint[1]
        # An empty line in its place keeps the row numbers.
        data, head[0] = data[len(head[0].rstrip("\r\n").encode()) :], "\n"
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[?!a-zA-Z]\w+[\s>])', head[0]):
        raise InputError("the file holds JSON, XML or HTML; save the table as CSV")
    if _BINARY.search("".join(line[:1000] for line in head[:20])):
        raise InputError(NOT_TEXT)
    if list(map(name_key, expected or ())) == [name_key(head[0])]:
        # A model's only input, alone in the file: its commas and spaces separate nothing.
        separator = separator or "\t"
    separator = separator or _sniff(head)
    check_shape(1, max(line.count(separator) for line in head) if separator != " " else 1)

    records = Records(data, head, separator)
    numeric = _likely_numeric(records, options.decimal, separator) if records.is_long else []
    grid, numbers, has_numbers = records.read(numeric)
    if not has_numbers.any():
        return lay_out(grid, options, expected)
    raw = lay_out(replace(grid, spell=records.spelt), options, expected)
    lines = np.asarray(raw.row_numbers)
    as_text = np.flatnonzero(~has_numbers[lines])
    for position, values in numbers.items():
        if (rest := bare_numbers(take(raw.columns[position], as_text))) is None:
            raw.columns[position] = records.spelt(position, lines)
        else:
            values[lines[as_text]] = rest
            if not isinstance(kept := as_slice(lines), slice):
                values[: len(lines)], kept = values[lines], slice(len(lines))
            raw.columns[position] = values[kept]
    return raw


def _sniff(head: list[str]) -> str:
    lines = [re.sub(" +", " ", line.strip(" \r\n")) for line in head if line.strip()]
    table = [line for line in lines if not COMMENT.match(line)] or lines
    if 2 * sum(bool(_SPACED_NUMBERS.match(line[:1000])) for line in head) > len(lines):
        return " "  # columns aligned with spaces, whatever tabs come after them
    sample = "\n".join(table[-50:])[-_SNIFFED_CHARACTERS:].replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS)
    if dialect is None:
        raise InputError("cannot tell what separates the columns; set data.separator")
    if dialect.delimiter == " " and table[0].count(" ") != table[-1].count(" "):
        # Spaces inside the cells can be as regular as separators, but not in the header too.
        for separator in _SEPARATORS[:-1]:
            if table[0].count(separator) == table[-1].count(separator) > 0:
                return separator
    return dialect.delimiter or ","


def _likely_numeric(records: Records, decimal: str | None, separator: str) -> list[int]:
    """The columns worth parsing as numbers. A wrong guess costs time and changes no result."""
    rows = [row for row in records.head[len(records.head) // 2 :] if len(row) == records.usual]
    columns = [text_of(column) for column in zip(*rows, strict=True)]
    if (decimal or commonest_decimal(columns) or ("," if separator == ";" else ".")) == ",":
        return []
    if len({row[-1] for row in rows}) <= _FEW_CLASSES:
        columns = columns[:-1]  # likely to be the labels, whose spelling is wanted
    return [position for position, cells in enumerate(columns) if bare_numbers(cells) is not None]
