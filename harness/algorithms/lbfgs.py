"""Limited-memory BFGS in the compact form of Byrd, Nocedal and Schnabel (1994).

With the latest steps as the rows of S, their gradient changes as those of Y, R the upper triangle
of SY', D its diagonal and c = s'y / y'y of the newest pair, the direction for a gradient g is

    -(c g + S'q - c Y'p),    p = R^-1 S g,    q = R^-T (D p + c (YY'p - Y g)).

So the long vectors meet in just two products. R^-1 is kept up to date: a new pair adds a column,
and dropping the oldest removes a row, whichever slot of the ring it stands in.
"""

import numpy as np
import torch
from pydantic import PositiveInt

from harness.algorithms.descent import Descent, Direction
from harness.objective.objective import Objective


class LBFGS(Descent):
    """Remembers the latest `memory` steps."""

    memory: PositiveInt = 20

    def direction(self, objective: Objective) -> Direction:
        return _Compact(objective, self.memory)

    def state_size(self, parameters: int, residuals: int) -> int:
        return (2 * self.memory + 8) * parameters + 4 * self.memory**2


class _Compact(Direction):
    is_scaled = True

    def __init__(self, objective: Objective, memory: int) -> None:
        super().__init__(objective)
        self._memory, self._turns = memory, 0
        # The rows are S, Y, then the newest s, y and g.
        self._basis = self.vector.new_empty(2 * memory + 3, len(self.vector))
        self._pairs = self._basis[:-3].view(2, memory, -1).unbind(1)
        self._newest_pair = self._basis[-3:-1]
        step, change, self._gradient = self._basis[-3:]
        # The small matrices live on the host, in double precision.
        small = torch.zeros(2 * memory + 1, memory, dtype=torch.float64, device="cpu").numpy()
        self._inverse, self._changes, self._diagonal = small[:memory], small[memory:-1], small[-1]
        products = self.vector.new_empty(2, len(self._basis))
        mixture = self.vector.new_zeros(1, len(self._basis))
        host_products, host_mixture = products.cpu(), mixture.cpu()
        self._products, self._mixture = host_products.numpy(), host_mixture.numpy()[0]

        self._project, self._combine = objective.network.program(), objective.network.program()
        self._project.emit(torch.sub, objective.parameters, self.origin, out=step)
        self._project.emit(torch.sub, objective.gradient, self._gradient, out=change)
        self._project.copy(objective.gradient, out=self._gradient)
        self._project.matmul(self._basis[-2:], self._basis.T, out=products)
        self._project.copy(products, out=host_products)
        self._combine.copy(host_mixture, out=mixture)
        self._combine.matmul(mixture, self._basis, out=self.vector[None])

    def restart(self) -> None:
        super().restart()
        self._basis.zero_()
        self._gradient.copy_(self.objective.gradient)
        self._inverse[:], self._turns = 0, 0

    def turn(self) -> bool:
        memory, inverse, changes = self._memory, self._inverse, self._changes
        slot, self._turns = self._turns % memory, self._turns + 1
        self._project()
        self._pairs[slot].copy_(self._newest_pair)
        products = self._products.astype(np.float64)
        products[:, slot : 2 * memory : memory] = products[:, -3:-1]
        with_change, with_gradient = products
        curving, square = with_change[-3], with_change[-2]
        if not (curving > 0 and square > 0):
            return False

        inverse[slot] = 0
        inverse[:, slot] = inverse.dot(with_change[:memory]) / -curving
        inverse[slot, slot], self._diagonal[slot] = 1 / curving, curving
        changes[slot] = changes[:, slot] = with_change[memory:-3]

        scale = curving / square
        p = inverse.dot(with_gradient[:memory])
        minus_q = ((with_gradient[memory:-3] - changes.dot(p)) * scale - self._diagonal * p).dot(
            inverse
        )
        self._mixture[:memory], self._mixture[memory:-3] = minus_q, scale * p
        self._mixture[-1] = -scale
        self._combine()
        self.objective.counts.operations += 6 * self._basis.numel()
        return True
