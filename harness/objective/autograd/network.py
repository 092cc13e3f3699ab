"""Any `torch.nn.Module` as a `Network`: its trainable weights become views of the flat vector."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from harness.objective.autograd.derivatives import Autograd
from harness.objective.autograd.jacobian import Jacobian, places_of
from harness.objective.autograd.modes import Modes, forked_random
from harness.objective.autograd.probe import self_updating_buffer, traits_of
from harness.objective.network import Mode, Network, SecondOrder, room_on
from harness.replay.overhead import overhead

# A module may turn out to need eager calls of some 100 us, so its chunks are larger than a
# perceptron's.
_CHUNK_ELEMENTS = 2**19
_LEAST_CHUNK_ROWS = 64
_PROBE_ROWS = 2


class AnyModule(Network):
    """Differentiated by autograd."""

    kind = "autograd"

    def __init__(self, model: nn.Module, x: Tensor) -> None:
        self.model, self._sample, self._modes = model, x[:_PROBE_ROWS], Modes(model)
        self.trainable: dict[str, Tensor] = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        try:
            self._traits = traits_of(model, self._modes, self._sample)
            self.self_updating = self_updating_buffer(model, self._modes, self._sample)
        finally:
            self._modes.restore()
        weights = tuple(self.trainable.values())
        self.parameters = torch.cat([weight.flatten() for weight in weights])
        self.gradient = torch.zeros_like(self.parameters)
        self.derivatives: Autograd = Autograd(model, weights, self.gradient)
        self.output_count = self._traits.outputs
        self.operations_per_row = max(self._traits.operations, 2 * len(self.parameters))
        self.normalizes_batches = bool(self._modes.norms)
        self._own = [(weight.data, weight.grad) for weight in weights]
        views = self._views(self.parameters), self._views(self.gradient)
        self._places = list(zip(weights, *views, strict=True))
        self.attach()
        # cuDNN's recurrent layers have no backward pass in evaluation mode.
        self._lacks_cudnn = x.is_cuda and any(isinstance(p, nn.RNNBase) for p in model.modules())

    def attach(self) -> None:
        """Make each weight and its `grad` a view of the flat vectors, if it is not (any more)."""
        for weight, view, slope in self._places:
            if weight.data_ptr() != view.data_ptr():
                weight.data = view.copy_(weight)
            weight.grad = slope

    def in_mode(self, mode: Mode, call: Callable[..., Any]) -> Callable[..., Any]:
        # A line search needs a fixed function, so noise that ignores eval() is drawn alike.
        is_forked = self._traits.is_always_random and mode is not Mode.MINI_BATCH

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

    def second_order(self, is_dual: bool) -> SecondOrder:
        norms = tuple(self._modes.plain_batch_norms())
        jacobian = Jacobian(self.derivatives, places_of(self.derivatives), norms)
        try:
            with overhead():
                self.in_mode(Mode.PREDICT, jacobian.outputs_and_jacobian)(self._sample)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError:
            return jacobian._replace(vectorizes=False)
        return jacobian

    def chunk_rows(self, for_matrix: bool) -> int:
        width = self._traits.activations
        if for_matrix:
            width = (width + len(self.parameters)) * self.output_count
        return max(_LEAST_CHUNK_ROWS, _CHUNK_ELEMENTS * room_on(self.parameters.device) // width)

    def matrix_operations_per_row(self) -> int:
        return 2 * self.output_count * (len(self.parameters) ** 2 + self.operations_per_row)

    def typical_moves(self) -> Tensor:
        if any(weight.ndim > 1 for weight in self.model.parameters()):
            return super().typical_moves()
        # A model without a matrix is a formula, whose parameters each have a unit of their own.
        # A tenth of the present size it is, kept off zero so that signs can change.
        start = torch.cat([data.flatten() for data, _ in self._own]).abs()
        return torch.maximum(self.parameters.abs(), start.where(start > 0, 100) / 100) / 10

    def state(self) -> list[Tensor]:
        return [self.parameters, *self.model.buffers()]

    def release(self) -> None:
        for weight, (data, gradient) in zip(self.trainable.values(), self._own, strict=True):
            weight.data, weight.grad = data.copy_(weight), gradient
        self._modes.restore()

    def _views(self, vector: Tensor) -> list[Tensor]:
        shapes = [weight.shape for weight in self.trainable.values()]
        parts = vector.split([shape.numel() for shape in shapes])
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]
