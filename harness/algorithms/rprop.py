"""Resilient back-propagation (iRprop-), step for step as `torch.optim.Rprop` on the full batch."""

from collections.abc import Iterator
from typing import Annotated

import torch
from pydantic import Field, PositiveFloat

from harness.algorithms.base import Algorithm
from harness.objective.objective import Objective


class Rprop(Algorithm):
    """Each parameter has its own step, which grows while its gradient keeps its sign."""

    leaves_gradient = True
    initial_step: PositiveFloat = 0.01
    shrink: Annotated[float, Field(gt=0, lt=1)] = 0.5
    grow: Annotated[float, Field(gt=1)] = 1.2
    least_step: PositiveFloat = 1e-6
    most_step: PositiveFloat = 50.0

    def epochs(self, objective: Objective) -> Iterator[float]:
        parameters, gradient = objective.parameters, objective.gradient
        steps = torch.full_like(parameters, self.initial_step)
        previous, signs = torch.zeros_like(parameters), torch.empty_like(parameters)
        factors = parameters.new_tensor([1.0, self.grow, self.shrink])
        objective.evaluate()
        while torch.sign(gradient, out=signs).any():
            agreement = previous.mul_(signs).long()  # -1 picks the last factor
            steps.mul_(factors.take(agreement)).clamp_(self.least_step, self.most_step)
            # After a change of sign the parameter rests for an epoch.
            signs.masked_fill_(agreement < 0, 0)
            parameters.addcmul_(signs, steps, value=-1)
            previous, signs = signs, previous
            if previous.any():  # an epoch in which all rest is none
                yield objective.evaluate()
