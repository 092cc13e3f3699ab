"""What the built-in physics-informed problems are made of."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def tanh_network(widths: Sequence[int]) -> nn.Module:
    """In float64, with Glorot's weights."""
    layers: list[nn.Module] = []
    for shape in pairwise(widths):
        linear = nn.Linear(*shape, dtype=torch.float64)
        nn.init.xavier_normal_(linear.weight)
        layers += [linear, nn.Tanh()]
    return nn.Sequential(*layers[:-1])


def derivative(values: Tensor, points: Tensor) -> Tensor:
    """Of each point's value, by that point's coordinates."""
    return torch.autograd.grad(values, points, torch.ones_like(values), create_graph=True)[0]


@torch.no_grad()
def relative_l2(network: nn.Module, points: Tensor, exact: Tensor) -> float:
    """The norm of the network's error at the points, over that of the solution."""
    return float((network(points) - exact).norm() / exact.norm())
