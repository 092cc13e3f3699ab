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


class ClassWeights(NamedTuple):
    """The weight of a row's class, as an affine function of its targets."""

    gains: Tensor
    offset: Tensor

    def of(self, targets: Tensor) -> Tensor:
        """Outputs x rows, alike for all the outputs of a head."""
        return torch.addmm(self.offset, self.gains, targets)


class WeightedError(NamedTuple):
    """The sum of w e^2, where w is the weight of the row's class."""

    weights: ClassWeights

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        errors = outputs - targets
        weighted = errors * self.weights.of(targets)
        return _sum_of_products(errors, weighted), weighted * (2 * scale)

    def curvature(self, outputs: Tensor, targets: Tensor, scale: float) -> Tensor:
        return _diagonal(self.weights.of(targets) * (2 * scale))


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
    weights: ClassWeights | None = None

    def terms_per_row(self, targets: Tensor) -> int:
        return len(self.heads)

    def value_and_slope(
        self, outputs: Tensor, targets: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        weights = None if self.weights is None else self.weights.of(targets)
        if len(self.heads) == 1:
            value, probabilities = _cross_entropy(outputs, targets, weights)
        else:
            given = (outputs, targets) if weights is None else (outputs, targets, weights)
            split = (each.split(self.heads) for each in given)
            values, parts = zip(*map(_cross_entropy, *split), strict=True)
            value, probabilities = torch.stack(values).sum(), torch.cat(parts)
        return value, _weighted((probabilities - targets) * scale, weights)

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
        return curvature if self.weights is None else curvature * self.weights.of(targets)


def _cross_entropy(
    logits: Tensor, targets: Tensor, weights: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """One head's error and probabilities, in forms that neither overflow nor cancel."""
    if len(logits) == 1:
        terms = logits.clamp_min(0) - logits * targets + logits.abs().neg().exp().log1p()
        return _weighted(terms, weights).sum(), logits.sigmoid()
    shifted = logits - logits.amax(0)
    powers = shifted.exp()
    total = powers.sum(0)
    value = -_sum_of_products(shifted - total.log(), _weighted(targets, weights))
    return value, powers * total.reciprocal()


def _weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    return values if weights is None else values * weights


def _sum_of_products(a: Tensor, b: Tensor) -> Tensor:
    if a.is_contiguous() and b.is_contiguous():
        return a.flatten() @ b.flatten()
    return (a * b).sum()


def _diagonal(values: Tensor) -> Tensor:
    curvature = values.new_zeros(len(values), *values.shape)
    curvature.diagonal().T.copy_(values)
    return curvature
