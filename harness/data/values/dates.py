"""Dates and times of day, as seconds since 1970 or since midnight."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.values.cells import (
    NO_VALUE,
    Text,
    distinct,
    floats_or_zero,
    is_among,
    mask,
    matches,
)

# How `10.03.04` is read. A column of dates such as 2004-03-10 needs no order.
Order = Literal["day_first", "month_first", "clock"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = (
    r"\d{8}|\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}[-/]\d\d|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d\d?/\d{4}"
    rf"|\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[- ](?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}"
)
_CLOCK = r"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d)(?: ?[ap]m)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_COMPACT = r"(\d{8})[t_ -]?(\d{4}(?:\d\d(?:\.\d+)?)?)"
_ZONE = r"(?i) ?(?:z|utc|gmt|(?:utc|gmt)?[+-][01]?\d(?::?[0-5]\d)?)$"
_OFFSET = r"(?P<hours>[+-][01]?\d):?(?P<minutes>[0-5]\d)?$"
# Only after a day, since 10:00-12:00 is a span.
_ZONED = rf"(?i)^.{{8,}}(?::\d\d|t\d{{4}}|\.\d\d\.\d\d)[\d.,]*(?: ?[ap]m)?{_ZONE}"
_PARTS = rf"(?i)^{_WEEKDAY}(?P<day>{_DAY})?(?:(?:^|t|,? +)(?P<clock>{_CLOCK}))?$"

_DAY_FORMATS = ("%Y %m %d", "%Y%m%d", "%Y %m", "%m %Y", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %Y")
_ORDERED_FORMATS = {
    "day_first": ("%d %m %Y", "%d %m %y"),
    "month_first": ("%m %d %Y", "%m %d %y"),
}
_CLOCK_FORMATS = ("%H %M %S", "%H %M", "%H %M %S %f", "%I %M %p", "%I %M %S %p")
_SERIAL_EPOCH = np.datetime64("1899-12-30", "s").astype(float)
_STRPTIME_EPOCH = np.datetime64("1900-01-01", "s").astype(float)


@dataclass(frozen=True)
class Dates:
    """A column read as dates. `values` are clock times, and NaN where missing or stray."""

    values: np.ndarray
    strays: np.ndarray  # rows whose cell is neither a date nor missing
    order: Order | None = None
    doubtful: int | None = None  # a row whose day and month could be swapped
    offsets: np.ndarray | None = None  # from UTC, in seconds; NaN where a cell gives none
    zone: str | None = None  # once one is set, `values` are in UTC


def read_dates(text: Text, markers: Collection[str] = (), order: Order | None = None) -> Dates:
    """Read `text` in the given order, or else in the one that fits most cells."""
    cells, places = distinct(text)
    missing = is_among(cells, NO_VALUE.union(markers))
    cells, offsets = _without_zones(cells)
    seconds = np.full(len(cells), np.nan)
    iso = matches(cells, r"^\d{4}-\d\d-\d\d|^\d{8}T\d{4}") & ~missing
    seconds[iso] = _parse(cells.filter(iso), "ISO8601")
    # A date that lost its format in a spreadsheet is a count of days.
    serial = matches(cells, r"^\d{5}([.,]\d+)?$") & ~missing & (order != "clock")
    days = floats_or_zero(pc.replace_substring(cells.filter(serial), ",", "."))
    seconds[serial] = days * 86_400 + _SERIAL_EPOCH
    rest = np.isnan(seconds) & ~missing
    unsure = np.zeros(len(cells), bool)
    if rest.any():
        seconds[rest], order, unsure[rest] = _read_written(cells.filter(rest), order)
    return Dates(
        values=seconds[places],
        strays=np.flatnonzero((np.isnan(seconds) & ~missing)[places]),
        order=order,
        doubtful=int(unsure[places].argmax()) if unsure.any() else None,
        offsets=None if np.isnan(offsets).all() else offsets[places],
    )


def looks_like_date(cells: pa.Array) -> np.ndarray:
    """Which cells have the shape of a date or a time."""
    cells, _ = _without_zones(cells)
    return matches(cells, rf"{_PARTS}|^\d{{8}}T\d{{4}}") & mask(pc.not_equal(cells, ""))


def seconds_of(moments: np.ndarray) -> np.ndarray:
    """NumPy's datetimes as seconds since 1970."""
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _without_zones(cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each cell less its zone and with a T in a compact time, and the zone's offset or NaN."""
    cells, offsets = pc.utf8_trim_whitespace(cells), np.full(len(cells), np.nan)
    if (zoned := matches(cells, _ZONED)).any():
        endings, places = distinct(pa.chunked_array([pc.utf8_slice_codeunits(cells, -6)]))
        hours, minutes = pc.extract_regex(endings, _OFFSET).flatten()
        size = 3600 * abs(floats_or_zero(hours)) + 60 * floats_or_zero(minutes)
        offsets[zoned] = np.where(matches(hours.fill_null(""), "-"), -size, size)[places[zoned]]
        cells = pc.if_else(zoned, pc.replace_substring_regex(cells, _ZONE, ""), cells)
    return pc.replace_substring_regex(cells, f"(?i)^{_COMPACT}$", r"\1T\2"), offsets


def _read_written(
    cells: pa.Array, order: Order | None
) -> tuple[np.ndarray, Order | None, np.ndarray]:
    """The seconds, the order that gave them, and the cells that another order reads as well."""
    day, clock = (part.fill_null("") for part in pc.extract_regex(cells, _PARTS).flatten())
    time = np.where(mask(pc.equal(clock, "")), 0, _try(clock, _CLOCK_FORMATS) - _STRPTIME_EPOCH)
    readings: dict[Order, np.ndarray] = {
        "day_first": _try(day, _DAY_FORMATS + _ORDERED_FORMATS["day_first"]) + time,
        "month_first": _try(day, _DAY_FORMATS + _ORDERED_FORMATS["month_first"]) + time,
        "clock": np.where(
            matches(cells, f"(?i)^{_CLOCK}$"),
            _try(cells, _CLOCK_FORMATS) - _STRPTIME_EPOCH,
            np.nan,
        ),
    }
    certain = np.zeros(len(cells), bool)
    fits = {name: int(np.isfinite(seconds).sum()) for name, seconds in readings.items()}
    if order == "clock" or fits["clock"] > max(fits["day_first"], fits["month_first"]):
        return readings["clock"], "clock", certain
    if order:
        return readings[order], order, certain
    if fits["day_first"] != fits["month_first"]:
        order = "day_first" if fits["day_first"] > fits["month_first"] else "month_first"
        return readings[order], order, certain
    # No country puts the month first in a date written with points.
    if matches(day, r"^\d\d?\.\d").any():
        return readings["day_first"], "day_first", certain
    differ = ~np.isclose(readings["day_first"], readings["month_first"], rtol=0, equal_nan=True)
    return readings["day_first"], None, differ


def _try(parts: pa.Array, formats: Iterable[str]) -> np.ndarray:
    """Each part read by the first format that fits it, whatever its punctuation."""
    words, places = distinct(pa.chunked_array([parts]))
    words = pc.replace_substring_regex(pc.utf8_lower(words), r"(\d)(?:st|nd|rd|th)", r"\1")
    words = pc.replace_substring_regex(words, r"([a-z]{2,3})[a-z]*", r" \1 ")
    words = pc.utf8_trim_whitespace(pc.replace_substring_regex(words, r"[-/.,: ]+", " "))
    seconds = np.full(len(words), np.nan)
    for pattern in formats:
        if (unread := np.isnan(seconds)).any():
            seconds[unread] = _parse(words.filter(unread), pattern)
    return seconds[places]


def _parse(cells: pa.Array, pattern: str) -> np.ndarray:
    words = cells.to_numpy(zero_copy_only=False)
    moments = pd.to_datetime(words, format=pattern, errors="coerce", utc=True, cache=False)
    return seconds_of(moments.tz_localize(None).to_numpy())
