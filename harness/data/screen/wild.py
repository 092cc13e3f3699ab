"""Wild values: codes such as -999, and slips that lie beyond the column's own tail."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from harness.data.screen.sample import Sample, standard_scores

# A slip is at least this many times as far from the median as any ordinary value. Among a few
# different values, such as counts or grades, a wide step is less of a surprise.
_LEAST_GAP, _LEAST_GAP_OF_FEW, _FEW_VALUES = 4, 15, 20
# The tail is measured on this many of the farthest ordinary values, and on no fewer than half.
_TAIL = 20
# A longer tail needs a wider gap: this many of its own scales, which even a Pareto tail passes in
# about one column of a hundred, though never more than the widest gap.
_TAIL_SCALES, _WIDEST_GAP = 5, 100
# The share of those gaps, in logarithms, that is enough where a power of ten explains a value.
_WITH_A_CAUSE = 0.7
# How many times the other values' range lies between them and a code: for -999, for 999 (which
# may be a price), for a recurring -200 among positive values, and for any other that recurs.
_NEGATIVE_NINES_GAP, _NINES_GAP, _NEGATIVE_GAP, _CODE_GAP = 1, 2, 3, 10
# Among grades, whose steps may be anything, 99 needs this gap and any other value the widest.
_NINES_GAP_OF_FEW = 10


class Fences(NamedTuple):
    """Values at or beyond a fence are wild. A side that had no wild value has no fence."""

    low: float | None = None
    high: float | None = None

    def exclude(self, values: np.ndarray) -> np.ndarray:
        """Which values are wild."""
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        return np.isfinite(values) & ((values <= low) | (values >= high))


NO_FENCES = Fences()


class WildCells(NamedTuple):
    """A column's codes and slips: their rows, and the fences against codes and against both."""

    codes: np.ndarray
    slips: np.ndarray
    code_fences: Fences
    fences: Fences

    @classmethod
    def of(cls, values: np.ndarray, known: Collection[float] = ()) -> "WildCells":
        code_fences, fences = find_fences(values, known)
        is_code = code_fences.exclude(values)
        slips = np.flatnonzero(fences.exclude(values) & ~is_code)
        return cls(np.flatnonzero(is_code), slips, code_fences, fences)

    def without(self, giants: np.ndarray) -> tuple[Fences, np.ndarray]:
        """The fences and the wild rows. A column that holds a true giant can have no slips."""
        if np.isin(self.slips, giants).any():
            return self.code_fences, self.codes
        return self.fences, np.union1d(self.codes, self.slips)


def find_fences(values: np.ndarray, known: Collection[float] = ()) -> tuple[Fences, Fences]:
    """A column's fences against codes alone, and against both codes and slips.

    Codes that are `known` from other columns need no more evidence than 999 does.
    """
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) <= _TAIL // 2:
        return NO_FENCES, NO_FENCES
    with np.errstate(over="ignore", invalid="ignore"):
        codes = Fences(_code(ordered, known), _code(ordered[::-1], known))
        slips = _beyond_the_tail(ordered[~codes.exclude(ordered)])
    low, high = (code if slip is None else slip for code, slip in zip(codes, slips, strict=True))
    return codes, Fences(low, high)


def tame(values: np.ndarray, fences: dict[int, Fences]) -> np.ndarray:
    """Rows x columns, with the wild cells of the fenced columns overwritten as missing."""
    for place, each in fences.items():
        values[each.exclude(values[:, place]), place] = np.nan
    return values


def slipped_decimals(sample: Sample, target: np.ndarray) -> np.ndarray:
    """Which sampled rows have a target that is a power of ten from what their inputs predict.

    This finds the slips that stay near the other values, as a price with a zero missing does.
    """
    if target.min() <= 0 or len(np.unique(target)) <= _FEW_VALUES:
        return np.zeros(len(target), bool)
    decades = sample.residuals(np.log10(target))
    is_apart = _beyond_the_tail(np.sort(decades), _WITH_A_CAUSE).exclude(decades)
    powers, scatter = np.round(decades), abs(decades[~is_apart]).max()
    # Near zero a power of ten is a small error, which is no sign of a slip.
    errors = abs(sample.residuals(standard_scores(target)))
    is_apart &= errors > 2 * np.sqrt(np.mean(errors[~is_apart] ** 2))
    # The fit bends towards a slip, and so falls a little short of the whole power.
    return is_apart & (powers != 0) & (abs(decades - powers) <= scatter + 0.2 * abs(powers))


def _code(ordered: np.ndarray, known: Collection[float]) -> float | None:
    """The first of the rising or falling values, if it stands for "no value"."""
    end = float(ordered[0])
    others = ordered[ordered != end]
    is_usual = end in known or (abs(end) >= 99 and set(f"{end:.7g}") <= set("-.9"))
    recurs = end != 0 and 3 <= len(ordered) - len(others) < len(others)
    if not (is_usual or recurs) or not len(others) or others[0] == others[-1]:
        return None
    is_only_negative = end < 0 <= others[0]
    if is_usual:
        needed = 0 if is_only_negative else _NEGATIVE_NINES_GAP if end < 0 else _NINES_GAP
    else:
        needed = _NEGATIVE_GAP if is_only_negative else _CODE_GAP
    if np.count_nonzero(np.diff(others)) < _TAIL // 2:
        needed = _NINES_GAP_OF_FEW if is_usual else _WIDEST_GAP
    return end if abs(others[0] - end) > needed * abs(others[-1] - others[0]) else None


def _beyond_the_tail(ordered: np.ndarray, strictness: float = 1) -> Fences:
    """Fences against the few values past a gap that the tail below it cannot explain."""
    median = ordered[len(ordered) // 2]
    most = min(max(5, len(ordered) // 100), len(ordered) // 10)
    distances = np.sort(abs(ordered - median))[::-1][: most + _TAIL + 1]
    logs = np.log(distances[distances > 0])
    has_few = np.count_nonzero(np.diff(ordered)) < min(_FEW_VALUES, len(ordered) // 2)
    least = np.log(_LEAST_GAP_OF_FEW if has_few else _LEAST_GAP)
    gaps = -np.diff(logs)[: max(0, min(most, len(logs) - _TAIL // 2))]
    for count in np.flatnonzero(gaps > strictness * least)[::-1] + 1:
        tail = logs[count : count + min(_TAIL, len(ordered) // 3) + 1]
        scale = np.mean(tail[:-1] - tail[-1])  # Hill's estimate
        needed = strictness * np.clip(_TAIL_SCALES * scale, least, np.log(_WIDEST_GAP))
        if gaps[count - 1] > needed:
            reach = np.exp(tail[0] + needed)
            low, high = float(median - reach), float(median + reach)
            return Fences(low if ordered[0] <= low else None, high if ordered[-1] >= high else None)
    return NO_FENCES
