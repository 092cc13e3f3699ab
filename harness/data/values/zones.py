"""Time zones: the one that a column's offsets from UTC show, and clock times read in it."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

_SAMPLE = 400
# Of zones that keep the same time, these are the names that people know.
_FAMILIAR = ["Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"]
_FAMILIAR += [f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")]
# Seconds either side of 1970. Placeholders such as 9999-12-31 are past what a zone can be asked.
_REACH = 9e9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def zone_of(clocks: np.ndarray, offsets: np.ndarray) -> str | None:
    """A zone that gives these offsets at these clock times, or else the commonest offset."""
    known = (abs(clocks) < _REACH) & np.isfinite(offsets)
    if not known.any():
        return None
    instants, offsets = (clocks - offsets)[known], offsets[known]
    different, firsts, counts = np.unique(offsets, return_index=True, return_counts=True)
    if len(different) == 2:  # winter and summer time
        rows = [*firsts, *range(0, len(offsets), 1 + len(offsets) // _SAMPLE)]
        for name in [*_FAMILIAR, *sorted(available_timezones())]:
            zone = ZoneInfo(name)
            if all(_offset_at(instants[row], zone) == offsets[row] for row in rows):
                return name
    return str(timezone(timedelta(seconds=different[counts.argmax()])))


def instants_of(clocks: np.ndarray, offsets: np.ndarray | None, zone: str | None) -> np.ndarray:
    """Seconds since 1970 in UTC; a time with no offset is in `zone`. With no zone, the clocks."""
    if zone is None:
        return clocks
    if offsets is None:
        offsets = np.full(len(clocks), np.nan)
    instants, unzoned = clocks - offsets, np.isnan(offsets) & np.isfinite(clocks)
    local = pd.DatetimeIndex(
        np.floor(clocks[unzoned].clip(-_REACH, _REACH)).astype("datetime64[s]")
    )
    # An hour that comes twice is taken the first time, and one that is skipped moves on.
    zoned = local.tz_localize(
        zone, ambiguous=np.ones(len(local), bool), nonexistent="shift_forward"
    )
    instants[unzoned] = clocks[unzoned] - (local - zoned.tz_convert(None)).total_seconds()
    return instants


def offsets_in(zone: tzinfo, moments: np.ndarray) -> np.ndarray:
    """The seconds by which `zone` is ahead at these datetimes of UTC."""
    utc = pd.DatetimeIndex(moments)
    return (utc.tz_localize("UTC").tz_convert(zone).tz_localize(None) - utc).total_seconds().values


def _offset_at(instant: float, zone: ZoneInfo) -> float:
    offset = (_EPOCH + timedelta(seconds=instant)).astimezone(zone).utcoffset()
    return (offset or timedelta()).total_seconds()
