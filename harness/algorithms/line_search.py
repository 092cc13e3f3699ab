"""A line search for the strong Wolfe conditions.

It lengthens the step until a minimum is bracketed, then narrows the bracket by cubic
interpolation (Nocedal and Wright, Numerical Optimization, algorithms 3.5 and 3.6).
"""

from collections.abc import Callable
from math import copysign, isfinite, nan, sqrt
from typing import NamedTuple

SUFFICIENT_DECREASE = 1e-4
# Steps change by up to tenfold a trial, so this spans any scaling that floats can express.
_MOST_TRIALS = 50
_GROWTH = (1.5, 10.0)
_MARGIN = 0.1  # of the bracket, kept clear at each end so that it surely shrinks


class Trial(NamedTuple):
    """The loss and its slope at one step along the line."""

    step: float
    loss: float
    slope: float


def search(
    probe: Callable[[float], Trial], start: Trial, step: float, curvature: float, eps: float
) -> Trial:
    """A step that lowers the loss and flattens the slope to `curvature` times the start's.

    Failing that, the lowest point found, which is `start` itself if nothing was lower. `eps` is
    the loss's relative precision. The result is always the point probed last.
    """
    noise = eps * abs(start.loss)
    low, high = start, None
    trial = best = start
    for _ in range(_MOST_TRIALS):
        trial = probe(step)
        finite = isfinite(trial.loss) and isfinite(trial.slope)
        if finite and trial.loss < best.loss:
            best = trial
        bound = start.loss + SUFFICIENT_DECREASE * step * start.slope
        lower = finite and trial.loss <= bound and trial.loss < low.loss
        if lower and abs(trial.slope) <= -curvature * start.slope:
            return trial
        # A step too short to change the loss visibly has not overshot.
        too_short = finite and trial.loss <= low.loss + noise and trial.slope < 0.9 * start.slope
        if high is None and (too_short or (lower and trial.slope < 0)):
            step, low = _extend(low, trial), trial
            continue
        if not lower:
            high = trial
        elif high is None or trial.slope * (high.step - low.step) >= 0:
            low, high = trial, low
        else:
            low = trial
        width = abs(high.step - low.step)
        if width * -start.slope <= noise or width <= eps * low.step:
            break
        step = _narrow(low, high)
    return best if best is trial else probe(best.step)


def _extend(before: Trial, latest: Trial) -> float:
    least, most = (factor * latest.step for factor in _GROWTH)
    step = _cubic_minimum(before, latest)
    return min(max(step, least), most) if step > latest.step else most


def _narrow(low: Trial, high: Trial) -> float:
    width = high.step - low.step
    share = (_cubic_minimum(low, high) - low.step) / width
    if not isfinite(share):
        share = 0.5 if isfinite(high.loss + high.slope) else _MARGIN
    return low.step + min(max(share, _MARGIN), 1 - _MARGIN) * width


def _cubic_minimum(a: Trial, b: Trial) -> float:
    """Where the cubic through both points has its minimum; NaN if it has none."""
    width = b.step - a.step
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
    square = bend * bend - a.slope * b.slope
    if not square >= 0:
        return nan
    root = copysign(sqrt(square), width)
    divisor = b.slope - a.slope + 2 * root
    return b.step - width * (b.slope + root - bend) / divisor if divisor else nan
