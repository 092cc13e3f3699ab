"""A closure over some tensors as an `Objective`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from harness.common.errors import InputError
from harness.objective.autograd.derivatives import flat_gradient, joined_gradients
from harness.objective.autograd.weights import flattened, is_formula, moves_of_formula, views_like
from harness.objective.function.least_squares import LeastSquares
from harness.objective.function.objective import as_residuals, loss_of, one_backward_pass
from harness.objective.protocol import Counts
from harness.replay import Replayer


class ClosureObjective:
    """The closure may change at any time, so nothing is recorded.

    The flat vector is a copy, since the tensors remain the caller's between steps.
    """

    closure: Callable[[], Any]

    def __init__(self, weights: Sequence[Tensor], gives_residuals: bool) -> None:
        self._weights, self._gives_residuals = list(weights), gives_residuals
        self.parameters, self.start = flattened(weights), flattened(weights)
        self.gradient = torch.zeros_like(self.parameters)
        self._views = views_like(weights, self.parameters)
        self.counts, self.replay = Counts(), Replayer()

    def take_weights(self) -> None:
        """From the caller's tensors."""
        torch._foreach_copy_(self._views, self._weights)

    def give_weights(self) -> None:
        """To the caller's tensors."""
        torch._foreach_copy_(self._weights, self._views)

    def value(self) -> float:
        return loss_of(self._residuals()).item() if self._gives_residuals else self.evaluate()

    def evaluate(self) -> float:
        if self._gives_residuals:
            with torch.enable_grad():
                loss = loss_of(self._residuals())
            if not loss.requires_grad:
                raise InputError("the closure's residuals do not depend on the parameters")
            with one_backward_pass():
                flat_gradient(loss, torch.ones_like(loss), self._weights, out=self.gradient)
            return loss.item()
        for weight in self._weights:
            weight.grad = None
        loss, slopes = self._called(), [weight.grad for weight in self._weights]
        if loss is None or all(slope is None for slope in slopes):
            raise InputError("the closure must call backward() on the loss, and return it")
        joined_gradients(self._weights, slopes, out=self.gradient)
        return loss.item() if isinstance(loss, Tensor) else float(loss)

    def update_curvature(self) -> Tensor:
        return self._least_squares.update()

    def damped_step(self, damping: Tensor) -> Tensor | None:
        return self._least_squares.solve(damping)

    def typical_moves(self) -> Tensor:
        if is_formula(self._weights):
            return moves_of_formula(self.parameters, self.start)
        return torch.ones_like(self.parameters)

    @cached_property
    def _least_squares(self) -> LeastSquares:
        return LeastSquares(self._residuals, self._weights, self.gradient, self.replay)

    def _residuals(self) -> list[Tensor]:
        return as_residuals(self._called())

    def _called(self) -> Any:
        with torch.no_grad():
            self.give_weights()
        with torch.enable_grad():
            return self.closure()
