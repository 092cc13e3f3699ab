"""The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno, with a dense inverse Hessian.

After a step s that changed the gradient by y, with h = Hy, the inverse Hessian H gains

    s u' + u s',    u = ((1 + y'h / y's) s / 2 - h) / y's,

which is one in-place product of two rows.
"""

import torch

from harness.algorithms.descent import Descent, Direction
from harness.objective.objective import Objective

# The first step meets the stiffest directions, so its s'y / y'y is far too small a guess for the
# rest, and BFGS is much quicker to shrink a guess than to grow one.
_OPTIMISM = 8


class BFGS(Descent):
    """Memory and time grow with the square of the parameters."""

    def direction(self, objective: Objective) -> Direction:
        return _QuasiNewton(objective)

    def state_size(self, parameters: int, residuals: int) -> int:
        return parameters * (parameters + 10)


class _QuasiNewton(Direction):
    is_scaled = True

    def __init__(self, objective: Objective) -> None:
        super().__init__(objective)
        size = len(self.vector)
        self._inverse = self.vector.new_empty(size, size)
        rows = self.vector.new_empty(5, size)
        self._bent, self._step, self._correction, self._step_again, self._change = rows
        self._bent_and_step = rows[:2]
        self._left, self._right = rows[1:3].T, rows[2:4]
        self._previous = torch.empty_like(self.vector)
        self._scales = torch.empty_like(self.vector)
        self._is_new = True

    def restart(self) -> None:
        torch.square(self.objective.network.typical_moves(), out=self._scales)
        torch.mul(self._scales, self.objective.gradient, out=self.vector).neg_()
        self._previous.copy_(self.objective.gradient)
        self._is_new = True

    def turn(self) -> bool:
        gradient, inverse = self.objective.gradient, self._inverse
        step = torch.sub(self.objective.parameters, self.origin, out=self._step)
        change = torch.sub(gradient, self._previous, out=self._change)
        if self._is_new:
            size = _OPTIMISM * torch.dot(step, change) / torch.dot(change, self._scales * change)
            torch.mul(self._scales, size, out=inverse.zero_().diagonal())
            self._is_new = False
        torch.mv(inverse, change, out=self._bent)
        bending, curving = torch.mv(self._bent_and_step, change).tolist()
        if not curving > 0:
            return False
        torch.sub(self._bent, step, alpha=(1 + bending / curving) / 2, out=self._correction)
        self._step_again.copy_(step)
        inverse.addmm_(self._left, self._right, alpha=-1 / curving)
        self.vector.addmv_(inverse, gradient, beta=0, alpha=-1)
        self._previous.copy_(gradient)
        self.objective.counts.operations += 8 * inverse.numel()
        return True
