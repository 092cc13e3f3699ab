"""Numbers as people write them: `2,6`, `1 234.5`, `$12`, `(7)`, `45%`, `3 kg`.

Most cells read only one way. The rest, such as `1,234`, follow the decimal mark that the
column shows elsewhere, or else the one that the table shows. A percentage is hundredths, as a
spreadsheet stores it.
"""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.values.cells import NO_VALUE, Text, distinct, is_among, mask, matches

_EXPONENT = r"(?:[eE][+-]?\d+)?"
# Groups of two are India's: 12,34,567.
_POINT = rf"^(?:(?:\d+|[1-9]\d{{0,2}}(?:[, ']\d{{2,3}})*[, ']\d{{3}})(?:\.\d*)?|\.\d+){_EXPONENT}$"
_COMMA = rf"^(?:(?:\d+|[1-9]\d{{0,2}}(?:[. ']\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}$"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|Rs\.?|kr\.?)"
# Not every letter there is: that class takes milliseconds to compile, for each column.
_UNIT_SIGNS = r"A-Za-z%°\x{c0}-\x{4ff}\p{Sc}"
_PARTS = (
    rf"^(?P<sign>[+-]?) ?(?P<currency>{_CURRENCY}?) ?(?P<late_sign>-?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?{_EXPONENT}) ?"
    rf"(?P<unit>(?:[{_UNIT_SIGNS}][{_UNIT_SIGNS}/.]*[23]?)?)$"
)
_MOST_UNITS = 20
_MULTIPLIERS = ("k", "K", "M", "B", "bn")
# Milli or mega, pico or peta, bits or bytes: elsewhere a unit's case is a matter of typing.
CASED_UNIT = r"[mMpP](?:W|Wh|V|A|J|N|Pa|Hz|eV|\u03a9)?|[kKMGT]b(?:ps|/s)?"


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. `values` is NaN where a cell is missing or stray."""

    values: np.ndarray
    strays: np.ndarray  # rows whose cell is neither a number nor missing
    unit: str = ""
    decimal: str | None = None  # set when commas or grouping points had to be understood
    doubtful: int | None = None  # a row that was read one way with no evidence for it
    percent: np.ndarray | None = None  # which rows have a % sign, if any do


def read_numbers(
    text: Text,
    markers: Collection[str] = (),
    decimal: str | None = None,
    likely_decimal: str | None = None,
    unit: str | None = None,
    doubt_points: bool = False,
) -> Numbers:
    """Read `text`. `decimal` is binding; `likely_decimal` yields to what the column shows.

    With no evidence `1,234` is doubtful, and so is `1.234` under `doubt_points`.
    """
    if likely_decimal == "," and _groups_by_commas(text[:200]):
        likely_decimal = None
    mark = decimal or likely_decimal
    if (mark or not doubt_points) and (plain := _read_plain(text, markers, mark)):
        return plain
    cells, places = distinct(text)
    missing = is_among(cells, NO_VALUE.union(markers))
    digits, negative, units = _take_apart(cells)
    as_point, as_comma = matches(digits, _POINT), matches(digits, _COMMA)
    units, unit_places = distinct(pa.chunked_array([units]))
    written = units.to_pylist()
    is_unit_known = unit is not None
    if unit is None:
        counts = np.bincount(unit_places, (as_point | as_comma) & ~missing, len(written))
        unit = _commonest_unit(written, counts)
    usable = np.array([_agrees(each, unit) for each in written], bool)[unit_places]
    percent = mask(pc.equal(units, "%"))[unit_places]
    as_point, as_comma = as_point & usable & ~missing, as_comma & usable & ~missing

    mark = decimal or _vote(as_point, as_comma) or likely_decimal
    commas = matches(digits, ",")
    unsure = as_point & as_comma & matches(digits, "[.,]" if doubt_points else ",") & (not mark)
    as_comma &= ~as_point | (mark == ",")
    values = np.full(len(cells), np.nan)
    values[as_point] = _floats(pc.replace_substring_regex(digits.filter(as_point), "[, ']", ""))
    ungrouped = pc.replace_substring_regex(digits.filter(as_comma), "[. ']", "")
    values[as_comma] = _floats(pc.replace_substring(ungrouped, ",", "."))
    values[is_among(cells, {"inf", "+inf", "-inf", "infinity", "-infinity", "∞"})] = np.inf
    values[negative] *= -1
    values[percent] /= 100
    is_mixed = percent.any() and not is_unit_known
    if is_mixed and lacks_percent_sign(size_of(values[~percent]), size_of(values[percent])):
        # The rarer spelling is the slip.
        keeps_percent = percent[places].sum() > np.isfinite(values[places]).sum() / 2
        values[percent != keeps_percent] = np.nan
        unit = "%" if keeps_percent else ""
    return Numbers(
        values=values[places],
        strays=np.flatnonzero((np.isnan(values) & ~missing)[places]),
        unit=unit,
        decimal=(mark or ".") if mark == "," or (commas & as_point).any() else None,
        doubtful=int(unsure[places].argmax()) if unsure.any() else None,
        percent=percent[places] if percent.any() else None,
    )


def lacks_percent_sign(bare: float, percentage: float) -> bool:
    """Whether bare numbers of this size look like percentages without their sign, as 13 by 12%."""
    return bare > max(2, 10 * percentage) and percentage > 0


def size_of(values: np.ndarray) -> float:
    """The typical magnitude of the values that are not zero; 0 if there are none."""
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 0


def commonest_decimal(samples: Iterable[Text]) -> str | None:
    """The decimal mark of most of the cells that can be read in only one way."""
    chunks = [chunk.cast(pa.large_string()) for sample in samples for chunk in sample.chunks]
    if not chunks:
        return None
    digits, _, _ = _take_apart(pa.concat_arrays(chunks))
    return _vote(matches(digits, _POINT), matches(digits, _COMMA))


def begins_with_numbers(text: Text) -> bool:
    """Whether the first cells are all bare numbers: a quick sign of a column of numbers."""
    return _cast(text[:20]) is not None


def bare_numbers(text: Text) -> np.ndarray | None:
    """The values, if the cells are only missing or numbers as a program writes them."""
    plain = _read_plain(text, (), ".") if first_padded(text) is None else None
    return None if plain is None else plain.values


def first_padded(text: Text) -> int | None:
    """A row near the top whose whole number has a leading zero, as codes do."""
    padded = matches(text[:200], r"^\s*0\d+\s*$")
    return int(padded.argmax()) if padded.any() else None


def looks_like_number(cells: pa.Array) -> np.ndarray:
    """Which cells are a number in some spelling."""
    digits, _, _ = _take_apart(cells)
    return matches(digits, f"{_POINT}|{_COMMA}") | is_among(cells, {"inf", "-inf", "infinity"})


def _read_plain(text: Text, markers: Collection[str], decimal: str | None) -> Numbers | None:
    """The quick way, for a column of bare numbers and missing cells."""
    if decimal == ",":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".")
    values = _cast(text)
    if values is None:
        missing = is_among(text, NO_VALUE.union(markers))
        values = _cast(pc.if_else(missing, None, pc.ascii_trim_whitespace(text)))
    if values is None:
        return None
    return Numbers(values, np.empty(0, int), decimal="," if decimal == "," else None)


def _groups_by_commas(text: Text) -> bool:
    """Whether it reads like `955` and `1,360`: decimals are padded in all cells or none."""
    grouped, bare = matches(text, r"^[1-9]\d{0,2},\d{3}$"), matches(text, r"^[1-9]\d\d$")
    only_grouped = (grouped == matches(text, ",")).all()
    return bool(only_grouped and bare.any() and (grouped & matches(text, "0$")).any())


def _cast(text: Text) -> np.ndarray | None:
    # Arrow is slow to fail on many cells, so a few are tried first.
    with suppress(pa.ArrowInvalid):
        _floats(text[:200])
        return _floats(text)
    return None


def _floats(text: pa.Array | Text) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _take_apart(cells: pa.Array) -> tuple[pa.Array, np.ndarray, pa.Array]:
    """Each cell's digits, whether it is negative, and its unit; blank where it is no number."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
        cells = pc.replace_substring(pc.replace_substring(cells, "\u2019", "'"), "\u2212", "-")
    # Accountants bracket a negative amount, or put the sign after it.
    cells = pc.utf8_trim(cells, " \t\r\n\0")
    cells = pc.replace_substring_regex(cells, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    parts = pc.extract_regex(cells, _PARTS)
    _, currency, late_sign, digits, unit = (part.fill_null("") for part in parts.flatten())
    negative = mask(pc.or_(pc.starts_with(cells, "-"), pc.equal(late_sign, "-")))
    return digits, negative, pc.binary_join_element_wise(currency, unit, pa.scalar("", unit.type))


def _commonest_unit(units: list[str], counts: np.ndarray) -> str:
    """A currency or % sign on any of the numbers, or the unit that most of them carry."""
    for place in np.argsort(-counts, kind="stable")[:_MOST_UNITS]:
        if (unit := units[place]) and counts[place]:
            alike = [_unit_key(other) == _unit_key(unit) for other in units]
            if 2 * counts[alike].sum() > counts.sum() or unit == "%" or is_currency(unit):
                return unit
    return ""


def _agrees(written: str, unit: str) -> bool:
    """Whether a number with the `written` unit belongs in a column of `unit`."""
    if not written:
        return unit not in _MULTIPLIERS  # beside `5k` a bare 500 is on another scale
    return _unit_key(written) == _unit_key(unit) or (written == "%" and not unit)


def _unit_key(unit: str) -> str:
    return unit if re.fullmatch(CASED_UNIT, unit) else unit.lower()


def is_currency(unit: str) -> bool:
    return bool(matches(pa.array([unit]), f"^{_CURRENCY}$")[0])


def _vote(as_point: np.ndarray, as_comma: np.ndarray) -> str | None:
    lead = int(as_point.sum()) - int(as_comma.sum())
    return None if lead == 0 else "." if lead > 0 else ","
