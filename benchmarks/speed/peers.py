"""The Python peers. Each trains `model` in place for so many epochs, set as it runs fastest."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import jax_peers
import numpy as np
import torch
import torch_levenberg_marquardt as tlm
import torchmin
from cases import Case
from scipy.optimize import least_squares
from sklearn.neural_network import MLPClassifier, MLPRegressor
from torch import Tensor, nn

Criterion = Callable[[Tensor, Tensor], Tensor]
BATCH = 32
RATES = {"adam": 1e-3, "sgd": 0.01}


def torch_lbfgs(model: nn.Module, case: Case, epochs: int) -> None:
    # SciPy's memory of 10, because torch's default of 100 makes each step several times slower.
    settings = {"history_size": 10, "line_search_fn": "strong_wolfe", "max_eval": 10 * epochs}
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=epochs, **settings)

    def closure() -> Tensor:
        optimizer.zero_grad()
        loss = case.criterion(model(case.x), case.y)
        loss.backward()
        return loss

    optimizer.step(closure)


def minimize(method: str, model: nn.Module, case: Case, epochs: int) -> None:
    optimizer = torchmin.Minimizer(model.parameters(), method=method, max_iter=epochs)

    def closure() -> Tensor:
        optimizer.zero_grad()
        return case.criterion(model(case.x), case.y)

    optimizer.step(closure)


def lm_steps(model: nn.Module, x: Tensor, y: Tensor) -> Iterator[None]:
    loss = tlm.loss.MSELoss() if y.is_floating_point() else tlm.loss.CrossEntropyLoss()
    # Cholesky, because its default of QR is slower.
    module = tlm.training.LevenbergMarquardtModule(model, loss, solve_method="cholesky")
    while not module.training_step(x, y)[2]:
        yield


def torch_lm(model: nn.Module, case: Case, epochs: int) -> None:
    list(islice(lm_steps(model, case.x, case.y), epochs))


def batch_epochs(
    optimizer: torch.optim.Optimizer, model: nn.Module, x: Tensor, y: Tensor, criterion: Criterion
) -> Iterator[None]:
    while True:
        # Index tensors, because a DataLoader would cost more than the step.
        for rows in torch.randperm(len(x), device=x.device).split(BATCH):
            optimizer.zero_grad()
            criterion(model(x[rows]), y[rows]).backward()
            optimizer.step()
        yield


def torch_optimizer(name: str, model: nn.Module, rate: float, fused: bool) -> torch.optim.Optimizer:
    if name == "adam":
        return torch.optim.Adam(model.parameters(), rate, fused=fused)
    return torch.optim.SGD(model.parameters(), rate, momentum=0.9, fused=fused)


def torch_batches(name: str, fused: bool, model: nn.Module, case: Case, epochs: int) -> None:
    optimizer = torch_optimizer(name, model, RATES[name], fused)
    list(islice(batch_epochs(optimizer, model, case.x, case.y, case.criterion), epochs))


@torch.no_grad()
def scikit_learn(solver: str, model: nn.Sequential, case: Case, epochs: int) -> None:
    linears = list(model[::2])
    starts = iter(linears)

    class SameStart(MLPRegressor if case.shape.loss == "mse" else MLPClassifier):
        def _init_coef(self, *_: object) -> tuple[np.ndarray, np.ndarray]:
            linear = next(starts)
            return linear.weight.T.numpy().copy(), linear.bias.numpy().copy()

    peer = SameStart(
        hidden_layer_sizes=case.shape.widths[1:-1],
        activation=case.shape.activation,
        solver=solver,
        alpha=0,
        batch_size=BATCH,
        learning_rate_init=RATES.get(solver, 1),
        nesterovs_momentum=False,
        max_iter=epochs,
        tol=0,
        n_iter_no_change=epochs,
    )
    with warnings.catch_warnings(action="ignore"):
        peer.fit(case.x.numpy(), case.y.numpy().squeeze())
    for linear, weight, bias in zip(linears, peer.coefs_, peer.intercepts_, strict=True):
        linear.weight.copy_(torch.from_numpy(weight.T))
        linear.bias.copy_(torch.from_numpy(bias))


@torch.no_grad()
def scipy_least_squares(method: str, model: nn.Sequential, case: Case, epochs: int) -> None:
    """One tanh layer and one output, with the Jacobian written out in NumPy."""
    x, y = case.x.numpy(), case.y.numpy()[:, 0]
    inputs, units, _ = case.shape.widths
    ends = np.cumsum([inputs * units, units, units])

    def hidden_and_top(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights, biases, top, _ = np.split(point, ends)
        return np.tanh(x @ weights.reshape(units, inputs).T + biases), top

    def residuals(point: np.ndarray) -> np.ndarray:
        hidden, top = hidden_and_top(point)
        return hidden @ top + point[-1] - y

    def jacobian(point: np.ndarray) -> np.ndarray:
        hidden, top = hidden_and_top(point)
        slopes = (1 - hidden**2) * top
        by_weight = (slopes[:, :, None] * x[:, None]).reshape(len(x), -1)
        return np.hstack([by_weight, slopes, hidden, np.ones((len(x), 1))])

    start = nn.utils.parameters_to_vector(model.parameters()).numpy()
    found = least_squares(residuals, start, jacobian, method=method, max_nfev=epochs, x_scale=1.0)
    nn.utils.vector_to_parameters(torch.from_numpy(found.x), model.parameters())


PEERS = {
    ("lbfgs", "torch.optim"): torch_lbfgs,
    ("lbfgs", "scikit-learn"): partial(scikit_learn, "lbfgs"),
    ("bfgs", "pytorch-minimize"): partial(minimize, "bfgs"),
    ("cg", "pytorch-minimize"): partial(minimize, "cg"),
    ("lm", "torch-levenberg-marquardt"): torch_lm,
    ("lm", "SciPy lm"): partial(scipy_least_squares, "lm"),
    ("lm", "SciPy trf"): partial(scipy_least_squares, "trf"),
}
for _name in RATES:
    PEERS[_name, "torch.optim"] = partial(torch_batches, _name, False)
    PEERS[_name, "torch.optim fused"] = partial(torch_batches, _name, True)
    PEERS[_name, "scikit-learn"] = partial(scikit_learn, _name)
    PEERS[_name, "JAX, Optax"] = partial(jax_peers.by_batches, _name, RATES[_name])
for _name in ("cg", "bfgs", "lbfgs", "lm"):
    PEERS[_name, "JAX, Optimistix"] = partial(jax_peers.by_optimistix, _name)
PEERS["lbfgs", "JAX, Optax"] = jax_peers.by_optax_lbfgs
