"""The Gauss-Newton matrix J'CJ of a stack of layers, without forming the Jacobian J.

Let a_l be layer l's input on one row, s_l its activation's slope, W_l its weights, and C the
error's curvature in the outputs. The block for layers l <= m is the sum over rows of

    (a_l a_m') kron M_lm,    M_lm = the curvature between the two layers' pre-activations,

which is one matrix product, (input pairs x rows) by (rows x unit pairs), whose cost does not grow
with the number of outputs. The M come from the last layer's, s C s, by stepping one side down:

    M_lm = s_l * (W_(l+1) M_(l+1)m),    and likewise on the other side for M_ll.

In a diagonal block both factors are symmetric, so a quarter of the work is enough. Pairing each
of n indices i with i, i + 1, ..., i + n // 2 (wrapping around) meets every pair, and is a
strided view, so the packed products take one call.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple, Self

import torch
from torch import Tensor

from harness.objective.chunks import Rows
from harness.objective.network import Curvature
from harness.objective.perceptron.activations import IDENTITY
from harness.objective.perceptron.backpropagation import Layer, forward

Shapes = Sequence[Sequence[int]]  # inputs, counting the bias as one, and units of each layer


class _Factors(NamedTuple):
    """What the derivatives need of one layer."""

    weights: Tensor  # inputs x units, without the biases
    inputs: Tensor  # inputs x rows, with a row of ones for the biases
    slopes: Tensor | None  # units x rows; None without an activation


class _Packing(NamedTuple):
    """Between all pairs (i, j) of some indices, flattened, and the packed ones."""

    chosen: Tensor  # the pair that each packed place holds
    places: Tensor  # the packed place of each pair

    @classmethod
    def of(cls, size: int, device: torch.device) -> Self:
        index = torch.arange(size, device=device)
        column, reach = index[:, None], size // 2
        offset = (index - column) % size
        ahead = column * (reach + 1) + offset
        chosen = column * size + (column + index[: reach + 1]) % size
        return cls(chosen.flatten(), torch.where(offset <= reach, ahead, ahead.T).flatten())


class Kronecker(NamedTuple):
    """A perceptron's `SecondOrder`."""

    layers: tuple[Layer, ...]
    packings: tuple[tuple[_Packing, ...], ...]  # of each layer's inputs and units
    vectorizes: bool = True

    @classmethod
    def of(cls, layers: tuple[Layer, ...], is_dual: bool) -> Self:
        """The dual form needs no packings, whose size is the square of a layer's width."""
        weights = [] if is_dual else [layer.weights for layer in layers]
        packings = (
            tuple(_Packing.of(size, each.device) for size in each.shape) for each in weights
        )
        return cls(layers, tuple(packings))

    def gauss_newton(self, rows: Rows, chunk_rows: int, curvature: Curvature, out: Tensor) -> None:
        shapes = [layer.weights.shape for layer in self.layers]
        order = _block_order(len(shapes))
        sums = [out.new_zeros(shape) for shape in sum_shapes(shapes)]
        for chunk in rows.chunks(chunk_rows):
            outputs, layers = _factors(self.layers, chunk.x)
            unit_pairs = self._unit_pairs(layers, curvature(outputs, chunk))
            for (low, high), units, total in zip(order, unit_pairs, sums, strict=True):
                partners = _wrapped(layers[low].inputs) if low == high else layers[high].inputs
                inputs = _row_by_row(layers[low].inputs[:, None], partners)
                total.addmm_(inputs.flatten(0, 1), units.flatten(0, -2).T)

        parts = list(starmap(slice, pairwise([0, *accumulate(a * b for a, b in shapes)])))
        for (low, high), total in zip(order, sums, strict=True):
            if low == high:
                of_inputs, of_units = self.packings[low]
                total = total.index_select(1, of_units.places).index_select(0, of_inputs.places)
            block = out[parts[low], parts[high]].view(*shapes[low], *shapes[high])
            by_pairs = block.permute(0, 2, 1, 3)
            by_pairs.copy_(total.view(by_pairs.shape))

    def outputs_and_jacobian(self, x: Tensor) -> tuple[Tensor, Tensor]:
        outputs, layers = _factors(self.layers, x)
        sizes = [layer.weights.numel() for layer in self.layers]
        jacobian = outputs.new_empty(*outputs.shape, sum(sizes))
        slope = outputs.new_zeros(len(outputs), 1, len(outputs))
        slope[:, 0].diagonal().fill_(1)
        for layer, columns in zip(layers[::-1], jacobian.split(sizes, dim=2)[::-1], strict=True):
            if layer.slopes is not None:
                slope = (slope * layer.slopes.T).contiguous()
            by_input = columns.unflatten(2, (len(layer.inputs), -1))
            torch.mul(layer.inputs.T[..., None], slope[:, :, None], out=by_input)
            if layer is not layers[0]:
                slope = slope @ layer.weights.T
        return outputs, jacobian

    def _unit_pairs(self, layers: list[_Factors], curvature: Tensor) -> Iterator[Tensor]:
        """M_lm for each block in order: packed if l = m, else units of l x units of m x rows."""

        def times_slopes(values: Tensor, layer: int, axis: int) -> Tensor:
            slopes = layers[layer].slopes
            return values if slopes is None else values.mul_(slopes.unsqueeze(1 - axis))

        def step_down(values: Tensor, layer: int, axis: int) -> Tensor:
            """Carry one axis of `values` from the layer above to `layer`."""
            weights = layers[layer + 1].weights
            if axis == 0:
                carried = (weights @ values.flatten(1)).unflatten(1, values.shape[1:])
            else:
                carried = torch.bmm(weights.expand(len(values), -1, -1), values)
            return times_slopes(carried, layer, axis)

        def packed(square: Tensor, layer: int) -> Tensor:
            return square.flatten(0, 1).index_select(0, self.packings[layer][1].chosen)

        top = len(layers) - 1
        square = times_slopes(times_slopes(curvature, top, 0), top, 1)
        yield packed(square, top)
        for high in range(top, 0, -1):
            below = beside = step_down(square, high - 1, axis=0)
            yield beside
            for low in range(high - 2, -1, -1):
                below = step_down(below, low, axis=0)
                yield below
            if high > 1:
                square = step_down(beside, high - 1, axis=1)
                yield packed(square, high - 1)
            else:
                # Nothing lies below the first layer, so only its packed half is ever needed.
                half, slopes = torch.bmm(_wrapped(layers[1].weights), beside), layers[0].slopes
                yield half if slopes is None else half.mul_(_wrapped(slopes))


