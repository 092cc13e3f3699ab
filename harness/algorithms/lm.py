"""Levenberg-Marquardt: Gauss-Newton steps, damped towards the gradient as far as needed.

The curvature is the Gauss-Newton matrix of whichever loss was asked for, and that loss itself
accepts or rejects each step. A rejected step reuses the matrix. Damping follows Nielsen's rule.
"""

from collections.abc import Iterator

import torch
from pydantic import PositiveFloat
from torch import Tensor

from harness.algorithms.base import Algorithm
from harness.objective.gauss_newton import prefers_dual
from harness.objective.objective import Objective

# Each rejection raises the damping faster than the last, so this many span the floats' range.
_MOST_REJECTIONS = 40
_FASTEST_EASING = 1 / 5


class LevenbergMarquardt(Algorithm):
    """`damping` is the starting value, as a share of the largest curvature."""

    leaves_gradient = True
    damping: PositiveFloat = 0.1

    def epochs(self, objective: Objective) -> Iterator[float]:
        eps = torch.finfo(objective.parameters.dtype).eps
        origin = torch.empty_like(objective.parameters)
        loss, damping, unit = objective.evaluate(), self.damping, 0.0
        by_diagonal = False
        while True:
            diagonal = objective.update_curvature()
            origin.copy_(objective.parameters)
            eased = None
            if not by_diagonal:
                squares = objective.network.typical_moves().square()
                unit = unit or (diagonal * squares).max().item() or 1.0
                eased = _step(objective, origin, loss, damping, unit / squares)
            if eased is None:
                # Marquardt's scaling lets a network's idle weights run away, so it comes second:
                # for inputs so unlike in size that one damping cannot suit them all.
                damping, by_diagonal = damping if by_diagonal else self.damping, True
                eased = _step(objective, origin, loss, damping, diagonal.where(diagonal > 0, 1.0))
            if eased is None:
                return
            loss, damping = objective.evaluate(), max(eased, eps**4)
            yield loss

    def state_size(self, parameters: int, residuals: int) -> int:
        if prefers_dual(residuals, parameters):
            return residuals * (4 * parameters + 2 * residuals)
        return 3 * parameters**2


def _step(
    objective: Objective, origin: Tensor, loss: float, damping: float, scales: Tensor
) -> float | None:
    """Move to a lower loss and return the next damping; or stay, and return None."""
    eps = torch.finfo(origin.dtype).eps
    for rejections in range(_MOST_REJECTIONS):
        if (expected := _try(objective, origin, damping * scales)) is not None:
            gain = loss - objective.value()
            if gain > 0:
                agreement = gain / expected if expected > gain else 1.0
                return damping * max(_FASTEST_EASING, 1 - (2 * agreement - 1) ** 3)
            objective.parameters.copy_(origin)
            if 0 <= expected <= eps * loss / 4:
                break
        damping *= 2 ** (rejections + 1)
    return None


def _try(objective: Objective, origin: Tensor, added: Tensor) -> float | None:
    """Take the step for this damping, and return the gain that the parabola expects of it."""
    if (step := objective.damped_step(added)) is None:
        return None
    torch.sub(origin, step, out=objective.parameters)
    return torch.dot(step, torch.addcmul(objective.gradient, added, step)).item() / 2
