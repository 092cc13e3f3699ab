"""Each algorithm against an independent implementation, and on every loss."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
import torch
from scipy.optimize import LbfgsInvHessProduct
from torch import nn
from torch.optim import lr_scheduler
from torch.testing import assert_close

from harness import Stop, train
from harness.algorithms.catalog import build
from harness.settings.loss import LOSSES
from support.networks import (
    ALGORITHMS,
    classification,
    objective_of,
    perceptron,
    plain_loss,
    regression,
)


@pytest.mark.parametrize("regularization", ["none", "l1", "l2"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_lowers_every_loss(algorithm, loss, regularization):
    model, (x, y) = perceptron([4, 6, 3], dtype=torch.float32), classification(dtype=torch.float32)
    before = plain_loss(model, x, y, loss, regularization, 1e-4).item()
    stop = Stop(max_epochs=300 if algorithm in ("sgd", "adam") else 30)
    result = train(model, x, y, algorithm, loss=loss, regularization=regularization, stop=stop)
    after = plain_loss(model, x, y, loss, regularization, 1e-4).item()
    assert after < 0.5 * before
    assert result.loss == pytest.approx(after, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("engine", ["replay", "eager"])
@pytest.mark.parametrize("objective", ["auto", "autograd"])
@pytest.mark.parametrize(
    ("algorithm", "settings", "reference", "theirs"),
    [
        ("sgd", {"momentum": 0}, torch.optim.SGD, {}),
        ("sgd", {}, torch.optim.SGD, {"momentum": 0.9}),
        ("sgd", {"nesterov": True}, torch.optim.SGD, {"momentum": 0.9, "nesterov": True}),
        ("adam", {}, torch.optim.Adam, {}),
        (
            "adam",
            {"betas": (0.8, 0.9), "epsilon": 0.01},
            torch.optim.Adam,
            {"betas": (0.8, 0.9), "eps": 0.01},
        ),
        ("adam", {"weight_decay": 0.3}, torch.optim.AdamW, {"weight_decay": 0.3}),
        (torch.optim.RMSprop, {"momentum": 0.5}, torch.optim.RMSprop, {"momentum": 0.5}),
    ],
)
@pytest.mark.slow
def test_mini_batches_match_torch_optim(algorithm, settings, reference, theirs, objective, engine):
    # 301 rows make a short last batch.
    ours, (x, y) = perceptron([4, 6, 2]), regression(301, outputs=2)
    model, generator = deepcopy(ours), torch.Generator().manual_seed(5)
    optimizer, means = reference(model.parameters(), lr=0.02, **theirs), []
    for _ in range(3):
        means.append(0)
        for rows in torch.randperm(len(x), generator=generator, dtype=torch.int32).split(32):
            optimizer.zero_grad()
            plain_loss(model, x[rows], y[rows], regularization="l2").backward()
            means[-1] += plain_loss(model, x[rows], y[rows]).item() * len(rows) / len(x)
            optimizer.step()
        means[-1] += 0.01 * sum(each.square().sum().item() for each in model.parameters())
    common = {"regularization": ("l2", 0.01), "stop": Stop(max_epochs=3), "objective": objective}
    result = train(
        ours, x, y, algorithm, seed=5, learning_rate=0.02, engine=engine, **common, **settings
    )
    assert_close(ours.state_dict(), model.state_dict(), rtol=1e-10, atol=1e-12)
    assert [epoch.loss for epoch in result.history[1:]] == pytest.approx(means, rel=1e-10)


def test_rprop_matches_torch_optim():
    ours, (x, y) = perceptron([4, 6, 1]), regression()
    model = deepcopy(ours)
    optimizer = torch.optim.Rprop(model.parameters())
    for _ in range(40):
        optimizer.zero_grad()
        plain_loss(model, x, y).backward()
        optimizer.step()
    train(ours, x, y, "rprop", stop=Stop(max_epochs=40))
    assert_close(ours.state_dict(), model.state_dict(), rtol=1e-10, atol=1e-12)


def path_of(name, epochs=12, **settings):
    """The steps taken, the gradients they began from, and how each changed the gradient."""
    objective, _ = objective_of(perceptron([4, 6, 1]), *regression())
    objective.evaluate()
    points, gradients = [objective.parameters.clone()], [objective.gradient.clone()]
    for _ in zip(range(epochs), build(name, {name: settings}).epochs(objective), strict=False):
        points.append(objective.parameters.clone())
        gradients.append(objective.gradient.clone())
    return np.diff(points, axis=0), np.array(gradients), np.diff(gradients, axis=0)


def assert_parallel(step, direction):
    assert step / np.linalg.norm(step) == pytest.approx(
        direction / np.linalg.norm(direction), abs=1e-8
    )


def inverse_times(steps, changes, scale, gradient):
    """SciPy's two-loop product starts from the identity, so the scale goes into the changes."""
    return LbfgsInvHessProduct(steps, changes * scale).matvec(gradient)


