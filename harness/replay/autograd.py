"""Autograd's backward pass, called so that a recording sees all of it."""

from collections.abc import Sequence
from typing import Any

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


def nodes_of(*values: Tensor) -> list[Any]:
    """Each node of their graph once, in the same order every time."""
    nodes = list(dict.fromkeys(each.grad_fn for each in values if each.grad_fn))
    seen = set(nodes)
    for node in nodes:
        for earlier, _ in node.next_functions:
            if earlier is not None and earlier not in seen:
                seen.add(earlier)
                nodes.append(earlier)
    return nodes
