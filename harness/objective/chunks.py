"""The error over a set of rows, taken a chunk at a time so that memory does not grow with rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.losses import ErrorTerm
from harness.objective.network import Mode, Network
from harness.objective.program import Program


class Rows(NamedTuple):
    """Inputs and targets, the targets as rows x outputs."""

    x: Tensor
    y: Tensor


class Batch:
    """The network and the error on a fixed number of rows. Methods add steps to a program."""

    def __init__(self, network: Network, term: ErrorTerm, rows: int, scale: float) -> None:
        self.layers = network.new_pass(rows)
        self._targets = torch.empty_like(self.layers.outputs)
        self._error = term.bind(self.layers.outputs, self._targets, scale)
        self.total = network.parameters.new_empty(1, 1)  # the error before scaling

    def load(self, program: Program, rows: Rows, start: int) -> None:
        """Copy in this batch's number of rows, from `start` on."""
        chosen = slice(start, start + len(self.layers.inputs))
        program.copy(rows.x[chosen], out=self.layers.inputs)
        program.copy(rows.y[chosen].T, out=self._targets)

    def for_each(self, program: Program, rows: Rows, body: Program) -> None:
        """Run `body` on one batch of `rows` after another; they must divide evenly."""
        x, y = (part.unflatten(0, (-1, len(self.layers.inputs))) for part in rows)
        program.for_each([x, y.mT], [self.layers.inputs, self._targets], body)

    def value(self, program: Program, mode: Mode, keep_graph: bool = False) -> None:
        """Compute `total`."""
        self.layers.forward(program, mode, keep_graph)
        self._error.value(program, out=self.total)

    def gradient(self, program: Program, mode: Mode) -> None:
        """Compute `total` and the network's gradient."""
        self.value(program, mode, keep_graph=True)
        self.layers.backward(program, self._error.slope(program))

    def curvature(self, program: Program) -> Tensor:
        """Compute the error's curvature in the outputs, into the buffer returned."""
        curvature = self._targets.new_empty(len(self._targets), *self._targets.shape)
        self.value(program, Mode.PREDICT)
        program.then(curvature.zero_)
        self._error.curvature(program, out=curvature)
        return curvature


class Sweep:
    """One set of rows, cut into equal chunks and a few left over."""

    def __init__(self, network: Network, term: ErrorTerm, rows: Rows, most_rows: int) -> None:
        self._network = network
        self._scale = term.scale(rows.y)
        count = len(rows.x)
        size = count // -(-count // most_rows)
        end = count - count % size
        self.batch = Batch(network, term, size, self._scale)
        self._parts = [(self.batch, Rows(rows.x[:end], rows.y[:end]))]
        if end < count:
            rest = Batch(network, term, count - end, self._scale)
            self._parts.append((rest, Rows(rows.x[end:], rows.y[end:])))
        self._whole = size == count
        if self._whole:
            # Rows that fit in one chunk are loaded once and for all.
            load = network.program()
            self.batch.load(load, rows, 0)
            load()
            self._total = self.batch.total
        else:
            self._total = self.batch.total.new_empty(1, 1, dtype=torch.float64)

    def error(self) -> float:
        """The error that the latest `value` or `gradient` program found."""
        return self._total.item() * self._scale

    def value(self, mode: Mode) -> Program:
        """A program for the error."""
        return self._summed(partial(Batch.value, mode=mode), [])

    def gradient(self) -> Program:
        """A program for the error and its gradient."""
        return self._summed(partial(Batch.gradient, mode=Mode.FULL_BATCH), [self._network.gradient])

    def over_chunks(self, steps: Callable[[Batch, Program], None]) -> Program:
        """A program that runs `steps` on every chunk."""
        program = self._network.program()
        for batch, rows in self._parts:
            body = self._network.program()
            steps(batch, body)
            if self._whole:
                return body
            batch.for_each(program, rows, body)
        return program

    def _summed(self, steps: Callable[[Batch, Program], None], results: list[Tensor]) -> Program:
        """A program that leaves `results`, and the error, summed over the chunks."""
        if self._whole:
            return self.over_chunks(steps)
        sums = [torch.empty_like(result) for result in results]

        def steps_and_add(batch: Batch, program: Program) -> None:
            steps(batch, program)
            for total, part in zip([self._total, *sums], [batch.total, *results], strict=True):
                program.emit(torch.add, total, part, out=total)

        program = self._network.program()
        for total in (self._total, *sums):
            program.then(total.zero_)
        program.then(self.over_chunks(steps_and_add))
        for total, result in zip(sums, results, strict=True):
            program.copy(total, out=result)
        return program
