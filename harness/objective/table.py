"""A network's error on rows of inputs and targets, plus regularization, as an `Objective`."""

from collections.abc import Callable
from functools import cached_property
from math import isfinite
from typing import Any

import torch
from torch import Tensor

from harness.objective.base import UPDATE_OPERATIONS, ModuleObjective
from harness.objective.chunks import Rows
from harness.objective.gauss_newton import GaussNewton
from harness.objective.losses import FittedLoss
from harness.objective.network import Mode, Network
from harness.objective.passes import TableLoss, loss_and_gradient, loss_value, minibatch_epoch
from harness.objective.penalty import Penalty
from harness.objective.protocol import UpdateRule
from harness.replay import Replayer
from harness.settings.loss import Loss, Regularization


class TableObjective(ModuleObjective):
    """`seed` fixes the order of the batches."""

    network: Network

    def __init__(
        self,
        network: Network,
        rows: Rows,
        loss: Loss,
        regularization: Regularization,
        replay: Replayer,
        seed: int = 0,
    ) -> None:
        super().__init__(network, replay, len(rows.x) * network.operations_per_row)
        self._seed, self._row_count = seed, len(rows.x)
        self._fitted = fitted = FittedLoss(loss, network, rows)
        self._loss = TableLoss(
            network.derivatives,
            network.parameters,
            network.gradient,
            fitted.rows,
            network.chunk_rows(for_matrix=False),
            fitted.term,
            fitted.scale,
            Penalty.of(regularization),
        )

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
        self.counts.operations += -(-count // size) * UPDATE_OPERATIONS * self.gradient.shape[0]
        return self._replay_batches(minibatch_epoch, self._loss, order, size, rule, state)

    def typical_loss(self) -> float:
        size = self._fitted.typical_loss()
        return size if isfinite(size) else 0.0

    def error_on(self, rows: Rows) -> Callable[[], float]:
        """A function for the error term on other rows, with the network as it predicts."""
        rows, scale = self._fitted.on(rows)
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
    def _shuffling(self) -> tuple[torch.Generator, Tensor, Tensor, Tensor]:
        """The order is drawn on the CPU, so that every device has the same."""
        shuffled = torch.zeros(self._row_count, dtype=torch.int32, device="cpu")
        order = shuffled.to(self._parameters.device)
        return torch.Generator().manual_seed(self._seed), shuffled, order, order[:-1]

    def _pass(self, mode: Mode, with_gradient: bool) -> Callable[[], float]:
        return self._bound(loss_and_gradient if with_gradient else loss_value, self._loss, mode)

    def _bound(
        self, function: Callable[[TableLoss], Tensor], loss: TableLoss, mode: Mode
    ) -> Callable[[], float]:
        needs_statistics = mode is Mode.FULL_BATCH and self.network.normalizes_batches
        if needs_statistics or not self._fitted.adds_over_rows:
            loss = loss._replace(chunk_rows=len(loss.rows.x))
        elif mode is Mode.PREDICT:
            # With no way back to keep, twice the rows fit in the same work space.
            loss = loss._replace(chunk_rows=2 * loss.chunk_rows)
        return self.network.in_mode(mode, self.replay.bind(function, loss))
