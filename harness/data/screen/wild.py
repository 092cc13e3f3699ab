"""Wild values: codes such as -999, and slips that lie beyond the column's own tail."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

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
_MOST_CODES = 5  # at one end of a column
# A range singles out a group if it holds this share of it, and the group is this share of the
# range, and chance would do as much in no more than this share of tables.
_SINGLED_OUT, _BY_CHANCE = 0.8, 0.01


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
    """A column's wild rows and their values, and its fences against codes and against all."""

    rows: np.ndarray
    values: np.ndarray
    code_fences: Fences
    fences: Fences

    @classmethod
    def of(cls, values: np.ndarray, known: Collection[float] = ()) -> "WildCells":
        code_fences, fences = find_fences(values, known)
        rows = np.flatnonzero(fences.exclude(values))
        return cls(rows, values[rows], code_fences, fences)

    @property
    def slips(self) -> np.ndarray:
        """The wild rows that hold no code."""
        return self.rows[~self.code_fences.exclude(self.values)]

    def without(self, giants: np.ndarray) -> "WildCells":
        """A column that holds a true giant can have no slips."""
        return self._within(self.code_fences) if np.isin(self.slips, giants).any() else self

    def unexplained(self, is_data: Callable[[np.ndarray], bool], is_target: bool) -> "WildCells":
        """The cells less the slips, and then the codes, of each side whose rows are data.

        A negative code is one whatever goes with it, and so is 999 in an input, which marks it.
        """
        is_code = self.code_fences.exclude(self.values)
        kept = []
        for sign, code, fence in zip((-1, 1), self.code_fences, self.fences, strict=True):
            is_beyond = fence is not None and sign * self.values >= sign * fence
            slips, codes = is_beyond & ~is_code, is_beyond & is_code
            is_sure = any(
                each < 0 or (_is_nines(each) and not is_target)
                for each in np.unique(self.values[codes])
            )
            if slips.any() and not is_data(self.rows[slips]):
                kept.append(fence)
            else:
                kept.append(code if is_sure or not is_data(self.rows[codes]) else None)
        return self._within(Fences(*kept))

    def _within(self, fences: Fences) -> "WildCells":
        is_wild = fences.exclude(self.values)
        return self._replace(rows=self.rows[is_wild], values=self.values[is_wild], fences=fences)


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


def is_singled_out(group: np.ndarray, others: np.ndarray, weight: float) -> bool:
    """Whether one value or one range of some column holds most of a group and little else.

    Both are rows x columns, and each of `others` stands for `weight` rows of the group's.
    """
    ordered, held = np.sort(group, axis=0), int(np.ceil(_SINGLED_OUT * len(group)))
    spare = len(group) - held
    for first in {0, spare // 2, spare}:
        low, high = ordered[first], ordered[first + held - 1]
        members, strangers = (((low <= v) & (v <= high)).sum(axis=0) for v in (group, others))
        share = (members / weight + strangers + 1) / (len(group) / weight + len(others) + 1)
        is_pure = members >= _SINGLED_OUT * (members + weight * strangers)
        is_rare = group.size * share ** (held - 1) < _BY_CHANCE
        if (is_pure & is_rare & (members >= held)).any():
            return True
    return False


def can_slip(target: np.ndarray) -> bool:
    """Whether a target is an amount, in which a slipped decimal would show."""
    return len(np.unique(target)) > _FEW_VALUES and bool(target.min() > 0)


def slipped_decimals(decades: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Which rows have a target that is a power of ten from what their inputs predict.

    This finds the slips that stay near the other values, as a price with a zero missing does.
    `decades` are the residuals of a fit to the target's logarithm, and `errors` of one to itself.
    """
    is_apart = _beyond_the_tail(np.sort(decades), _WITH_A_CAUSE).exclude(decades)
    powers, scatter = np.round(decades), abs(decades[~is_apart]).max()
    # Near zero a power of ten is a small error, which is no sign of a slip.
    is_apart &= abs(errors) > 2 * np.sqrt(np.mean(errors[~is_apart] ** 2))
    # The fit bends towards a slip, and so falls a little short of the whole power.
    return is_apart & (powers != 0) & (abs(decades - powers) <= scatter + 0.2 * abs(powers))


def _code(ordered: np.ndarray, known: Collection[float]) -> float | None:
    """The last of the first few rising or falling values, if they all stand for "no value"."""
    starts = np.r_[0, np.flatnonzero(np.diff(ordered))[:_MOST_CODES] + 1]
    ends, found = ordered[starts[:-1]].tolist(), None
    for end, start, stop in zip(ends, starts, starts[1:], strict=False):
        # Surveys put 997 and 998 beside 999.
        is_usual = end in known or any(
            _is_nines(each) and end - each in (-2, -1, 0, 1, 2) for each in ends
        )
        recurs = end != 0 and stop - start >= 3 and stop < len(ordered) - stop
        if not (is_usual or recurs):
            break
        if _stands_apart(end, ordered[stop:], is_usual):
            found = end
    return found


def _is_nines(value: float) -> bool:
    return abs(value) >= 99 and set(f"{value:.7g}") <= set("-.9")


def _stands_apart(end: float, others: np.ndarray, is_usual: bool) -> bool:
    if others[0] == others[-1]:
        return False
    is_only_negative = end < 0 <= others[0]
    if is_usual:
        needed = 0 if is_only_negative else _NEGATIVE_NINES_GAP if end < 0 else _NINES_GAP
    else:
        needed = _NEGATIVE_GAP if is_only_negative else _CODE_GAP
    if np.count_nonzero(np.diff(others)) < _TAIL // 2:
        needed = _NINES_GAP_OF_FEW if is_usual else _WIDEST_GAP
    return bool(abs(others[0] - end) > needed * abs(others[-1] - others[0]))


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