def test_lbfgs_directions_are_scipys_also_after_the_memory_wraps():
    steps, gradients, changes = path_of("lbfgs", memory=3)
    for k in range(1, len(steps)):
        kept, scale = (
            slice(max(0, k - 3), k),
            steps[k - 1] @ changes[k - 1] / sum(changes[k - 1] ** 2),
        )
        assert_parallel(steps[k], -inverse_times(steps[kept], changes[kept], scale, gradients[k]))


def test_bfgs_directions_are_scipys_from_some_multiple_of_the_identity():
    steps, gradients, changes = path_of("bfgs")
    # The second direction is affine in that multiple, which it therefore gives away.
    once, twice = (s * inverse_times(steps[:1], changes[:1], s, gradients[1]) for s in (1, 2))
    length, rise = np.linalg.lstsq(np.c_[-steps[1], once - twice], once)[0]
    scale = 1 + rise
    assert length > 0 and scale > 0
    for k in range(2, len(steps)):
        assert_parallel(steps[k], -inverse_times(steps[:k], changes[:k], scale, gradients[k]))


def test_gradient_descent_goes_down_the_gradient():
    steps, gradients, _ = path_of("gd")
    for step, gradient in zip(steps, gradients, strict=False):
        assert_parallel(step, -gradient)


@pytest.mark.parametrize("variant", ["polak_ribiere", "fletcher_reeves"])
def test_conjugate_directions_follow_their_formula_and_restart(variant):
    torch.manual_seed(2)  # a start from which both variants restart
    steps, gradients, _ = path_of("cg", 40, variant=variant)
    direction, betas = -gradients[0], []
    for step, before, now in zip(steps[1:], gradients, gradients[1:], strict=False):
        if variant == "polak_ribiere":
            betas.append(max(0, now @ (now - before) / (before @ before)))
        else:
            betas.append((abs(now @ before) < 0.2 * now @ now) * now @ now / (before @ before))
        direction = betas[-1] * direction - now
        assert_parallel(step, direction)
    assert min(betas) == 0 < max(betas)


@pytest.mark.parametrize("algorithm", ["cg", "scg", "bfgs", "lbfgs", "lm"])
def test_ridge_regression_reaches_its_exact_solution(algorithm):
    x, y = regression()
    model = nn.Linear(4, 1, bias=False).double()
    result = train(model, x, y, algorithm, loss="sse", regularization=("l2", 3.0), stop=Stop())
    exact = torch.linalg.solve(x.T @ x + 3 * torch.eye(4), x.T @ y)
    assert_close(model.weight.T, exact, rtol=0, atol=1e-6)
    assert result.stop_reason == "converged"


