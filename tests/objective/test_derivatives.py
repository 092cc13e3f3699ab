"""The objective against autograd, in float64."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call, jacrev
from torch.nn import functional
from torch.testing import assert_close

from harness.objective.autograd.network import AnyModule
from harness.objective.gauss_newton import Dual, Primal
from harness.objective.perceptron.network import Perceptron
from harness.settings.groups import ACTIVATIONS
from harness.settings.loss import LOSSES
from support.networks import (
    classification,
    objective_of,
    perceptron,
    plain_error,
    plain_loss,
    regression,
)

close = partial(assert_close, rtol=1e-9, atol=1e-11)


def random_case(seed, loss, activation):
    """Depths from none to three hidden layers, odd and even widths, some without biases."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    widths = random.integers(1, 7, seed % 4 + 2).tolist()
    model = perceptron(widths, activation, bias=random.random() < 0.8)
    if random.random() < 0.3:
        model.append(activation())
    problem = classification if loss in ("weighted", "cross_entropy") else regression
    return model, *problem(int(random.integers(70, 90)), widths[0], widths[-1])


def true_gauss_newton(model, x, y, loss):
    weights = dict(model.named_parameters())
    parts = jacrev(lambda each: functional_call(model, each, x).flatten())(weights)
    jacobian = torch.cat([part.flatten(1) for part in parts.values()], dim=1).detach()
    outputs = model(x).detach().flatten()
    if loss == "minkowski":
        floor = 1e-6 * y.std(correction=0)
        curvature = (
            1.5 * (outputs - y.flatten()).abs().clamp_min(floor) ** -0.5 / y.numel()
        ).diag()
    else:
        curvature = jacrev(jacrev(lambda each: plain_error(loss, each.view_as(y), y)))(outputs)
    return jacobian.T @ curvature @ jacobian


@pytest.fixture(params=["whole", "chunked"])
def chunks(request, monkeypatch):
    monkeypatch.setattr("harness.objective.gauss_newton.prefers_dual", lambda *_: False)
    if request.param == "chunked":
        for network in (Perceptron, AnyModule):
            monkeypatch.setattr(network, "chunk_rows", lambda self, for_matrix: 16)


@pytest.mark.parametrize("activation", ACTIVATIONS.values())
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.slow
def test_closed_form_matches_autograd_at_every_depth(loss, activation, chunks):
    for seed in range(4):
        seed += 4 * (LOSSES.index(loss) + 7 * len(activation))
        model, x, y = random_case(seed, loss, getattr(nn, activation))
        regularization = ("none", "l1", "l2")[seed % 3]
        check(model, x, y, loss, regularization, autograd=False)


