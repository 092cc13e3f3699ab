"""From a stated loss and the user's targets to the error term that computes it."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from harness.common.errors import InputError
from harness.objective.error_terms import (
    CrossEntropyError,
    Error,
    MinkowskiError,
    SquaredError,
    WeightedError,
)
from harness.settings.loss import Loss

# Minkowski's curvature is infinite at e = 0; errors below this share of the targets' spread
# count as that large.
_MINKOWSKI_FLOOR = 1e-6


def as_targets(y: Tensor, outputs: int, loss: Loss, like: Tensor) -> Tensor:
    """The targets as rows x outputs in the network's dtype; class numbers become one-hot."""
    classifies = loss.name in ("cross_entropy", "weighted")
    if classifies and y.ndim > 2 and loss.heads is None:
        raise InputError(
            f"y has {y.ndim} dimensions: say which outputs form a class, by loss.heads"
        )
    y = y.detach().reshape(len(y), -1)
    numbers_classes = classifies or not y.is_floating_point()
    if y.shape[1] == 1 and outputs > 1 and numbers_classes:
        classes = y[:, 0].long()
        if not ((classes == y[:, 0]) & (classes >= 0) & (classes < outputs)).all():
            raise InputError(f"class numbers must be whole, from 0 to {outputs - 1}")
        return one_hot(classes, outputs).to(like.dtype)
    if y.shape[1] != outputs:
        raise InputError(f"the model has {outputs} outputs, but y has {y.shape[1]} columns")
    return y.to(like.dtype)


class ErrorTerm:
    """A loss's error term, fitted to the training targets."""

    def __init__(self, loss: Loss, targets: Tensor) -> None:
        self._name = loss.name
        self.terms_per_row = targets.shape[1]
        self.bind: Callable[[Tensor, Tensor, float], Error] = SquaredError
        if loss.name == "minkowski":
            spread = float(targets.std(correction=0)) or 1.0
            self.bind = partial(MinkowskiError, power=loss.p, floor=_MINKOWSKI_FLOOR * spread)
        elif loss.name == "weighted":
            gains, offset = _class_weights(targets, _heads(loss, targets), loss.weights)
            self.bind = partial(WeightedError, gains=gains, offset=offset)
        elif loss.name == "cross_entropy":
            heads = _heads(loss, targets)
            self.terms_per_row = len(heads)
            self.bind = partial(CrossEntropyError, heads=heads)

    def scale(self, targets: Tensor) -> float:
        """What the sum over these rows is multiplied by."""
        if self._name == "sse":
            return 1.0
        # Constant targets have no deviation to divide by, and get the mean.
        if self._name == "nse" and (variance := float(targets.var(0, correction=0).sum())):
            return 1 / (variance * len(targets))
        return self.mean_scale(len(targets))

    def mean_scale(self, rows: int) -> float:
        """The scale that makes a sum over `rows` rows a mean."""
        return 1 / (rows * self.terms_per_row)


def _heads(loss: Loss, targets: Tensor) -> list[slice]:
    """Which outputs belong to which classification target."""
    least, most = targets.aminmax()
    if least < 0 or most > 1:
        raise InputError(
            f"the {loss.name} loss needs classes: 0 and 1 for one output, and class numbers or"
            " one-hot rows for several"
        )
    outputs, sizes = targets.shape[1], loss.heads
    if sizes is None:
        exclusive = bool(((targets.sum(1) - 1).abs() < 1e-4).all())
        sizes = [outputs] if exclusive else [1] * outputs
    if sum(sizes) != outputs:
        raise InputError(f"loss.heads add up to {sum(sizes)}, but there are {outputs} outputs")
    return [slice(*ends) for ends in pairwise([0, *accumulate(sizes)])]


def _class_weights(
    targets: Tensor, heads: list[slice], given: list[float] | None
) -> tuple[Tensor, Tensor]:
    """Each output's row weight as an affine function of the row's targets."""
    outputs = targets.shape[1]
    gains, offset = targets.new_zeros(outputs, outputs), targets.new_zeros(outputs, 1)
    for head in heads:
        shares = targets[:, head].mean(0)
        binary = len(shares) == 1
        if binary:
            shares = torch.cat([1 - shares, shares])
        weights = torch.where(shares > 0, 1 / (shares * shares.count_nonzero()), 1.0)
        if given is not None:
            if len(given) != len(shares):
                raise InputError(f"loss.weights needs one weight for each of {len(shares)} classes")
            weights = targets.new_tensor(given)
        if binary:
            gains[head, head], offset[head] = weights[1] - weights[0], weights[0]
        else:
            gains[head, head] = weights
    return gains, offset
