"""`train` with losses of torch's, with weights for the rows, and with a callback."""

import time
from copy import deepcopy
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from harness import InputError, Stop, train
from harness.settings.loss import LOSSES
from support.networks import classification, objective_of, perceptron, regression

SHORT = {"stop": Stop(max_epochs=4), "seed": 0}


@pytest.mark.parametrize("objective", ["auto", "autograd"])
@pytest.mark.parametrize("algorithm", ["lbfgs", "lm", "adam"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("mse", nn.MSELoss()),
        ("mse", nn.MSELoss(reduction="none")),
        ("sse", lambda outputs, y: (outputs - y).square().sum()),
        ("cross_entropy", nn.CrossEntropyLoss),
    ],
)
@pytest.mark.slow
def test_torchs_losses_train_as_ours_do(ours, theirs, algorithm, objective, device):
    model, x, y = (each.to(device) for each in (perceptron([4, 5, 3]), *classification(300)))
    y = y.argmax(1) if ours == "cross_entropy" else y
    settings = SHORT | {"objective": objective, "selection": (x[:50], y[:50]), "engine": "replay"}
    if (ours, algorithm) == ("sse", "adam"):
        settings["epsilon"] = 1e-30  # their gradients differ by the number of outputs
    expected, found = (
        train(deepcopy(model), x, y, algorithm, loss=loss, **settings) for loss in (ours, theirs)
    )
    assert found.eager_reason is None
    assert (found.loss, found.selection_error) == pytest.approx(
        (expected.loss, expected.selection_error), rel=1e-6
    )


@pytest.mark.parametrize(
    "loss",
    [
        nn.HuberLoss(delta=0.1),
        nn.L1Loss(),
        lambda outputs, y: functional.mse_loss(outputs, y).sqrt(),  # no sum over the rows
    ],
)
@pytest.mark.parametrize("algorithm", ["bfgs", "lm"])
def test_the_loss_is_the_functions_own_however_many_rows(loss, algorithm):
    model, (x, y) = perceptron([4, 30, 1]), regression(3000)
    before = loss(model(x), y).item()
    result = train(model, x, y[:, 0], algorithm, loss=loss, stop=Stop(max_epochs=10))
    assert result.loss == pytest.approx(loss(model(x), y).item())
    assert result.loss < before / 2


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize(
    "loss",
    [
        nn.MSELoss,
        lambda outputs, y: (outputs.squeeze() - y).square().mean(),
        lambda outputs, y: functional.mse_loss(outputs[:, 0], y),
        lambda outputs, y: (outputs - y).square().mean(),
    ],
)
def test_a_vector_is_never_broadcast_against_a_column(loss, shape):
    model, x = nn.Linear(2, 1).double(), torch.randn(50, 2, dtype=torch.float64)
    train(model, x, (2 * x[:, 0] + x[:, 1]).reshape(shape), loss=loss, stop=Stop(max_epochs=10))
    assert model.weight[0].tolist() == pytest.approx([2, 1], abs=1e-4)


@pytest.mark.parametrize("option", [{"weight": torch.tensor([1.0, 2, 5])}, {"ignore_index": 2}])
def test_weights_are_refused_for_a_loss_that_divides_by_its_own(option):
    x, y = torch.randn(90, 4), torch.arange(90) // 30
    with pytest.raises(InputError, match="plain mean or sum"):
        train(nn.Linear(4, 3), x, y, loss=nn.CrossEntropyLoss(**option), sample_weight=[1] * 90)


def test_lm_has_the_curvature_of_any_loss():
    model, (x, y) = nn.Linear(4, 3).double(), classification(50)
    loss = nn.CrossEntropyLoss(label_smoothing=0.2)
    objective, _ = objective_of(deepcopy(model), x, y.argmax(1), loss, autograd=True)
    with torch.no_grad():
        objective.evaluate()
        objective.update_curvature()
    hessian = torch.autograd.functional.hessian(
        lambda p: loss(x @ p[:12].view(3, 4).T + p[12:], y.argmax(1)), objective.parameters.clone()
    )
    assert_close(objective.gauss_newton.form.matrix.triu(), hessian.triu())


