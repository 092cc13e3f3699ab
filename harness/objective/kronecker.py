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

from collections.abc import Iterator
from itertools import accumulate as running_total
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.program import Program

Shapes = list[tuple[int, int]]  # inputs and units of each layer


class Factors(NamedTuple):
    """What the derivatives need of one layer."""

    weights: Tensor  # inputs x units
    inputs: Tensor  # inputs x rows
    slopes: Tensor | None  # units x rows; None without an activation


def sum_shapes(shapes: Shapes) -> list[tuple[int, int]]:
    """Input pairs and unit pairs of each block, in the order they are computed."""
    return [
        (_packed(shapes[low][0]), _packed(shapes[low][1]))
        if low == high
        else (shapes[low][0] * shapes[high][0], shapes[low][1] * shapes[high][1])
        for low, high in _block_order(len(shapes))
    ]


def elements_per_row(shapes: Shapes) -> int:
    """The work space that one row takes."""
    input_pairs, unit_pairs = zip(*sum_shapes(shapes), strict=True)
    return max(input_pairs) + sum(unit_pairs) + shapes[-1][1] ** 2


def accumulate(
    program: Program, layers: list[Factors], curvature: Tensor, sums: list[Tensor]
) -> None:
    """Add steps that add every block for these rows to `sums`. They spoil `curvature`."""
    rows = curvature.shape[-1]
    pair_space = curvature.new_empty(max(len(total) for total in sums) * rows)
    product_space = curvature.new_empty(max(total.numel() for total in sums))
    wrapped = [_wrapped(program, layer.inputs) for layer in layers]
    inputs = [view[:, 0] for view in wrapped]
    curvatures = _unit_pairs(program, layers, curvature)
    for (low, high), units, total in zip(_block_order(len(layers)), curvatures, sums, strict=True):
        pairs = pair_space[: len(total) * rows].view(len(inputs[low]), -1, rows)
        partners = wrapped[low] if low == high else inputs[high]
        program.emit(torch.mul, inputs[low][:, None], partners, out=pairs)
        product = product_space[: total.numel()].view_as(total)
        program.matmul(pairs.view(-1, rows), units.view(-1, rows).T, out=product)
        program.emit(torch.add, total, product, out=total)


def _unit_pairs(program: Program, layers: list[Factors], curvature: Tensor) -> Iterator[Tensor]:
    """M_lm for each block in order: packed if l = m, else units of l x units of m x rows."""
    rows = curvature.shape[-1]

    def times_slopes(values: Tensor, slopes: Tensor | None, axis: int) -> Tensor:
        if slopes is not None:
            program.emit(torch.mul, values, slopes.unsqueeze(1 - axis), out=values)
        return values

    def step_down(values: Tensor, layer: int, axis: int) -> Tensor:
        """Carry one axis of `values` from the layer above to `layer`."""
        shape = list(values.shape)
        shape[axis] = layers[layer].weights.shape[1]
        weights, result = layers[layer + 1].weights[: shape[axis]], values.new_empty(shape)
        if axis == 0:
            program.matmul(weights, values.flatten(1), out=result.flatten(1))
        else:
            program.matmul(weights, values, out=result)
        return times_slopes(result, layers[layer].slopes, axis)

    square = times_slopes(times_slopes(curvature, layers[-1].slopes, 0), layers[-1].slopes, 1)
    yield _pack(program, square)
    for high in range(len(layers) - 1, 0, -1):
        below = beside = step_down(square, high - 1, axis=0)
        yield beside
        for low in range(high - 2, -1, -1):
            below = step_down(below, low, axis=0)
            yield below
        if high > 1:
            square = step_down(beside, high - 1, axis=1)
            yield _pack(program, square)
        else:
            # Nothing lies below the first layer, so only its packed half is ever needed.
            packed = beside.new_empty(len(beside), len(beside) // 2 + 1, rows)
            program.matmul(_wrapped(program, layers[1].weights[: len(beside)]), beside, out=packed)
            if layers[0].slopes is not None:
                program.emit(torch.mul, packed, _wrapped(program, layers[0].slopes), out=packed)
            yield packed


class Blocks:
    """The packed sums, and their places in the full matrix."""

    def __init__(self, shapes: Shapes, matrix: Tensor) -> None:
        self._shapes = shapes
        self._matrix = matrix
        self._ends = [0, *running_total(inputs * units for inputs, units in shapes)]
        self._places = [[_places(size, matrix.device) for size in shape] for shape in shapes]
        self.sums = [matrix.new_empty(shape) for shape in sum_shapes(shapes)]

    def unpack(self) -> None:
        """Write the blocks on and above the matrix's diagonal."""
        for (low, high), total in zip(_block_order(len(self._shapes)), self.sums, strict=True):
            if low == high:
                input_places, unit_places = self._places[low]
                total = total.index_select(1, unit_places).index_select(0, input_places)
            rows, columns = (slice(*self._ends[layer : layer + 2]) for layer in (low, high))
            block = self._matrix[rows, columns].view(*self._shapes[low], *self._shapes[high])
            by_pairs = block.permute(0, 2, 1, 3)
            by_pairs.copy_(total.view(by_pairs.shape))


def jacobian(layers: list[Factors]) -> Tensor:
    """J itself, outputs x rows x parameters, for when there are few rows."""
    outputs, rows = layers[-1].weights.shape[1], layers[-1].inputs.shape[1]
    sizes = [layer.weights.numel() for layer in layers]
    result = layers[0].weights.new_empty(outputs, rows, sum(sizes))
    slope = torch.eye(outputs, dtype=result.dtype, device=result.device)[:, None]
    for layer, columns in zip(layers[::-1], result.split(sizes, dim=2)[::-1], strict=True):
        slope = slope[..., : layer.weights.shape[1]]  # without the bias of the layer above
        if layer.slopes is not None:
            slope = slope * layer.slopes.T
        inputs = layer.inputs.T[..., None]
        torch.mul(
            inputs, slope.contiguous()[:, :, None], out=columns.unflatten(2, layer.weights.shape)
        )
        if layer is not layers[0]:
            slope = slope @ layer.weights.T
    return result


def _block_order(depth: int) -> list[tuple[int, int]]:
    return [(low, high) for high in reversed(range(depth)) for low in range(high, -1, -1)]


def _packed(size: int) -> int:
    return size * (size // 2 + 1)


def _wrapped(program: Program, values: Tensor) -> Tensor:
    """A view whose [i, d] is `values[(i + d) % n]`, for d up to n // 2."""
    size, reach = len(values), len(values) // 2
    longer = values.new_empty(size + reach, values.shape[1])
    program.copy(values, out=longer[:size])
    program.copy(longer[:reach], out=longer[size:])
    return longer.unfold(0, reach + 1, 1).transpose(1, 2)


def _pack(program: Program, square: Tensor) -> Tensor:
    size = len(square)
    if size == 1:
        return square
    index = torch.arange(size, device=square.device)[:, None]
    chosen = (index * size + (index + index[: size // 2 + 1].T) % size).flatten()
    source, packed = square.flatten(0, 1), square.new_empty(len(chosen), square.shape[-1])
    program.then(lambda: torch.index_select(source, 0, chosen, out=packed))
    return packed


def _places(size: int, device: torch.device) -> Tensor:
    """For each (i, j), flattened, where that pair stands among the packed ones."""
    index = torch.arange(size, device=device)
    offset = (index - index[:, None]) % size
    forward = index[:, None] * (size // 2 + 1) + offset
    return torch.where(offset <= size // 2, forward, forward.T).flatten()
