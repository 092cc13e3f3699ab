"""Weka's ARFF, as a raw table."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import arff
import numpy as np

from harness.common.errors import InputError
from harness.data.read.limits import check_shape
from harness.data.read.raw import RawTable
from harness.data.read.records import Bytes, lines_of
from harness.data.values.cells import Cells, shown, text_of

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*"
    rf"(?:(?P<classes>\{{.*\}})|(?P<type>\w+)\s*(?P<pattern>{_QUOTED}|[^\s%]*))",
    re.IGNORECASE,
)
_TYPES = {
    "numeric": "real",
    "real": "real",
    "integer": "real",
    "string": "string",
    "date": "string",
}
# The letters of Java's date patterns, as strptime's.
_DATE_FIELDS = {"yy": "%y", "MMM": "%b", "MMMM": "%B", "EEEE": "%A"} | {
    letter: f"%{code}" for letter, code in zip("yMdDHhmsSaEZX", "YmdjHIMSfpazz", strict=True)
}


def is_arff(data: Bytes) -> bool:
    """Whether `@relation` is the first thing after any comments."""
    return bool(_START.match(data))


def read_arff(data: Bytes) -> RawTable:
    """The table in `data`, which is UTF-8. Nominal attributes are categories."""
    lines = [line.strip() for line in lines_of(bytes(data))]
    top = next((n for n, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    attributes = _simplify_header(lines, top)
    rows = [n for n, line in enumerate(lines[top:], top + 1) if line and line[0] != "%"]
    check_shape(len(rows), len(attributes))
    decoder = arff.ArffDecoder()
    try:
        records = decoder.decode(lines)["data"]
    except arff.ArffException as error:
        # The library's own message takes a % in the row for a format.
        raise InputError(error.message.replace("%d", str(error.line), 1)) from None
    except (ValueError, IndexError) as error:
        raise InputError(f"the ARFF file is damaged ({error})") from None
    columns = list(zip(*records, strict=True)) or [()] * len(attributes)
    return RawTable(
        columns=list(map(_cells, attributes, columns)),
        headings=[_unquoted(attribute["name"]) for attribute in attributes],
        row_numbers=np.array(rows),
        categorical={p for p, attribute in enumerate(attributes) if attribute["classes"]},
    )


def _simplify_header(lines: list[str], top: int) -> list[re.Match[str]]:
    """The attributes, which are declared anew in `lines` in the terms that the library knows.

    It has no dates, truncates an integer's decimals, and trips over tabs and quoted names.
    """
    attributes = []
    for place, line in enumerate(lines[:top]):
        if line.lower().startswith("@relation"):
            lines[place] = "@relation table"
        elif line.lower().startswith("@attribute"):
            found = _ATTRIBUTE.match(line)
            if not found or not (kind := found["classes"] or _TYPES.get(found["type"].lower())):
                raise InputError(
                    f"line {place + 1} declares no numeric, nominal, string or date attribute"
                )
            lines[place] = f"@attribute a{place} {kind}"
            attributes.append(found)
    if not attributes:
        raise InputError("an ARFF file needs @attribute lines, and then @data")
    return attributes


def _cells(attribute: re.Match[str], values: Sequence[Any]) -> Cells:
    kind, pattern = (attribute["type"] or "").lower(), _unquoted(attribute["pattern"] or "")
    if _TYPES.get(kind) == "real":
        return np.array(values, float)
    if kind != "date" or "y" not in pattern:
        return text_of(values)
    layout = re.sub(r"'([^']*)'|([A-Za-z])\2*", _date_field, pattern)
    try:
        dates = {text: datetime.strptime(text, layout).isoformat() for text in set(values) if text}
    except (ValueError, re.error) as error:
        raise InputError(
            f"in the dates of {shown(_unquoted(attribute['name']))}, {error}"
        ) from None
    return text_of(map(dates.get, values))


def _date_field(field: re.Match[str]) -> str:
    if not field[2]:
        return field[1]
    return _DATE_FIELDS.get(field[0]) or _DATE_FIELDS.get(field[2], field[0])


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text
