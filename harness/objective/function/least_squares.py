"""The damped Gauss-Newton system of the user's residuals, in whichever form is smaller."""

from collections.abc import Callable, Sequence
from math import sqrt
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.function.jacobian import Layout, agrees, find_layout, write_jacobian
from harness.objective.gauss_newton import add_upper_triangle, solve_by_cholesky
from harness.replay import Replayer
from harness.replay.overhead import overhead

Residuals = Callable[[], list[Tensor]]


class System(NamedTuple):
    """The residuals r and their Jacobian J, scaled so that the loss's gradient is J'r."""

    residuals: Tensor
    jacobian: Tensor
    matrix: Tensor | None  # the upper triangle of J'J, unless there are fewer residuals
    diagonal: Tensor

    def solve(self, damping: Tensor, gradient: Tensor, out: Tensor) -> Tensor:
        if self.matrix is not None:
            torch.add(self.diagonal, damping, out=self.matrix.diagonal())
            step, failed = solve_by_cholesky(self.matrix, gradient)
        else:
            # (J'J + D)^-1 J' = D^-1 J' (J D^-1 J' + I)^-1, which cancels no digits as D vanishes.
            spread = self.jacobian / damping
            small = spread @ self.jacobian.T
            small.diagonal().add_(1)
            mixture, failed = solve_by_cholesky(small, self.residuals)
            step = mixture @ spread
        out.copy_(step)
        return failed


class LeastSquares:
    """The curvature at the parameters of the latest `update`, which must follow a gradient."""

    def __init__(
        self, residuals: Residuals, weights: Sequence[Tensor], gradient: Tensor, replay: Replayer
    ) -> None:
        self._residuals, self._weights, self._gradient = residuals, tuple(weights), gradient
        self._replay, self._update = replay, lambda: False
        self._damping, self._step = torch.zeros_like(gradient), torch.zeros_like(gradient)

    def update(self) -> Tensor:
        """Take the Jacobian, and return the curvature's diagonal."""
        try:
            is_right = self._update()
        except (IndexError, RuntimeError):  # a closure's graph may be another each time
            is_right = False
        if not is_right:
            self._lay_out()
            self._update()
        return self.system.diagonal

    def solve(self, damping: Tensor) -> Tensor | None:
        """With the damping on the diagonal; None if rounding leaves that singular."""
        self._damping.copy_(damping)
        return None if self._solve() else self._step.clone()

    def _lay_out(self) -> None:
        given, size, new = self._residuals(), len(self._gradient), self._gradient.new_zeros
        counts = [part.numel() for part in given]
        count = sum(counts)
        self.update_operations = 0 if count < size else count * size**2 * 5 // 4
        self.solve_operations = 2 * count**2 * size if count < size else 0
        self.solve_operations += min(count, size) ** 3 // 3
        self.__dict__.pop("system", None)  # so that two Jacobians are never held
        self._update = self._solve = lambda: False
        matrix = None if count < size else new(size, size)
        self.system: System = System(new(count), new(count, size), matrix, new(size))
        with overhead():
            self.layouts = tuple(
                find_layout(_scaled(part), part.shape, self._weights, out)
                for part, out in zip(given, self.system.jacobian.split(counts), strict=True)
            )
        del given
        arguments = self._residuals, self._weights, self.layouts, self.system, self._gradient
        self._update = self._replay.bind(_update, *arguments)
        vectors = self._damping, self._gradient, self._step
        self._solve = self._replay.bind(self.system.solve, *vectors)


def _update(
    residuals: Residuals,
    weights: Sequence[Tensor],
    layouts: Sequence[Layout],
    system: System,
    gradient: Tensor,
) -> Tensor:
    """Returns whether the layouts still hold, which the gradient shows for nothing."""
    parts = [_scaled(part) for part in residuals()]
    blocks = system.jacobian.split([len(part) for part in parts])
    for place, (part, block) in enumerate(zip(parts, blocks, strict=True)):
        write_jacobian(part, weights, layouts[place], block)
    torch.cat([part.detach() for part in parts], out=system.residuals)
    if system.matrix is None:
        torch.sum(system.jacobian.square(), 0, out=system.diagonal)
    else:
        add_upper_triangle(system.matrix.zero_(), system.jacobian, system.jacobian)
        system.diagonal.copy_(system.matrix.diagonal())
    return agrees(system.jacobian, system.residuals, gradient)


@torch.enable_grad()
def _scaled(residuals: Tensor) -> Tensor:
    return residuals.reshape(-1) * sqrt(2 / residuals.numel())
