"""Any module, with every algorithm, and on any device."""

from copy import deepcopy

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from harness import Algorithm, InputError, Stop, train
from harness.settings.loss import LOSSES
from support.networks import (
    ALGORITHMS,
    classification,
    objective_of,
    perceptron,
    plain_loss,
    regression,
)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.outer, self.unused = nn.Linear(4, 4), nn.Linear(4, 1), nn.Linear(2, 2)

    def forward(self, x):
        return self.outer(x + torch.tanh(self.inner(x))).squeeze()


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = nn.LSTM(1, 3, batch_first=True), nn.Linear(12, 1)

    def forward(self, x):
        return self.head(self.cell(x[..., None])[0].flatten(1))


class Branching(Residual):
    def forward(self, x):
        return super().forward(x) if x.abs().max() < 100 else x[:, 0]


class AlwaysNoisy(Residual):
    def forward(self, x):
        # Drawn on the CPU, so that every device trains on the same noise.
        return super().forward(functional.dropout(x.cpu(), 0.05, training=True).to(x.device))


def with_layer(layer):
    return nn.Sequential(nn.Linear(4, 8), layer, nn.Tanh(), nn.Linear(8, 1))


def convolutional():
    layers = nn.Unflatten(1, (1, 2, 2)), nn.Conv2d(1, 3, 2, padding=1), nn.Tanh(), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(27, 1))


MODULES = {
    "residual": Residual,
    "convolutional": convolutional,
    "dropout": lambda: with_layer(nn.Dropout(0.2)),
    "batch norm": lambda: with_layer(nn.BatchNorm1d(8)),
    "recurrent": Recurrent,
    "branching": Branching,
    "always noisy": AlwaysNoisy,
}


def rate_for(algorithm):
    return {"learning_rate": 0.03} if algorithm in ("sgd", "adam") else {}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("kind", MODULES)
@pytest.mark.slow
def test_every_algorithm_trains_every_kind_of_module(kind, algorithm, device):
    # A batch of one row is left over.
    x, y = (each.to(device) for each in regression(65, dtype=torch.float32))
    model, stop = MODULES[kind]().to(device), Stop(max_epochs=10 if algorithm == "lm" else 40)
    result = train(model, x, y, algorithm, stop=stop, **rate_for(algorithm))
    assert result.objective == "autograd"
    assert result.epochs == stop.max_epochs
    assert model.training
    assert all(weight.grad is None for weight in model.parameters())
    model, x, y = model.cpu(), x.cpu(), y.cpu()
    outputs = Residual.forward(model, x) if kind == "always noisy" else model.eval()(x)
    error = functional.mse_loss(outputs.flatten(), y.flatten()).item()
    assert error < 0.4 * y.var()
    if kind != "always noisy":
        assert result.loss == pytest.approx(error, rel=1e-4, abs=1e-10)  # float32's rounding


@pytest.mark.parametrize("algorithm", ["lbfgs", "lm", "adam"])
def test_batch_norm_statistics_belong_to_the_weights_that_are_kept(algorithm):
    model, (x, y) = MODULES["batch norm"]().double(), regression()
    selection = x[:30] + 0.3, y[:30]
    result = train(
        model,
        x,
        y,
        algorithm,
        selection=selection,
        stop=Stop(patience=3, max_epochs=200),
        **rate_for(algorithm),
    )
    assert result.best_epoch < result.epochs
    assert plain_loss(model.eval(), *selection).item() == pytest.approx(result.selection_error)
    assert model[1].momentum == 0.1
    if algorithm != "adam":
        assert_close(model[1].running_mean, model[0](x).mean(0))


def test_dropout_acts_on_mini_batches_and_not_in_a_line_search():
    x, y = regression()
    for algorithm, differs in (("adam", True), ("lbfgs", False)):
        dropping = with_layer(nn.Dropout(0.5)).double()
        plain = deepcopy(dropping)
        plain[1] = nn.Identity()
        losses = [
            train(m, x, y, algorithm, stop=Stop(max_epochs=5), seed=0).loss
            for m in (dropping, plain)
        ]
        assert (losses[0] != pytest.approx(losses[1], rel=1e-6)) == differs


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_frozen_parameters_and_layers_stay_as_they_are(algorithm):
    model = MODULES["batch norm"]().double()
    model[0].requires_grad_(False)
    model[1].eval().requires_grad_(False)
    before = deepcopy(model)
    train(model, *regression(), algorithm, regularization="l2", stop=Stop(max_epochs=3))
    assert_close(model[:2].state_dict(), before[:2].state_dict(), rtol=0, atol=0)
    assert not torch.equal(model[3].weight, before[3].weight)