@pytest.mark.parametrize(
    "loss",
    [*LOSSES, nn.HuberLoss(), functional.mse_loss, partial(functional.l1_loss, reduction="sum")],
)
@pytest.mark.parametrize(
    ("algorithm", "objective"), [("bfgs", "auto"), ("lm", "auto"), ("lm", "autograd")]
)
@pytest.mark.slow
def test_whole_weights_are_repeated_rows(loss, algorithm, objective, device):
    model, x, y = (each.to(device) for each in (perceptron([4, 5, 3]), *classification(200)))
    weights = torch.randint(4, (200,)).to(device)
    many = [each.repeat_interleave(weights, 0) for each in (x, y)]
    settings = SHORT | {"loss": loss, "objective": objective, "regularization": "l2"}
    expected = train(deepcopy(model), *many, algorithm, selection=many, **settings)
    weighted = {"sample_weight": weights.tolist(), "selection": (x, y, weights)}
    found = train(model, x, y, algorithm, **weighted, **settings)
    assert (found.loss, found.selection_error) == pytest.approx(
        (expected.loss, expected.selection_error), rel=1e-5
    )


def test_rows_of_no_weight_teach_nothing_in_batches():
    model, (x, y) = perceptron([4, 5, 1]), regression(200)
    weights, spoilt = (torch.arange(200) % 2).double(), y.clone()
    spoilt[::2] = 1e3
    clean, found = (
        train(deepcopy(model), x, each, "sgd", sample_weight=weights, **SHORT)
        for each in (y, spoilt)
    )
    assert found.loss == clean.loss < clean.history[0].loss / 2


@pytest.mark.parametrize("objective", ["auto", "autograd"])
def test_a_callback_sees_the_weights_of_each_epoch_and_may_end_it(objective):
    model, (x, y), seen = perceptron([4, 5, 1]), regression(), []

    def watch(end):
        assert end.model is model
        seen.append((end.epoch, functional.mse_loss(model(x), y).item(), end.loss))
        return end.epoch == 5

    result = train(model, x, y, "bfgs", callback=watch, objective=objective)
    epochs, own, told = zip(*seen, strict=True)
    assert (result.stop_reason, epochs) == ("interrupted", tuple(range(6)))
    assert own == pytest.approx(told)


def test_a_callback_changes_neither_the_training_nor_its_time():
    layers = nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Dropout(0.3), nn.Linear(5, 1)
    model, (x, y), results = nn.Sequential(*layers).double(), regression(), []

    def meddle(end):
        end.model(x + 5)
        end.model.eval()
        busy_until = time.thread_time() + 0.03
        while time.thread_time() < busy_until:
            pass

    for callback in (None, meddle):
        torch.manual_seed(0)
        started = time.perf_counter()
        results.append(train(deepcopy(model), x, y, "adam", callback=callback, **SHORT))
    assert results[0].loss == results[1].loss
    assert results[1].seconds < time.perf_counter() - started - 5 * 0.03


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sample_weight": [1, 2]}, "has 2 values, but there are 6 rows"),
        ({"sample_weight": [1, 2, 3, 4, 5, -1]}, "from zero up"),
        ({"sample_weight": "abcdef"}, "must be numbers"),
        ({"sample_weight": [1] * 6, "loss": lambda a, b: (a - b).sum()}, "a value for each row"),
        ({"loss": lambda a, b: 1.0}, "must return a tensor"),
        ({"loss": nn.NLLLoss()}, r"cannot take outputs of shape \(6, 1\)"),
        ({"selection": torch.ones(6, 4)}, r"must be \(x, y\)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        train(nn.Linear(4, 1), torch.ones(6, 4), torch.ones(6, 1), **changes)
