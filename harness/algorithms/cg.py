"""Nonlinear conjugate gradient."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor

from harness.algorithms.descent import Descent, Line, SlopeShare
from harness.objective.protocol import Objective

# Powell's test: successive gradients that overlap this much show that conjugacy is lost.
_MOST_OVERLAP = 0.2


class Memory(NamedTuple):
    previous_gradient: Tensor


class ConjugateGradient(Descent):
    """Polak-Ribiere+ restarts when its beta is negative, Fletcher-Reeves by Powell's test."""

    variant: Literal["polak_ribiere", "fletcher_reeves"] = "polak_ribiere"
    curvature: SlopeShare = 0.1

    def new_memory(self, parameters: Tensor) -> Memory:
        return Memory(torch.zeros_like(parameters))

    def restart(self, memory: Memory, objective: Objective) -> Tensor:
        return -memory.previous_gradient.copy_(objective.gradient)

    def turn(self, memory: Memory, line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
        (previous,) = memory
        square, overlap = gradient @ gradient, gradient @ previous
        if self.variant == "polak_ribiere":
            rise = (square - overlap).clamp_min(0)
        else:
            rise = square.where(overlap.abs() < _MOST_OVERLAP * square, 0)
        beta = rise / (previous @ previous)
        previous.copy_(gradient)
        return beta * line.direction - gradient