@pytest.mark.parametrize("tracks", [True, False])
def test_lm_differentiates_through_the_batch_statistics(tracks):
    model = with_layer(nn.BatchNorm1d(8, track_running_stats=tracks)).double()
    model.append(nn.BatchNorm1d(1, affine=False).double())
    (x, y), reference = regression(), deepcopy(model)
    rows = [torch.autograd.grad(reference(x)[row, 0], reference.parameters()) for row in range(120)]
    jacobian = torch.stack([nn.utils.parameters_to_vector(row) for row in rows])
    objective, _ = objective_of(model, x, y, "sse", autograd=True)
    with torch.no_grad():
        objective.evaluate()
        objective.update_curvature()
    assert_close(objective.gauss_newton.form.matrix.triu(), (2 * jacobian.T @ jacobian).triu())


def test_watching_the_gradient_leaves_batch_norm_alone():
    model, (x, y) = MODULES["batch norm"]().double(), regression()
    stops = Stop(max_epochs=5), Stop(max_epochs=5, min_gradient=0)
    assert (
        len({train(deepcopy(model), x, y, "adam", stop=stop, seed=0).loss for stop in stops}) == 1
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_module_that_writes_to_its_inputs_spoils_no_rows(algorithm):
    x, y = regression()
    kept, layer = x.clone(), nn.Linear(4, 1).double()
    models = [nn.Sequential(nn.ELU(inplace=inplace), deepcopy(layer)) for inplace in (True, False)]
    first, second = (train(m, x, y, algorithm, stop=Stop(max_epochs=4), seed=0) for m in models)
    assert first.loss == pytest.approx(second.loss)
    assert torch.equal(x, kept)


def test_a_layer_that_updates_itself_is_left_to_mini_batches():
    model, rows = (
        with_layer(nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))).double(),
        regression(),
    )
    with pytest.raises(InputError, match="only mini-batch algorithms"):
        train(model, *rows, "lbfgs")
    train(model, *rows, "adam", stop=Stop(max_epochs=30))
    assert torch.linalg.matrix_norm(model[1].weight, 2).item() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("context", [torch.inference_mode, lambda: torch.autocast("cpu")])
@pytest.mark.parametrize("algorithm", ["lbfgs", "lm", "adam"])
def test_the_callers_modes_change_nothing(context, algorithm):
    model, (x, y) = Residual(), regression(dtype=torch.float32)
    settings = {"stop": Stop(max_epochs=4), "seed": 0}
    expected = train(deepcopy(model), x, y, algorithm, **settings).loss
    with context():
        assert train(model, x, y, algorithm, **settings).loss == expected


@pytest.mark.parametrize("algorithm", ["lbfgs", "lm"])
def test_sparse_embeddings_of_integer_inputs(algorithm):
    model, x = (
        nn.Sequential(nn.Embedding(5, 1, sparse=True), nn.Flatten()),
        torch.arange(20)[:, None] % 5,
    )
    assert train(model, x, x.float() ** 2, algorithm, stop=Stop(max_epochs=20)).loss < 1e-6


def test_an_optimizer_may_replace_the_weights_and_clear_the_gradients():
    class Replacing(torch.optim.Optimizer):
        def __init__(self, parameters, lr=0.1):
            super().__init__(parameters, {"lr": lr})

        def step(self, closure):
            self.zero_grad()
            closure()
            for weight in self.param_groups[0]["params"]:
                weight.data = weight.data - 0.1 * weight.grad

    model, (x, y) = perceptron([4, 4, 1]), regression()
    result = train(model, x, y, Replacing, selection=(x, 0.3 * y), stop=Stop(max_epochs=60))
    assert 0 < result.best_epoch < result.epochs == 60
    assert plain_loss(model, x, 0.3 * y).item() == pytest.approx(result.selection_error)


def hooked():
    model = perceptron([4, 4, 1])
    model[0].register_forward_hook(lambda _module, _inputs, outputs: 2 * outputs)
    return model


def tied():
    layer = nn.Linear(4, 4)
    return nn.Sequential(layer, nn.Tanh(), layer, nn.Linear(4, 1)).double()


