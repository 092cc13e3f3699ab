"""Any module's Jacobian: each row's outputs by the trainable parameters.

Batch norm ties the rows together, but only through its statistics. So the statistics and their
derivative are taken once, over all rows, and the chain rule joins them to each row's own part.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, jacrev, vmap
from torch.nn.modules.batchnorm import _BatchNorm

Weights = dict[str, Tensor]
# Each statistic takes a backward pass over all the rows, so only a few are done at a time.
_STATISTICS_AT_ONCE = 4


class Jacobian:
    """Of `model`, which must be in evaluation mode; `norms` use the statistics of the rows `x`."""

    def __init__(self, model: nn.Module, weights: Weights, norms: list[Any], x: Tensor) -> None:
        self._model, self._weights, self._x = model, weights, x
        self._norms = [norm for norm in norms if type(norm).forward is _BatchNorm.forward]
        self._statistics: list[Tensor] = []
        self._by_weights: list[Tensor] = []
        self._vectorizes = True

    def prepare(self) -> None:
        """Take the statistics at the current weights."""
        if self._norms and self._vectorizes:
            derivative = jacrev(self._all_statistics, has_aux=True, chunk_size=_STATISTICS_AT_ONCE)
            with self._else_row_by_row():
                parts, self._statistics = derivative(self._detached())
                self._by_weights = [_flattened(part, 2).flatten(0, 1) for part in parts]

    def of(self, rows: Tensor) -> Tensor:
        """Outputs x rows x parameters."""
        if self._vectorizes:
            both = jacrev(self._outputs, argnums=(0, 1))
            by_row = vmap(both, in_dims=(None, None, 0), out_dims=1, randomness="different")
            with self._else_row_by_row():
                by_weights, by_statistics = by_row(self._detached(), self._statistics, rows)
                jacobian = _flattened(by_weights, 2)
                for outer, inner in zip(by_statistics, self._by_weights, strict=True):
                    jacobian += outer.flatten(2) @ inner
                return jacobian
        with torch.enable_grad():
            return torch.stack([self._of_row(row) for row in rows], dim=1)

    def _all_statistics(self, weights: Weights) -> tuple[list[Tensor], list[Tensor]]:
        found: list[Tensor] = []

        def measure(values: Tensor) -> Tensor:
            others = [axis for axis in range(values.ndim) if axis != 1]
            found.append(torch.stack(torch.var_mean(values, others, correction=0)))
            return found[-1]

        self._call(weights, self._x, measure)
        return found, found

    def _outputs(self, weights: Weights, statistics: list[Tensor], row: Tensor) -> Tensor:
        in_order = iter(statistics)
        return self._call(weights, row[None], lambda _: next(in_order)).flatten()

    def _call(
        self, weights: Weights, rows: Tensor, statistics: Callable[[Tensor], Tensor]
    ) -> Tensor:
        for norm in self._norms:
            norm.forward = partial(_normalized, norm, statistics)
        try:
            return functional_call(self._model, weights, rows.clone())
        finally:
            for norm in self._norms:
                del norm.forward

    def _of_row(self, row: Tensor) -> Tensor:
        """Here batch norm's statistics count as constants."""
        outputs, weights = self._model(row[None].clone()).flatten(), list(self._weights.values())
        derivative = partial(torch.autograd.grad, retain_graph=True, materialize_grads=True)
        return torch.stack([flat(derivative(output, weights)) for output in outputs])

    def _detached(self) -> Weights:
        return {name: weight.detach() for name, weight in self._weights.items()}

    @contextmanager
    def _else_row_by_row(self) -> Iterator[None]:
        """vmap refuses some layers, and code that branches on its data."""
        try:
            yield
        except RuntimeError:
            self._vectorizes = False


def flat(gradients: tuple[Tensor, ...], out: Tensor | None = None) -> Tensor:
    """Autograd's gradients as one vector."""
    dense = [part.to_dense() if part.is_sparse else part for part in gradients]
    return torch.cat([part.flatten() for part in dense], out=out)


def _flattened(parts: Weights, kept: int) -> Tensor:
    return torch.cat([part.reshape(*part.shape[:kept], -1) for part in parts.values()], dim=kept)


def _normalized(norm: Any, statistics: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
    variance, mean = statistics(values)
    result = (values.movedim(1, -1) - mean) * (variance + norm.eps).rsqrt()
    result = result if norm.weight is None else result * norm.weight
    return (result if norm.bias is None else result + norm.bias).movedim(-1, 1)
