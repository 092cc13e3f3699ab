"""`minimize`, on losses and residuals of one's own."""

import random
from copy import deepcopy

import pytest
import torch
from scipy.optimize import least_squares
from torch import nn
from torch.testing import assert_close

from harness import InputError, Stop, minimize, train
from harness.problems.pieces import derivative
from harness.problems.poisson import poisson
from support.networks import ALGORITHMS, perceptron, regression
from support.problems import summed


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_residuals_of_a_table_train_as_the_table_does(algorithm, device):
    model, x, y = (each.to(device) for each in (perceptron([4, 5, 1]), *regression()))
    whole = {"batch_size": None} if algorithm in ("sgd", "adam") else {}
    settings = {"stop": Stop(max_epochs=8), "engine": "replay", **whole}
    expected = train(deepcopy(model), x, y, algorithm, **settings)
    found = minimize(model, algorithm, residuals=lambda net: net(x) - y, **settings)
    assert (found.epochs, found.eager_reason) == (8, None)
    assert found.loss == pytest.approx(expected.loss, rel=1e-6)
    assert found.loss == pytest.approx((model(x) - y).square().mean().item())


@pytest.mark.parametrize("algorithm", ["lbfgs", "ssbroyden", "lm", "adam"])
@pytest.mark.slow
def test_a_differential_equation_is_replayed_as_it_runs(algorithm, device):
    problem = poisson(points=30, hidden=[6, 6], device=device)
    start, stop = problem.model().to(device), Stop(max_epochs=10)
    eager, replayed = (
        minimize(deepcopy(start), algorithm, residuals=problem.residuals, stop=stop, engine=engine)
        for engine in ("eager", "replay")
    )
    assert (replayed.eager_reason, replayed.loss) == (None, pytest.approx(eager.loss, rel=1e-6))


def test_adam_takes_torchs_steps():
    problem = poisson(points=30, hidden=[6])
    ours = problem.model()
    theirs, loss = deepcopy(ours), summed(problem.residuals)
    minimize(ours, "adam", loss=loss, learning_rate=0.01, stop=Stop(max_epochs=30))
    optimizer = torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(30):
        optimizer.zero_grad()
        loss(theirs).backward()
        optimizer.step()
    assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("algorithm", ["lm", "bfgs", "ssbroyden"])
def test_a_formula_reaches_scipys_minimum(algorithm):
    t = torch.linspace(0, 4, 50, dtype=torch.float64)
    y = 30 * torch.exp(-1.3 * t) + 0.1 * torch.randn_like(t)
    model = nn.ParameterList([torch.tensor([20.0, 1.0], dtype=torch.float64)])
    result = minimize(model, algorithm, residuals=lambda m: m[0][0] * torch.exp(-m[0][1] * t) - y)
    best = least_squares(lambda p: (p[0] * torch.exp(-p[1] * t) - y).numpy(), [20, 1], ftol=1e-14)
    assert (result.stop_reason, model[0].tolist()) == ("converged", pytest.approx(best.x))


def test_an_energy_may_be_negative():
    x = torch.linspace(0, 1, 201, dtype=torch.float64)[:, None]

    def energy(network):
        """Of -u'' = 2 with u = 0 at both ends, least at u = x (1 - x)."""
        points = x.clone()
        points.requires_grad = True
        u = points * (1 - points) * network(points)
        return torch.trapezoid(derivative(u, points).square() / 2 - 2 * u, x, dim=0)

    result = minimize(perceptron([1, 3, 1]), "bfgs", loss=energy, stop=Stop(max_epochs=30))
    assert (result.eager_reason, result.loss) == (None, pytest.approx(-1 / 6, rel=1e-3))


def test_points_drawn_in_the_loss_stay_put_for_a_line_search_and_not_for_adam():
    def drawn(algorithm):
        seen = []

        def loss(network):
            seen.append(torch.rand(5, 1, dtype=torch.float64))
            return (network(seen[-1]) - 1).square().mean()

        minimize(perceptron([1, 3, 1]), algorithm, loss=loss, stop=Stop(max_epochs=6))
        return len({each[0].item() for each in seen})

    assert drawn("lbfgs") == 1 < 6 <= drawn("adam")


def test_a_custom_backward_that_reads_values_stays_eager():
    class Clipped(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone()

        @staticmethod
        def backward(context, slope):
            return slope / (1 + abs(slope.tolist()[0][0]))

    x = torch.rand(9, 1, dtype=torch.float64, requires_grad=True)

    def residuals(network):
        return derivative(network(Clipped.apply(x)), x) - 1

    result = minimize(perceptron([1, 3, 1]), residuals=residuals, stop=Stop(max_epochs=9))
    assert "custom autograd" in result.eager_reason


def test_keep_best_ends_at_the_least_loss():
    model, (x, y) = perceptron([4, 5, 1]), regression()
    settings = {
        "residuals": lambda net: net(x) - y,
        "stop": Stop(max_epochs=40),
        "learning_rate": 1,
    }
    last, best = (minimize(deepcopy(model), "adam", keep_best=k, **settings) for k in (False, True))
    assert best.loss == pytest.approx(min(epoch.loss for epoch in last.history))
    assert best.loss < last.loss
    assert best.evaluations == last.evaluations


def test_a_budget_in_evaluations():
    problem = poisson(points=30, hidden=[6])
    for algorithm in ("cg", "lm", "adam"):
        stop = Stop(max_evaluations=50)
        result = minimize(problem.model(), algorithm, residuals=problem.residuals, stop=stop)
        assert result.stop_reason == "max_evaluations"
        assert 50 <= result.evaluations < 60


X, STRAY = torch.ones(3, 1), nn.Parameter(torch.ones(()))


def spent(network):
    torch.autograd.grad(loss := network(X).square().sum(), network.weight)
    return loss


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "either loss or residuals"),
        ({"loss": "mse"}, "must be a function"),
        ({"loss": lambda net: net(X)}, r"one number, not a tensor of shape \(3, 1\)"),
        ({"loss": lambda net: 1.0}, "must return a tensor, not float"),
        ({"loss": lambda net: net(X).sum().detach()}, "does not depend on the weights"),
        ({"loss": lambda net: net(X).sum() / 0}, "not finite at the starting"),
        ({"loss": lambda net: net(X).sum(), "algorithm": "lm"}, "needs residuals"),
        ({"residuals": lambda net: [net(X), net(X[:0])]}, "none of them empty"),
        ({"residuals": lambda net: net(X) - STRAY}, "that is not the model's"),
        ({"residuals": lambda net: net(X) - random.random()}, "differs between two calls"),
        ({"residuals": lambda net: net(X) * 1j}, "must be real"),
        ({"loss": spent}, "must not call backward"),
        ({"residuals": lambda net: net(X), "callback": 3}, "callback must be a function"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    model = nn.Linear(1, 1)
    before = deepcopy(model.state_dict())
    with pytest.raises(InputError, match=message):
        minimize(model, **changes)
    assert_close(model.state_dict(), before)
    assert model.training and model.weight.grad is None
