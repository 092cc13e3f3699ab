"""The algorithms as `torch.optim` classes."""

import io
from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from harness import InputError, Stop, minimize, optim, train
from harness.problems.poisson import poisson
from support.networks import perceptron, regression
from support.problems import summed


def closure_for(optimizer, network, residuals):
    def closure():
        optimizer.zero_grad()
        loss = summed(residuals)(network)
        loss.backward()
        return loss

    return (lambda: residuals(network)) if isinstance(optimizer, optim.LM) else closure


def reloaded(state):
    file = io.BytesIO()
    torch.save(state, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


@pytest.mark.parametrize("name", optim.__all__)
@pytest.mark.slow
def test_400_steps_with_a_round_trip_are_one_call_of_400_epochs(name, device):
    problem, kind = poisson(points=30, hidden=[8, 8], device=device), getattr(optim, name)
    network = problem.model().to(device)
    whole, stop = deepcopy(network), Stop(max_epochs=400)
    done = minimize(whole, name.lower(), residuals=problem.residuals, stop=stop, engine="eager")
    optimizer = kind(network.parameters())
    for step in range(400):
        if step == 170:
            weights, state = reloaded([network.state_dict(), optimizer.state_dict()])
            network = problem.model().to(device)
            optimizer = kind(network.parameters())
            optimizer.load_state_dict(state)
            network.load_state_dict(weights)
        optimizer.step(closure_for(optimizer, network, problem.residuals))
    assert done.epochs == 400
    assert_close(network.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_copy_in_float32_goes_on_alike_and_many_iterations_are_many_steps():
    network, (x, y) = perceptron([4, 5, 1], dtype=torch.float32), regression(dtype=torch.float32)
    optimizer = optim.LBFGS(network.parameters(), memory=3)

    def steps(count, optimizer, network):
        closure = closure_for(optimizer, network, lambda net: [net(x) - y])
        return [optimizer.step(closure).item() for _ in range(count)]

    first = nn.functional.mse_loss(network(x), y).item()
    assert steps(5, optimizer, network)[0] == pytest.approx(first)
    twin, its_network = deepcopy((optimizer, network))
    twin.param_groups[0]["max_iter"] = 6
    steps(6, optimizer, network)
    steps(1, twin, its_network)
    assert_close(its_network.state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "steps", "gain"), [("BFGS", 300, 100), ("SSBroyden", 300, 100), ("LM", 60, 5)]
)
@pytest.mark.slow
def test_the_curvature_or_the_damping_survives_new_points(name, steps, gain):
    def solved(keeps_optimizer):
        torch.manual_seed(0)
        network, kind = perceptron([1, 10, 1]), getattr(optim, name)
        optimizer = kind(network.parameters())
        for step in range(steps):
            if step % 5 == 0:
                x = 4 * torch.rand(200 + step, 1, dtype=torch.float64) - 2
                optimizer = optimizer if keeps_optimizer else kind(network.parameters())
            optimizer.step(closure_for(optimizer, network, lambda n, x=x: [n(x) - (2 * x).sin()]))
        return (network(x) - (2 * x).sin()).square().mean().item()

    assert gain * solved(True) < solved(False)


def test_weights_changed_between_steps_are_followed():
    point = torch.tensor([3.0, -2.0], dtype=torch.float64, requires_grad=True)
    optimizer = optim.BFGS([point])
    closure = closure_for(optimizer, point, lambda p: [p - 1, 3 * p[:1] - 3])
    for step in range(30):
        optimizer.step(closure)
        if step == 15:
            point.data += 5
    assert point.tolist() == pytest.approx([1, 1])


def test_an_interrupted_step_leaves_the_weights_that_it_found():
    network, (x, y), calls = perceptron([4, 5, 1]), regression(), []

    def residuals(net):
        calls.append(0)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return [net(x) - y]

    before, optimizer = deepcopy(network.state_dict()), optim.CG(network.parameters())
    closure = closure_for(optimizer, network, residuals)
    with pytest.raises(KeyboardInterrupt):
        optimizer.step(closure)
    assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert optimizer.step(closure) > optimizer.step(closure)


def test_a_layer_that_is_frozen_on_the_way_stays_put():
    network, (x, y) = perceptron([4, 5, 1]), regression()
    optimizer = optim.LBFGS(network.parameters(), max_iter=5)
    closure = closure_for(optimizer, network, lambda net: [net(x) - y])
    first = optimizer.step(closure)
    frozen = network[0].requires_grad_(False).weight.clone()
    assert first > optimizer.step(closure) > optimizer.step(closure)
    assert torch.equal(network[0].weight, frozen)


@pytest.mark.parametrize("name", ["BFGS", "LM"])
def test_they_can_be_given_to_train_as_any_optimizer_can(name):
    model, rows, stop = perceptron([4, 5, 1]), regression(), Stop(max_epochs=8)
    expected = train(deepcopy(model), *rows, name, stop=stop)
    assert train(model, *rows, getattr(optim, name), stop=stop).loss == pytest.approx(expected.loss)


def test_misuse_is_refused_with_its_cause():
    network, x = nn.Linear(2, 1), torch.ones(3, 2)
    with pytest.raises(InputError, match="unknown setting 'lr'"):
        optim.BFGS(network.parameters(), lr=1)
    with pytest.raises(InputError, match="one group"):
        optim.BFGS([{"params": [network.weight]}, {"params": [network.bias]}])
    with pytest.raises(InputError, match="must call backward"):
        optim.BFGS(network.parameters()).step(lambda: network(x).sum())
    with pytest.raises(InputError, match="not a state of BFGS"):
        optim.BFGS(network.parameters()).load_state_dict(optim.LM([x]).state_dict())
