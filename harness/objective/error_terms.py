"""The error terms, each with its first and second derivative by the network's outputs.

Outputs are outputs x rows, so that arithmetic runs along the long axis.
"""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from harness.objective.chunks import Rows


class ErrorTerm(Protocol):
    """A sum over the rows, each times any weight that it has."""

    def terms_per_row(self, targets: Tensor) -> int:
        """What a mean divides by, beside the rows. Here `targets` are rows x outputs."""

    def value_and_slope(self, outputs: Tensor, rows: Rows, scale: float) -> tuple[Tensor, Tensor]:
        """The sum, and `scale` times its derivative."""

    def curvature(self, outputs: Tensor, rows: Rows, scale: float) -> Tensor:
        """`scale` times each row's second derivative, outputs x outputs x rows."""


class ClassWeights(NamedTuple):
    """The weight of a row's class, as an affine function of its targets."""

    gains: Tensor
    offset: Tensor

    def of(self, targets: Tensor) -> Tensor:
        """Outputs x rows, alike for all the outputs of a head."""
        return torch.addmm(self.offset, self.gains, targets)


class SquaredError(NamedTuple):
    """The sum of e^2, each times any weight of the row's class."""

    weights: ClassWeights | None = None

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(self, outputs: Tensor, rows: Rows, scale: float) -> tuple[Tensor, Tensor]:
        errors = outputs - rows.y.T
        weighted = _weighted(errors, _weights_of(rows, self.weights))
        return _sum_of_products(errors, weighted), weighted * (2 * scale)

    def curvature(self, outputs: Tensor, rows: Rows, scale: float) -> Tensor:
        return _diagonal(
            _weighted(torch.full_like(outputs, 2 * scale), _weights_of(rows, self.weights))
        )


class MinkowskiError(NamedTuple):
    """The sum of |e|^p. Its curvature is that of the parabola which touches it at e."""

    power: float
    floor: Tensor  # smaller errors count as this large, since the curvature at zero is infinite

    def terms_per_row(self, targets: Tensor) -> int:
        return targets.shape[1]

    def value_and_slope(self, outputs: Tensor, rows: Rows, scale: float) -> tuple[Tensor, Tensor]:
        errors = outputs - rows.y.T
        signed = _weighted(errors.sign() * errors.abs() ** (self.power - 1), rows.weights)
        return _sum_of_products(errors, signed), signed * (self.power * scale)

    def curvature(self, outputs: Tensor, rows: Rows, scale: float) -> Tensor:
        sizes = (outputs - rows.y.T).abs().maximum(self.floor)
        return _diagonal(_weighted(sizes ** (self.power - 2) * (self.power * scale), rows.weights))


class CrossEntropyError(NamedTuple):
    """Cross-entropy of logits: a softmax for each head of several outputs, else a sigmoid."""

    heads: tuple[int, ...]  # each one's number of outputs
    weights: ClassWeights | None = None

    def terms_per_row(self, targets: Tensor) -> int:
        return len(self.heads)

    def value_and_slope(self, outputs: Tensor, rows: Rows, scale: float) -> tuple[Tensor, Tensor]:
        targets, weights = rows.y.T, _weights_of(rows, self.weights)
        if len(self.heads) == 1:
            value, probabilities = _cross_entropy(outputs, targets, weights)
        else:
            given = (outputs, targets) if weights is None else (outputs, targets, weights)
            split = (each.split(self.heads) for each in given)
            values, parts = zip(*map(_cross_entropy, *split), strict=True)
            value, probabilities = torch.stack(values).sum(), torch.cat(parts)
        return value, _weighted((probabilities - targets) * scale, weights)

    def curvature(self, outputs: Tensor, rows: Rows, scale: float) -> Tensor:
        """diag(p) - p p' within each head."""
        curvature, start = outputs.new_zeros(len(outputs), *outputs.shape), 0
        for size in self.heads:
            head, start = slice(start, start + size), start + size
            probabilities = _cross_entropy(outputs[head], rows.y.T[head])[1]
            block = curvature[head, head].addcmul_(
                probabilities[:, None], probabilities, value=-scale
            )
            block.diagonal().T.add_(probabilities, alpha=scale)
        return _weighted(curvature, _weights_of(rows, self.weights))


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


def _weights_of(rows: Rows, classes: ClassWeights | None) -> Tensor | None:
    """Outputs x rows: the weight of each row times that of its class."""
    if classes is not None:
        return _weighted(classes.of(rows.y.T), rows.weights)
    return None if rows.weights is None else rows.weights.expand_as(rows.y.T)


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
