"""Nonlinear conjugate gradient."""

from typing import Literal

import torch
from torch import Tensor

from harness.algorithms.descent import Descent, Line, SlopeShare
from harness.objective.protocol import Objective

# Powell's test: successive gradients that overlap this much show that conjugacy is lost.
_MOST_OVERLAP = 0.2


class ConjugateGradient(Descent):
    """Polak-Ribiere+ restarts when its beta is negative, Fletcher-Reeves by Powell's test.

    Its memory is the previous gradient.
    """

    variant: Literal["polak_ribiere", "fletcher_reeves"] = "polak_ribiere"
    curvature: SlopeShare = 0.1

    def new_memory(self, parameters: Tensor) -> Tensor:
        return torch.zeros_like(parameters)

    def restart(self, memory: Tensor, objective: Objective) -> Tensor:
        return -memory.copy_(objective.gradient)

    def turn(self, memory: Tensor, line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
        square, overlap = gradient @ gradient, gradient @ memory
        if self.variant == "polak_ribiere":
            rise = (square - overlap).clamp_min(0)
        else:
            rise = square.where(overlap.abs() < _MOST_OVERLAP * square, 0)
        beta = rise / (memory @ memory)
        memory.copy_(gradient)
        return beta * line.direction - gradient
