"""Any `torch.nn.Module`'s trainable weights as views of one flat vector."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from harness.objective.autograd.modes import Modes, forked_random
from harness.objective.autograd.probe import is_always_random, self_updating_buffer
from harness.objective.network import Mode, Weights


class ModuleWeights(Weights):
    """`trial` runs the module as its training will, and returns a tensor."""

    kind = "autograd"

    def __init__(self, model: nn.Module, trial: Callable[[], Tensor]) -> None:
        self.model, self._modes = model, Modes(model)
        self.weights = tuple(each for each in model.parameters() if each.requires_grad)
        device = self.weights[0].device
        # cuDNN's recurrent layers have no backward pass in evaluation mode.
        self._lacks_cudnn = device.type == "cuda" and any(
            isinstance(part, nn.RNNBase) for part in model.modules()
        )
        self._is_always_random = False
        try:
            predict = self.in_mode(Mode.PREDICT, trial)
            self._is_always_random = is_always_random(predict, device)
            self.self_updating = self_updating_buffer(model, self._modes, trial, device)
        finally:
            self._modes.restore()
        self.parameters = flattened(self.weights)
        self.gradient = torch.zeros_like(self.parameters)
        self.normalizes_batches = bool(self._modes.norms)
        self._own = [(weight.data, weight.grad) for weight in self.weights]
        views = (views_like(self.weights, each) for each in (self.parameters, self.gradient))
        self._places = list(zip(self.weights, *views, strict=True))
        self.attach()

    def attach(self) -> None:
        """Make each weight and its `grad` a view of the flat vectors, if it is not (any more)."""
        for weight, view, slope in self._places:
            if weight.data_ptr() != view.data_ptr():
                weight.data = view.copy_(weight)
            weight.grad = slope

    def in_mode(self, mode: Mode, call: Callable[..., Any]) -> Callable[..., Any]:
        # A line search needs a fixed function, so noise that ignores eval() is drawn alike.
        is_forked = self._is_always_random and mode is not Mode.MINI_BATCH

        def called(*arguments: Any) -> Any:
            self._modes.enter(mode)
            if not (is_forked or self._lacks_cudnn):
                return call(*arguments)
            with ExitStack() as stack:
                if is_forked:
                    stack.enter_context(forked_random(self.parameters.device))
                if self._lacks_cudnn:
                    stack.callback(
                        setattr, torch.backends.cudnn, "enabled", torch.backends.cudnn.enabled
                    )
                    torch.backends.cudnn.enabled = False
                return call(*arguments)

        return called

    @contextmanager
    def lent(self) -> Iterator[None]:
        self._modes.enter(Mode.PREDICT)
        try:
            yield
        finally:
            self._modes.restore()  # since the borrower may have called train() or eval()
            self.attach()

    def typical_moves(self) -> Tensor:
        if not is_formula(list(self.model.parameters())):
            return super().typical_moves()
        return moves_of_formula(self.parameters, flattened([data for data, _ in self._own]))

    def state(self) -> list[Tensor]:
        return [self.parameters, *self.model.buffers()]

    def release(self) -> None:
        for weight, (data, gradient) in zip(self.weights, self._own, strict=True):
            weight.data, weight.grad = data.copy_(weight), gradient
        self._modes.restore()


def flattened(weights: Sequence[Tensor]) -> Tensor:
    """A copy of the weights as one vector."""
    return torch.cat([weight.detach().flatten() for weight in weights])


def views_like(weights: Sequence[Tensor], vector: Tensor) -> list[Tensor]:
    """The last axis of `vector`, cut up and shaped as the weights are."""
    parts = vector.split([weight.numel() for weight in weights], dim=-1)
    shapes = [(*vector.shape[:-1], *weight.shape) for weight in weights]
    return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]


def is_formula(weights: Sequence[Tensor]) -> bool:
    """A model without a matrix is a formula, whose parameters each have a unit of their own."""
    return all(weight.ndim < 2 for weight in weights)


def moves_of_formula(parameters: Tensor, start: Tensor) -> Tensor:
    """A tenth of each one's present size, kept off zero so that signs can change."""
    return torch.maximum(parameters.abs(), start.abs().where(start != 0, 100) / 100) / 10