@pytest.mark.parametrize("regularization", ["none", "l1", "l2"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("autograd", [False, True])
def test_every_loss_with_every_regularizer(loss, regularization, autograd, chunks):
    model, x, y = random_case(LOSSES.index(loss), loss, nn.Tanh)
    check(model, x, y, loss, regularization, autograd)


def check(model, x, y, loss, regularization, autograd):
    expected = plain_loss(model, x, y, loss, regularization)
    gradient = nn.utils.parameters_to_vector(torch.autograd.grad(expected, model.parameters()))
    matrix = true_gauss_newton(model, x, y, loss)
    objective, order = objective_of(deepcopy(model), x, y, loss, regularization, autograd)
    assert objective.network.kind == ("autograd" if autograd else "closed_form")
    with torch.no_grad():
        for _ in range(2):  # a replay must not depend on what the last one left in the buffers
            close(objective.value(), expected.item())
            close(objective.evaluate(), expected.item())
            close(objective.gradient, gradient[order])
            objective.update_curvature()
            close(objective.gauss_newton.form.matrix.triu(), matrix[order][:, order].triu())
    assert objective.replay.refusal is None


@pytest.mark.parametrize("loss", ["mse", "minkowski", "cross_entropy"])
@pytest.mark.parametrize("regularization", ["none", "l1", "l2"])
@pytest.mark.parametrize(("rows", "form"), [(6, Dual), (60, Primal)])
@pytest.mark.parametrize("autograd", [False, True])
@pytest.mark.slow
def test_damped_step_solves_the_system(loss, regularization, rows, form, autograd):
    model, (x, y) = perceptron([4, 7, 5, 3]), classification(rows)
    weights = nn.utils.parameters_to_vector(model.parameters()).detach()
    penalty = {"none": 0 * weights, "l1": 0.01 / weights.abs(), "l2": 0.02 + 0 * weights}
    matrix = true_gauss_newton(model, x, y, loss) + penalty[regularization].diag()
    objective, order = objective_of(model, x, y, loss, regularization, autograd)
    damping = torch.rand_like(weights) + 0.01
    with torch.no_grad():
        objective.evaluate()
        objective.update_curvature()
        objective.damped_step(100 * damping)  # a rejected step leaves the matrix fit for reuse
        step = objective.damped_step(damping)
    assert isinstance(objective.gauss_newton.form, form)
    close((matrix[order][:, order] + damping.diag()) @ step, objective.gradient)


def test_several_classification_targets_average_their_cross_entropies():
    model, (x, first) = perceptron([4, 5, 4]), classification()
    second = (x[:, :1] > 0).double()
    outputs = model(x)
    expected = functional.cross_entropy(outputs[:, :3], first)
    expected = (expected + functional.binary_cross_entropy_with_logits(outputs[:, 3:], second)) / 2
    gradient = nn.utils.parameters_to_vector(torch.autograd.grad(expected, model.parameters()))
    loss = {"name": "cross_entropy", "heads": [3, 1]}
    objective, order = objective_of(model, x, torch.cat([first, second], 1), loss)
    close(objective.evaluate(), expected.item())
    close(objective.gradient, gradient[order])


def test_class_numbers_and_given_class_weights():
    model, (x, y) = perceptron([4, 5, 3]), classification()
    weights = torch.tensor([1.0, 2.0, 7.0])[y.argmax(1), None]
    objective, _ = objective_of(model, x, y.argmax(1), {"name": "weighted", "weights": [1, 2, 7]})
    close(objective.value(), (weights * (model(x) - y) ** 2).mean().item())


def test_wide_inputs_and_several_threads_take_other_kernels_to_the_same_result():
    torch.set_num_threads(2)
    model, (x, y) = perceptron([300, 400, 2]), regression(700, 300, 2)
    expected = plain_loss(model, x, y)
    gradient = nn.utils.parameters_to_vector(torch.autograd.grad(expected, model.parameters()))
    objective, order = objective_of(model, x, y)
    close(objective.evaluate(), expected.item())
    close(objective.gradient, gradient[order])


@pytest.mark.parametrize("autograd", [False, True])
@pytest.mark.parametrize(("outputs", "given"), [(1, [1, 5]), (3, [1, 2, 7]), (3, "balanced")])
def test_cross_entropy_with_class_weights(outputs, given, autograd, chunks):
    model, (x, y) = perceptron([4, 5, outputs]), classification(outputs=outputs)
    classes = y.argmax(1) if outputs > 1 else y[:, 0].long()
    weights = len(y) / (3 * classes.bincount().double()) if given == "balanced" else given
    weights = torch.as_tensor(weights, dtype=torch.float64)

    def error(logits):
        logits = logits.view_as(y)
        logits = logits if outputs > 1 else functional.pad(logits, (1, 0))
        return functional.cross_entropy(logits, classes, weights, reduction="sum") / len(y)

    parts = jacrev(lambda each: functional_call(model, each, x).flatten())(
        dict(model.named_parameters())
    )
    jacobian = torch.cat([part.flatten(1) for part in parts.values()], dim=1).detach()
    logits = model(x).detach().flatten()
    matrix = jacobian.T @ jacrev(jacrev(error))(logits) @ jacobian
    loss = {"name": "cross_entropy", "weights": given}
    objective, order = objective_of(model, x, y, loss, autograd=autograd)
    with torch.no_grad():
        close(objective.evaluate(), error(logits).item())
        close(objective.gradient, (jacobian.T @ jacrev(error)(logits))[order])
        objective.update_curvature()
    close(objective.gauss_newton.form.matrix.triu(), matrix[order][:, order].triu())
