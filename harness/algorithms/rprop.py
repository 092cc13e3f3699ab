"""Resilient back-propagation (iRprop-), step for step as `torch.optim.Rprop` on the full batch."""

from typing import Annotated, NamedTuple

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from harness.algorithms.base import Stepwise
from harness.objective.protocol import Objective


class RpropState(NamedTuple):
    """Each parameter's step, and the sign of the gradient that it last followed."""

    steps: Tensor
    signs: Tensor


class Rprop(Stepwise):
    """Each parameter has its own step, which grows while its gradient keeps its sign."""

    leaves_gradient = True
    initial_step: PositiveFloat = 0.01
    shrink: Annotated[float, Field(gt=0, lt=1)] = 0.5
    grow: Annotated[float, Field(gt=1)] = 1.2
    least_step: PositiveFloat = 1e-6
    most_step: PositiveFloat = 50.0

    def start(self, objective: Objective) -> RpropState:
        objective.evaluate()
        steps = torch.full_like(objective.parameters, self.initial_step)
        return RpropState(steps, torch.zeros_like(steps))

    def step(self, objective: Objective, state: RpropState) -> float | None:
        # If all rest, they move at the second try; if not even then, the gradient is zero.
        for _ in range(2):
            if objective.replay(_move, self, state, objective.parameters, objective.gradient):
                return objective.evaluate()
        return None


def _move(rule: Rprop, state: RpropState, parameters: Tensor, gradient: Tensor) -> Tensor:
    """Returns how many parameters moved."""
    signs = gradient.sign()
    agreement = signs * state.signs
    steps = torch.where(agreement > 0, state.steps * rule.grow, state.steps)
    steps = torch.where(agreement < 0, steps * rule.shrink, steps)
    torch.clamp(steps, rule.least_step, rule.most_step, out=state.steps)
    # After a change of sign the parameter rests for an epoch.
    state.signs.copy_(signs.masked_fill(agreement < 0, 0))
    parameters.addcmul_(state.signs, state.steps, value=-1)
    return state.signs @ state.signs
