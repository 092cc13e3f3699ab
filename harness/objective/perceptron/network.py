"""A perceptron as a `Network`: each layer's weights are a matrix within the flat vector."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from harness.objective.network import Network, SecondOrder, room_on
from harness.objective.perceptron import kronecker
from harness.objective.perceptron.backpropagation import Backpropagation, Layer
from harness.objective.perceptron.layers import Layers

# A chunk's values should stay in a core's nearest cache, yet have enough rows that reading the
# weights is a small part of each product.
_CHUNK_ELEMENTS = 6144
_MATRIX_CHUNK_ELEMENTS = 2**17
_LEAST_CHUNK_ROWS = 128
_WIDE_CHUNK_ROWS = 512
_FEW_ROWS = 64
_EAGER_ROOM = 32  # calls then cost more than the cache saves


class Perceptron(Network):
    """A plain stack of layers."""

    kind = "closed_form"

    def __init__(self, layers: Layers, rows: int, is_eager: bool) -> None:
        self._linears = [linear for linear, _ in layers]
        self._shapes = [
            (each.in_features + (each.bias is not None), each.out_features)
            for each in self._linears
        ]
        size = sum(inputs * units for inputs, units in self._shapes)
        self.parameters = self._linears[0].weight.new_empty(size)
        self.gradient = torch.zeros_like(self.parameters)
        views = zip(
            layers, self._by_layer(self.parameters), self._by_layer(self.gradient), strict=True
        )
        self._layers = tuple(
            Layer(weights, gradient, linear.in_features, activation)
            for (linear, activation), weights, gradient in views
        )
        self.derivatives = Backpropagation(self._layers)
        self.output_shape = (self._shapes[-1][1],)
        self.operations_per_row = 2 * size
        self._room = max(room_on(self.parameters.device), _EAGER_ROOM if is_eager else 1)
        # A gradient needs twice the room of a prediction, which may take all the rows at once.
        is_halved = self.parameters.is_cpu and not is_eager
        self._most_rows = max(_FEW_ROWS, -(-rows // 32) * 16) if is_halved else rows
        self._take()

    def second_order(self, is_dual: bool) -> SecondOrder:
        return kronecker.Kronecker.of(self._layers, is_dual)

    def chunk_rows(self, for_matrix: bool) -> int:
        width = sum(units for _, units in self._shapes)
        if for_matrix:
            width += kronecker.elements_per_row(self._shapes)
            return _whole_vectors(_MATRIX_CHUNK_ELEMENTS * room_on(self.parameters.device) // width)
        is_wide = len(self.parameters) > _CHUNK_ELEMENTS
        rows = max(_CHUNK_ELEMENTS * self._room // width, is_wide * _WIDE_CHUNK_ROWS)
        return min(_whole_vectors(rows), self._most_rows)

    def matrix_operations_per_row(self) -> int:
        return 2 * sum(rows * columns for rows, columns in kronecker.sum_shapes(self._shapes))

    def release(self) -> None:
        for own, flat in self._twins():
            own.copy_(flat)

    @contextmanager
    def lent(self) -> Iterator[None]:
        self.release()
        yield
        self._take()

    def _take(self) -> None:
        for own, flat in self._twins():
            flat.copy_(own)

    def _by_layer(self, vector: Tensor) -> list[Tensor]:
        parts = vector.split([inputs * units for inputs, units in self._shapes])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def _twins(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each of the module's parameters with its view of the flat vector."""
        for linear, layer in zip(self._linears, self._layers, strict=True):
            yield linear.weight, layer.weights[: layer.inputs].T
            if linear.bias is not None:
                yield linear.bias, layer.weights[-1]


def _whole_vectors(rows: int) -> int:
    return max(_LEAST_CHUNK_ROWS, rows - rows % 64)
