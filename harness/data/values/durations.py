"""Lengths of time, as seconds: `43:07`, `1:02:03.5`, `2 days 07:30:00`."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.values.cells import NO_VALUE, Text, distinct, floats_or_zero, is_among, matches
from harness.data.values.numbers import Numbers

# The units of a column of durations, which say how it reads a cell of two parts.
HOURS, MINUTES = "h:mm", "m:ss"

_PARTS = (
    r"^\s*(?:(?P<days>-?\d+) days?,? \+?)?(?P<first>\d+):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))?\s*$"
)
_NO_CLOCK = r"day|^\s*(2[5-9]|[3-9]\d|\d{3,}):|^\s*24:.*[1-9]|^\s*\d+:\d\d[.,]\d"


def looks_like_duration(cells: pa.Array) -> np.ndarray:
    """Which cells have the shape of a duration, as most times of day do too."""
    return matches(cells, _PARTS)


def read_durations(text: Text, markers: Collection[str] = (), unit: str | None = None) -> Numbers:
    """Read `text`; with a `unit` that is not a duration's, only its cells of three parts.

    Two parts are hours and minutes, as in a spreadsheet, unless they have decimals or stand
    beside cells of three parts.
    """
    cells, places = distinct(text)
    days, first, second, third, fraction = pc.extract_regex(cells, _PARTS).flatten()
    is_duration = looks_like_duration(cells)
    is_short = is_duration & ~matches(cells, ":.*:")
    has_decimals = matches(cells, "[.,]\\d")
    if unit is None:
        is_timed = is_short.any() and (is_duration & (has_decimals | ~is_short)).any()
        unit = MINUTES if is_timed else HOURS
    seconds = 3600 * floats_or_zero(first) + 60 * floats_or_zero(second) + floats_or_zero(third)
    seconds[is_short & (has_decimals | (unit == MINUTES))] /= 60
    seconds += 86_400 * floats_or_zero(days)
    seconds += floats_or_zero(pc.replace_substring_regex(fraction, r"^(\d)", r".\1"))
    seconds[~is_duration | (is_short & (unit not in (HOURS, MINUTES)))] = np.nan
    strays = np.isnan(seconds) & ~is_among(cells, NO_VALUE.union(markers))
    return Numbers(seconds[places], np.flatnonzero(strays[places]), unit)


def is_beyond_the_clock(text: Text) -> bool:
    """Whether more than a slip of the cells can be no time of day."""
    return int(matches(text, _NO_CLOCK).sum()) > len(text) // 200
