"""Whether a training that can go no further has converged or stalled."""

from math import sqrt

import torch

from harness.objective.protocol import Objective
from harness.training.stopping import StopReason

# Converged runs on NIST's problems and on networks end within this factor of the estimate.
_SLACK = 100
_MOST_PROBES = 16


def why_no_progress(objective: Objective) -> StopReason:
    """Converged if the gradient is down to rounding, and no parameter alone lowers the loss."""
    loss, eps = objective.evaluate(), torch.finfo(objective.parameters.dtype).eps
    size = abs(loss)  # an energy may be negative
    typical = max(objective.typical_loss(), size)
    if size <= eps**2 * typical * _SLACK:
        return StopReason.CONVERGED
    rounding = eps * typical * (sqrt(size / typical) + eps)
    # The change in the loss for a relative change in a parameter depends on no unit.
    sizes = objective.parameters.abs()
    effect = (objective.gradient * sizes.where(sizes > 0, 1.0)).abs().max().item()
    is_steep = effect > _SLACK * sqrt(typical * rounding)
    visible = sqrt(eps) * size + 10 * rounding
    return (
        StopReason.STALLED
        if is_steep or _can_gain(objective, loss, visible)
        else StopReason.CONVERGED
    )


def _can_gain(objective: Objective, loss: float, gain: float) -> bool:
    """Move single parameters as far as their slopes promise twice the gain, and look.

    This finds a parameter that is still far too small, which a relative change cannot show.
    """
    parameters, gradient = objective.parameters, objective.gradient
    by_slope = gradient.abs().argsort(descending=True)[: gradient.count_nonzero()]
    chosen = by_slope[:: max(1, -(-len(by_slope) // _MOST_PROBES))]
    for index, slope in zip(chosen.tolist(), gradient[chosen].tolist(), strict=True):
        before = parameters[index].clone()
        parameters[index] -= 2 * gain / slope
        gained = loss - objective.value()
        parameters[index] = before
        if gained > gain:
            return True
    return False
