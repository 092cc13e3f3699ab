"""From a stated loss and the user's targets to the error term that computes it."""

from copy import deepcopy
from itertools import accumulate, pairwise, starmap

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from harness.common.errors import InputError
from harness.objective.chunks import Rows
from harness.objective.error_terms import (
    ClassWeights,
    CrossEntropyError,
    ErrorTerm,
    MinkowskiError,
    SquaredError,
)
from harness.objective.network import Mode, Network
from harness.objective.torch_loss import (
    TorchLoss,
    class_numbers,
    examined,
    require_plain_mean,
    suited_targets,
    takes_class_numbers,
    target_shape,
)
from harness.settings.loss import Loss

_MINKOWSKI_FLOOR = 1e-6  # as a share of the targets' spread
_TRIAL_ROWS = 32
_NUDGE = 0.3  # as a share of the targets' spread


class FittedLoss:
    """A loss's error term, fitted to the training `rows`, and what its sum is multiplied by."""

    def __init__(self, loss: Loss, network: Network, rows: Rows) -> None:
        self._loss, self._network, self._numbers_classes = loss, network, False
        # The user's own function may, for all we know, tie the rows together.
        self.adds_over_rows = loss.function is None
        self.term: ErrorTerm
        if loss.function is None:
            self.rows = self._encoded(rows)
            self.term = _error_term(loss, self.rows)
        else:
            self.term = self._own_term(rows)
            self.rows = self._encoded(rows)
        self.scale = self._scale(self.rows, rows.weights)

    def on(self, rows: Rows) -> tuple[Rows, float]:
        """Other rows as the term takes them, and the factor of its sum over them."""
        encoded = self._encoded(rows)
        return encoded, self._scale(encoded, rows.weights)

    def typical_loss(self) -> float:
        """The size of the loss for a network that knows nothing."""
        if self.adds_over_rows:
            power = self._loss.p if self._loss.name == "minkowski" else 2
            return torch.linalg.vector_norm(self.rows.y, power).item() ** power * self.scale
        zeros = self._network.parameters.new_zeros(self._network.output_count, len(self.rows.x))
        return abs(self.term.value_and_slope(zeros, self.rows, 1)[0].item()) * self.scale

    def is_least_at(self, targets: Tensor) -> bool:
        """Whether outputs equal to the targets are the best, which logits, for one, are not."""
        outputs = targets.reshape(len(targets), -1).T.to(self._network.parameters)
        try:
            value, slope = self.term.value_and_slope(outputs, self.rows, 1)
            further = outputs - _NUDGE * (float(outputs.std()) or 1) * slope.sign()
            return not self.term.value_and_slope(further, self.rows, 1)[0] < value
        except RuntimeError:  # it takes nothing beyond 0 and 1
            return True

    def _own_term(self, rows: Rows) -> TorchLoss:
        network, heads, sample = self._network, self._loss.heads, rows.first(_TRIAL_ROWS)
        outputs = network.in_mode(Mode.PREDICT, network.derivatives.outputs)(sample.x).T
        function = self._loss.criterion()
        if isinstance(function, nn.Module):
            function = deepcopy(function).to(outputs)
        term = TorchLoss(function, network.output_shape)
        if heads and len(heads) > 1:
            raise InputError("a loss of your own cannot tell several class targets apart")
        by_class = term._replace(adds_zero_logit=heads == [1])
        if heads and takes_class_numbers(by_class, outputs, sample.y):
            term, self._numbers_classes = by_class, True
        else:
            targets = suited_targets(sample.y, network.output_count, outputs)
            self._target_shape = target_shape(term, outputs, targets)
        found = examined(term, outputs, self._encoded(sample))
        if rows.weights is not None:
            require_plain_mean(term, found, outputs, self._encoded(rows).y)
        return found

    def _encoded(self, rows: Rows) -> Rows:
        """With weights that average one, so that a batch's gradient has its usual size."""
        network, like = self._network, self._network.parameters
        if self._numbers_classes:
            targets = class_numbers(rows.y)
        elif self._loss.function is not None:
            targets = suited_targets(rows.y, network.output_count, like)
            targets = targets.reshape(len(targets), *self._target_shape)
        else:
            targets = _as_targets(rows.y, network.output_count, self._loss, like)
        weights = None if rows.weights is None else rows.weights.detach().flatten().to(like)
        return Rows(rows.x.detach(), targets, None if weights is None else weights / weights.mean())

    def _scale(self, rows: Rows, given_weights: Tensor | None) -> float:
        if self._loss.name == "sse" or (isinstance(self.term, TorchLoss) and self.term.is_sum):
            return 1.0 if given_weights is None else float(given_weights.sum()) / len(rows.x)
        # Constant targets have no deviation to divide by, and get the mean.
        if self._loss.name == "nse" and (rows.y != rows.y[0]).any():
            variance = _mean((rows.y - _mean(rows.y, rows)).square(), rows).sum().item()
            return 1 / ((variance or 1.0) * len(rows.x))
        return 1 / (len(rows.x) * self.term.terms_per_row(rows.y))


def _as_targets(y: Tensor, outputs: int, loss: Loss, like: Tensor) -> Tensor:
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


def _error_term(loss: Loss, rows: Rows) -> ErrorTerm:
    if loss.name == "minkowski":
        spread = float(rows.y.std(correction=0)) or 1.0
        return MinkowskiError(loss.p, rows.y.new_tensor(_MINKOWSKI_FLOOR * spread))
    if loss.name not in ("weighted", "cross_entropy"):
        return SquaredError()
    heads, given = _heads(loss, rows.y), loss.class_weights
    listed = None if isinstance(given, str) else given
    weights = _class_weights(_mean(rows.y, rows), heads, listed) if given else None
    return SquaredError(weights) if loss.name == "weighted" else CrossEntropyError(heads, weights)


def _mean(values: Tensor, rows: Rows) -> Tensor:
    return values.mean(0) if rows.weights is None else rows.weights @ values / len(values)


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
    means: Tensor, heads: tuple[int, ...], given: list[float] | None
) -> ClassWeights:
    """The `given` weights, or those that make all classes count equally."""
    gains, offset = means.new_zeros(len(means), len(means)), means.new_zeros(len(means), 1)
    for head in starmap(slice, pairwise([0, *accumulate(heads)])):
        shares = means[head]
        binary = len(shares) == 1
        if binary:
            shares = torch.cat([1 - shares, shares])
        weights = torch.where(shares > 0, 1 / (shares * shares.count_nonzero()), 1.0)
        if given is not None:
            if len(given) != len(shares):
                raise InputError(f"loss.weights needs one weight for each of {len(shares)} classes")
            weights = means.new_tensor(given)
        if binary:
            gains[head, head], offset[head] = weights[1] - weights[0], weights[0]
        else:
            gains[head, head] = weights
    return ClassWeights(gains, offset)
