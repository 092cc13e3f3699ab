"""Any `torch.nn.Module`, differentiated by autograd."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TypeGuard

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm, _NormBase

from harness.common.errors import InputError
from harness.objective.jacobian import Jacobian, flat
from harness.objective.network import Mode, Network, Pass
from harness.objective.program import Program

# Autograd costs some 100 us a call, so chunks are far larger than a closed form's.
_CHUNK_ELEMENTS = 2**21
_LEAST_CHUNK_ROWS = 16
_PROBE_ROWS = 2


class Module(Network):
    """A module whose trainable parameters are made views of the flat vector."""

    kind = "autograd"

    def __init__(self, model: nn.Module, x: Tensor) -> None:
        self.model = model
        self.sample = x[:_PROBE_ROWS]
        self.trainable: dict[str, Tensor] = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        self._was_training = {module: module.training for module in model.modules()}
        # Parts that the user froze with eval() inside a training model stay frozen.
        self._switched = [part for part in model.modules() if part.training or not model.training]
        self._norms = {part: part.momentum for part in self._switched if _keeps_statistics(part)}
        self.normalizes_batches = bool(self._norms)
        self._mode: Mode | None = None
        try:
            self._probe()
            self.self_updating = self._self_updating_buffer()
        finally:
            self._restore_modes()
        weights = list(self.trainable.values())
        self.parameters = torch.cat([weight.flatten() for weight in weights])
        self.gradient = torch.zeros_like(self.parameters)
        self.operations_per_row = max(self.operations_per_row, 2 * len(self.parameters))
        self._own = [(weight.data, weight.grad) for weight in weights]
        views = self._views(self.parameters), self._views(self.gradient)
        self._places = list(zip(weights, *views, strict=True))
        self.attach()
        self.jacobian = Jacobian(model, self.trainable, list(self._norms), x)
        # cuDNN's recurrent layers have no backward pass in evaluation mode.
        self._used_cudnn = torch.backends.cudnn.enabled
        if x.is_cuda and any(isinstance(part, nn.RNNBase) for part in model.modules()):
            torch.backends.cudnn.enabled = False

    def attach(self) -> None:
        """Make each weight and its `grad` a view of the flat vectors, if it is not (any more)."""
        for weight, view, slope in self._places:
            if weight.data_ptr() != view.data_ptr():
                weight.data = view.copy_(weight)
            weight.grad = slope

    def new_pass(self, rows: int) -> Pass:
        return ModulePass(self, rows)

    def chunk_rows(self, for_matrix: bool) -> int:
        width = self._width + for_matrix * len(self.parameters)
        width *= self.output_count if for_matrix else 1
        return max(_LEAST_CHUNK_ROWS, _CHUNK_ELEMENTS * self.room() // width)

    def matrix_sums(self, matrix: Tensor) -> tuple[list[Tensor], Callable[[], None]]:
        return [matrix], lambda: None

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
        self._restore_modes()
        torch.backends.cudnn.enabled = self._used_cudnn

    def prepare_jacobian(self) -> None:
        with self.enter(Mode.PREDICT):
            self.jacobian.prepare()

    def enter(self, mode: Mode) -> AbstractContextManager[object]:
        """Put the layers in `mode`; the result is the context to run the model in."""
        if mode is not self._mode:
            self._mode = mode
            for part in self._switched:
                part.training = mode is Mode.MINI_BATCH
            for norm, momentum in self._norms.items():
                norm.training = mode is not Mode.PREDICT
                # The running statistics are then those of the latest full batch, not a blend
                # with whatever points a line search tried.
                norm.momentum = 1.0 if mode is Mode.FULL_BATCH else momentum
        if self._always_random and mode is not Mode.MINI_BATCH:
            # Every pass then draws the same numbers, as a line search needs.
            return self._forked_random()
        return nullcontext()

    def _probe(self) -> None:
        """Run a few rows to learn the outputs, the activations' size and any hidden randomness."""
        rows = len(self.sample)
        self._width, self.operations_per_row = self.sample[0].numel(), 0

        def count(module: nn.Module, _: object, result: object) -> None:
            if isinstance(result, Tensor):
                self._width += result.numel() // rows
                if isinstance(weight := getattr(module, "weight", None), Tensor) and weight.ndim:
                    self.operations_per_row += 2 * weight[0].numel() * result.numel() // rows

        parts = [m for m in self.model.modules() if not isinstance(m, torch.jit.ScriptModule)]
        hooks = [part.register_forward_hook(count) for part in parts]
        given = self.sample.clone()
        self._always_random, before = False, self._random_state()
        try:
            with self.enter(Mode.PREDICT):
                outputs = self.model(given)
        except (RuntimeError, IndexError) as error:
            shape = tuple(self.sample.shape[1:])
            cause = str(error).splitlines()[0]
            raise InputError(f"the model cannot take rows of shape {shape}: {cause}") from error
        finally:
            for hook in hooks:
                hook.remove()
        if not isinstance(outputs, Tensor) or (rows > 1 and outputs.shape[:1] != (rows,)):
            raise InputError("the model must return one tensor, with a row for each input row")
        self.changes_inputs = given._version > 0
        self.output_count = outputs.numel() // rows
        self._always_random = not torch.equal(before, self._random_state())

    def _self_updating_buffer(self) -> str | None:
        """A buffer that training mode alone keeps up, and that the outputs depend on."""
        of_norms = {id(buffer) for norm in self._norms for buffer in norm.buffers()}
        own = {name: each for name, each in self.model.named_buffers() if id(each) not in of_norms}
        if not own:
            return None
        saved = {name: buffer.clone() for name, buffer in own.items()}

        def predicted() -> Tensor:
            with self.enter(Mode.PREDICT):
                return self.model(self.sample.clone())

        before = predicted()
        with self.enter(Mode.MINI_BATCH), self._forked_random():
            for norm in self._norms:
                norm.training = False
            self.model(self.sample.clone())
        matters = not torch.equal(before, predicted())
        changed = [name for name, buffer in own.items() if not torch.equal(buffer, saved[name])]
        for name in changed:
            own[name].copy_(saved[name])
        return changed[0] if changed and matters else None

    def _forked_random(self) -> AbstractContextManager[object]:
        return torch.random.fork_rng([self.sample.device] if self.sample.is_cuda else [])

    def _random_state(self) -> Tensor:
        on_gpu = self.sample.is_cuda
        return torch.cuda.get_rng_state(self.sample.device) if on_gpu else torch.get_rng_state()

    def _views(self, vector: Tensor) -> list[Tensor]:
        shapes = [weight.shape for weight in self.trainable.values()]
        parts = vector.split([shape.numel() for shape in shapes])
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _restore_modes(self) -> None:
        self._mode = None
        for module, training in self._was_training.items():
            module.training = training
        for norm, momentum in self._norms.items():
            norm.momentum = momentum


