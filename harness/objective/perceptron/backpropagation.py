"""The forward and backward pass of a perceptron. Activations are units x rows."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.network import Backward
from harness.objective.perceptron.activations import Activation

# BLAS is so slow on rows this short that transposing them first pays.
_NARROW = 14


class Layer(NamedTuple):
    """Views of the flat vector and its gradient: inputs x units, with any biases as a last row."""

    weights: Tensor
    gradient: Tensor
    inputs: int
    activation: Activation

    @property
    def has_bias(self) -> bool:
        return len(self.weights) > self.inputs


class Values(NamedTuple):
    """What passes through a layer."""

    inputs: Tensor
    sums: Tensor
    outputs: Tensor


class Backpropagation(NamedTuple):
    """A perceptron's `Derivatives`."""

    layers: tuple[Layer, ...]

    def outputs(self, x: Tensor) -> Tensor:
        return forward(self.layers, x)[-1].outputs

    def outputs_and_backward(self, x: Tensor) -> tuple[Tensor, Backward]:
        values = forward(self.layers, x)
        return values[-1].outputs, partial(_backward, self.layers, values)


def forward(layers: Sequence[Layer], x: Tensor) -> list[Values]:
    """Each layer's values for the rows of `x`."""
    values, inputs = [], x.T.contiguous() if x.shape[1] <= _NARROW and x.is_cpu else x.T
    for layer in layers:
        weights = layer.weights[: layer.inputs].T
        if layer.has_bias:
            sums = torch.addmm(layer.weights[-1:].T, weights, inputs)
        else:
            sums = weights @ inputs
        values.append(Values(inputs, sums, layer.activation(sums)))
        inputs = values[-1].outputs
    return values


def _backward(
    layers: Sequence[Layer], values: list[Values], slope: Tensor, accumulate: bool
) -> None:
    for layer, (inputs, sums, outputs) in zip(layers[::-1], values[::-1], strict=True):
        slope = layer.activation.backward(slope, sums, outputs)
        layer.gradient[: layer.inputs].addmm_(inputs, slope.T, beta=float(accumulate))
        if layer.has_bias and accumulate:
            layer.gradient[-1].add_(slope.sum(1))
        elif layer.has_bias:
            torch.sum(slope, 1, out=layer.gradient[-1])
        if layer is not layers[0]:
            slope = layer.weights[: layer.inputs] @ slope
