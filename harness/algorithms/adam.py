"""Adam, step for step as `torch.optim.Adam`.

The moments are kept as plain decaying sums. Their constant factors and both bias corrections fold
into two numbers, the step's rate and the divisor's epsilon, which saves four passes a step.
"""

from itertools import count
from math import sqrt

import torch
from pydantic import PositiveFloat
from torch import Tensor

from harness.algorithms.stochastic import Decay, Stochastic
from harness.objective.program import Program, Scalar


class Adam(Stochastic):
    """Kingma and Ba's adaptive moments."""

    learning_rate: PositiveFloat = 1e-3
    betas: tuple[Decay, Decay] = (0.9, 0.999)
    epsilon: PositiveFloat = 1e-8

    def update(self, program: Program, parameters: Tensor, gradient: Tensor) -> None:
        work = gradient
        first, second = torch.zeros_like(parameters), torch.zeros_like(parameters)
        rate, epsilon = Scalar(parameters.dtype), Scalar(parameters.dtype)
        (beta1, beta2), steps = self.betas, count(1)
        base_rate, base_epsilon = self.learning_rate * (1 - beta1), self.epsilon

        def correct_bias() -> None:
            step = next(steps)
            root = sqrt((1 - beta2**step) / (1 - beta2))
            rate.set(base_rate * root / (1 - beta1**step))
            epsilon.set(base_epsilon * root)

        program.then(correct_bias)
        program.emit(torch.mul, first, beta1, out=first)
        program.emit(torch.add, first, work, out=first)
        program.emit(torch.mul, work, work, out=work)
        program.emit(torch.mul, second, beta2, out=second)
        program.emit(torch.add, second, work, out=second)
        program.emit(torch.sqrt, second, out=work)
        program.emit(torch.add, work, epsilon.tensor, out=work)
        program.emit(torch.div, first, work, out=work)
        program.emit(torch.mul, work, rate.tensor, out=work)
        program.emit(torch.sub, parameters, work, out=parameters)
