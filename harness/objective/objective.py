"""The loss as the algorithms see it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from harness.objective.chunks import Rows, Sweep
from harness.objective.gauss_newton import Dual, GaussNewton, Primal, prefers_dual
from harness.objective.losses import ErrorTerm, as_targets
from harness.objective.minibatches import MiniBatches
from harness.objective.network import Mode, Network
from harness.objective.penalty import Penalty
from harness.objective.program import Program
from harness.settings.loss import Loss, Regularization

# Mini-batch algorithms are chosen for their memory, so their few whole passes stay small too.
_FRUGAL_CHUNK_ROWS = 128


@dataclass
class Counts:
    """Work done. A pass covers all the training rows, so an epoch of mini-batches is one."""

    evaluations: int = 0  # passes for the loss, with or without its gradient
    gradients: int = 0  # those of them with the gradient
    matrices: int = 0  # Gauss-Newton matrices
    operations: int = 0  # floating-point operations of the leading terms


class Objective:
    """Error plus regularization on the training rows, as a function of `parameters`.

    An algorithm changes `parameters` in place, and reads `gradient` after `evaluate`.
    """

    def __init__(
        self,
        network: Network,
        x: Tensor,
        y: Tensor,
        loss: Loss,
        regularization: Regularization,
        seed: int = 0,
        frugal: bool = False,
    ) -> None:
        self.network = network
        self._parameters, self.gradient = network.parameters, network.gradient
        self.counts = Counts()
        self._loss = loss
        self._rows = self._rows_of(x, y)
        self._term = ErrorTerm(loss, self._rows.y)
        self._penalty = Penalty(regularization, network)
        self._generator = torch.Generator().manual_seed(seed)
        self._chunk_rows = network.chunk_rows(for_matrix=False)
        if frugal:
            self._chunk_rows = min(self._chunk_rows, _FRUGAL_CHUNK_ROWS * network.room())
        self._pass_operations = len(x) * network.operations_per_row
        self._statistics_are_of_trial = False

    @property
    def parameters(self) -> Tensor:
        """The flat vector. Assigning to it copies, since the network is made of its views."""
        return self._parameters

    @parameters.setter
    def parameters(self, values: Tensor) -> None:
        self._parameters.copy_(values)

    def value(self) -> float:
        """The loss."""
        return self._run(self._value, gradients=0)

    def evaluate(self) -> float:
        """The loss, leaving its derivative in `gradient`."""
        return self._run(self._evaluate, gradients=1)

    def evaluate_aside(self) -> float:
        """`evaluate`, leaving batch norm's running statistics as they are."""
        buffers, of_trial = self.network.state()[1:], self._statistics_are_of_trial
        saved = [buffer.clone() for buffer in buffers]
        loss = self.evaluate()
        for buffer, values in zip(buffers, saved, strict=True):
            buffer.copy_(values)
        self._statistics_are_of_trial = of_trial
        return loss

    def typical_loss(self) -> float:
        """The size of the loss for a network that knows nothing."""
        power = self._loss.p if self._loss.name == "minkowski" else 2
        size = torch.linalg.vector_norm(self._rows.y, power).item() ** power
        return size * self._term.scale(self._rows.y)

    def update_curvature(self) -> Tensor:
        """Take the Gauss-Newton matrix here, just after `evaluate`; returns its diagonal."""
        self.counts.matrices += 1
        self.counts.operations += self.gauss_newton.update_operations
        self.network.prepare_jacobian()
        return self.gauss_newton.update()

    def damped_step(self, damping: Tensor) -> Tensor | None:
        """(The loss's curvature + diag(damping))^-1 `gradient`; None if that is singular."""
        self.counts.operations += self.gauss_newton.solve_operations
        return self.gauss_newton.solve(damping + self._penalty.curvature(), self.gradient)

    def minibatch_epochs(self, size: int, update: Callable[[Program], None]) -> Iterator[float]:
        """Endless epochs of shuffled batches, each yielding the mean loss met on the way.

        `update` records the steps that follow each batch's gradient. That gradient is of the loss
        rescaled to a mean, so that a learning rate means the same for a summed error.
        """
        scale = self._term.scale(self._rows.y)

        def penalize_and_update(program: Program) -> None:
            self._penalty.add_gradient(program, self._term.mean_scale(len(self._rows.x)) / scale)
            update(program)

        batches = MiniBatches(
            self.network, self._term, self._rows, size, penalize_and_update, self._generator
        )
        while True:
            self._count(gradients=1)
            self._statistics_are_of_trial = False
            self.counts.operations += batches.steps * 8 * len(self.parameters)
            yield batches.run_epoch() * scale + self._penalty.value()

    def error_on(self, x: Tensor, y: Tensor) -> Callable[[], float]:
        """A function for the error term on other rows, with the network as it predicts."""
        sweep = Sweep(self.network, self._term, self._rows_of(x, y), self._chunk_rows)
        program = sweep.value(Mode.PREDICT)

        def error() -> float:
            self.settle()
            self.counts.operations += len(x) * self.network.operations_per_row
            program()
            return sweep.error()

        return error

    def predicted_loss(self) -> float:
        """The loss with the network as it predicts: no dropout, and running statistics."""
        self.settle()
        return self._run(self._predict, gradients=0, is_trial=False)

    def settle(self) -> None:
        """Make batch norm's running statistics those of the current weights, not of a trial's."""
        if self._statistics_are_of_trial and self.network.normalizes_batches:
            self._run(self._value, gradients=0, is_trial=False)

    @cached_property
    def gauss_newton(self) -> GaussNewton:
        """The system behind `update_curvature` and `damped_step`."""
        dual = prefers_dual(self._rows.y.numel(), len(self.parameters))
        return (Dual if dual else Primal)(self.network, self._term, self._rows)

    @cached_property
    def _sweep(self) -> Sweep:
        # Batch statistics must be those of all the rows.
        most_rows = len(self._rows.x) if self.network.normalizes_batches else self._chunk_rows
        return Sweep(self.network, self._term, self._rows, most_rows)

    @cached_property
    def _value(self) -> Program:
        return self._sweep.value(Mode.FULL_BATCH)

    @cached_property
    def _predict(self) -> Program:
        return self._sweep.value(Mode.PREDICT)

    @cached_property
    def _evaluate(self) -> Program:
        program = self._sweep.gradient()
        self._penalty.add_gradient(program)
        return program

    def _run(self, program: Program, gradients: int, is_trial: bool = True) -> float:
        self._count(gradients)
        self._statistics_are_of_trial = is_trial
        program()
        return self._sweep.error() + self._penalty.value()

    def _count(self, gradients: int) -> None:
        self.counts.evaluations += 1
        self.counts.gradients += gradients
        self.counts.operations += (1 + 2 * gradients) * self._pass_operations

    def _rows_of(self, x: Tensor, y: Tensor) -> Rows:
        targets = as_targets(y, self.network.output_count, self._loss, like=self.parameters)
        return Rows(x.detach(), targets)
