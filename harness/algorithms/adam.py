"""Adam, step for step as `torch.optim.Adam`, or with `weight_decay` as `torch.optim.AdamW`."""

from typing import NamedTuple

from pydantic import PositiveFloat
from torch import Tensor

from harness.algorithms.stochastic import Decay, Stochastic


class Averages(NamedTuple):
    """Moving averages that start from zero. Those of the constant 1 are their bias, 1 - beta^t."""

    gradient: Tensor
    square: Tensor
    gradient_bias: Tensor
    square_bias: Tensor


class Adam(Stochastic):
    """Kingma and Ba's adaptive moments."""

    learning_rate: PositiveFloat = 1e-3
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    epsilon: PositiveFloat = 1e-8

    def new_moments(self, parameters: Tensor) -> Averages:
        zeros, size = parameters.new_zeros, len(parameters)
        return Averages(zeros(size), zeros(size), zeros(()), zeros(()))

    def move(self, moments: Averages, rate: Tensor, parameters: Tensor, gradient: Tensor) -> None:
        mean, square, mean_bias, square_bias = moments
        beta1, beta2 = self.betas
        mean_bias.add_(1 - mean_bias, alpha=1 - beta1)
        root_bias = square_bias.add_(1 - square_bias, alpha=1 - beta2).sqrt()
        rate, epsilon = rate * root_bias / mean_bias, self.epsilon * root_bias

        mean.lerp_(gradient, 1 - beta1)
        square.mul_(beta2).addcmul_(gradient, gradient, value=1 - beta2)
        parameters.addcmul_(rate, mean / (square.sqrt() + epsilon), value=-1)
