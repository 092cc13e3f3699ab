"""Any module's Jacobian: each row's outputs by the trainable parameters.

Batch norm ties the rows together, but only through its statistics. So the statistics and their
derivative are taken once, over all rows, and the chain rule joins them to each row's own part.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.func import functional_call, jacrev, vmap

from harness.objective.autograd.derivatives import Autograd, flat_gradient
from harness.objective.chunks import Rows
from harness.objective.gauss_newton import add_upper_triangle
from harness.objective.network import Curvature, curved

Weights = list[Tensor]
# Each statistic takes a backward pass over all the rows, so only a few are done at a time.
_STATISTICS_AT_ONCE = 4


class Jacobian(NamedTuple):
    """A module's `SecondOrder`, in evaluation mode but for `norms`, which use the rows' statistics.

    vmap refuses some layers, and code that branches on its data. Such a module goes row by row, and
    batch norm's statistics then count as constants.
    """

    network: Autograd
    places: tuple[tuple[str, int], ...]  # each attribute that holds a weight, and which one
    norms: tuple[Any, ...]
    vectorizes: bool = True

    def outputs_and_jacobian(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.outputs(x), self._within(x)(x)

    def gauss_newton(self, rows: Rows, chunk_rows: int, curvature: Curvature, out: Tensor) -> None:
        jacobian_of = self._within(rows.x)
        out.zero_()
        for chunk in rows.chunks(chunk_rows):
            jacobian = jacobian_of(chunk.x)
            weighted = curved(curvature(self.network.outputs(chunk.x), chunk), jacobian)
            add_upper_triangle(out, jacobian.flatten(0, 1), weighted.flatten(0, 1))

    def _within(self, all_rows: Tensor) -> Callable[[Tensor], Tensor]:
        """The function from some of these rows to J, outputs x rows x parameters."""
        if not self.vectorizes:
            return self._row_by_row
        weights = [weight.detach() for weight in self.network.weights]
        statistics, inner = [], []
        if self.norms:
            derivative = jacrev(self._statistics, has_aux=True, chunk_size=_STATISTICS_AT_ONCE)
            parts, statistics = derivative(weights, all_rows)
            inner = [_flattened(part).flatten(0, 1) for part in parts]
        both = jacrev(self._row_outputs, argnums=(0, 1))
        by_row = vmap(both, in_dims=(None, None, 0), out_dims=1, randomness="different")

        def jacobian_of(x: Tensor) -> Tensor:
            by_weights, by_statistics = by_row(weights, statistics, x)
            jacobian = _flattened(by_weights)
            for outer, of_statistics in zip(by_statistics, inner, strict=True):
                jacobian += outer.flatten(2) @ of_statistics
            return jacobian

        return jacobian_of

    def _statistics(self, weights: Weights, x: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        found: list[Tensor] = []

        def measure(values: Tensor) -> Tensor:
            others = [axis for axis in range(values.ndim) if axis != 1]
            found.append(torch.stack(torch.var_mean(values, others, correction=0)))
            return found[-1]

        self._call(weights, x, measure)
        return found, found

    def _row_outputs(self, weights: Weights, statistics: list[Tensor], row: Tensor) -> Tensor:
        in_order = iter(statistics)
        return self._call(weights, row[None], lambda _: next(in_order)).flatten()

    def _call(self, weights: Weights, x: Tensor, statistics: Callable[[Tensor], Tensor]) -> Tensor:
        for norm in self.norms:
            norm.forward = partial(_normalized, norm, statistics)
        try:
            named = {name: weights[index] for name, index in self.places}
            return functional_call(self.network.model, named, x.clone(), tie_weights=False)
        finally:
            for norm in self.norms:
                del norm.forward

    @torch.enable_grad()
    def _row_by_row(self, x: Tensor) -> Tensor:
        rows = []
        for row in x:
            outputs = self.network.model(row[None].clone()).flatten()
            units = torch.eye(len(outputs), dtype=outputs.dtype, device=outputs.device)
            slopes = [flat_gradient(outputs, unit, self.network.weights, True) for unit in units]
            rows.append(torch.stack(slopes))
        return torch.stack(rows, dim=1)


def places_of(network: Autograd) -> tuple[tuple[str, int], ...]:
    """A layer that is used twice is named once, or `functional_call` would not put it back."""
    indices = {id(weight): index for index, weight in enumerate(network.weights)}
    return tuple(
        (name, indices[id(weight)])
        for prefix, module in network.model.named_modules()
        for name, weight in module.named_parameters(prefix, recurse=False, remove_duplicate=False)
        if id(weight) in indices
    )


def _flattened(parts: Weights) -> Tensor:
    return torch.cat([part.reshape(*part.shape[:2], -1) for part in parts], dim=2)


def _normalized(norm: Any, statistics: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    variance, mean = statistics(values)
    result = (values.movedim(1, -1) - mean) * (variance + norm.eps).rsqrt()
    result = result if norm.weight is None else result * norm.weight
    return (result if norm.bias is None else result + norm.bias).movedim(-1, 1)
