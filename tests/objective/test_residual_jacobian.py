"""The Jacobian of residuals, against a backward pass for each one."""

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from harness.objective.function import jacobian
from harness.objective.function.objective import Function, FunctionObjective, as_residuals
from harness.problems.pieces import derivative
from harness.replay import Replayer
from support.networks import perceptron

POINTS = 40


class Raw(nn.Module):
    """Weights as matrices, on either side of a product, with a coefficient to be found."""

    def __init__(self):
        super().__init__()
        shapes = (2, 6), (6,), (3, 6), ()
        self.first, self.bias, self.last, self.coefficient = (
            nn.Parameter(torch.randn(shape, dtype=torch.float64)) for shape in shapes
        )

    def forward(self, x):
        return self.coefficient * (self.last @ torch.sin(x @ self.first + self.bias).T).T


def slopes(network, x, column=0):
    x = x.clone().requires_grad_()
    u = network(x)
    first = derivative(u[:, column], x)
    return u, first, derivative(first[:, 0], x)


def system(network, x):
    u, first, second = slopes(network, x)
    return [u[:, 1] * first[:, 1] - second[:, 0], u[:, 2] + first[:, 0]]


def by_func(network, x):
    return torch.func.vmap(torch.func.jacrev(network))(x)[:, 0, 0]


# Each with the groups that its first tensor needs; None where no layout exists.
RESIDUALS = {
    "second derivative": (lambda net, x: slopes(net, x)[2][:, 0], 1),
    "system": (system, 1),
    "columns": (lambda net, x: net(x) * x[:, :1], 3),
    "stacked": (lambda net, x: torch.stack(system(net, x)), 2),
    "joined": (lambda net, x: torch.cat([slopes(net, x)[1][:, 0], net(2 * x[:3])[:, 0]]), 1),
    "some rows": (lambda net, x: net(x)[5:20:2, 0], 1),
    "shuffled": (lambda net, x: net(x)[:, 0].flip(0), 1),
    "periodic": (lambda net, x: net(x)[:, 0] - net(-x)[:, 0], 1),
    "integral": (lambda net, x: net(x)[:, 0].mean() - 1, 1),
    "stencil": (lambda net, x: net(x)[:, 0].diff(n=2), 3),
    "on a grid": (lambda net, x: net(x.view(5, 8, 2).transpose(0, 1).flatten(0, 1))[:, 0], 1),
    "a dictionary": (lambda net, x: {"pde": net(x)[:, 0], "constant": x[:, 0]}, 1),
    "all tied": (lambda net, x: net(x)[:, 0].cumsum(0), None),
    "torch.func": (by_func, "any"),
}


def by_backward_passes(network, parts):
    weights = [each for each in network.parameters() if each.requires_grad]
    rows = [
        torch.autograd.grad(value, weights, retain_graph=True, materialize_grads=True)
        if value.requires_grad
        else [torch.zeros_like(each) for each in weights]
        for part in parts
        for value in part.flatten() * (2 / part.numel()) ** 0.5
    ]
    return torch.stack([torch.cat([each.flatten() for each in row]) for row in rows])


def system_of(network, residuals, replay):
    with torch.no_grad():
        objective = FunctionObjective(Function(residuals, network, True), replay)
        objective.evaluate()
        objective.update_curvature()
    return objective


@pytest.mark.parametrize("build", [lambda: perceptron([2, 6, 5, 3]), Raw])
@pytest.mark.parametrize("kind", RESIDUALS)
@pytest.mark.parametrize("is_eager", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_it_is_autograds(kind, build, is_eager, device):
    (function, groups), network = RESIDUALS[kind], build().to(device)
    x = torch.randn(POINTS, 2, dtype=torch.float64).to(device)
    expected = by_backward_passes(network, as_residuals(function(network, x)))
    with Replayer.on(x.device) as replay:
        objective = system_of(
            network, lambda net: function(net, x), Replayer() if is_eager else replay
        )
        found = objective.least_squares
        assert_close(found.system.jacobian, expected)
        damping = torch.rand_like(objective.gradient) + 0.1
        step = torch.linalg.solve(expected.T @ expected + damping.diag(), objective.gradient)
        assert_close(objective.damped_step(damping), step)
    if groups != "any":
        assert (found.layouts[0] and len(found.layouts[0])) == groups


@pytest.mark.parametrize("points", [30, 3000])
def test_the_passes_do_not_grow_with_the_points(points, monkeypatch):
    x, passes, real = torch.randn(points, 2), [], jacobian.gradients
    network = perceptron([2, 8, 8, 3], dtype=torch.float32)
    objective = system_of(network, lambda net: system(net, x), Replayer())
    monkeypatch.setattr(jacobian, "gradients", lambda *a, **k: passes.append(0) or real(*a, **k))
    monkeypatch.setattr(jacobian, "_by_passes", None)
    with torch.no_grad():
        objective.update_curvature()
    assert len(passes) == 2


def test_a_layout_that_stops_holding_is_found_anew():
    network, x = perceptron([2, 6, 3]), torch.randn(POINTS, 2, dtype=torch.float64)
    order = torch.arange(POINTS)
    objective = system_of(network, lambda net: net(x)[order, 0], Replayer())
    order.copy_(torch.randperm(POINTS))
    with torch.no_grad():
        objective.evaluate()
        objective.update_curvature()
    expected = by_backward_passes(network, [network(x)[order, 0]])
    assert_close(objective.least_squares.system.jacobian, expected)


def test_weights_that_are_computed_or_frozen():
    network, x = perceptron([2, 20, 5, 3]), torch.randn(200, 2, dtype=torch.float64)
    nn.utils.parametrizations.weight_norm(network[0])
    network[2].weight.requires_grad_(False)
    expected = by_backward_passes(network, system(network, x))
    objective = system_of(network, lambda net: system(net, x), Replayer())
    assert_close(objective.least_squares.system.jacobian, expected)
