"""Epochs of shuffled mini-batches."""

from collections.abc import Callable

import torch

from harness.objective.chunks import Batch, Rows
from harness.objective.losses import ErrorTerm
from harness.objective.network import Mode, Network
from harness.objective.program import Program

# Rows are gathered this many at a time: enough to spread the call, few enough to stay in cache.
_BLOCK_ROWS = 128


class MiniBatches:
    """Runs `update` after each batch's gradient, which is that of the batch's mean error."""

    def __init__(
        self,
        network: Network,
        term: ErrorTerm,
        rows: Rows,
        size: int,
        update: Callable[[Program], None],
        generator: torch.Generator,
    ) -> None:
        self._network, self._term, self._rows = network, term, rows
        self._update, self._generator = network.program(), generator
        update(self._update)
        count = len(rows.x)
        self._size = size = min(size, count)
        # Batch norm cannot normalize a single row, so one left over sits the epoch out.
        self._count = count - (network.normalizes_batches and count % size == 1)
        self.steps = -(-self._count // size)
        self._order = torch.empty(count, dtype=torch.int32, device="cpu")
        self._device_order = self._order.to(rows.x.device)
        self._steps: dict[int, tuple[Batch, Program]] = {}
        span = min(self._count, size * max(1, _BLOCK_ROWS // size))
        self._block = Rows(*(part.new_empty(span, *part.shape[1:]) for part in rows))
        # Each batch's error, and their sums in a precision that a long epoch cannot exhaust.
        self._errors = network.parameters.new_empty(-(-span // size), 1, 1)
        self._totals = torch.empty_like(self._errors, dtype=torch.float64)
        self._epoch = self._epoch_program(span)

    def run_epoch(self) -> float:
        """Train on every row once, and return the sum of the errors met on the way."""
        torch.randperm(len(self._order), generator=self._generator, out=self._order, device="cpu")
        self._device_order.copy_(self._order)
        self._totals.zero_()
        self._epoch()
        return self._totals.sum().item() * len(self._order) / self._count

    def _epoch_program(self, span: int) -> Program:
        program = self._network.program()
        end = self._count - self._count % span
        chosen = self._device_order.new_empty(span)
        blocks = self._device_order[:end].view(-1, span)
        program.for_each([blocks], [chosen], self._block_program(chosen))
        if end < self._count:
            program.then(self._block_program(self._device_order[end : self._count]))
        return program

    def _block_program(self, chosen: torch.Tensor) -> Program:
        """Gathers the `chosen` rows, and steps through them."""
        program, count = self._network.program(), len(chosen)
        for source, block in zip(self._rows, self._block, strict=True):
            program.gather(source, chosen, out=block[:count])
        starts = range(0, count, self._size)
        errors, totals = self._errors[: len(starts)], self._totals[: len(starts)]
        for start, error in zip(starts, errors, strict=True):
            batch, step = self._step(min(self._size, count - start))
            batch.load(program, self._block, start)
            program.include(step)
            program.copy(batch.total, out=error)
        program.emit(torch.add, totals, errors, out=totals)
        return program

    def _step(self, rows: int) -> tuple[Batch, Program]:
        if rows not in self._steps:
            batch = Batch(self._network, self._term, rows, self._term.mean_scale(rows))
            step = self._network.program()
            batch.gradient(step, Mode.MINI_BATCH)
            step.include(self._update)
            self._steps[rows] = batch, step
        return self._steps[rows]
