"""Small networks and problems, and each loss written plainly for autograd."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from harness.objective.chunks import Rows
from harness.objective.table import TableObjective
from harness.replay import Replayer
from harness.replay.native.backend import Native
from harness.settings.defaults import algorithm_definitions
from harness.settings.loss import Loss, Regularization
from harness.training.train import network_of

# Whatever has a file in conf/algorithm is tested; those made of stages have their own tests.
ALGORITHMS = [name for name in algorithm_definitions() if name != "staged" and "_" not in name]


def perceptron(widths, activation=nn.Tanh, dtype=torch.float64, bias=True):
    layers = []
    for shape in pairwise(widths):
        layers += [nn.Linear(*shape, bias=bias, dtype=dtype, device="cpu"), activation()]
    return nn.Sequential(*layers[:-1])


def regression(rows=120, inputs=4, outputs=1, dtype=torch.float64):
    x = torch.randn(rows, inputs, dtype=dtype)
    return x, torch.tanh(x @ torch.randn(inputs, outputs, dtype=dtype))


def classification(rows=120, inputs=4, outputs=3, dtype=torch.float64):
    """One output holds 0 or 1; several are one-hot."""
    x, scores = regression(rows, inputs, outputs, dtype)
    return x, (scores > 0.3 if outputs == 1 else functional.one_hot(scores.argmax(1), outputs)).to(
        dtype
    )


def plain_error(name, outputs, y, p=1.5):
    squares = (outputs - y) ** 2
    if name == "weighted":
        classes = y[:, 0].long() if y.shape[1] == 1 else y.argmax(1)
        counts = classes.bincount()
        weights = len(y) / (counts.count_nonzero() * counts[classes].to(y.dtype))
        return (weights[:, None] * squares).mean()
    if name == "cross_entropy":
        binary = y.shape[1] == 1
        return (
            functional.binary_cross_entropy_with_logits if binary else functional.cross_entropy
        )(outputs, y)
    return {
        "sse": squares.sum(),
        "mse": squares.mean(),
        "nse": squares.sum() / ((y - y.mean(0)) ** 2).sum(),
        "minkowski": ((outputs - y).abs() ** p).mean(),
    }[name]


def plain_loss(model, x, y, name="mse", regularization="none", weight=0.01):
    power = {"none": None, "l1": 1, "l2": 2}[regularization]
    penalty = power and weight * sum((each.abs() ** power).sum() for each in model.parameters())
    return plain_error(name, model(x), y) + (penalty or 0)


def objective_of(model, x, y, loss="mse", regularization="none", autograd=False):
    """The objective, and where each of its parameters stands in the module's own order."""
    numbered = nn.utils.parameters_to_vector(model.parameters()).detach().clone()
    replay = Replayer(Native())
    with torch.no_grad():
        network = network_of(model, x, autograd, replay)
    order = torch.empty(len(numbered), dtype=torch.long)
    order[network.parameters.argsort()] = numbered.argsort()
    penalty = Regularization(name=regularization, weight=0.01)
    return TableObjective(network, Rows(x, y), Loss.checked(loss), penalty, replay), order
