"""Every stopping criterion, and how a training ends by itself."""

from itertools import pairwise

import pytest
import torch
from torch import nn

from harness import Algorithm, InputError, Stop, train
from harness.algorithms.descent import Descent
from support.networks import ALGORITHMS, classification, perceptron, plain_loss, regression

FULL_BATCH = [name for name in ALGORITHMS if name not in ("sgd", "adam")]


class Scripted(Algorithm):
    """Sets a one-weight model to each of `weights` in turn."""

    weights: list[float]

    def epochs(self, objective):
        for weight in self.weights:
            objective.parameters.fill_(weight)
            yield objective.value()


def scripted(weights, stop, selection=False):
    """The loss is the weight squared, and the gradient twice the weight."""
    model = nn.Linear(1, 1, bias=False).double()
    nn.init.constant_(model.weight, 2)
    rows = torch.ones(1, 1).double(), torch.zeros(1, 1).double()
    result = train(
        model, *rows, Scripted(weights=weights), stop=stop, selection=(selection and rows) or None
    )
    return result, model.weight.item()


@pytest.mark.parametrize(
    ("criterion", "value", "epochs"),
    [
        ("max_epochs", 2, 2),
        ("max_epochs", 0, 0),
        ("max_seconds", 1e-9, 0),
        ("loss_goal", 0.25, 2),
        ("selection_goal", 0.2, 3),
        ("min_gradient", 0.7, 5),
        ("min_step", 0.06, 4),
        ("min_improvement", 0.1, 3),
        ("patience", 2, 7),
    ],
)
def test_each_criterion_stops_at_its_epoch_under_its_name(criterion, value, epochs):
    weights = [1, 0.5, 0.41, 0.36, 0.1, 0.9, 0.7, 1.5]
    result, _ = scripted(weights, Stop(**{criterion: value}), criterion == "selection_goal")
    assert (result.stop_reason, result.epochs) == (criterion, epochs)


def test_patience_keeps_the_weights_of_the_best_selection_error():
    errors = [1.0, 0.8, 0.81, 0.82, 0.83, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 0.1]
    result, weight = scripted([error**0.5 for error in errors], Stop(patience=5), selection=True)
    assert (result.stop_reason, result.epochs, result.best_epoch) == ("patience", 11, 6)
    assert weight**2 == pytest.approx(0.5) == result.selection_error == pytest.approx(result.loss)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_seven_epochs_are_seven_with_evaluations_counted_apart(algorithm):
    result = train(perceptron([4, 6, 1]), *regression(), algorithm, stop=Stop(max_epochs=7))
    assert [epoch.epoch for epoch in result.history] == list(range(8))
    assert result.epochs == 7 <= result.gradient_evaluations < result.evaluations
    assert all(a.seconds < b.seconds <= result.seconds for a, b in pairwise(result.history))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_goals_hold_for_the_model_that_is_returned(algorithm):
    model, (x, y) = perceptron([4, 6, 1]), regression()
    result = train(model, x, y, algorithm, stop=Stop(loss_goal=0.05, max_epochs=5000))
    assert result.stop_reason == "loss_goal"
    assert plain_loss(model, x, y) <= 0.05 < result.history[-2].loss
    result = train(model, x, y, algorithm, stop=Stop(min_gradient=0.02, max_epochs=5000))
    gradient = torch.autograd.grad(plain_loss(model, x, y), model.parameters())
    assert result.stop_reason == "min_gradient"
    assert nn.utils.parameters_to_vector(gradient).norm() <= 0.02


@pytest.mark.parametrize("selects", [False, True])
@pytest.mark.parametrize("loss", ["mse", "cross_entropy"])
@pytest.mark.parametrize("batch_size", [8, 1000])
def test_a_diverged_run_says_so_and_keeps_finite_weights(loss, selects, batch_size):
    model, (x, y) = perceptron([4, 6, 3], dtype=torch.float32), classification(dtype=torch.float32)
    before = plain_loss(model, x, y, loss).item()
    settings = {"learning_rate": 1e6, "batch_size": batch_size}
    result = train(model, x, y, "sgd", loss=loss, selection=(x, y) if selects else None, **settings)
    assert result.stop_reason == "diverged"
    assert result.loss == pytest.approx(plain_loss(model, x, y, loss).item(), rel=1e-5)
    assert result.loss <= before * (1 + 1e-5)


class Curve(nn.Module):
    def __init__(self, function, start):
        super().__init__()
        self.function, self.b = function, nn.Parameter(torch.tensor([start], dtype=torch.float64))

    def forward(self, x):
        return self.function(self.b, x)


@pytest.mark.parametrize("algorithm", [name for name in FULL_BATCH if name != "rprop"])
@pytest.mark.parametrize(
    ("function", "start", "truth"),
    [(lambda b, x: torch.log(b * x), 5.0, 1e-3), (lambda b, x: torch.exp(b * x), -3.0, 9.0)],
)
def test_a_trial_step_out_of_the_domain_is_shortened(algorithm, function, start, truth):
    x = torch.linspace(0.5, 2, 20).double()
    model = Curve(function, start)
    train(model, x, function(truth, x), algorithm, stop=Stop(max_epochs=500))
    assert model.b.item() == pytest.approx(truth, rel=1e-6)


