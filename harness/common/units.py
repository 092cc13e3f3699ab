"""Quantities as people write them: `500ms` and `64MB` in, three digits and a unit out."""

import re
from dataclasses import dataclass
from decimal import Context, Decimal
from math import isfinite

from harness.common.errors import InputError

_EXACT = Context(prec=28)  # not the caller's context, which may round
_SECONDS = {"ns": "1e-9", "us": "1e-6", "ms": "1e-3", "s": "1", "min": "60", "h": "3600"}
_BYTES = {"B": "1", "kB": "1e3", "MB": "1e6", "GB": "1e9", "TB": "1e12"}
_SHOWN = {"seconds": _SECONDS, "bytes": _BYTES}
_ALSO_READ = {
    "seconds": {"\u03bcs": "1e-6", "sec": "1", "seconds": "1", "minutes": "60", "hours": "3600"},
    "bytes": {"bytes": "1"} | {f"{p}iB": str(1024**n) for n, p in enumerate("KMGT", start=1)},
    "percent": {"%": "0.01"},
}


@dataclass(frozen=True)
class Unit:
    """A multiple of seconds, bytes or a pure number. Decimal keeps 9ms exactly 0.009."""

    kind: str
    size: Decimal = Decimal(1)


_UNITS = {
    symbol.casefold(): Unit(kind, Decimal(size))
    for table in (_SHOWN, _ALSO_READ)
    for kind, sizes in table.items()
    for symbol, size in sizes.items()
}
_MEASURES = {"atp": Unit("seconds"), "urv": Unit("bytes")} | dict.fromkeys(
    ("epr", "failure_rate", "evaluations", "operations", "epochs"), Unit("percent")
)


def unit_of(criterion: str) -> Unit | None:
    """The unit of a criterion's numbers, if its name tells: `atp`, `time_ms`, `Memory (MB)`."""
    name = criterion.strip().casefold()
    *stem, ending = re.findall(r"[^\W_]+|%", name) or [""]
    # `loss_min` is seldom in minutes, nor `layer_b` in bytes.
    is_clear = ending not in ("min", "h", "b") or name.endswith((")", "]"))
    names_unit = is_clear and (stem or len(ending) > 1)
    return _MEASURES.get(name) or (_UNITS.get(ending) if names_unit else None)


def split_unit(text: str) -> tuple[str, Unit | None]:
    """`text` without the known unit that follows its last digit, and that unit."""
    match = re.fullmatch(r"(.*\d)\s*(\D+)", text.strip())
    unit = _UNITS.get(match[2].casefold()) if match else None
    return (match[1], unit) if match and unit else (text, None)


def in_own_unit(amount: float, written: Unit | None, criterion: str) -> float:
    """The amount in the criterion's unit, which is seconds or bytes unless its name says more."""
    if written is None:
        return float(amount)
    own = unit_of(criterion) or Unit(written.kind)
    if own.kind != written.kind:
        raise InputError(f"a value in {written.kind} does not fit {criterion}")
    return float(_EXACT.divide(_EXACT.multiply(Decimal(str(amount)), written.size), own.size))


def parse_quantity(text: str | float, criterion: str) -> float:
    """A number, or text such as `500ms`, in the criterion's own unit."""
    digits, written = split_unit(str(text))
    try:
        amount = float(digits)
    except ValueError:
        raise InputError(f"cannot read {text!r} as a number such as 2, 500ms, 64MB or 5%") from None
    return in_own_unit(amount, written, criterion)


def format_number(value: float, digits: int = 3) -> str:
    """A few significant digits, with an exponent only for the very large and very small."""
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if 10**digits <= abs(rounded) < 1e7 else f"{rounded:.{digits}g}"


def format_quantity(value: float, criterion: str, digits: int = 3) -> str:
    """One value of a criterion, such as `12.5 ms`."""
    return format_interval(value, value, criterion, digits)


def format_interval(low: float, high: float, criterion: str, digits: int = 3) -> str:
    """Both ends in one unit, such as `12.5 to 40 ms`; ends that look alike are shown once."""
    finite = [abs(end) for end in (low, high) if isfinite(end)]
    if not finite:
        return "no value"
    symbol, size = display_unit(max(finite), criterion, digits)
    if len(finite) == 1:
        shown = format_quantity(low if isfinite(low) else high, criterion, digits)
        return f"{shown} or {'more' if isfinite(low) else 'less'}"
    ends = dict.fromkeys(format_number(end / size, digits) for end in (low, high))
    return f"{' to '.join(ends)} {symbol}".rstrip()


def display_unit(value: float, criterion: str, digits: int = 3) -> tuple[str, float]:
    """The symbol that suits `value`, and its size in the criterion's own unit."""
    own = unit_of(criterion)
    if own is None or own.kind not in _SHOWN:
        return "", 1.0
    sizes = {
        symbol: float(_EXACT.divide(Decimal(size), own.size))
        for symbol, size in _SHOWN[own.kind].items()
    }
    reached = float(f"{value:.{digits}g}") or 1.0
    fitting = [symbol for symbol, size in sizes.items() if size <= reached] or list(sizes)[:1]
    return fitting[-1], sizes[fitting[-1]]
