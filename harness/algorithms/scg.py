"""Moller's scaled conjugate gradient (Neural Networks 6, 1993).

It needs no line search: the curvature along the direction comes from a difference of gradients,
and a Levenberg-Marquardt term keeps the step within the region where that parabola is trusted.
"""

from collections.abc import Iterator
from itertools import count
from math import inf, isfinite, sqrt

import torch
from pydantic import PositiveFloat

from harness.algorithms.base import Algorithm
from harness.objective.objective import Objective


class ScaledConjugateGradient(Algorithm):
    """An epoch is one accepted step. `damping` is the starting value of Moller's lambda."""

    leaves_gradient = True
    damping: PositiveFloat = 1e-6

    def epochs(self, objective: Objective) -> Iterator[float]:
        parameters, gradient = objective.parameters, objective.gradient
        eps = torch.finfo(parameters.dtype).eps
        loss, damping = objective.evaluate(), self.damping
        origin, previous, direction = parameters.clone(), gradient.clone(), -gradient
        steepest = True
        for epoch in count(1):
            descent = -torch.dot(previous, direction).item()
            square = torch.dot(direction, direction).item()
            gain = expected = 0.0
            if descent > 0 and 0 < square < inf:
                # Moller's fixed probe of 1e-4 would drown in float32's rounding.
                probe = sqrt(eps * (1 + torch.dot(origin, origin).item()) / square)
                torch.add(origin, direction, alpha=probe, out=parameters)
                objective.evaluate()
                bend = (torch.dot(gradient, direction).item() + descent) / (probe * square)
                bend = bend if isfinite(bend) else 0.0
                if bend + damping <= 0:
                    damping = -2 * bend
                while not gain > 0:
                    step = descent / ((bend + damping) * square)
                    expected = step * descent / 2
                    if not expected > eps * abs(loss):
                        break
                    torch.add(origin, direction, alpha=step, out=parameters)
                    gain = loss - objective.evaluate()
                    damping = _adapted(damping, bend, gain / expected)
            if gain > 0:
                loss -= gain
                yield loss
                rise = torch.dot(gradient, gradient - previous).item()
                steepest = epoch % len(parameters) == 0
                direction.mul_(0 if steepest else rise / descent).sub_(gradient)
                origin.copy_(parameters)
                previous.copy_(gradient)
            elif steepest:
                parameters.copy_(origin)
                return
            else:
                steepest, damping = True, self.damping
                torch.neg(previous, out=direction)


def _adapted(damping: float, bend: float, agreement: float) -> float:
    """Less damping where the parabola predicted the gain well, and more where it did not."""
    if agreement >= 0.75:
        return max(damping / 4, 1e-300)
    if agreement >= 0.25:
        return damping
    # One wild or non-finite trial should shorten the step a hundredfold at most.
    return damping + (bend + damping) * (1 - agreement if agreement > -99 else 100)
