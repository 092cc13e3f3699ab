"""Gradient descent, with the learning rate found by a line search each epoch."""

from harness.algorithms.descent import Curvature, Descent, Direction
from harness.objective.objective import Objective


class GradientDescent(Descent):
    """Always down the gradient."""

    curvature: Curvature = 0.25

    def direction(self, objective: Objective) -> Direction:
        return Direction(objective)
