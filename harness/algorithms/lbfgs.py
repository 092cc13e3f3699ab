"""Limited-memory BFGS in the compact form of Byrd, Nocedal and Schnabel (1994).

With the latest steps as the rows of S, their gradient changes as those of Y, R the upper triangle
of SY', D its diagonal and c = s'y / y'y of the newest pair, the direction for a gradient g is

    -(c g + S'q - c Y'p),    p = R^-1 S g,    q = R^-T (D p + c (YY'p - Y g)).

So the long vectors meet in just two products. R^-1 is kept up to date: a new pair adds a column,
and dropping the oldest removes a row, whichever slot of the ring it stands in.
"""

from functools import partial
from typing import NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor

from harness.algorithms.descent import Descent, Line, positive
from harness.objective.protocol import Objective, widest_float


class History(NamedTuple):
    """The small matrices are in double precision. Slots that are not yet used hold zeros."""

    pairs: Tensor  # S and Y
    inverse: Tensor  # of R
    changes: Tensor  # YY'
    diagonal: Tensor
    slot: Tensor  # for the next pair
    previous_gradient: Tensor


class LBFGS(Descent):
    """Remembers the latest `memory` steps."""

    is_scaled = True
    memory: PositiveInt = 20

    def new_memory(self, parameters: Tensor) -> History:
        size, small = self.memory, partial(parameters.new_empty, dtype=widest_float(parameters))
        return History(
            pairs=parameters.new_empty(2, size, len(parameters)),
            inverse=small(size, size),
            changes=small(size, size),
            diagonal=small(size),
            slot=parameters.new_empty(1, dtype=torch.int64),
            previous_gradient=torch.empty_like(parameters),
        )

    def restart(self, memory: History, objective: Objective) -> Tensor:
        for tensor in memory[:-1]:
            tensor.zero_()
        return -memory.previous_gradient.copy_(objective.gradient)

    def turn(self, memory: History, line: Line, parameters: Tensor, gradient: Tensor) -> Tensor:
        pairs, inverse, changes, diagonal, slot, previous_gradient = memory
        newest = torch.stack([parameters - line.origin, gradient - previous_gradient, gradient])
        pairs.index_copy_(1, slot, newest[:2, None])
        basis = pairs.flatten(0, 1)
        (s_y, y_y), (s_g, y_g) = (newest[1:] @ basis.T).to(widest_float(basis)).view(2, 2, -1)
        curvature = positive(s_y.index_select(0, slot))

        inverse.index_copy_(0, slot, torch.zeros_like(inverse[:1]))
        column = (-(inverse @ s_y)).index_copy_(0, slot, torch.ones_like(curvature)) / curvature
        inverse.index_copy_(1, slot, column[:, None])
        changes.index_copy_(0, slot, y_y[None]).index_copy_(1, slot, y_y[:, None])
        diagonal.index_copy_(0, slot, curvature)

        c = curvature / y_y.index_select(0, slot)
        p = inverse @ s_g
        q = inverse.T @ (diagonal * p + c * (changes @ p - y_g))
        slot.add_(1).remainder_(self.memory)
        previous_gradient.copy_(gradient)
        mixture = torch.cat([-q, c * p]).to(gradient.dtype)
        return (basis.T @ mixture).addcmul_(c.to(gradient.dtype), gradient, value=-1)

    def turn_operations(self, parameters: int) -> int:
        return 12 * self.memory * parameters

    def state_size(self, parameters: int, residuals: int) -> int:
        return (2 * self.memory + 12) * parameters + 4 * self.memory**2
