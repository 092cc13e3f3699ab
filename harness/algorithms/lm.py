"""Levenberg-Marquardt: Gauss-Newton steps, damped towards the gradient as far as needed.

The curvature is the Gauss-Newton matrix of whichever loss was asked for, and that loss itself
accepts or rejects each step. A rejected step reuses the matrix. Damping follows Nielsen's rule.
"""

from dataclasses import dataclass

import torch
from pydantic import PositiveFloat
from torch import Tensor

from harness.algorithms.base import Resumable
from harness.objective.gauss_newton import prefers_dual, solving_operations
from harness.objective.protocol import Objective

# Each rejection raises the damping faster than the last, so this many span the floats' range.
_MOST_REJECTIONS = 40
_LEAST_DAMPING_FACTOR = 1 / 5


@dataclass(slots=True)
class DampingState:
    """The damping is a multiple of the largest curvature at the start, or of each diagonal one."""

    loss: float
    damping: float
    largest_curvature: float = 0.0
    is_by_diagonal: bool = False


class LevenbergMarquardt(Resumable):
    """`damping` is the starting value, as a share of the largest curvature."""

    leaves_gradient = descends = True
    patience_range = (10, 30)
    damping: PositiveFloat = 0.1

    def start(self, objective: Objective) -> DampingState:
        return DampingState(objective.evaluate(), self.damping)

    def step(self, objective: Objective, state: DampingState) -> float | None:
        diagonal = objective.update_curvature()
        if not state.is_by_diagonal:
            if _descend(objective, state, _uniform_scales(objective, state, diagonal)):
                return state.loss
            # Marquardt's scaling lets a network's idle weights run away, so it comes second: for
            # inputs so unlike in size that one damping cannot suit them all.
            state.damping, state.is_by_diagonal = self.damping, True
        return state.loss if _descend(objective, state, diagonal.where(diagonal > 0, 1.0)) else None

    def rebase(self, state: DampingState, loss: float, moved: Tensor, tilted: Tensor) -> None:
        if loss != state.loss:
            # Being stuck on the old loss says nothing of the new one.
            state.loss, state.is_by_diagonal = loss, False

    def needs_curvature(self) -> bool:
        return True

    def state_size(self, parameters: int, residuals: int) -> int:
        if prefers_dual(residuals, parameters):
            return residuals * (5 * parameters + 3 * residuals)
        return 3 * parameters**2

    def solving_operations(self, parameters: int, residuals: int) -> int:
        return solving_operations(residuals, parameters)


def _uniform_scales(objective: Objective, state: DampingState, diagonal: Tensor) -> Tensor:
    """Levenberg's damping: alike for all parameters, each in its own unit."""
    squares = objective.typical_moves().square_()
    if not state.largest_curvature:
        state.largest_curvature = (diagonal * squares).max().item() or 1.0
    return squares.reciprocal_().mul_(state.largest_curvature)


def _descend(objective: Objective, state: DampingState, scales: Tensor) -> bool:
    """Move to a lower loss, raising the damping as needed; or stay, and return False."""
    origin, damping = objective.parameters.clone(), state.damping
    eps = torch.finfo(origin.dtype).eps
    for rejections in range(_MOST_REJECTIONS):
        if (predicted := _take_step(objective, damping * scales)) is not None:
            if (actual := state.loss - objective.value()) > 0:
                state.damping = max(damping * _damping_factor(actual, predicted), eps**4)
                state.loss = objective.evaluate()
                return True
            objective.parameters.copy_(origin)
            if 0 <= predicted <= eps * state.loss / 4:
                break
        damping *= 2 ** (rejections + 1)
    return False


def _take_step(objective: Objective, damping: Tensor) -> float | None:
    """Returns the reduction that the parabola predicts; None if there is no step."""
    if (step := objective.damped_step(damping)) is None:
        return None
    objective.parameters.sub_(step)
    return torch.dot(step, torch.addcmul(objective.gradient, damping, step)).item() / 2


def _damping_factor(actual_reduction: float, predicted_reduction: float) -> float:
    is_short = predicted_reduction > actual_reduction
    ratio = actual_reduction / predicted_reduction if is_short else 1.0
    return max(_LEAST_DAMPING_FACTOR, 1 - (2 * ratio - 1) ** 3)