def sum_shapes(shapes: Shapes) -> list[tuple[int, int]]:
    """Input pairs and unit pairs of each block, in the order they are computed."""
    return [
        (_packed_size(shapes[low][0]), _packed_size(shapes[low][1]))
        if low == high
        else (shapes[low][0] * shapes[high][0], shapes[low][1] * shapes[high][1])
        for low, high in _block_order(len(shapes))
    ]


def elements_per_row(shapes: Shapes) -> int:
    """The work space that one row takes."""
    input_pairs, unit_pairs = zip(*sum_shapes(shapes), strict=True)
    return max(input_pairs) + sum(unit_pairs) + shapes[-1][1] ** 2


def _factors(layers: Sequence[Layer], x: Tensor) -> tuple[Tensor, list[_Factors]]:
    """The outputs, and each layer's factors."""
    ones, factors = x.new_ones(1, len(x)), []
    for layer, (inputs, sums, outputs) in zip(layers, forward(layers, x), strict=True):
        slopes = None
        if layer.activation != IDENTITY:
            slopes = layer.activation.backward(ones.expand_as(sums), sums, outputs)
        inputs = torch.cat([inputs, ones]) if layer.has_bias else inputs.contiguous()
        factors.append(_Factors(layer.weights[: layer.inputs], inputs, slopes))
    return outputs, factors


def _row_by_row(left: Tensor, right: Tensor) -> Tensor:
    """Their broadcast product, contiguous whatever their own strides."""
    return torch.mul(left, right, out=left.new_empty(len(left), *right.shape[-2:]))


def _block_order(depth: int) -> list[tuple[int, int]]:
    return [(low, high) for high in reversed(range(depth)) for low in range(high, -1, -1)]


def _packed_size(size: int) -> int:
    return size * (size // 2 + 1)


def _wrapped(values: Tensor) -> Tensor:
    """A view whose [i, d] is `values[(i + d) % n]`, for d up to n // 2."""
    reach = len(values) // 2
    longer = torch.cat([values, values[:reach]]) if reach else values
    return longer.unfold(0, reach + 1, 1).transpose(1, 2)