@pytest.mark.parametrize("loss", ["mse", "nse", "minkowski"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_starting_at_the_optimum_stops_cleanly(algorithm, loss):
    model = perceptron([4, 6, 1])
    for weight in model.parameters():
        nn.init.zeros_(weight)
    x, y = regression()
    result = train(model, x, 0 * y, algorithm, loss=loss, stop=Stop(max_epochs=3))
    assert result.stop_reason == ("converged" if algorithm in FULL_BATCH else "max_epochs")
    assert result.loss == 0
    assert not any(weight.any() for weight in model.parameters())


@pytest.mark.parametrize("algorithm", [name for name in FULL_BATCH if name != "rprop"])
def test_a_false_gradient_is_a_stall_and_not_convergence(algorithm):
    model = Curve(lambda b, x: (2 * b.detach() - b) * x, 1.0)
    x = torch.ones(5).double()
    result = train(model, x, 3 * x, algorithm, stop=Stop(max_epochs=50))
    assert (result.stop_reason, result.epochs, model.b.item()) == ("stalled", 0, 1.0)


def test_a_failed_search_restarts_along_the_gradient():
    class Misguided(Descent):
        def turn(self, memory, line, parameters, gradient):
            return gradient

    result = train(perceptron([4, 6, 1]), *regression(), Misguided(), stop=Stop(max_epochs=20))
    assert result.epochs == 20
    assert all(a.loss > b.loss for a, b in pairwise(result.history))


@pytest.mark.parametrize("algorithm", ["cg", "bfgs", "lbfgs", "lm"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_without_criteria_training_ends_at_the_minimum(algorithm, dtype):
    model, (x, y) = perceptron([4, 2, 1], dtype=dtype), regression(dtype=dtype)
    noisy = y + 0.1 * torch.randn_like(y)
    result = train(model, x, noisy, algorithm, regularization=("l2", 1e-3), stop=Stop())
    assert result.stop_reason == "converged"


def test_a_bad_criterion_is_one_line():
    with pytest.raises(
        InputError, match=r"^unknown setting 'max_epoch'; did you mean 'max_epochs'\?$"
    ):
        Stop(max_epoch=3)


@pytest.mark.parametrize(("algorithm", "reason"), [("rprop", "converged"), ("adam", "stalled")])
def test_an_unreachable_goal_is_no_endless_loop(algorithm, reason):
    settings = {"learning_rate": 0.3} if algorithm == "adam" else {}
    x, y = regression(dtype=torch.float32)
    result = train(nn.Linear(4, 1), x, y, algorithm, stop=Stop(loss_goal=0), **settings)
    assert result.stop_reason == reason


@pytest.mark.parametrize("scales", [[1e4, 1e-2, 1, 1], [1e-6] * 4, [1e6] * 4])
@pytest.mark.parametrize("algorithm", ["cg", "scg", "bfgs", "lbfgs", "lm"])
def test_badly_scaled_inputs_are_solved_or_called_a_stall(algorithm, scales):
    x, y = regression(dtype=torch.float32)
    design = torch.cat([x, torch.ones_like(y)], dim=1).double()
    optimum = (design @ torch.linalg.lstsq(design, y.double()).solution - y).square().mean()
    result = train(
        nn.Linear(4, 1), x * torch.tensor(scales), y, algorithm, stop=Stop(max_epochs=500)
    )
    solved = result.loss < 1.02 * optimum
    assert solved or (algorithm != "lm" and result.stop_reason != "converged")


def test_rprop_neither_rests_nor_overshoots_its_way_to_a_false_stop():
    model, x = nn.Linear(1, 1, bias=False), torch.ones(3, 1)
    for slope in (3, 1e-4):
        nn.init.zeros_(model.weight)
        train(model, x, slope * x, "rprop", stop=Stop(min_step=1e-9, max_epochs=200))
        assert model.weight.item() == pytest.approx(slope, abs=2e-6)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_by_default_a_noisy_table_is_left_soon_after_its_best_epoch(algorithm):
    x, y = regression(200)
    y = y + torch.randn_like(y)
    result = train(
        perceptron([4, 20, 1]), x[:100], y[:100], algorithm, selection=(x[100:], y[100:])
    )
    assert result.stop_reason == "patience"
    most = 30 if algorithm == "lm" else 30 + result.best_epoch
    assert 10 <= result.epochs - result.best_epoch <= most


def test_patience_grows_with_the_time_that_progress_has_taken():
    def waited(improving):
        weights = [1 / (2 + epoch) for epoch in range(improving)] + [1.0] * 999
        result, _ = scripted(weights, Stop(patience="auto"), selection=True)
        return result.epochs - result.best_epoch

    assert waited(2) < waited(100) < waited(300) < 300 < waited(1200)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("algorithm", FULL_BATCH)
@pytest.mark.slow
def test_separable_classes_end_normally(algorithm, seed):
    torch.manual_seed(seed)
    x = torch.randn(80, 2)
    x[:, 0] += 2 * x[:, 0].sign()
    y = (x[:, :1] > 0).float()
    model = perceptron([2, 20, 1], dtype=torch.float32)
    result = train(model, x, y, algorithm, loss="cross_entropy", selection=(x, y))
    assert result.stop_reason in ("converged", "patience", "max_epochs")
    assert result.loss < 1e-4
