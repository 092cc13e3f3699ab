"""Stochastic gradient descent, step for step as `torch.optim.SGD`."""

from typing import Self

import torch
from pydantic import PositiveFloat, model_validator
from torch import Tensor

from harness.algorithms.stochastic import Decay, Stochastic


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

    def new_moments(self, parameters: Tensor) -> Tensor | None:
        """The velocity."""
        return torch.zeros_like(parameters) if self.momentum else None

    def move(
        self, moments: Tensor | None, rate: Tensor, parameters: Tensor, gradient: Tensor
    ) -> None:
        direction = gradient
        if moments is not None:
            velocity = torch.add(gradient, moments, alpha=self.momentum, out=moments)
            direction = gradient.add(velocity, alpha=self.momentum) if self.nesterov else velocity
        parameters.addcmul_(rate, direction, value=-1)
