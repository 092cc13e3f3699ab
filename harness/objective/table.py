"""A network's error on a table, plus regularization, as an `Objective`."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from harness.objective.chunks import Rows
from harness.objective.gauss_newton import GaussNewton
from harness.objective.losses import as_targets, error_term_of, scale_of
from harness.objective.network import Mode, Network
from harness.objective.passes import TableLoss, loss_and_gradient, loss_value, minibatch_epoch
from harness.objective.penalty import Penalty
from harness.objective.protocol import Counts, UpdateRule
from harness.replay import Replayer
from harness.settings.loss import Loss, Regularization

_UPDATE_OPERATIONS = 8  # for each parameter and batch


class TableObjective:
    """Each pass is bound on its first use, so an algorithm pays only for those that it needs."""

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        regularization: Regularization,
        replay: Replayer,
        seed: int = 0,
    ) -> None:
        self.network, self.kind = network, network.kind
        self.replay, self.counts = replay, Counts()
        self._parameters, self.gradient = network.parameters, network.gradient
        self._settings, self._seed = loss, seed
        rows = self._encoded(rows)
        term = error_term_of(loss, rows.y)
        self._loss = TableLoss(
            network.derivatives,
            network.parameters,
            network.gradient,
            rows,
            network.chunk_rows(for_matrix=False),
            term,
            scale_of(loss, term, rows.y),
            Penalty.of(regularization),
        )
        self._pass_operations = len(rows.x) * network.operations_per_row
        self._statistics_are_of_trial = False

    @property
    def parameters(self) -> Tensor:
        """The flat vector. Assigning to it copies, since the network is made of its views."""
        return self._parameters

    @parameters.setter
    def parameters(self, values: Tensor) -> None:
        self._parameters.copy_(values)

    def value(self) -> float:
        self._count(gradients=0, is_trial=True)
        return self._value()

    def evaluate(self) -> float:
        self._count(gradients=1, is_trial=True)
        return self._evaluate()

    def update_curvature(self) -> Tensor:
        self.counts.matrices += 1
        self.counts.operations += self.gauss_newton.update_operations
        return self.gauss_newton.update()

    def damped_step(self, damping: Tensor) -> Tensor | None:
        self.counts.operations += self.gauss_newton.solve_operations
        return self.gauss_newton.solve(damping, self._loss.penalty.curvature(self._parameters))

    def minibatch_epoch(self, batch_size: int | None, rule: UpdateRule, state: Any) -> float:
        generator, shuffled, order, all_but_one = self._shuffling
        count, size = len(order), batch_size or self._row_count
        torch.randperm(count, generator=generator, out=shuffled, device="cpu")
        if order is not shuffled:
            order.copy_(shuffled)
        # Batch norm cannot normalize a single row, so one left over sits the epoch out.
        if self.network.normalizes_batches and count % size == 1 and count > size:
            order = all_but_one
        self._count(gradients=1, is_trial=False)
        self.counts.operations += -(-count // size) * _UPDATE_OPERATIONS * self.gradient.shape[0]
        return self._replay_batches(minibatch_epoch, self._loss, order, size, rule, state)

    def typical_moves(self) -> Tensor:
        return self.network.typical_moves()

    def typical_loss(self) -> float:
        power = self._settings.p if self._settings.name == "minkowski" else 2
        return torch.linalg.vector_norm(self._loss.rows.y, power).item() ** power * self._loss.scale

    def predicted_loss(self) -> float:
        self.settle()
        self._count(gradients=0, is_trial=False)
        return self._predict()

    def state(self) -> list[Tensor]:
        return self.network.state()

    def settle(self) -> None:
        if self._statistics_are_of_trial and self.network.normalizes_batches:
            self._count(gradients=0, is_trial=False)
            self._value()

    def evaluate_aside(self) -> float:
        buffers, of_trial = self.state()[1:], self._statistics_are_of_trial
        saved = [buffer.clone() for buffer in buffers]
        loss = self.evaluate()
        for buffer, values in zip(buffers, saved, strict=True):
            buffer.copy_(values)
        self._statistics_are_of_trial = of_trial
        return loss

    def error_on(self, rows: Rows) -> Callable[[], float]:
        """A function for the error term on other rows, with the network as it predicts."""
        rows = self._encoded(rows)
        scale = scale_of(self._settings, self._loss.term, rows.y)
        loss = self._loss._replace(rows=rows, scale=scale, penalty=Penalty())
        predict = self._bound(loss_value, loss, Mode.PREDICT)
        operations = len(rows.x) * self.network.operations_per_row

        def error() -> float:
            self.settle()
            self.counts.operations += operations
            return predict()

        return error

    @cached_property
    def gauss_newton(self) -> GaussNewton:
        """The system behind `update_curvature` and `damped_step`."""
        return GaussNewton(self.network, self._loss, self.replay)

    @cached_property
    def _value(self) -> Callable[[], float]:
        return self._bound(loss_value, self._loss, Mode.FULL_BATCH)

    @cached_property
    def _evaluate(self) -> Callable[[], float]:
        return self._bound(loss_and_gradient, self._loss, Mode.FULL_BATCH)

    @cached_property
    def _predict(self) -> Callable[[], float]:
        return self._bound(loss_value, self._loss, Mode.PREDICT)

    @cached_property
    def _replay_batches(self) -> Callable[..., float]:
        return self.network.in_mode(Mode.MINI_BATCH, self.replay)

    @cached_property
    def _row_count(self) -> int:
        return len(self._loss.rows.x)

    @cached_property
    def _shuffling(self) -> tuple[torch.Generator, Tensor, Tensor, Tensor]:
        """The order is drawn on the CPU, so that every device has the same."""
        shuffled = torch.zeros(self._row_count, dtype=torch.int32, device="cpu")
        order = shuffled.to(self._parameters.device)
        return torch.Generator().manual_seed(self._seed), shuffled, order, order[:-1]

    def _bound(
        self, function: Callable[[TableLoss], Tensor], loss: TableLoss, mode: Mode
    ) -> Callable[[], float]:
        if mode is Mode.FULL_BATCH and self.network.normalizes_batches:
            loss = loss._replace(chunk_rows=self._row_count)  # for the statistics of all the rows
        elif mode is Mode.PREDICT:
            # With no way back to keep, twice the rows fit in the same work space.
            loss = loss._replace(chunk_rows=2 * loss.chunk_rows)
        return self.network.in_mode(mode, self.replay.bind(function, loss))

    def _count(self, gradients: int, is_trial: bool) -> None:
        counts, self._statistics_are_of_trial = self.counts, is_trial
        counts.evaluations += 1
        counts.gradients += gradients
        counts.operations += (1 + 2 * gradients) * self._pass_operations

    def _encoded(self, rows: Rows) -> Rows:
        targets = as_targets(rows.y, self.network.output_count, self._settings, self._parameters)
        return Rows(rows.x.detach(), targets)
