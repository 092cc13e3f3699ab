"""The damped Gauss-Newton system (J'CJ + diag(d)) v = g, in whichever form is smaller."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.network import Mode, Network, SecondOrder, curved
from harness.objective.passes import TableLoss
from harness.replay import Replayer

_STRIPS = 4


def prefers_dual(residuals: int, parameters: int) -> bool:
    """Whether the system in the residuals takes fewer operations than that in the parameters."""
    return 2 * residuals < parameters


def solving_operations(residuals: int, parameters: int) -> int:
    """What one solution costs."""
    if prefers_dual(residuals, parameters):
        return 2 * residuals**2 * parameters + 2 * residuals**3 // 3
    return parameters**3 // 3


def add_upper_triangle(out: Tensor, left: Tensor, right: Tensor) -> None:
    """Add at least the upper triangle of left'right, in strips that end at the diagonal."""
    for start, end in pairwise(sorted({len(out) * n // _STRIPS for n in range(_STRIPS + 1)})):
        out[:end, start:end].addmm_(left[:, :end].T, right[:, start:end])


def solve_by_cholesky(upper: Tensor, vector: Tensor) -> tuple[Tensor, Tensor]:
    """The solution for a matrix given by its upper triangle, and whether that is not definite."""
    lower, failed = torch.linalg.cholesky_ex(upper.T)
    # Faster than cholesky_solve, which copies the factor.
    half = torch.linalg.solve_triangular(lower, vector[:, None], upper=False)
    return torch.linalg.solve_triangular(lower.T, half, upper=True)[:, 0], failed


class Primal(NamedTuple):
    """Keeps the upper triangle of J'CJ, parameters x parameters, and solves by Cholesky."""

    matrix: Tensor

    def update(self, network: SecondOrder, loss: TableLoss, diagonal: Tensor) -> None:
        curvature = partial(loss.term.curvature, scale=loss.scale)
        network.gauss_newton(loss.rows, loss.chunk_rows, curvature, out=self.matrix)
        diagonal.copy_(self.matrix.diagonal())

    def solve(self, diagonal: Tensor, added: Tensor, gradient: Tensor, out: Tensor) -> Tensor:
        torch.add(diagonal, added, out=self.matrix.diagonal())
        step, failed = solve_by_cholesky(self.matrix, gradient)
        out.copy_(step)
        return failed


class Dual(NamedTuple):
    """Keeps J and CJ, and solves a residuals x residuals system by Woodbury's identity."""

    jacobian: Tensor
    curved: Tensor

    def update(self, network: SecondOrder, loss: TableLoss, diagonal: Tensor) -> None:
        outputs, jacobian = network.outputs_and_jacobian(loss.rows.x)
        curvature = loss.term.curvature(outputs, loss.rows, loss.scale)
        self.jacobian.view_as(jacobian).copy_(jacobian)
        self.curved.view_as(jacobian).copy_(curved(curvature, jacobian))
        torch.sum(self.jacobian * self.curved, 0, out=diagonal)

    def solve(self, diagonal: Tensor, added: Tensor, gradient: Tensor, out: Tensor) -> Tensor:
        inverse = added.reciprocal()
        spread, plain = self.jacobian * inverse, gradient * inverse
        small = self.curved @ spread.T
        small.diagonal().add_(1)
        weights, failed = torch.linalg.solve_ex(small, self.curved @ plain)
        torch.addmv(plain, spread.T, weights, alpha=-1, out=out)
        return failed


class GaussNewton:
    """The error's curvature at the parameters of the latest `update`."""

    def __init__(self, network: Network, loss: TableLoss, replay: Replayer) -> None:
        residuals, size = len(loss.rows.x) * network.output_count, len(network.parameters)
        new = network.parameters.new_zeros
        self.form: Primal | Dual
        if prefers_dual(residuals, size):
            self.form = Dual(new(residuals, size), new(residuals, size))
            self.update_operations = 2 * residuals * (network.operations_per_row + size)
        else:
            self.form = Primal(new(size, size))
            self.update_operations = len(loss.rows.x) * network.matrix_operations_per_row()
        self.solve_operations = solving_operations(residuals, size)
        self._diagonal, self._added, self._step = new(size), new(size), new(size)
        loss = loss._replace(chunk_rows=network.chunk_rows(for_matrix=True))
        second_order = network.second_order(isinstance(self.form, Dual))
        recorder = replay if second_order.vectorizes else Replayer()
        update = recorder.bind(self.form.update, second_order, loss, self._diagonal)
        self._update = network.in_mode(Mode.PREDICT, update)
        vectors = self._diagonal, self._added, loss.gradient, self._step
        self._solve = replay.bind(self.form.solve, *vectors)

    def update(self) -> Tensor:
        """Take the curvature at the current parameters, and return its diagonal."""
        self._update()
        return self._diagonal

    def solve(self, damping: Tensor, penalty: Tensor | float) -> Tensor | None:
        """With both on the diagonal; None if rounding leaves that singular."""
        torch.add(damping, penalty, out=self._added)
        return None if self._solve() else self._step.clone()
