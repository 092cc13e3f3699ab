"""A user's network is trained and stored as it is meant, or refused by name."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

from harness import load_model
from harness.common.errors import InputError
from support.studies import houses, quick

X = np.random.default_rng(0).uniform(0, 3, 150)
TABLES = {
    "two": pd.DataFrame({"x": X, "y": X > 1.5}),
    "three": pd.DataFrame({"x": X, "y": np.array(list("abc"))[X.astype(int)]}),
    "numbers": houses(),
}


class EndsIn(nn.Module):
    def __init__(self, inputs, outputs, last):
        super().__init__()
        self.linear, self.last = nn.Linear(inputs, outputs), last

    def forward(self, x):
        return self.last(self.linear(x))


def studied(table, model, **settings):
    stop = {"max_epochs": 60}
    return quick(TABLES[table], model=model, algorithms=["lbfgs"], repeats=1, stop=stop, **settings)


@pytest.mark.parametrize(
    ("table", "last", "loss", "name"),
    [
        ("three", nn.Softmax(1), "auto", "Softmax"),
        ("three", lambda y: y.softmax(-1).reshape(len(y), -1), "auto", "Softmax"),
        ("three", nn.Sigmoid(), "auto", "Sigmoid"),
        ("three", nn.LogSoftmax(1), "mse", "LogSoftmax"),
        ("two", lambda y: torch.sigmoid(y).squeeze(1), "auto", "Sigmoid"),
        ("two", lambda y: torch.sigmoid(y).clamp(1e-6, 1 - 1e-6), "auto", "Sigmoid"),
        ("two", nn.LogSoftmax(1), "auto", "LogSoftmax"),
        ("two", nn.Softmax(1), "mse", "Softmax"),
        ("numbers", nn.Sigmoid(), "auto", "Sigmoid"),
    ],
)
def test_a_last_layer_that_would_distort_the_outputs_is_named(table, last, loss, name):
    with pytest.raises(InputError, match=f"ends in {name},"):
        studied(table, lambda inputs, outputs: EndsIn(inputs, outputs, last), loss=loss)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "last", "loss"),
    [
        ("three", nn.LogSoftmax(1), "auto"),
        ("three", nn.Softmax(1), "mse"),
        ("two", nn.Sigmoid(), "mse"),
        ("two", lambda y: y * y.sigmoid() - (-y) * (-y).sigmoid(), "auto"),
    ],
)
def test_a_last_layer_that_suits_the_loss_gives_sure_probabilities(table, last, loss):
    study = studied(table, lambda inputs, outputs: EndsIn(inputs, outputs, last), loss=loss)
    predicted = study.model.predict({"x": [0.0, 3.0]}, probabilities=True)
    assert predicted.iloc[0, 1] > 0.95 and predicted.iloc[1, -1] > 0.95


def doubled_forward(module):
    module.forward = (lambda self, x: 2 * type(self).forward(self, x)).__get__(module)


@pytest.mark.slow
@pytest.mark.parametrize("part", [lambda net: net, lambda net: net[0], lambda net: net[0][0]])
@pytest.mark.parametrize(
    "change",
    [
        lambda module: module.register_forward_hook(lambda _, x, y: 2 * y),
        lambda module: module.register_forward_pre_hook(lambda _, x: 2 * x[0]),
        doubled_forward,
    ],
)
def test_a_sequential_with_a_hook_asks_for_its_builder_and_predicts_the_same(
    tmp_path, part, change
):
    def build(inputs, outputs):
        network = nn.Sequential(nn.Sequential(nn.Linear(inputs, 3)), nn.Linear(3, outputs))
        change(part(network))
        return network

    model = studied("numbers", build).model
    model.save(tmp_path)
    with pytest.raises(InputError, match="--model"):
        load_model(tmp_path)
    loaded = load_model(tmp_path, model=build)
    pd.testing.assert_frame_equal(loaded.predict(houses()), model.predict(houses()))
