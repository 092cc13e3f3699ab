"""Poisson's equation in one dimension, with a known solution."""

from collections.abc import Sequence
from functools import partial
from math import pi

import torch
from torch import Tensor, nn

from harness.problems.pieces import derivative, relative_l2, tanh_network
from harness.problems.problem import Problem


def poisson(points: int = 100, hidden: Sequence[int] = (16, 16), device: str = "cpu") -> Problem:
    """-u'' = f on [-1, 1] with u = 0 at both ends, whose solution is `solution`."""

    def grid(count: int) -> Tensor:
        return torch.linspace(-1, 1, count, dtype=torch.float64, device=device)[:, None]

    inside, ends, fine = grid(points), grid(2), grid(1001)
    source = pi**2 * torch.sin(pi * inside) + (3 * pi) ** 2 * torch.sin(3 * pi * inside) / 3

    def residuals(network: nn.Module) -> list[Tensor]:
        x = inside.detach().requires_grad_()
        return [derivative(derivative(network(x), x), x) + source, network(ends)]

    return Problem(
        model=partial(tanh_network, [1, *hidden, 1]),
        residuals=residuals,
        error=partial(relative_l2, points=fine, exact=solution(fine)),
    )


def solution(x: Tensor) -> Tensor:
    """sin(pi x) + sin(3 pi x) / 3."""
    return torch.sin(pi * x) + torch.sin(3 * pi * x) / 3
