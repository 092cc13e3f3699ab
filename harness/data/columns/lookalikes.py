"""Columns that read as numbers but hold something else: codes, or dates that lost their form."""

import math
import re

import numpy as np

from harness.data.read.raw import RawTable
from harness.data.values.cells import Text, matches, name_words, text_of
from harness.data.values.dates import read_dates
from harness.data.values.numbers import first_padded

FEW = 20  # as many different values as a set of codes or grades has
_HEAD = 200
# The words that may stand before a noun in a name that still denotes it: `due date` is a date and
# `fault class` a class, whereas `sales to date`, `pupils per class` and `n species` are amounts.
_QUALIFIERS = r"((?!(per|of|in|to|at|on|by|for|from|with|each|n|no|num|number|count|total) )\S+ )*"
_DATE_NAME = re.compile(
    _QUALIFIERS + r"(date|date ?time|datum|fecha|dob)|(date|fecha) ((of|de) .*|\w+ed|sold)"
)
_CLASS_NAME = re.compile(
    _QUALIFIERS + r"(class|label|category|type|kind|species|variety|cluster|group|digit|code)"
    r"( ?(id|no|nr|num|number|code|index|idx|label))?"
)
# A spreadsheet's counts of days: from 1927 to 2064, and from 2000 to 2039.
_DAY_COUNTS, _RECENT_DAY_COUNTS = (10_000, 60_000), (36_526, 51_135)


def padded_row(raw: RawTable, position: int, values: np.ndarray) -> int | None:
    """A row whose whole number has a leading zero."""
    cells, head = raw.columns[position], _head(values)
    if not isinstance(cells, np.ndarray) and (row := first_padded(cells)) is not None:
        return row
    if not len(head) or head.min() < 10 or (head % 1).any():
        return None
    # Further down, only a number that is shorter than all of these can have been padded to match.
    shorter = values < 10 ** np.floor(np.log10(head.min()))
    if not shorter.any() or isinstance(cells := raw.spelt(position), np.ndarray):
        return None
    row = int(shorter.argmax())
    return row if first_padded(cells[row : row + 1]) is not None else None


def recur_as_codes(values: np.ndarray, most: int) -> bool:
    """Whether at most `most` whole numbers recur, and do not fill a long scale as counts do."""
    values = values[np.isfinite(values)]
    different = np.unique(values)
    if len(different) > min(most, len(values) / 2) or (different % 1).any():
        return False
    if len(different) <= FEW:
        return True
    step = math.gcd(*map(int, np.diff(different)))
    return bool(len(different) <= np.ptp(different) / step / 3)


def are_names(cells: Text, values: np.ndarray) -> bool:
    """Whether they are a few terms such as 3G, 2WD or 5th."""
    is_term = matches(cells[:_HEAD], r"^\s*\d+([A-Z]+|th)\s*$")
    return bool(is_term.mean() > 0.5) and len(np.unique(values)) <= min(FEW, len(values) / 2)


def is_class_name(name: str) -> bool:
    """Whether it denotes a class, as `fault_type` does and `lines_of_code` does not."""
    return bool(_CLASS_NAME.fullmatch(name_words(name)))


def are_dates(name: str, values: np.ndarray) -> bool:
    """Whether they all read as 20240131 does, or are counts of days under a date's name."""
    if values[0] < _DAY_COUNTS[0]:
        return False
    is_named = bool(_DATE_NAME.fullmatch(name_words(name)))
    if is_named and _lie_within(values, *_DAY_COUNTS):
        return True
    if not any(_lie_within(values, 19e6 * scale, 21e6 * scale) for scale in (1, 1e4, 1e6)):
        return False
    different = np.unique(values[np.isfinite(values)])
    return (is_named or len(different) > 5) and not len(read_dates(text_of(different)).strays)


def may_be_day_counts(values: np.ndarray) -> bool:
    """Whether they are whole numbers that a spreadsheet would show as recent dates."""
    if not _lie_within(values, *_RECENT_DAY_COUNTS):
        return False
    return len(np.unique(head := _head(values))) > 5 and not (head % 1).any()


def _lie_within(values: np.ndarray, low: float, high: float) -> bool:
    def all_within(part: np.ndarray) -> bool:
        return not ((part < low) | (part > high)).any()

    return len(head := _head(values)) > 0 and all_within(head) and all_within(values)


def _head(values: np.ndarray) -> np.ndarray:
    head = values[:_HEAD].astype(float)
    return head[np.isfinite(head)]
