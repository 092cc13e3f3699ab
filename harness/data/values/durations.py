"""Lengths of time, as seconds: `43:07`, `1:02:03.5`, `2 days 07:30:00`."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.values.cells import NO_VALUE, Text, distinct, floats_or_zero, is_among, matches
from harness.data.values.numbers import Numbers

# The units of a column of durations, which say how it reads a cell of two parts.
HOURS, MINUTES = "h:mm", "m:ss"
# Those of a column with no such cell. A workbook's durations and pandas' come with their days.
THREE_PARTS, DAYS = "h:mm:ss", "days h:mm:ss"
DURATION_UNITS = (HOURS, MINUTES, THREE_PARTS, DAYS)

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
    beside cells of three parts. A cell is doubtful if `unit` does not settle its scale.
    """
    cells, places = distinct(text)
    days, first, second, third, fraction = pc.extract_regex(cells, _PARTS).flatten()
    is_duration = looks_like_duration(cells)
    is_short = is_duration & ~matches(cells, ":.*:")
    has_decimals = matches(cells, "[.,]\\d")
    shows_seconds = is_duration & (has_decimals | ~is_short)
    if unit is None and is_short.any():
        unit = MINUTES if shows_seconds.any() else HOURS
    elif unit is None:
        unit = DAYS if (is_duration & matches(cells, "day")).any() else THREE_PARTS
    # That two parts are hours was a guess, which is harmless only while all cells have two.
    unsure = np.where(shows_seconds, unit == HOURS, is_short & (unit == THREE_PARTS))[places]
    seconds = 3600 * floats_or_zero(first) + 60 * floats_or_zero(second) + floats_or_zero(third)
    seconds[is_short & (has_decimals | (unit == MINUTES))] /= 60
    seconds += 86_400 * floats_or_zero(days)
    seconds += floats_or_zero(pc.replace_substring_regex(fraction, r"^(\d)", r".\1"))
    seconds[~is_duration | (is_short & (unit not in DURATION_UNITS))] = np.nan
    strays = np.isnan(seconds) & ~is_among(cells, NO_VALUE.union(markers))
    doubtful = int(unsure.argmax()) if unsure.any() else None
    return Numbers(seconds[places], np.flatnonzero(strays[places]), unit, doubtful=doubtful)


def is_beyond_the_clock(text: Text) -> bool:
    """Whether more than a slip of the cells can be no time of day."""
    return int(matches(text, _NO_CLOCK).sum()) > len(text) // 200
