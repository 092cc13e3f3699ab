"""The self-scaled Broyden method, as Urbán, Stefanou and Pons use it (arXiv 2405.04230).

After a step s that changed the gradient by y, with h = Hy, the inverse Hessian H becomes

    (H - hh' / y'h + phi y'h vv') / tau + ss' / y's,    v = s / y's - h / y'h.

BFGS has phi = tau = 1. Here each step chooses both by Al-Baali's rules, so that an H which has
grown too small is corrected at once, and not over many steps.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from harness.algorithms.bfgs import first_size
from harness.algorithms.descent import Descent, Line, positive
from harness.objective.protocol import Objective


class ScaledInverse(NamedTuple):
    """`slope` is the gradient times the latest direction, from which s'H^-1 s follows."""

    matrix: Tensor
    previous_gradient: Tensor
    slope: Tensor
    is_new: Tensor


class SelfScaledBroyden(Descent):
    """BFGS's memory and about twice its time an epoch, for a far smaller error on exact data."""

    is_scaled = True
    patience_range = (15, 200)

    def new_memory(self, parameters: Tensor) -> ScaledInverse:
        size, new = len(parameters), parameters.new_zeros
        return ScaledInverse(
            parameters.new_empty(size, size), new(size), new(()), new((), dtype=torch.bool)
        )

    def restart(self, memory: ScaledInverse, objective: Objective) -> Tensor:
        scales = objective.typical_moves().square()
        memory.matrix.zero_().diagonal().copy_(scales)
        memory.is_new.fill_(True)
        return _noted(memory, -scales * objective.gradient, objective.gradient)

    def turn(
        self, memory: ScaledInverse, line: Line, parameters: Tensor, gradient: Tensor
    ) -> Tensor:
        inverse = memory.matrix
        s, y = parameters - line.origin, gradient - memory.previous_gradient
        h = inverse @ y
        s_y = positive(s @ y)
        size = first_size(memory.is_new, s_y, y @ h)
        inverse.diagonal().mul_(size)
        h = h * size
        y_h, s_b_s = positive(y @ h), -line.length.square() * memory.slope / size
        phi, tau = _family_and_scale(s_b_s / s_y, y_h / s_y, len(s))
        on_s, mixed = (1 + phi * y_h / (tau * s_y)) / s_y, -phi / (tau * s_y)
        on_h = (phi - 1) / (tau * y_h)
        right = torch.stack([on_s * s + mixed * h, mixed * s + on_h * h])
        inverse.mul_(tau.reciprocal()).addmm_(torch.stack([s, h]).T, right)
        return _noted(memory, -(inverse @ gradient), gradient)

    def turn_operations(self, parameters: int) -> int:
        return 9 * parameters**2

    def state_size(self, parameters: int, residuals: int) -> int:
        return parameters * (parameters + 12)


def _family_and_scale(b: Tensor, h: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """phi and tau, from b = s'H^-1 s / y's and h = y'Hy / y's."""
    # By Cauchy and Schwarz bh >= 1. Where they are equal, v vanishes and phi has no effect.
    a = (b * h - 1).clamp_min(torch.finfo(b.dtype).eps)
    least = (h * (1 - (a / (1 + a)).sqrt())).clamp_max(1)
    theta = torch.maximum((least - 1) / a, torch.minimum(1 / least, (1 - b) / b))
    sigma, most = 1 + theta * a, b.reciprocal().clamp_max(1)
    root = sigma.abs() ** (1 / min(-1, 1 - size))
    tau = torch.where(theta > 0, most * root.minimum(1 / theta), sigma.minimum(most * root))
    return (1 - theta) / sigma, positive(tau)


def _noted(memory: ScaledInverse, direction: Tensor, gradient: Tensor) -> Tensor:
    memory.previous_gradient.copy_(gradient)
    memory.slope.copy_(gradient @ direction)
    return direction
