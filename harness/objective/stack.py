"""Closed-form back-propagation for a stack of `Linear` layers and common activations.

A layer's weights are an (inputs + 1) x units view of the flat vector, with the biases as the last
row. Activations are features x rows with a last row of ones, so a layer is one matrix product.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor, nn

from harness.objective import kronecker
from harness.objective.activations import Activation, closed_form_of
from harness.objective.network import Mode, Network, Pass
from harness.objective.program import Program

# A chunk's buffers should stay in a core's cache, yet have enough rows for efficient products.
_CHUNK_ELEMENTS = 2**17
_LEAST_CHUNK_ROWS = 512
_LEAST_MATRIX_ROWS = 192
# Wider inputs are kept as rows x features, because transposing them costs more than it saves.
_WIDEST_TRANSPOSED = 32


@dataclass(frozen=True)
class Layer:
    """A `Linear` and the activation after it."""

    linear: nn.Linear
    activation: Activation | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Inputs, counting the bias as one, and units."""
        return self.linear.in_features + (self.linear.bias is not None), self.linear.out_features


def layers_of(model: nn.Module) -> list[Layer] | None:
    """The model's layers, if it is a plain stack; anything unusual is left to autograd."""
    weights = [weight for _, weight in model.named_parameters(remove_duplicate=False)]
    if len(set(weights)) < len(weights) or not all(weight.requires_grad for weight in weights):
        return None
    if any(_is_customized(module) for module in model.modules()):
        return None
    layers: list[Layer] = []
    for module in _leaves(model):
        if type(module) is nn.Linear:
            layers.append(Layer(module))
        elif layers and not layers[-1].activation and (activation := closed_form_of(module)):
            layers[-1] = replace(layers[-1], activation=activation)
        elif not (type(module) is nn.Identity or (type(module) is nn.Dropout and module.p == 0)):
            return None
    return layers or None


def _leaves(module: nn.Module) -> Iterator[nn.Module]:
    if isinstance(module, nn.Sequential) and type(module).forward is nn.Sequential.forward:
        for child in module:
            yield from _leaves(child)
    else:
        yield module


def _is_customized(module: nn.Module) -> bool:
    hooks = (
        module._forward_hooks,
        module._forward_pre_hooks,
        module._backward_hooks,
        module._backward_pre_hooks,
        *(weight._backward_hooks for weight in module.parameters(recurse=False)),
    )
    return any(hooks) or "forward" in vars(module)


