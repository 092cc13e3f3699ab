"""From a stated loss and the user's targets to the error term that computes it."""

from itertools import accumulate, pairwise, starmap

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from harness.common.errors import InputError
from harness.objective.error_terms import (
    ClassWeights,
    CrossEntropyError,
    ErrorTerm,
    MinkowskiError,
    SquaredError,
    WeightedError,
)
from harness.settings.loss import Loss

_MINKOWSKI_FLOOR = 1e-6  # as a share of the targets' spread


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


def error_term_of(loss: Loss, targets: Tensor) -> ErrorTerm:
    """The loss's error term, fitted to the training targets."""
    if loss.name == "minkowski":
        spread = float(targets.std(correction=0)) or 1.0
        return MinkowskiError(loss.p, targets.new_tensor(_MINKOWSKI_FLOOR * spread))
    if loss.name not in ("weighted", "cross_entropy"):
        return SquaredError()
    heads, given = _heads(loss, targets), loss.class_weights
    weights = given and _class_weights(targets, heads, None if isinstance(given, str) else given)
    if weights and loss.name == "weighted":
        return WeightedError(weights)
    return CrossEntropyError(heads, weights or None)


def scale_of(loss: Loss, term: ErrorTerm, targets: Tensor) -> float:
    """What the term's sum over these rows is multiplied by."""
    if loss.name == "sse":
        return 1.0
    # Constant targets have no deviation to divide by, and get the mean.
    if loss.name == "nse" and (variance := float(targets.var(0, correction=0).sum())):
        return 1 / (variance * len(targets))
    return 1 / (len(targets) * term.terms_per_row(targets))


def _heads(loss: Loss, targets: Tensor) -> tuple[int, ...]:
    """How many outputs each classification target has."""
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
    return tuple(sizes)


def _class_weights(
    targets: Tensor, heads: tuple[int, ...], given: list[float] | None
) -> ClassWeights:
    """The `given` weights, or those that make all classes count equally."""
    outputs = targets.shape[1]
    gains, offset = targets.new_zeros(outputs, outputs), targets.new_zeros(outputs, 1)
    for head in starmap(slice, pairwise([0, *accumulate(heads)])):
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
    return ClassWeights(gains, offset)
