"""The user's function of a module as an `Objective`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from math import isclose, isfinite, sqrt
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from harness.common.errors import InputError
from harness.objective.autograd.derivatives import flat_gradient
from harness.objective.autograd.weights import ModuleWeights
from harness.objective.base import UPDATE_OPERATIONS, ModuleObjective
from harness.objective.function.least_squares import LeastSquares
from harness.objective.function.uses import parameters_in
from harness.objective.network import Mode
from harness.objective.protocol import UpdateRule
from harness.replay import Replayer
from harness.replay.counting import counted_operations
from harness.replay.overhead import overhead


class Function(NamedTuple):
    """A loss or residuals, and the module that they are of."""

    function: Callable[[nn.Module], Any]
    model: nn.Module
    gives_residuals: bool

    @torch.enable_grad()
    def residuals(self) -> list[Tensor]:
        return as_residuals(self.function(self.model))

    def residual_count(self) -> int:
        """How many residuals there are; a loss counts as one."""
        return sum(part.numel() for part in self.residuals()) if self.gives_residuals else 1

    @torch.enable_grad()
    def loss(self) -> Tensor:
        """With its graph, which the function's own `autograd.grad` needs in any case."""
        if self.gives_residuals:
            return loss_of(self.residuals())
        loss = self.function(self.model)
        if not isinstance(loss, Tensor):
            raise InputError(f"loss must return a tensor, not {type(loss).__name__}")
        if loss.numel() != 1:
            raise InputError(
                f"loss must return one number, not a tensor of shape {tuple(loss.shape)};"
                " to minimize its mean square, give it as residuals"
            )
        return loss.reshape(())


def as_residuals(given: Any) -> list[Tensor]:
    """A tensor, or a list or dictionary of them, as a list."""
    parts = list(given.values()) if isinstance(given, Mapping) else given
    parts = list(parts) if isinstance(parts, list | tuple) else [parts]
    if not (parts and all(isinstance(part, Tensor) and part.numel() for part in parts)):
        raise InputError("residuals must return a tensor or a list of tensors, none of them empty")
    if any(part.is_complex() for part in parts):
        raise InputError("residuals must be real; return their real and imaginary parts")
    return parts


@contextmanager
def one_backward_pass() -> Iterator[None]:
    """Around ours, which fails if the user's function has already made one."""
    try:
        yield
    except RuntimeError as error:
        if "a second time" not in str(error):
            raise
        raise InputError(
            "the function's graph is used up: it must not call backward(), and any"
            " autograd.grad in it needs create_graph=True"
        ) from None


def loss_of(residuals: Sequence[Tensor]) -> Tensor:
    """The sum of each tensor's mean square."""
    first, *others = (part.square().mean() for part in residuals)
    return sum(others, first)


class FunctionObjective(ModuleObjective):
    """It has no rows to draw batches from, so a mini-batch algorithm's epoch is one update."""

    network: ModuleWeights

    def __init__(self, function: Function, replay: Replayer) -> None:
        self._function = function
        with overhead():
            network = ModuleWeights(function.model, self._try)
        super().__init__(network, replay, max(self._operations, 2 * len(network.parameters)))

    def update_curvature(self) -> Tensor:
        self.counts.matrices += 1
        diagonal = self.network.in_mode(Mode.FULL_BATCH, self.least_squares.update)()
        self.counts.operations += 3 * self._pass_operations + self.least_squares.update_operations
        return diagonal

    def damped_step(self, damping: Tensor) -> Tensor | None:
        self.counts.operations += self.least_squares.solve_operations
        return self.least_squares.solve(damping)

    def minibatch_epoch(self, batch_size: int | None, rule: UpdateRule, state: Any) -> float:
        self._count(gradients=1, is_trial=False)
        self.counts.operations += UPDATE_OPERATIONS * self.gradient.shape[0]
        vectors = self._parameters, self.gradient
        return self._replay_batches(
            _update, self._function, self.network.weights, *vectors, rule, state
        )

    def require_fixed(self) -> None:
        """Refuse a function whose value changes from call to call, as no line search can bear."""
        with overhead():
            again = self.network.in_mode(Mode.PREDICT, _value)(self._function).item()
        tolerance = sqrt(torch.finfo(self._parameters.dtype).eps)
        if isfinite(again) and not isclose(again, self._first_loss, rel_tol=tolerance):
            raise InputError(
                "the loss differs between two calls at the same weights, which this algorithm"
                " cannot train on: draw any random points outside it, or with torch.rand"
            )

    def watched_loss(self) -> float:
        """`predicted_loss` for an onlooker, which is no evaluation of the algorithm's."""
        self.settle()
        return self._predict()

    def typical_loss(self) -> float:
        return abs(self._first_loss)

    @cached_property
    def least_squares(self) -> LeastSquares:
        """The system behind `update_curvature` and `damped_step`."""
        if not self._function.gives_residuals:
            raise InputError("Levenberg-Marquardt needs residuals, not a loss")
        weights = self.network.weights
        return LeastSquares(self._function.residuals, weights, self.gradient, self.replay)

    def _try(self) -> Tensor:
        loss, self._operations = counted_operations(self._function.loss)
        weights = [each for each in self._function.model.parameters() if each.requires_grad]
        if strays := parameters_in(loss) - set(weights):
            raise InputError(
                f"the loss uses a Parameter of shape {tuple(strays.pop().shape)} that is not the"
                " model's, and would not be trained: make it an attribute of the model, or"
                " freeze it with requires_grad_(False)"
            )
        with one_backward_pass():
            slopes = loss.requires_grad and torch.autograd.grad(loss, weights, allow_unused=True)
        if all(slope is None for slope in slopes or ()):
            raise InputError(
                "the loss does not depend on the weights of the model that it is given:"
                " look for detach, no_grad, or an autograd.grad without create_graph=True"
            )
        self._first_loss = loss.item()
        return loss.detach()

    def _pass(self, mode: Mode, with_gradient: bool) -> Callable[[], float]:
        if with_gradient:
            bound = self.replay.bind(_evaluate, self._function, self.network.weights, self.gradient)
        else:
            bound = self.replay.bind(_value, self._function)
        return self.network.in_mode(mode, bound)


def _value(function: Function) -> Tensor:
    return function.loss().detach()


def _evaluate(function: Function, weights: Sequence[Tensor], gradient: Tensor) -> Tensor:
    loss = function.loss()
    flat_gradient(loss, torch.ones_like(loss), weights, out=gradient)
    return loss.detach()


def _update(
    function: Function,
    weights: Sequence[Tensor],
    parameters: Tensor,
    gradient: Tensor,
    rule: UpdateRule,
    state: Any,
) -> Tensor:
    loss = _evaluate(function, weights, gradient)
    rule.update(state, parameters, gradient)
    return loss