class Stack(Network):
    """A plain stack of layers."""

    kind = "closed_form"

    def __init__(self, layers: list[Layer]) -> None:
        self.layers = layers
        self.shapes = [layer.shape for layer in layers]
        size = sum(inputs * units for inputs, units in self.shapes)
        self.parameters = layers[0].linear.weight.new_empty(size)
        self.gradient = torch.zeros_like(self.parameters)
        self.weights = self.by_layer(self.parameters)
        self.output_count = self.shapes[-1][1]
        self.operations_per_row = 2 * size
        self.use_numpy = self.parameters.is_cpu
        for own, flat in self._twins():
            flat.copy_(own)

    def by_layer(self, vector: Tensor) -> list[Tensor]:
        """A flat vector as an inputs x units view for each layer."""
        parts = vector.split([inputs * units for inputs, units in self.shapes])
        return [part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)]

    def new_pass(self, rows: int) -> Pass:
        return StackPass(self, rows)

    def chunk_rows(self, for_matrix: bool) -> int:
        room = self.room() * torch.get_num_threads()
        width = sum(inputs + units for inputs, units in self.shapes)
        if for_matrix:
            width += kronecker.elements_per_row(self.shapes)
            return max(_LEAST_MATRIX_ROWS, 2 * _CHUNK_ELEMENTS * room // width)
        return max(_LEAST_CHUNK_ROWS, _CHUNK_ELEMENTS * room // width)

    def matrix_sums(self, matrix: Tensor) -> tuple[list[Tensor], Callable[[], None]]:
        blocks = kronecker.Blocks(self.shapes, matrix)
        return blocks.sums, blocks.unpack

    def matrix_operations_per_row(self) -> int:
        return 2 * sum(rows * columns for rows, columns in kronecker.sum_shapes(self.shapes))

    def release(self) -> None:
        for own, flat in self._twins():
            own.copy_(flat)

    def _twins(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each of the module's parameters with its view of the flat vector."""
        for layer, weights in zip(self.layers, self.weights, strict=True):
            yield layer.linear.weight, weights[: layer.linear.in_features].T
            if layer.linear.bias is not None:
                yield layer.linear.bias, weights[-1]


@dataclass(frozen=True)
class _Stage:
    """One layer's share of a pass."""

    activation: Activation | None
    weights: Tensor
    inputs: Tensor
    sums: Tensor  # before the activation; the same memory as `outputs` where that is enough
    outputs: Tensor


class StackPass(Pass):
    """The activations of a stack for a fixed number of rows."""

    def __init__(self, stack: Stack, rows: int) -> None:
        self._stack = stack
        new_ones = stack.parameters.new_ones
        widths = [inputs for inputs, _ in stack.shapes] + [stack.output_count]
        wide = widths[0] > _WIDEST_TRANSPOSED
        inputs = new_ones(rows, widths[0]).T if wide else new_ones(widths[0], rows)
        self.inputs = inputs[: stack.layers[0].linear.in_features].T
        self._stages: list[_Stage] = []
        for layer, weights, width in zip(stack.layers, stack.weights, widths[1:], strict=True):
            following = new_ones(width, rows)
            outputs = following[: layer.linear.out_features]
            apart = layer.activation and layer.activation.needs_input
            sums = torch.empty_like(outputs) if apart else outputs
            self._stages.append(_Stage(layer.activation, weights, inputs, sums, outputs))
            inputs = following
        self.outputs = inputs

    def forward(self, program: Program, mode: Mode, keep_graph: bool = False) -> None:
        program.include(self._forward)

    @cached_property
    def _forward(self) -> Program:
        program = self._stack.program()
        for stage in self._stages:
            program.matmul(stage.weights.T, stage.inputs, out=stage.sums)
            if stage.activation:
                stage.activation.apply(program, stage.sums, stage.outputs)
        return program

    def backward(self, program: Program, slope: Tensor) -> None:
        gradients = self._stack.by_layer(self._stack.gradient)
        for index, stage in reversed(list(enumerate(self._stages))):
            if stage.activation:
                # The layer above is done with these values, so their slopes take their place.
                stage.activation.slope(program, stage.sums, stage.sums)
                program.emit(torch.mul, slope, stage.sums, out=slope)
            program.matmul(stage.inputs, slope.T, out=gradients[index])
            if index:
                below = torch.empty_like(self._stages[index - 1].outputs)
                program.matmul(stage.weights[: len(below)], slope, out=below)
                slope = below

    def gauss_newton(self, program: Program, curvature: Tensor, sums: list[Tensor]) -> None:
        kronecker.accumulate(program, self._factors(program), curvature, sums)

    def jacobian(self) -> Tensor:
        find_slopes, factors = self._jacobian_factors
        find_slopes()
        return kronecker.jacobian(factors)

    @cached_property
    def _jacobian_factors(self) -> tuple[Program, list[kronecker.Factors]]:
        program = self._stack.program()
        return program, self._factors(program)

    def _factors(self, program: Program) -> list[kronecker.Factors]:
        factors = []
        for stage in self._stages:
            slopes = None
            if stage.activation:
                slopes = torch.empty_like(stage.outputs)
                stage.activation.slope(program, stage.sums, slopes)
            factors.append(kronecker.Factors(stage.weights, stage.inputs, slopes))
        return factors
