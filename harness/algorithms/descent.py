"""What the line-search algorithms share: each is only a rule for the next direction."""

from abc import abstractmethod
from dataclasses import dataclass
from math import isfinite, sqrt
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import torch
from pydantic import Field
from torch import Tensor

from harness.algorithms.base import Resumable
from harness.algorithms.line_search import Trial, search
from harness.objective.protocol import Objective
from harness.replay import setter

# The share of the slope that may remain after a step: the second Wolfe constant.
SlopeShare = Annotated[float, Field(gt=1e-4, lt=1)]


class Line(NamedTuple):
    """The points `origin + length * direction`."""

    origin: Tensor
    direction: Tensor
    length: Tensor

    @classmethod
    def at(cls, parameters: Tensor) -> Self:
        """A line that has no direction yet."""
        return cls(parameters.clone(), torch.zeros_like(parameters), parameters.new_zeros(()))


class Probe:
    """An objective along a line."""

    def __init__(self, objective: Objective, line: Line) -> None:
        self.vectors, self.size = (objective.parameters, objective.gradient), len(line.origin)
        self._evaluate, self._set_length = objective.evaluate, setter(line.length)
        self._move = objective.replay.bind(_move, line, objective.parameters)
        self.slope = objective.replay.bind(_slope, line, objective.gradient)

    def at(self, length: float) -> Trial:
        """Move the parameters to a point of the line, and evaluate them."""
        self._set_length(length)
        self._move()
        return Trial(length, self._evaluate(), self.slope())


@dataclass(slots=True)
class DescentState:
    """`memory` is the direction rule's own tuple of tensors."""

    line: Line
    memory: Any
    loss: float
    precision: float
    gain: float = 0.0  # by which the latest step lowered the loss


class Descent(Resumable):
    """Searches along one direction an epoch."""

    leaves_gradient = descends = True
    # Whether a direction's own length is the step to try first.
    is_scaled: ClassVar[bool] = False
    curvature: SlopeShare = 0.9

    def new_memory(self, parameters: Tensor) -> Any:
        """The tensors in which `turn` keeps what it has learnt, such as a `previous_gradient`."""
        return ()

    def restart(self, memory: Any, objective: Objective) -> Tensor:
        """Forget the past, and return the steepest direction."""
        return -objective.gradient

    @abstractmethod
    def turn(self, memory: Any, line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
        """The direction after a step along `line`. One that is not finite asks for a restart."""

    def turn_operations(self, parameters: int) -> int:
        """The leading floating-point operations of `turn`."""
        return 0

    def start(self, objective: Objective) -> DescentState:
        parameters = objective.parameters
        memory, precision = self.new_memory(parameters), torch.finfo(parameters.dtype).eps
        return DescentState(Line.at(parameters), memory, objective.evaluate(), precision)

    def step(self, objective: Objective, state: DescentState) -> float | None:
        along = objective.replay.kept(Probe, objective, state.line)
        if state.gain:
            objective.counts.operations += self.turn_operations(along.size)
            slope = objective.replay(_turn, self, state.memory, state.line, *along.vectors)
            if self._search(along, state, slope, self.is_scaled):
                return state.loss
        state.line.direction.copy_(self.restart(state.memory, objective))
        state.line.origin.copy_(objective.parameters)
        return state.loss if self._search(along, state, along.slope(), is_scaled=False) else None

    def rebase(self, state: DescentState, loss: float, moved: Tensor, tilted: Tensor) -> None:
        """The latest step and its change of gradient stay those that one and the same loss gave."""
        state.loss = loss
        state.line.origin.add_(moved)
        previous_gradient = getattr(state.memory, "previous_gradient", None)
        if previous_gradient is not None:
            previous_gradient.add_(tilted)

    def _search(self, along: Probe, state: DescentState, slope: float, is_scaled: bool) -> bool:
        """Move to a lower loss along the line; or stay, and return False."""
        if not (slope < 0 and isfinite(slope)):
            return False
        # Expect to gain as much as last time; at first, move by a distance of one.
        length = 1.0 if is_scaled else 2 * state.gain / -slope if state.gain else 1 / sqrt(-slope)
        end = search(
            along.at, Trial(0.0, state.loss, slope), length, self.curvature, state.precision
        )
        if not end.loss < state.loss:
            return False
        state.loss, state.gain = end.loss, state.loss - end.loss
        return True


def positive(curvature: Tensor) -> Tensor:
    """A quasi-Newton update needs s'y > 0; NaN in its place leads to a restart."""
    return curvature.where(curvature > 0, torch.nan)


def _turn(rule: Descent, memory: Any, line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
    line.direction.copy_(rule.turn(memory, line, parameters, gradient))
    line.origin.copy_(parameters)
    return _slope(line, gradient)


def _move(line: Line, parameters: Tensor) -> None:
    torch.addcmul(line.origin, line.length, line.direction, out=parameters)


def _slope(line: Line, gradient: Tensor) -> Tensor:
    return gradient @ line.direction
