"""Gradient descent, with the learning rate found by a line search each epoch."""

from torch import Tensor

from harness.algorithms.descent import Descent, Line, SlopeShare


class GradientDescent(Descent):
    """Always down the gradient."""

    curvature: SlopeShare = 0.25

    def turn(self, memory: tuple[()], line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
        return -gradient
