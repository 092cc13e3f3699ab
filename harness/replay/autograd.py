"""Autograd's backward pass, called so that a recording sees all of it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge


def gradients(
    outputs: Tensor, slope: Tensor, weights: Sequence[Tensor | GradientEdge], keep_graph: bool
) -> list[Tensor | None]:
    """As `torch.autograd.grad`, with None for a weight that the outputs do not depend on.

    That function would hide a custom backward's reads from `HiddenReads`, and imports SymPy.
    """
    run = torch.autograd.graph._engine_run_backward
    found = run(
        (outputs,), (slope,), keep_graph, False, tuple(weights), True, accumulate_grad=False
    )
    return list(found)