@pytest.mark.parametrize(("p", "regularization"), [(1, None), (1.3, None), (2, ("l1", 0.05))])
def test_lm_minimizes_the_loss_that_was_asked_for(p, regularization):
    from scipy.optimize import minimize

    x, y = regression(inputs=2)
    y[:8] += 20  # so that least squares would end far away
    weight = regularization[1] if regularization else 0

    def truth(w):
        return np.mean(abs(x.numpy() @ w[:2] + w[2] - y[:, 0].numpy()) ** p) + weight * sum(abs(w))

    best = minimize(truth, np.zeros(3), method="Nelder-Mead", tol=1e-12).fun
    loss = {"name": "minkowski", "p": p}
    model, stop = nn.Linear(2, 1).double(), Stop(max_epochs=500)
    result = train(model, x, y, "lm", loss=loss, regularization=regularization, stop=stop)
    assert result.loss == pytest.approx(best, rel=1e-5)


def test_staged_gives_each_algorithm_its_share_of_the_epochs():
    model, (x, y) = perceptron([4, 6, 1]), regression()
    shares = {"adam": 0.75, "lm": 0.25}
    result = train(model, x, y, "staged", shares=shares, period=10, stop=Stop(max_epochs=40))
    assert (result.epochs, result.matrix_evaluations) == (40, 10)
    assert result.loss < 0.1 * result.history[0].loss


def test_staged_ends_when_no_stage_can_progress():
    model, (x, y) = nn.Linear(4, 1).double(), regression()
    result = train(model, x, y, "staged", shares={"cg": 1, "lm": 1}, stop=Stop())
    assert result.stop_reason == "converged"


@pytest.mark.parametrize("settings", [{"line_search_fn": "strong_wolfe"}, {"lr": 0.5}])
def test_an_optimizer_with_a_closure_follows_its_own_course(settings):
    ours, (x, y) = perceptron([4, 6, 1]), regression()
    model = deepcopy(ours)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=4, **settings)

    def closure():
        optimizer.zero_grad()
        loss = plain_loss(model, x, y)
        loss.backward()
        return loss

    for _ in range(3):
        optimizer.step(closure)
    train(ours, x, y, torch.optim.LBFGS, max_iter=4, stop=Stop(max_epochs=3), **settings)
    assert_close(ours.state_dict(), model.state_dict(), rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithm_goes_on_from_its_saved_state(name):
    algorithm = build(name, {name: {"batch_size": None} if name in ("sgd", "adam") else {}})
    model, (x, y) = perceptron([4, 6, 1]), regression()
    objective, other = (objective_of(deepcopy(model), x, y)[0] for _ in range(2))
    state = algorithm.start(objective)
    for _ in range(5):
        algorithm.step(objective, state)

    restored, other.parameters = pickle.loads(pickle.dumps(state)), objective.parameters
    other.evaluate()
    for _ in range(5):
        assert algorithm.step(other, restored) == pytest.approx(algorithm.step(objective, state))
    assert_close(other.parameters, objective.parameters, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("schedule", "scheduler", "settings"),
    [
        ("cosine", lr_scheduler.CosineAnnealingLR, {"T_max": 150}),
        (
            "plateau",
            lr_scheduler.ReduceLROnPlateau,
            {"factor": 0.5, "patience": 39, "threshold": 0},
        ),
    ],
)
def test_schedules_on_all_the_rows_match_torchs(schedule, scheduler, settings):
    """At this rate the loss goes back and forth, until the rate is lowered."""
    ours, x = nn.Linear(1, 1, bias=False).double(), torch.ones(3, 1).double()
    model = deepcopy(ours)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.001)
    scheduler, losses = scheduler(optimizer, **settings), []
    for _ in range(150):
        optimizer.zero_grad()
        (loss := plain_loss(model, x, 3 * x)).backward()
        optimizer.step()
        losses.append(loss.item())
        scheduler.step(*losses[-1:] * (schedule == "plateau"))
    own = {"learning_rate": 1.001, "momentum": 0, "batch_size": None, "schedule": schedule}
    result = train(ours, x, 3 * x, "sgd", stop=Stop(max_epochs=150), **own)
    assert [epoch.loss for epoch in result.history[1:]] == pytest.approx(losses, rel=1e-6)
    assert losses[-1] < 1e-9 < losses[1]