def _keeps_statistics(part: nn.Module) -> TypeGuard[_NormBase]:
    return isinstance(part, _BatchNorm) or (
        isinstance(part, _NormBase) and part.track_running_stats
    )


class ModulePass(Pass):
    """A module run on a fixed number of rows."""

    def __init__(self, network: Module, rows: int) -> None:
        self._network = network
        self._weights = list(network.trainable.values())
        self.inputs = network.sample.new_empty(rows, *network.sample.shape[1:])
        self.outputs = network.parameters.new_empty(network.output_count, rows)
        self._outputs_by_row = self.outputs.T
        self._graph: Tensor | None = None

    def forward(self, program: Program, mode: Mode, keep_graph: bool = False) -> None:
        program.then(partial(self._forward, mode, keep_graph))

    def backward(self, program: Program, slope: Tensor) -> None:
        program.then(partial(self._backward, slope.T))

    def gauss_newton(self, program: Program, curvature: Tensor, sums: list[Tensor]) -> None:
        def add() -> None:
            jacobian = self.jacobian()
            curved = torch.einsum("jkr,krp->jrp", curvature, jacobian)
            sums[0].addmm_(jacobian.flatten(0, 1).T, curved.flatten(0, 1))

        program.then(add)

    def jacobian(self) -> Tensor:
        with self._network.enter(Mode.PREDICT):
            return self._network.jacobian.of(self.inputs)

    def _forward(self, mode: Mode, keep_graph: bool) -> None:
        rows = self.inputs.clone() if self._network.changes_inputs else self.inputs
        with self._network.enter(mode), torch.set_grad_enabled(keep_graph):
            self._graph = self._network.model(rows)
        self._outputs_by_row.copy_(self._graph.reshape(len(rows), -1))

    def _backward(self, slope: Tensor) -> None:
        assert self._graph is not None
        graph, self._graph = self._graph, None
        slope = slope.reshape(graph.shape)
        parts = torch.autograd.grad(graph, self._weights, slope, materialize_grads=True)
        flat(parts, out=self._network.gradient)
