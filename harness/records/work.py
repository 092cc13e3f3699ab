"""Counted work, which stands for time wherever the clock must have no say."""

from collections.abc import Iterable
from math import isnan
from typing import NamedTuple

from harness.common.units import format_number

USUAL_RATE = 8e10  # a second, on one core
NOTICEABLE = 1.2e11  # about a second; no run is cut short, and no repeat raced, for less
_BATCH_COST = 2  # small products run at about half the rate
# Of reading and writing one stored number, against an operation: in the cache, and beyond it.
_STATE_COSTS, _CACHED_NUMBERS = (25, 80), 2**23
_LEEWAY = 0.5  # of the pace's error, at equal work; it shrinks as the work grows
_UNSEEN_FACTOR = 4  # how much further behind a run must be, to be judged without its error


def work_of(operations: float, epochs: int, state_size: int, uses_batches: bool) -> float:
    """Floating-point operations, with what slows them counted in."""
    traffic = epochs * state_size * _STATE_COSTS[state_size > _CACHED_NUMBERS]
    return operations * (_BATCH_COST if uses_batches else 1) + traffic


class Pace(NamedTuple):
    """A complete run. Another on its rows may do `factor` times the work, unless it is better."""

    algorithm: str
    work: float
    selection_error: float
    factor: float


def why_behind(paces: Iterable[Pace], work: float, selection_error: float) -> str:
    """The evidence that a run is far behind one of them, if it is. Its error may be unknown."""
    for pace in paces:
        ratio = work / pace.work
        if not ratio > pace.factor * (_UNSEEN_FACTOR if isnan(selection_error) else 1):
            continue
        times = f"{format_number(ratio, 2)} times {pace.algorithm}'s work"
        if isnan(selection_error):
            return f"its shortest run would take {times}"
        if selection_error - pace.selection_error > abs(pace.selection_error) * _LEEWAY / ratio:
            own, best = map(format_number, (selection_error, pace.selection_error))
            return f"after {times}, its selection error was {own} against {best}"
    return ""
