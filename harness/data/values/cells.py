"""A column's cells before typing, and the spellings of names and of missing values."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Text, in which a blank is "" and never null; or an array of numbers, datetimes or
# booleans (as objects, if some are missing).
Text: TypeAlias = pa.ChunkedArray
Cells: TypeAlias = pa.ChunkedArray | np.ndarray

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "\\n"}
    | _SPREADSHEET_ERRORS
)
# These are fair names for a category, but among numbers or dates they mean that there is none.
NO_VALUE = MISSING | {"none", "nil", "missing", "unknown", ".", "..", "-", "--", "---", "\u2014"}
NO_VALUE |= {"\u2013"}

_FEW_RUNS = 100
_INVISIBLE = re.compile("[\x00\u200b\ufeff]|\x1b\\[[0-9;]*m")


def tidy(text: str) -> str:
    """Text without the differences that a reader cannot see."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def fold(text: str) -> str:
    """The form in which words are compared."""
    return tidy(text).casefold()


def name_key(name: str) -> str:
    """The form in which column names are compared: `Sale Price` is `sale_price`."""
    return re.sub("[ _]", "", fold(unicodedata.normalize("NFKC", name)))


def name_words(name: str) -> str:
    """A column's name as lower-case words: `CustomerID` and `customer_id` are `customer id`."""
    return re.sub(r"[\s_.:-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).lower().strip()


def cell_text(value: Any) -> str:
    """One Python value, as a text file would hold it."""
    if isinstance(value, str):
        return value
    if pd.isna(value) is True:
        return ""
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))  # with its days, which tell it from a time of day
    if isinstance(value, float | np.floating):
        written = str(value).removesuffix(".0")
        # A fourth decimal keeps 1.234 from being taken for a thousand and more.
        return written + "0" if written[-4:-3] == "." and "e" not in written else written
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def text_of(values: Iterable[Any]) -> Text:
    """Python values as a column of text."""
    return pa.chunked_array([pa.array(map(cell_text, values), pa.large_string())])


def distinct(text: Text) -> tuple[pa.Array, np.ndarray]:
    """The different cells, and for each row its place among them."""
    encoded = pc.dictionary_encode(text).combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


def as_slice(rows: np.ndarray) -> np.ndarray | slice:
    """Rising places as a slice if they are one run, so that choosing them costs no copy."""
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return slice(int(rows[0]), int(rows[-1]) + 1) if is_run else rows


def take(text: Text, rows: np.ndarray) -> Text:
    """The given rows, in rising order. A few runs of them cost no copy."""
    if isinstance(run := as_slice(rows), slice):
        return text[run]
    breaks = np.flatnonzero(np.diff(rows) != 1) + 1
    if not 0 < len(breaks) <= _FEW_RUNS:
        return text.take(rows)
    return pa.chunked_array([c for run in np.split(rows, breaks) for c in take(text, run).chunks])


def mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Arrow's booleans as a NumPy mask."""
    return flags.to_numpy(zero_copy_only=False)


def matches(cells: pa.Array | Text, pattern: str) -> np.ndarray:
    """Which cells hold a match of the regular expression."""
    return mask(pc.match_substring_regex(cells, pattern))


def floats_or_zero(digits: pa.Array) -> np.ndarray:
    """What a pattern's optional group captured, as numbers."""
    filled = pc.if_else(pc.equal(digits, ""), None, digits)
    return filled.cast(pa.float64()).fill_null(0).to_numpy()


def is_among(text: pa.Array | Text, words: Iterable[str]) -> np.ndarray:
    """Which cells are one of the lower-case `words`."""
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(text))
    return mask(pc.is_in(lower, pa.array(list(words), text.type)))


def is_blank(cells: Cells) -> np.ndarray:
    """Which cells hold nothing."""
    if isinstance(cells, np.ndarray):
        return pd.isna(cells)
    return mask(pc.equal(pc.binary_length(pc.ascii_trim_whitespace(cells)), 0))


def blank_rows(columns: Sequence[Cells]) -> np.ndarray:
    """Which rows hold nothing."""
    blank = is_blank(columns[0]).copy()
    for cells in columns[1:]:
        if not blank.any():
            break
        blank &= is_blank(cells)
    return blank


def is_empty(cells: Cells) -> bool:
    """Whether no cell holds anything."""
    return bool(is_blank(cells[:16]).all() and is_blank(cells).all())


def shown(text: object) -> str:
    """A cell or a name, quoted and short enough for a message."""
    words = str(text)
    return repr(words if len(words) <= 60 else words[:57] + "...")


def listed(names: Sequence[str], most: int = 5) -> str:
    """A few names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(shown, names[:most])) + rest


def counted(count: int, noun: str) -> str:
    """`1 row` or `2 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
