"""Small problems without a table."""

import torch

from harness import Problem
from harness.problems.pieces import derivative, tanh_network


def decay(rate=1.0, points=20, by="residuals"):
    """u' = -rate u from u(0) = 1, in the default dtype."""
    times = torch.linspace(0, 1, points)[:, None]

    def model():
        return tanh_network([1, 5, 1]).to(torch.get_default_dtype())

    def residuals(network):
        t = times.clone().requires_grad_(True)
        u = network(t)
        return [derivative(u, t) + rate * u, network(times[:1]) - 1]

    def loss(network):
        return sum(part.square().mean() for part in residuals(network))

    def error(network):
        return (network(times) - torch.exp(-rate * times)).abs().max()

    return Problem(model=model, error=error, **{by: {"residuals": residuals, "loss": loss}[by]})


def summed(residuals):
    """The loss of a function that gives residuals."""
    return lambda network: sum(part.square().mean() for part in residuals(network))
