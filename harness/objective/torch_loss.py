"""Any `function(outputs, targets)` of PyTorch's as an error term."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from inspect import signature
from math import inf, isclose, prod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.objective.chunks import Rows
from harness.replay.autograd import gradients
from harness.replay.counting import counted_operations

Criterion = Callable[[Tensor, Tensor], Tensor]
_REFUSALS = (RuntimeError, ValueError, TypeError, IndexError)


class TorchLoss(NamedTuple):
    """The function gives a mean or a sum over the rows, or a value for each."""

    function: Criterion
    shape: tuple[int, ...]  # of one row's outputs, as the module gives them
    is_sum: bool = False
    adds_zero_logit: bool = False  # so that one logit for two classes becomes two

    def terms_per_row(self, targets: Tensor) -> int:
        return 1

    def value_and_slope(self, outputs: Tensor, rows: Rows, scale: float) -> tuple[Tensor, Tensor]:
        outputs, total = self._total(outputs, rows)
        (slope,) = gradients(total, torch.full_like(total, scale), [outputs], keep_graph=False)
        assert slope is not None
        return total.detach(), slope.T

    def curvature(self, outputs: Tensor, rows: Rows, scale: float) -> Tensor:
        """As the rows do not meet, one backward pass gives a column of every row's matrix."""
        outputs, total = self._total(outputs, rows)
        curvature = outputs.new_zeros(outputs.shape[1], *outputs.T.shape)
        with torch.enable_grad():
            (slope,) = torch.autograd.grad(total * scale, outputs, create_graph=True)
            sums = slope.sum(0).unbind() if slope.requires_grad else ()
        for place, each in enumerate(sums):
            (column,) = gradients(each, torch.ones_like(each), [outputs], keep_graph=True)
            if column is not None:
                curvature[place] = column.T
        return curvature

    def values(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """What the function gives for outputs that are rows x outputs."""
        if self.adds_zero_logit:
            return self.function(torch.cat([torch.zeros_like(outputs), outputs], 1), targets)
        return self.function(outputs.reshape(len(outputs), *self.shape), targets)

    @torch.enable_grad()
    def _total(self, outputs: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        outputs = outputs.T.contiguous().detach().requires_grad_()
        values, count = self.values(outputs, rows.y), len(outputs)
        if not values.ndim:
            return outputs, values if self.is_sum else values * count
        by_row = values.reshape(count, -1)
        by_row = by_row.sum(1) if self.is_sum else by_row.mean(1)
        return outputs, by_row.sum() if rows.weights is None else by_row @ rows.weights


def suited_targets(y: Tensor, outputs: int, like: Tensor) -> Tensor:
    """In the network's dtype, unless they are class numbers."""
    if y.is_floating_point() or y[0].numel() == outputs:
        return y.detach().to(like.dtype)
    return y.long()


def target_shape(term: TorchLoss, outputs: Tensor, y: Tensor) -> tuple[int, ...]:
    """Of one row's targets: as given, unless the function refuses that or would broadcast it.

    A vector against a column silently becomes rows x rows, which shows in the operations.
    """

    def operations(shape: tuple[int, ...]) -> float:
        try:
            with warnings.catch_warnings(action="ignore"):
                return counted_operations(lambda: term.values(outputs, y.reshape(len(y), *shape)))[
                    1
                ]
        except _REFUSALS:
            return inf

    shapes = [tuple(y.shape[1:]), term.shape, ()]
    return min((shape for shape in shapes if prod(shape) == y[0].numel()), key=operations)


def class_numbers(y: Tensor) -> Tensor:
    """From one-hot rows, or from a column of 0 and 1."""
    return y.argmax(1) if y.shape[1] > 1 else y[:, 0].long()


def takes_class_numbers(term: TorchLoss, outputs: Tensor, y: Tensor) -> bool:
    """Whether it takes a logit for each class and class numbers, as PyTorch's own losses do."""
    # More rows than classes, so that nothing can be broadcast by chance.
    first = torch.zeros(outputs.shape[1] + 2, dtype=torch.int64, device=y.device)
    try:
        with warnings.catch_warnings(action="ignore"):
            rows = Rows(first, class_numbers(y[first]))
            return bool(term.value_and_slope(outputs[first].T, rows, 1)[1].any())
    except (*_REFUSALS, AssertionError):
        return False


def examined(term: TorchLoss, outputs: Tensor, rows: Rows) -> TorchLoss:
    """Try it on some rows and on them twice over, which tells a sum from a mean."""
    outputs = outputs.detach().requires_grad_()
    try:
        with torch.enable_grad():
            once = term.values(outputs, rows.y)
        twice = term.values(torch.cat([outputs] * 2), torch.cat([rows.y] * 2))
    except _REFUSALS as error:
        shapes = f"outputs of shape {(len(outputs), *term.shape)} and targets {tuple(rows.y.shape)}"
        raise InputError(f"the loss cannot take {shapes}: {_first_line(error)}") from error
    if not isinstance(once, Tensor) or not once.requires_grad:
        raise InputError("the loss must return a tensor that depends on the outputs")
    if once.ndim and len(twice) != 2 * len(outputs):
        raise InputError("the loss must return one number, or values with a row for each row")
    if once.ndim:
        return term
    is_sum = bool(once) and isclose(twice.item(), 2 * once.item(), rel_tol=1e-3)
    function = term.function if rows.weights is None else _unreduced(term.function)
    return term._replace(function=function, is_sum=is_sum)


def require_plain_mean(given: TorchLoss, unreduced: TorchLoss, outputs: Tensor, y: Tensor) -> None:
    """Weighting the rows of a loss that divides by something else would silently change it."""
    outputs = outputs[torch.arange(len(y), device=y.device) % len(outputs)]
    whole, each = given.values(outputs, y), unreduced.values(outputs, y)
    if not whole.ndim and not torch.isclose(
        whole, each.sum() if unreduced.is_sum else each.mean(), 1e-3
    ):
        raise InputError(
            "sample_weight needs a loss that is a plain mean or sum over the rows; put any class"
            " weights or ignored rows into sample_weight itself"
        )


def _unreduced(function: Any) -> Criterion:
    if isinstance(function, nn.Module) and hasattr(function, "reduction"):
        function = copy(function)
        function.reduction = "none"
        return function
    if "reduction" not in signature(function).parameters:
        raise InputError(
            "sample_weight needs a loss that returns a value for each row, or has a reduction"
        )
    return partial(function, reduction="none")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
