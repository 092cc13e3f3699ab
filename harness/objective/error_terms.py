"""The error terms, each with its first and second derivative by the network's outputs.

Outputs and targets are outputs x rows, so that arithmetic runs along the long axis.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor


class ErrorTerm(Protocol):
    """A sum over the rows."""

    def terms_per_row(self, targets: Tensor) -> int:
        """What a mean divides by, beside the rows. Here `targets` are rows x outputs."""

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        """The sum, and `scale` times its derivative."""

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        """`scale` times each row's second derivative, outputs x outputs x rows."""


class SquaredError(NamedTuple):
    """The sum of e^2."""

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        errors = outputs - targets
        return _sum_of_products(errors, errors), errors * (2 * scale)

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        return _diagonal(torch.full_like(outputs, 2 * scale))


class WeightedError(NamedTuple):
    """The sum of w e^2, where w = `offset` + `gains` @ targets is the weight of the row's class."""

    gains: Tensor
    offset: Tensor

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        errors = outputs - targets
        weighted = errors * torch.addmm(self.offset, self.gains, targets)
        return _sum_of_products(errors, weighted), weighted * (2 * scale)

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        return _diagonal(torch.addmm(self.offset, self.gains, targets) * (2 * scale))


class MinkowskiError(NamedTuple):
    """The sum of |e|^p. Its curvature is that of the parabola which touches it at e."""

    power: float
    floor: Tensor  # smaller errors count as this large, since the curvature at zero is infinite

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        errors = outputs - targets
        signed = errors.sign() * errors.abs() ** (self.power - 1)
        return _sum_of_products(errors, signed), signed * (self.power * scale)

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        sizes = (outputs - targets).abs().maximum(self.floor)
        return _diagonal(sizes ** (self.power - 2) * (self.power * scale))


class CrossEntropyError(NamedTuple):
    """Cross-entropy of logits: a softmax for each head of several outputs, else a sigmoid."""

    heads: tuple[int, ...]  # each one's number of outputs

    def terms_per_row(self, targets: Tensor) -> int:
        return len(self.heads)

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        if len(self.heads) == 1:
            value, probabilities = _cross_entropy(outputs, targets)
        else:
            heads = map(_cross_entropy, outputs.split(self.heads), targets.split(self.heads))
            values, parts = zip(*heads, strict=True)
            value, probabilities = torch.stack(values).sum(), torch.cat(parts)
        return value, (probabilities - targets) * scale

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        """diag(p) - p p' within each head."""
        curvature, start = outputs.new_zeros(len(outputs), *outputs.shape), 0
        for size in self.heads:
            head, start = slice(start, start + size), start + size
            probabilities = _cross_entropy(outputs[head], targets[head])[1]
            block = curvature[head, head].addcmul_(
                probabilities[:, None], probabilities, value=-scale
            )
            block.diagonal().T.add_(probabilities, alpha=scale)
        return curvature


def _cross_entropy(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """One head's error and probabilities, in forms that neither overflow nor cancel."""
    if len(logits) == 1:
        terms = logits.clamp_min(0) - logits * targets + logits.abs().neg().exp().log1p()
        return terms.sum(), logits.sigmoid()
    shifted = logits - logits.amax(0)
    powers = shifted.exp()
    total = powers.sum(0)
    return -_sum_of_products(shifted - total.log(), targets), powers * total.reciprocal()


def _sum_of_products(a: Tensor, b: Tensor) -> Tensor:
    if a.is_contiguous() and b.is_contiguous():
        return a.flatten() @ b.flatten()
    return (a * b).sum()


def _diagonal(values: Tensor) -> Tensor:
    curvature = values.new_zeros(len(values), *values.shape)
    curvature.diagonal().T.copy_(values)
    return curvature
