"""Burgers' equation, whose solution steepens into a front, with Cole and Hopf's formula for it."""

from collections.abc import Sequence
from functools import partial
from math import pi

import torch
from torch import Tensor, nn

from harness.problems.pieces import derivative, relative_l2, tanh_network
from harness.problems.problem import Problem

_REACH, _NODES = 12, 801  # of the quadrature, in standard deviations of the heat kernel


def burgers(
    points: int = 1000,
    hidden: Sequence[int] = (16, 16, 16),
    viscosity: float = 0.05,
    device: str = "cpu",
) -> Problem:
    """u_t + u u_x = viscosity u_xx for x in [-1, 1] and t in [0, 1].

    It starts from u = -sin(pi x), and is zero at both ends. A point is (x, t).
    """
    square = torch.quasirandom.SobolEngine(2, scramble=True, seed=0).draw(
        points, dtype=torch.float64
    )
    inside = torch.stack([2 * square[:, 0] - 1, square[:, 1]], 1).to(device)
    start, walls = _grid(101, 1).to(device), _grid(2, 51).to(device)
    initial, fine = -torch.sin(pi * start[:, :1]), _grid(101, 21)

    def residuals(network: nn.Module) -> list[Tensor]:
        where = inside.detach().requires_grad_()
        u = network(where)[:, 0]
        u_x, u_t = derivative(u, where).unbind(1)
        u_xx = derivative(u_x, where)[:, 0]
        return [u_t + u * u_x - viscosity * u_xx, network(start) - initial, network(walls)]

    exact = solution(fine, viscosity).to(device)
    return Problem(
        model=partial(tanh_network, [2, *hidden, 1]),
        residuals=residuals,
        error=partial(relative_l2, points=fine.to(device), exact=exact),
    )


def solution(points: Tensor, viscosity: float, nodes: int = _NODES) -> Tensor:
    """The mean of the starting values under a weight, by the trapezoid rule."""
    x, t = points[:, :1], points[:, 1:]
    offsets = torch.linspace(-1, 1, nodes, dtype=torch.float64) * (_REACH + (2 * viscosity) ** -0.5)
    origins = x - (2 * viscosity * t).sqrt() * offsets
    weights = (-torch.cos(pi * origins) / (2 * pi * viscosity) - offsets**2 / 2).softmax(1)
    return -(weights * torch.sin(pi * origins)).sum(1, keepdim=True)


def _grid(places: int, times: int) -> Tensor:
    axes = (torch.linspace(low, 1, n, dtype=torch.float64) for low, n in ((-1, places), (0, times)))
    return torch.cartesian_prod(*axes)
