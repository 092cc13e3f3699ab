"""Results that others have certified or published."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize
from torch import nn

from harness import Stop, train
from harness.study.measure.peak_memory import peak_bytes
from support import nist, public_data
from support.networks import perceptron, plain_loss

pytestmark = pytest.mark.slow

NIST = [
    "BoxBOD",
    "Chwirut2",
    "DanWood",
    "Gauss1",
    "Hahn1",
    "Kirby2",
    "Lanczos3",
    "MGH09",
    "Misra1a",
    "Thurber",
]
PROBEN = ["cancer1", "card1", "diabetes1", "building2"]


def fitted(problem, start, algorithm):
    model = problem.model(start)
    result = train(model, problem.x, problem.y, algorithm, loss="sse", stop=Stop(max_epochs=2000))
    return model, result


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("name", NIST)
def test_lm_reaches_the_certified_residual(name, start):
    problem = nist.read(public_data(f"nist/{name}.dat"))
    _, result = fitted(problem, start, "lm")
    assert result.loss == pytest.approx(problem.residual, rel=1e-6, abs=0)
    assert result.stop_reason == "converged"


@pytest.mark.parametrize("start", [0, 1])
def test_lm_gets_six_digits_of_parameters_far_apart_in_size(start):
    problem = nist.read(public_data("nist/Misra1a.dat"))
    model, _ = fitted(problem, start, "lm")
    assert model.b.tolist() == pytest.approx(problem.certified, rel=1e-6, abs=0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_bfgs_solves_as_many_as_scipys():
    ours = theirs = 0
    for problem in (nist.read(public_data(f"nist/{name}.dat")) for name in NIST):
        for start in (0, 1):
            ours += abs(fitted(problem, start, "bfgs")[1].loss / problem.residual - 1) < 1e-6

            def loss_and_gradient(point, problem=problem):
                model = nist.Formula(problem.text, point)
                loss = (model(problem.x) - problem.y).square().sum()
                return loss.item(), torch.autograd.grad(loss, model.b)[0].numpy()

            options = {"maxiter": 2000, "gtol": 0}
            found = minimize(loss_and_gradient, problem.starts[start], jac=True, options=options)
            theirs += abs(found.fun / problem.residual - 1) < 1e-6
    assert ours >= theirs >= 15


def proben(name, dtype):
    """Inputs and targets of the training, validation and test rows."""
    path = public_data(f"proben1/{name}.dt")
    header = [int(line.split("=")[1]) for line in path.read_text().splitlines()[:7]]
    rows = torch.from_numpy(np.loadtxt(path, skiprows=7)).to(dtype)
    return [part.split([sum(header[:2]), sum(header[2:4])], 1) for part in rows.split(header[4:])]


@pytest.mark.parametrize("algorithm", ["cg", "bfgs", "lbfgs", "lm"])
@pytest.mark.parametrize("name", PROBEN)
def test_linear_network_reaches_the_least_squares_optimum(name, algorithm):
    x, y = proben(name, torch.float64)[0]
    design = np.c_[x, np.ones(len(x))]
    optimum = np.mean((design @ np.linalg.lstsq(design, y.numpy())[0] - y.numpy()) ** 2)
    result = train(
        perceptron([x.shape[1], y.shape[1]]), x, y, algorithm, stop=Stop(max_epochs=5000)
    )
    assert result.loss == pytest.approx(optimum, rel=1e-8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_lm_on_a_rank_deficient_table(dtype):
    x, y = proben("card1", dtype)[0]
    result = train(perceptron([51, 2], dtype=dtype), x, y, "lm", stop=Stop(max_epochs=100))
    assert round(100 * result.loss, 2) == 9.82


@pytest.mark.parametrize("algorithm", ["cg", "bfgs", "lbfgs", "lm", "rprop"])
@pytest.mark.parametrize("name", PROBEN)
def test_published_networks_generalize_as_published(name, algorithm):
    table = pd.read_csv(public_data("proben1/published_results.csv"))
    published = table.set_index(["problem", "network"]).loc[name, "no_shortcut"]
    (x, y), selection, test = proben(name, torch.float32)
    hidden = [width for width in (published["hidden1"], published["hidden2"]) if width]
    errors = []
    for _ in range(5):
        model = perceptron([x.shape[1], *map(int, hidden), y.shape[1]], nn.Softsign, torch.float32)
        train(model, x, y, algorithm, selection=selection)
        errors.append(100 * plain_loss(model, *test).item())
    assert np.mean(errors) <= published["test_sep_mean"] + 2 * published["test_sep_sd"]


def test_lm_memory_stays_near_its_matrix_where_the_jacobian_would_be_gigabytes():
    table = pd.read_csv(public_data("tables/letterdata.csv"))
    x = torch.tensor(table.iloc[:, 1:].to_numpy("float32")) / 8 - 1
    y = torch.tensor(table["letter"].factorize()[0])
    model, results = perceptron([16, 64, 26], dtype=torch.float32), []

    def one_epoch():
        results.append(train(model, x, y, "lm", loss="cross_entropy", stop=Stop(max_epochs=1)))

    matrix = 4 * sum(weight.numel() for weight in model.parameters()) ** 2
    assert matrix < peak_bytes(one_epoch, x.device, count_arrays=True) < 3.5 * matrix
    assert results[0].loss < results[0].history[0].loss
