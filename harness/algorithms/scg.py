"""Moller's scaled conjugate gradient (Neural Networks 6, 1993).

It needs no line search: the curvature along the direction comes from a difference of gradients,
and a Levenberg-Marquardt term keeps the step within the region where that parabola is trusted.
"""

from dataclasses import dataclass
from math import inf, isfinite, sqrt

import torch
from pydantic import PositiveFloat
from torch import Tensor

from harness.algorithms.base import Stepwise
from harness.algorithms.descent import Line, Probe
from harness.objective.protocol import Objective


@dataclass(slots=True)
class ScaledState:
    """`gradient` is that at the line's origin."""

    line: Line
    gradient: Tensor
    loss: float
    damping: float
    epoch: int = 0


class ScaledConjugateGradient(Stepwise):
    """An epoch is one accepted step. `damping` is the starting value of Moller's lambda."""

    leaves_gradient = descends = True
    damping: PositiveFloat = 1e-6

    def start(self, objective: Objective) -> ScaledState:
        loss = objective.evaluate()
        return ScaledState(
            Line.at(objective.parameters), objective.gradient.clone(), loss, self.damping
        )

    def step(self, objective: Objective, state: ScaledState) -> float | None:
        line, vectors = state.line, (objective.parameters, objective.gradient)
        if state.epoch % state.gradient.shape[0]:
            if _descend(objective, state, *objective.replay(_turn, line, state.gradient, *vectors)):
                return state.loss
            state.damping = self.damping
        else:
            line.origin.copy_(objective.parameters)
            state.gradient.copy_(objective.gradient)
        torch.neg(state.gradient, out=line.direction)
        if _descend(objective, state, *_measures(line, state.gradient).tolist()):
            return state.loss
        objective.parameters.copy_(line.origin)
        return None


def _turn(line: Line, previous: Tensor, parameters: Tensor, gradient: Tensor) -> Tensor:
    beta = gradient @ (gradient - previous) / -(previous @ line.direction)
    line.direction.mul_(beta).sub_(gradient)
    line.origin.copy_(parameters)
    return _measures(line, previous.copy_(gradient))


def _measures(line: Line, gradient: Tensor) -> Tensor:
    """The slope along the line, and the squared lengths of its direction and its origin."""
    origin, direction, _ = line
    return torch.stack([gradient @ direction, direction @ direction, origin @ origin])


def _descend(
    objective: Objective, state: ScaledState, slope: float, square: float, origin_square: float
) -> bool:
    """Move to a lower loss along the line, raising the damping as needed; False if none is."""
    if not (slope < 0 and 0 < square < inf):
        return False
    along, eps = (
        objective.replay.kept(Probe, objective, state.line),
        torch.finfo(state.gradient.dtype).eps,
    )
    # Moller's fixed distance of 1e-4 would drown in float32's rounding.
    nearby = along.at(sqrt(eps * (1 + origin_square) / square))
    curvature = (nearby.slope - slope) / (nearby.step * square)
    curvature = curvature if isfinite(curvature) else 0.0
    if curvature + state.damping <= 0:
        state.damping = -2 * curvature
    while True:
        length = -slope / ((curvature + state.damping) * square)
        predicted = length * -slope / 2
        if not predicted > eps * abs(state.loss):
            return False
        loss = along.at(length).loss
        state.damping = _adapted(state.damping, curvature, (state.loss - loss) / predicted)
        if loss < state.loss:
            state.loss, state.epoch = loss, state.epoch + 1
            return True


def _adapted(damping: float, curvature: float, ratio: float) -> float:
    """Less damping where the parabola predicted the reduction well, and more where it did not."""
    if ratio >= 0.75:
        return max(damping / 4, 1e-300)
    if ratio >= 0.25:
        return damping
    # One wild or non-finite trial should shorten the step a hundredfold at most.
    return damping + (curvature + damping) * (1 - ratio if ratio > -99 else 100)
