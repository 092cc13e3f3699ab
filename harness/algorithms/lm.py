"""Levenberg-Marquardt: Gauss-Newton steps, damped towards the gradient as far as needed.

The curvature is the Gauss-Newton matrix of whichever loss was asked for, and that loss itself
accepts or rejects each step. A rejected step reuses the matrix. Damping follows Nielsen's rule.
"""

from collections.abc import Iterator

import torch
from pydantic import PositiveFloat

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
        parameters, gradient = objective.parameters, objective.gradient
        eps = torch.finfo(parameters.dtype).eps
        origin = torch.empty_like(parameters)
        loss, damping, unit = objective.evaluate(), self.damping, 0.0
        while True:
            diagonal = objective.update_curvature()
            # Marquardt's scaling by the diagonal lets a network's idle weights run away: over
            # five tables it ended at 1.6 times the loss. Scaling by typical moves does not.
            squares = objective.network.typical_moves().square()
            unit = unit or (diagonal * squares).max().item() or 1.0
            origin.copy_(parameters)
            gain = 0.0
            for rejections in range(_MOST_REJECTIONS):
                added = damping * unit / squares
                if (step := objective.damped_step(added)) is not None:
                    expected = torch.dot(step, torch.addcmul(gradient, added, step)).item() / 2
                    torch.sub(origin, step, out=parameters)
                    gain = loss - objective.value()
                    if gain > 0 or 0 <= expected <= eps * loss / 4:
                        break
                damping *= 2 ** (rejections + 1)
            if not gain > 0:
                parameters.copy_(origin)
                return
            agreement = gain / expected if expected > gain else 1.0
            damping = max(damping * max(_FASTEST_EASING, 1 - (2 * agreement - 1) ** 3), eps**4)
            loss = objective.evaluate()
            yield loss

    def state_size(self, parameters: int, residuals: int) -> int:
        if prefers_dual(residuals, parameters):
            return residuals * (4 * parameters + 2 * residuals)
        return 3 * parameters**2
