"""What the line-search algorithms share: each is only a rule for the next direction."""

from abc import abstractmethod
from collections.abc import Iterator
from math import isfinite, sqrt
from typing import Annotated, ClassVar

import torch
from pydantic import Field

from harness.algorithms.base import Algorithm
from harness.algorithms.line_search import Trial, search
from harness.objective.objective import Objective
from harness.objective.program import Scalar

# The share of the slope that may remain after a step: the second Wolfe constant.
Curvature = Annotated[float, Field(gt=1e-4, lt=1)]


class Direction:
    """The steepest descent; subclasses bend it with what earlier steps taught."""

    # Whether the vector's own length is the step to try first.
    is_scaled: ClassVar[bool] = False

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.vector = torch.empty_like(objective.parameters)
        self.origin = torch.empty_like(objective.parameters)  # where the latest step began

    def restart(self) -> None:
        """Forget the past, and point down the gradient."""
        torch.neg(self.objective.gradient, out=self.vector)

    def turn(self) -> bool:
        """Find the next direction after a step; False asks for a restart instead."""
        return False


class Descent(Algorithm):
    """Searches along one direction an epoch."""

    leaves_gradient = True
    curvature: Curvature = 0.9

    @abstractmethod
    def direction(self, objective: Objective) -> Direction:
        """A new rule for the directions."""

    def epochs(self, objective: Objective) -> Iterator[float]:
        eps = torch.finfo(objective.parameters.dtype).eps
        direction = self.direction(objective)
        line = _Line(objective, direction)
        loss, gain, steepest = objective.evaluate(), 0.0, True
        while True:
            if steepest:
                direction.restart()
            start = end = line.begin(loss)
            if start.slope < 0 and isfinite(start.slope):
                step = _first_step(direction, start, gain, steepest)
                end = search(line.probe, start, step, self.curvature, eps)
            if end.loss < loss:
                loss, gain = end.loss, loss - end.loss
                yield loss
                steepest = not direction.turn()
            elif steepest:
                return
            else:
                steepest = True


def _first_step(direction: Direction, start: Trial, gain: float, steepest: bool) -> float:
    if direction.is_scaled and not steepest:
        return 1.0
    # Expect to gain as much as last time; at first, move by a distance of one.
    return 2 * gain / -start.slope if gain else 1 / sqrt(-start.slope)


class _Line:
    """The objective along the current direction."""

    def __init__(self, objective: Objective, direction: Direction) -> None:
        parameters, program = objective.parameters, objective.network.program
        self._evaluate = objective.evaluate
        self._step = Scalar(parameters.dtype)
        self._slope = parameters.new_empty(1, 1)
        self._mark, self._move, self._measure = program(), program(), program()
        self._measure.dot(objective.gradient, direction.vector, out=self._slope)
        self._mark.copy(parameters, out=direction.origin)
        self._mark.include(self._measure)
        self._move.emit(torch.mul, direction.vector, self._step.tensor, out=parameters)
        self._move.emit(torch.add, parameters, direction.origin, out=parameters)

    def begin(self, loss: float) -> Trial:
        self._mark()
        return Trial(0.0, loss, self._slope.item())

    def probe(self, step: float) -> Trial:
        self._step.set(step)
        self._move()
        loss = self._evaluate()
        self._measure()
        return Trial(step, loss, self._slope.item())
