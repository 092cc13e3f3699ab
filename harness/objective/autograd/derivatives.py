"""Any module's forward and backward pass."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from harness.objective.network import Backward
from harness.replay.autograd import gradients


class Autograd(NamedTuple):
    """A module's `Derivatives`."""

    model: nn.Module
    weights: tuple[Tensor, ...]  # the trainable ones, in the order of the flat vector
    gradient: Tensor

    def outputs(self, x: Tensor) -> Tensor:
        return self._run(x).reshape(len(x), -1).T

    def outputs_and_backward(self, x: Tensor) -> tuple[Tensor, Backward]:
        with torch.enable_grad():
            outputs = self._run(x)
        return outputs.detach().reshape(len(x), -1).T, partial(self._backward, outputs)

    def _run(self, x: Tensor) -> Tensor:
        return self.model(x.clone())  # a module may write to its inputs

    def _backward(self, outputs: Tensor, slope: Tensor, accumulate: bool) -> None:
        slope = slope.T.reshape(outputs.shape).to(outputs.dtype)
        if accumulate:
            self.gradient.add_(flat_gradient(outputs, slope, self.weights))
        else:
            flat_gradient(outputs, slope, self.weights, out=self.gradient)


def flat_gradient(
    outputs: Tensor,
    slope: Tensor,
    weights: Sequence[Tensor],
    keep_graph: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """The derivative of `sum(slope * outputs)` as one vector."""
    return joined_gradients(weights, gradients(outputs, slope, weights, keep_graph), out)


def joined_gradients(
    weights: Sequence[Tensor], slopes: Sequence[Tensor | None], out: Tensor | None
) -> Tensor:
    """As one dense vector, with zeros for the weights that have none."""
    parts = [
        torch.zeros_like(weight) if part is None else part.to_dense() if part.is_sparse else part
        for weight, part in zip(weights, slopes, strict=True)
    ]
    return torch.cat([part.flatten() for part in parts], out=out)
