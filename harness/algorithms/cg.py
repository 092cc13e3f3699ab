"""Nonlinear conjugate gradient."""

from typing import Literal

import torch

from harness.algorithms.descent import Curvature, Descent, Direction
from harness.objective.objective import Objective

# Powell's test: successive gradients that overlap this much show that conjugacy is lost.
_MOST_OVERLAP = 0.2


class ConjugateGradient(Descent):
    """Polak-Ribiere+ restarts when its beta is negative, Fletcher-Reeves by Powell's test."""

    variant: Literal["polak_ribiere", "fletcher_reeves"] = "polak_ribiere"
    curvature: Curvature = 0.1

    def direction(self, objective: Objective) -> Direction:
        return _Conjugate(objective, self.variant == "polak_ribiere")


class _Conjugate(Direction):
    def __init__(self, objective: Objective, polak_ribiere: bool) -> None:
        super().__init__(objective)
        self._polak_ribiere = polak_ribiere
        self._gradients = objective.gradient.new_empty(2, len(self.vector))
        self._previous, self._current = self._gradients
        self._previous_square = 0.0

    def restart(self) -> None:
        super().restart()
        self._previous.copy_(self.objective.gradient)
        self._previous_square = torch.dot(self._previous, self._previous).item()

    def turn(self) -> bool:
        gradient = self._current.copy_(self.objective.gradient)
        overlap, square = torch.mv(self._gradients, gradient).tolist()
        if self._polak_ribiere:
            rise = square - overlap
        else:
            rise = square if abs(overlap) < _MOST_OVERLAP * square else 0.0
        if not (rise > 0 and self._previous_square > 0):
            return False
        torch.sub(gradient, self.vector, alpha=rise / self._previous_square, out=self.vector).neg_()
        self._previous.copy_(gradient)
        self._previous_square = square
        return True
