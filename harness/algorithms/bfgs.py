"""The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno, with a dense inverse Hessian.

After a step s that changed the gradient by y, with h = Hy, the inverse Hessian H gains

    s u' + u s',    u = ((1 + y'h / y's) s / 2 - h) / y's,

which is one in-place product of two rows.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from harness.algorithms.descent import Descent, Line, positive
from harness.objective.protocol import Objective

# The first step meets the stiffest directions, so its s'y / y'y is far too small a guess for the
# rest, and BFGS is much quicker to shrink a guess than to grow one.
_OPTIMISM = 8


class InverseHessian(NamedTuple):
    """While `is_new`, the matrix is diagonal and has yet to be given its size."""

    matrix: Tensor
    previous_gradient: Tensor
    is_new: Tensor


def first_size(is_new: Tensor, s_y: Tensor, y_h: Tensor) -> Tensor:
    """The factor that gives a new matrix its size, and one from then on."""
    size = torch.where(is_new, _OPTIMISM * s_y / y_h, 1)
    is_new.fill_(False)
    return size


class BFGS(Descent):
    """Memory and time grow with the square of the parameters."""

    is_scaled = True
    patience_range = (15, 200)

    def new_memory(self, parameters: Tensor) -> InverseHessian:
        size = len(parameters)
        is_new = parameters.new_ones((), dtype=torch.bool)
        return InverseHessian(
            parameters.new_empty(size, size), torch.zeros_like(parameters), is_new
        )

    def restart(self, memory: InverseHessian, objective: Objective) -> Tensor:
        scales = objective.typical_moves().square()
        memory.matrix.zero_().diagonal().copy_(scales)
        memory.previous_gradient.copy_(objective.gradient)
        memory.is_new.fill_(True)
        return -scales * objective.gradient

    def turn(
        self, memory: InverseHessian, line: Line, parameters: Tensor, gradient: Tensor
    ) -> Tensor:
        inverse, previous_gradient, is_new = memory
        s, y = parameters - line.origin, gradient - previous_gradient
        curvature = positive(s @ y)
        h = inverse @ y
        size = first_size(is_new, curvature, y @ h)
        inverse.diagonal().mul_(size)
        h = h * size
        u = ((1 + (y @ h) / curvature) / 2 * s - h) / curvature
        inverse.addmm_(torch.stack([s, u]).T, torch.stack([u, s]))
        previous_gradient.copy_(gradient)
        return -(inverse @ gradient)

    def turn_operations(self, parameters: int) -> int:
        return 8 * parameters**2

    def state_size(self, parameters: int, residuals: int) -> int:
        return parameters * (parameters + 10)
