"""The damped Gauss-Newton system (J'CJ + diag(d)) v = b, in whichever form is smaller."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from harness.objective.chunks import Batch, Rows, Sweep
from harness.objective.losses import ErrorTerm
from harness.objective.network import Network
from harness.objective.program import Program


def prefers_dual(residuals: int, parameters: int) -> bool:
    """Whether the system in the residuals takes fewer operations than that in the parameters."""
    return 2 * residuals < parameters


class GaussNewton(ABC):
    """The error's curvature at the parameters of the latest `update`."""

    update_operations: int
    solve_operations: int

    @abstractmethod
    def update(self) -> Tensor:
        """Take the curvature at the current parameters, and return its diagonal."""

    @abstractmethod
    def solve(self, added: Tensor, right: Tensor) -> Tensor | None:
        """Solve with `added` on the diagonal; None if rounding leaves that singular."""


class Primal(GaussNewton):
    """Keeps the upper triangle of J'CJ, parameters x parameters, and solves by Cholesky."""

    def __init__(self, network: Network, term: ErrorTerm, rows: Rows) -> None:
        size = len(network.parameters)
        self.matrix = network.parameters.new_zeros(size, size)
        self._diagonal = torch.empty_like(network.parameters)
        self._sums, self._unpack = network.matrix_sums(self.matrix)
        sweep = Sweep(network, term, rows, network.chunk_rows(for_matrix=True))
        self._accumulate = sweep.over_chunks(self._add_chunk)
        self.update_operations = len(rows.x) * network.matrix_operations_per_row()
        self.solve_operations = size**3 // 3

    def update(self) -> Tensor:
        for total in self._sums:
            total.zero_()
        self._accumulate()
        self._unpack()
        return self._diagonal.copy_(self.matrix.diagonal())

    def solve(self, added: Tensor, right: Tensor) -> Tensor | None:
        torch.add(self._diagonal, added, out=self.matrix.diagonal())
        lower, failed = torch.linalg.cholesky_ex(self.matrix.T)
        if failed:
            return None
        # Faster than cholesky_solve, which copies the factor.
        half = torch.linalg.solve_triangular(lower, right[:, None], upper=False)
        return torch.linalg.solve_triangular(lower.T, half, upper=True)[:, 0]

    def _add_chunk(self, batch: Batch, program: Program) -> None:
        batch.layers.gauss_newton(program, batch.curvature(program), self._sums)


class Dual(GaussNewton):
    """Keeps J, and solves a residuals x residuals system by Woodbury's identity."""

    def __init__(self, network: Network, term: ErrorTerm, rows: Rows) -> None:
        self._batch = Sweep(network, term, rows, len(rows.x)).batch
        self._forward = network.program()
        self._curvature = self._batch.curvature(self._forward)
        self._jacobian = self._curved = network.parameters.new_empty(0)
        residuals, size = rows.y.numel(), len(network.parameters)
        self.update_operations = 2 * residuals * (network.operations_per_row + size)
        self.solve_operations = 2 * residuals**2 * size + 2 * residuals**3 // 3

    def update(self) -> Tensor:
        self._forward()
        del self._jacobian, self._curved  # before their successors are allocated
        jacobian = self._batch.layers.jacobian()
        self._curved = torch.einsum("jkr,krp->jrp", self._curvature, jacobian).flatten(0, 1)
        self._jacobian = jacobian.flatten(0, 1)
        return torch.linalg.vecdot(self._jacobian, self._curved, dim=0)

    def solve(self, added: Tensor, right: Tensor) -> Tensor | None:
        spread = self._jacobian / added
        small = self._curved @ spread.T
        small.diagonal().add_(1)
        plain = right / added
        weights, failed = torch.linalg.solve_ex(small, self._curved @ plain)
        return None if failed else plain.addmv_(spread.T, weights, alpha=-1)
