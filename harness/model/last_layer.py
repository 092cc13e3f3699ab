"""Refusing a network whose last layer keeps it from giving logits or standardized targets."""

import re
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node

from harness.common.errors import InputError
from harness.settings.loss import LOGIT_LOSSES
from harness.training.seeding import seeded

# Autograd's record names a layer and a function call alike.
_PROBABILITIES = {"Softmax", "Sigmoid"}
_BOUNDED = {*_PROBABILITIES, "LogSoftmax", "LogSigmoid"}
_PASSING = {"View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "Select", "Slice"}
_PASSING |= {"Cat", "Stack", "Clone", "ToCopy", "Alias", "Clamp", "T", "Transpose", "Permute"}


def check_last_layer(network: nn.Module, inputs: Tensor, heads: Sequence[int], loss: str) -> None:
    """`heads` is empty for regression. The network may be changed, as by batch normalization."""
    if not heads:
        allowed, wanted = set(), "standardized targets, of either sign"
    elif loss in LOGIT_LOSSES:
        # Among several outputs, log-probabilities are logits as good as any.
        allowed, wanted = {"LogSoftmax"} if min(heads) > 1 else set(), "logits"
    else:
        # A softmax would tie several targets together, and make a single output always 1.
        allowed = _PROBABILITIES if len(heads) == 1 < heads[0] else {"Sigmoid"}
        wanted = "values from 0 to 1 for each class, with one output for two classes"
    for is_training in (True, False):
        with torch.enable_grad(), seeded(0, inputs.device):
            outputs = network.train(is_training)(inputs.clone())
        for name in _last_operations(outputs.grad_fn):
            if name in _BOUNDED - allowed:
                raise InputError(
                    f"the network ends in {name}, but with loss={loss} it must give {wanted}; "
                    f"remove that last {name}, since predictions are converted for you"
                )


def ends_in_chances(network: nn.Module, inputs: Tensor) -> bool:
    """Whether its last operation is a softmax or a sigmoid."""
    with torch.enable_grad(), seeded(0, inputs.device):
        return not _PROBABILITIES.isdisjoint(
            _last_operations(network.eval()(inputs.clone()).grad_fn)
        )


def _last_operations(node: Node | None) -> Iterator[str]:
    """What computed the values, looking through operations that only move them."""
    if node is None:
        return
    name = re.sub(r"Backward\d*$", "", node.name())
    if name in _PASSING:
        for earlier, _ in node.next_functions:
            yield from _last_operations(earlier)
    else:
        yield name
