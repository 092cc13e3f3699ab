"""The error terms, each with its first and second derivative by the network's outputs.

An error is bound to buffers of outputs x rows. Its methods add steps to a program, `value` first
and then one of the other two.
"""

from abc import ABC, abstractmethod
from functools import partial

import torch
from torch import Tensor

from harness.objective.program import Program


class Error(ABC):
    """`scale` times a sum over the rows."""

    def __init__(self, outputs: Tensor, targets: Tensor, scale: float) -> None:
        self.outputs, self.targets, self.scale = outputs, targets, scale
        self.work = torch.empty_like(outputs)

    @abstractmethod
    def value(self, program: Program, out: Tensor) -> None:
        """Write the sum, not yet scaled, to the 1 x 1 `out`."""

    @abstractmethod
    def slope(self, program: Program) -> Tensor:
        """The buffer that will hold the derivative, outputs x rows."""

    @abstractmethod
    def curvature(self, program: Program, out: Tensor) -> None:
        """Write each row's curvature to the zeroed `out`, outputs x outputs x rows."""


def _diagonal(curvature: Tensor) -> Tensor:
    return curvature.diagonal().T


class SquaredError(Error):
    """The sum of e^2."""

    def value(self, program: Program, out: Tensor) -> None:
        program.emit(torch.sub, self.outputs, self.targets, out=self.work)
        program.dot(self.work, self.work, out=out)

    def slope(self, program: Program) -> Tensor:
        program.emit(torch.mul, self.work, 2 * self.scale, out=self.work)
        return self.work

    def curvature(self, program: Program, out: Tensor) -> None:
        program.emit(torch.add, _diagonal(out), 2 * self.scale, out=_diagonal(out))


class WeightedError(Error):
    """The sum of w e^2, where w = `offset` + `gains` @ targets is the weight of the row's class."""

    def __init__(
        self, outputs: Tensor, targets: Tensor, scale: float, gains: Tensor, offset: Tensor
    ) -> None:
        super().__init__(outputs, targets, scale)
        self.gains, self.offset = gains, offset
        self.weights = torch.empty_like(outputs)
        self.weighted = torch.empty_like(outputs)

    def value(self, program: Program, out: Tensor) -> None:
        program.matmul(self.gains, self.targets, out=self.weights)
        program.emit(torch.add, self.weights, self.offset, out=self.weights)
        program.emit(torch.sub, self.outputs, self.targets, out=self.work)
        program.emit(torch.mul, self.work, self.weights, out=self.weighted)
        program.dot(self.work, self.weighted, out=out)

    def slope(self, program: Program) -> Tensor:
        program.emit(torch.mul, self.weighted, 2 * self.scale, out=self.weighted)
        return self.weighted

    def curvature(self, program: Program, out: Tensor) -> None:
        program.emit(torch.mul, self.weights, 2 * self.scale, out=_diagonal(out))


class MinkowskiError(Error):
    """The sum of |e|^p. Its curvature is that of the parabola which touches it at e."""

    def __init__(
        self, outputs: Tensor, targets: Tensor, scale: float, power: float, floor: float
    ) -> None:
        super().__init__(outputs, targets, scale)
        self.power, self.floor = power, floor
        self.powers = torch.empty_like(outputs)
        self.signed = torch.empty_like(outputs)

    def value(self, program: Program, out: Tensor) -> None:
        program.emit(torch.sub, self.outputs, self.targets, out=self.work)
        program.emit(torch.abs, self.work, out=self.powers)
        program.emit(torch.pow, self.powers, self.power - 1, out=self.powers)
        program.emit(torch.sign, self.work, out=self.signed)
        program.emit(torch.mul, self.signed, self.powers, out=self.signed)
        program.dot(self.work, self.signed, out=out)

    def slope(self, program: Program) -> Tensor:
        program.emit(torch.mul, self.signed, self.power * self.scale, out=self.signed)
        return self.signed

    def curvature(self, program: Program, out: Tensor) -> None:
        program.emit(torch.abs, self.work, out=self.powers)
        program.then(partial(self.powers.clamp_min_, self.floor))
        program.emit(torch.pow, self.powers, self.power - 2, out=self.powers)
        program.emit(torch.mul, self.powers, self.power * self.scale, out=_diagonal(out))


class CrossEntropyError(Error):
    """Cross-entropy of logits: a softmax for each head of several outputs, else a sigmoid."""

    def __init__(self, outputs: Tensor, targets: Tensor, scale: float, heads: list[slice]) -> None:
        super().__init__(outputs, targets, scale)
        self.heads = heads
        self.terms = torch.empty_like(outputs)
        self.minus_ones = torch.full_like(outputs, -1)

    def value(self, program: Program, out: Tensor) -> None:
        for head in self.heads:
            logits, targets, work, terms = (
                each[head] for each in (self.outputs, self.targets, self.work, self.terms)
            )
            if len(logits) > 1:
                program.then(partial(torch.log_softmax, logits, 0, out=work))
                program.emit(torch.mul, work, targets, out=terms)
                continue
            # t z - max(z, 0) - log(1 + exp(-|z|)), which neither overflows nor cancels
            program.emit(torch.mul, logits, targets, out=terms)
            program.then(partial(torch.clamp_min, logits, 0, out=work))
            program.emit(torch.sub, terms, work, out=terms)
            program.emit(torch.abs, logits, out=work)
            for operation in (torch.neg, torch.exp, torch.log1p):
                program.emit(operation, work, out=work)
            program.emit(torch.sub, terms, work, out=terms)
        program.dot(self.terms, self.minus_ones, out=out)

    def slope(self, program: Program) -> Tensor:
        self._probabilities(program)
        program.emit(torch.sub, self.work, self.targets, out=self.work)
        program.emit(torch.mul, self.work, self.scale, out=self.work)
        return self.work

    def curvature(self, program: Program, out: Tensor) -> None:
        """diag(p) - p p' within each head."""
        self._probabilities(program)
        program.emit(torch.mul, self.work, -self.scale, out=self.terms)
        for head in self.heads:
            program.emit(torch.mul, self.terms[head, None], self.work[head], out=out[head, head])
        program.emit(torch.sub, _diagonal(out), self.terms, out=_diagonal(out))

    def _probabilities(self, program: Program) -> None:
        for head in self.heads:
            work = self.work[head]
            if len(work) > 1:
                program.emit(torch.exp, work, out=work)
            else:
                program.emit(torch.sigmoid, self.outputs[head], out=work)