class Doubling(nn.Sequential):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    ("build", "objective"),
    [
        (hooked, "autograd"),
        (tied, "autograd"),
        (lambda: Doubling(*perceptron([4, 4, 1])), "autograd"),
        (lambda: perceptron([4, 4, 1], lambda: nn.ELU(0.5)), "autograd"),
        (
            lambda: nn.Sequential(perceptron([4, 4]), nn.ReLU(True), perceptron([4, 1])),
            "closed_form",
        ),
    ],
)
def test_the_closed_form_is_used_only_where_it_is_the_model(build, objective):
    model, (x, y) = build(), regression()
    result = train(model, x, y, "lm", stop=Stop(max_epochs=5))
    assert result.objective == objective
    assert all(type(weight) is nn.Parameter for weight in model.parameters())
    assert result.loss == pytest.approx(plain_loss(model, x, y).item())


@pytest.mark.parametrize("objective", ["auto", "autograd"])
def test_an_error_in_training_leaves_the_best_weights_in_the_same_tensors(objective):
    class Crashing(Algorithm):
        def epochs(self, target):
            target.evaluate()
            target.parameters.sub_(0.01 * target.gradient)
            yield target.value()
            target.parameters.fill_(torch.nan)
            raise KeyboardInterrupt

    model, (x, y) = perceptron([4, 4, 1]), regression()
    before, address = plain_loss(model, x, y), model[0].weight.data_ptr()
    with pytest.raises(KeyboardInterrupt):
        train(model, x, y, Crashing(), objective=objective)
    assert plain_loss(model, x, y) < before
    assert model[0].weight.data_ptr() == address


@pytest.mark.parametrize("objective", ["auto", "autograd"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.slow
def test_no_tensor_lands_on_the_default_device(algorithm, objective):
    """With `meta` as the default, a tensor made without its device fails as it would on a GPU."""
    for loss in LOSSES:
        for rows in (5, 150):
            model, (x, y) = perceptron([4, 5, 4, 3]), classification(rows)
            settings = {"loss": loss, "regularization": "l1", "objective": objective, "seed": 0}
            settings |= {
                "selection": (x, y),
                "stop": Stop(max_epochs=2, min_step=0, min_gradient=0),
            }
            expected = train(deepcopy(model), x, y.argmax(1), algorithm, **settings).loss
            with torch.device("meta"):
                assert train(model, x, y.argmax(1), algorithm, **settings).loss == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.slow
def test_the_closed_form_gives_the_same_replayed_and_eager_as_on_a_gpu(algorithm):
    for loss in LOSSES:
        model, (x, y) = perceptron([4, 5, 4, 3]), classification(150)
        settings = {"loss": loss, "stop": Stop(max_epochs=3), "seed": 0}
        with torch.device("meta"):
            replayed = train(deepcopy(model), x, y, algorithm, engine="replay", **settings)
        expected = train(model, x, y, algorithm, engine="eager", **settings).loss
        assert (replayed.eager_reason, replayed.loss) == (None, pytest.approx(expected, rel=1e-6))


X, Y = torch.ones(6, 4), torch.ones(6, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"algorithm": "lbgfs"}, "did you mean 'lbfgs'"),
        ({"algorithm": "adam", "learning_rat": 1}, "did you mean 'learning_rate'"),
        ({"algorithm": "lm", "learning_rate": 1}, "unknown setting 'learning_rate'"),
        ({"algorithm": "sgd", "batch_size": 0}, "batch_size: should be greater than 0"),
        ({"algorithm": torch.optim.AdamW, "weight_decy": 1}, "did you mean 'weight_decay'"),
        ({"loss": 2}, "give a function or one of sse, mse"),
        ({"loss": "msee"}, "did you mean 'mse'"),
        ({"loss": {"name": "minkowski", "p": 3}}, "loss.p"),
        ({"loss": "cross_entropy", "y": 2 * Y}, "needs classes"),
        ({"x": X.double()}, "x is torch.float64, but the model is torch.float32"),
        ({"x": X[:, :3]}, r"cannot take rows of shape \(3,\)"),
        ({"x": X.numpy()}, "must be a torch.Tensor"),
        ({"x": X / 0}, "x holds NaN or infinite"),
        ({"y": Y[:5]}, "6 rows, but y has 5"),
        ({"y": X}, "1 outputs, but y has 4"),
        ({"selection": (X[:0], Y[:0])}, "selection x has no rows"),
        ({"stop": Stop(selection_goal=0.1)}, "needs selection rows"),
        ({"model": nn.Linear(4, 1).requires_grad_(False)}, "no trainable parameters"),
        ({"model": nn.Linear(4, 10**6), "algorithm": "bfgs"}, "about 100 TB for 5,000,000"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        train(**{"model": nn.Linear(4, 1), "x": X, "y": Y, "algorithm": "gd"} | changes)
