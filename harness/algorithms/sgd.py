"""Stochastic gradient descent, step for step as `torch.optim.SGD`."""

from typing import Self

import torch
from pydantic import PositiveFloat, model_validator
from torch import Tensor

from harness.algorithms.stochastic import Decay, Stochastic
from harness.objective.program import Program


class SGD(Stochastic):
    """With heavy-ball or Nesterov momentum."""

    learning_rate: PositiveFloat = 0.01
    momentum: Decay = 0.9
    nesterov: bool = False

    @model_validator(mode="after")
    def _nesterov_needs_momentum(self) -> Self:
        if self.nesterov and not self.momentum:
            raise ValueError("nesterov needs a momentum above 0")
        return self

    def update(self, program: Program, parameters: Tensor, gradient: Tensor) -> None:
        direction = gradient
        if self.momentum:
            direction = velocity = torch.zeros_like(parameters)
            program.emit(torch.mul, velocity, self.momentum, out=velocity)
            program.emit(torch.add, velocity, gradient, out=velocity)
            if self.nesterov:
                direction = torch.empty_like(parameters)
                program.emit(torch.mul, velocity, self.momentum, out=direction)
                program.emit(torch.add, direction, gradient, out=direction)
        program.emit(torch.mul, direction, self.learning_rate, out=gradient)
        program.emit(torch.sub, parameters, gradient, out=parameters)
