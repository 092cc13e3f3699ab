"""Optimistix and Optax on a network of one tanh layer, compiled once and then reused."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any

import equinox as eqx
import jax
import lineax
import numpy as np
import optax
import optimistix as optx
import torch
from cases import Case
from jax import numpy as jnp
from torch import nn

BATCH = 32
_NEVER = {"rtol": 0.0, "atol": 0.0}
_SOLVERS = {
    "gd": optx.GradientDescent(0.1, **_NEVER),
    "cg": optx.NonlinearCG(**_NEVER),
    "bfgs": optx.BFGS(**_NEVER),
    "lbfgs": optx.LBFGS(**_NEVER),
    "lm": optx.LevenbergMarquardt(**_NEVER, linear_solver=lineax.Normal(lineax.Cholesky())),
}


def _array(tensor: torch.Tensor) -> Any:
    """On the tensor's own device."""
    return (
        jnp.from_dlpack(tensor.detach()) if tensor.is_cuda else jnp.asarray(tensor.detach().numpy())
    )


def weights_of(model: nn.Module) -> list[Any]:
    return [_array(weight) for weight in model.parameters()]


def residuals(weights: list[Any], x: Any, y: Any) -> Any:
    return jnp.tanh(x @ weights[0].T + weights[1]) @ weights[2].T + weights[3] - y


@jax.jit
def mean_squared_error(weights: list[Any], x: Any, y: Any) -> Any:
    return jnp.mean(residuals(weights, x, y) ** 2)


def _optimizer(name: str, rate: Any) -> Any:
    return optax.adam(rate) if name == "adam" else optax.sgd(rate, momentum=0.9)


@cache
def adam_or_sgd_epoch(name: str) -> Callable[..., Any]:
    @jax.jit
    def epoch(weights: Any, state: Any, rate: float, x: Any, y: Any, order: Any) -> Any:
        def step(carried: Any, batch: Any) -> Any:
            gradient = jax.grad(mean_squared_error)(carried[0], *batch)
            change, state = _optimizer(name, rate).update(gradient, carried[1])
            return (optax.apply_updates(carried[0], change), state), None

        rows = order[: len(order) // BATCH * BATCH].reshape(-1, BATCH)
        return jax.lax.scan(step, (weights, state), (x[rows], y[rows]))[0]

    return epoch


def _loss(weights: Any, rows: Any) -> Any:
    return mean_squared_error(weights, *rows), None


def _residuals(weights: Any, rows: Any) -> Any:
    return residuals(weights, *rows), None


@eqx.filter_jit
def _begin(name: str, weights: Any, rows: Any) -> Any:
    function = _residuals if name == "lm" else _loss
    shapes = jax.eval_shape(function, weights, rows)
    return _SOLVERS[name].init(function, weights, rows, {}, *shapes, frozenset())


def _one_step(name: str, weights: Any, state: Any, rows: Any) -> Any:
    function = _residuals if name == "lm" else _loss
    return _SOLVERS[name].step(function, weights, rows, {}, state, frozenset())[:2]


_step = eqx.filter_jit(_one_step)


def epochs(name: str, model: nn.Module, rate: float, x: Any, y: Any) -> Iterator[Any]:
    """The weights after each epoch."""
    weights = weights_of(model)
    if name in _SOLVERS:
        state = _begin(name, weights, (x, y))
        while True:
            weights, state = _step(name, weights, state, (x, y))
            yield weights
    epoch, state = adam_or_sgd_epoch(name), _optimizer(name, rate).init(weights)
    shuffler = np.random.default_rng(0)
    while True:
        weights, state = epoch(weights, state, rate, x, y, shuffler.permutation(len(x)))
        yield weights


@eqx.filter_jit
def _solved(name: str, weights: Any, rows: Any, steps: Any) -> Any:
    carried, fixed = eqx.partition((weights, _begin(name, weights, rows)), eqx.is_array)

    def step(_: Any, carried: Any) -> Any:
        return eqx.filter(_one_step(name, *eqx.combine(carried, fixed), rows), eqx.is_array)

    return eqx.combine(jax.lax.fori_loop(0, steps, step, carried), fixed)[0]


@jax.jit
def _by_lbfgs(weights: Any, x: Any, y: Any, steps: int) -> Any:
    solver, loss = optax.lbfgs(), partial(mean_squared_error, x=x, y=y)

    def step(_: Any, carried: Any) -> Any:
        weights, state = carried
        value, grad = optax.value_and_grad_from_state(loss)(weights, state=state)
        change, state = solver.update(grad, state, weights, value=value, grad=grad, value_fn=loss)
        return optax.apply_updates(weights, change), state

    return jax.lax.fori_loop(0, steps, step, (weights, solver.init(weights)))[0]


@torch.no_grad()
def _store(model: nn.Module, weights: list[Any]) -> None:
    for own, trained in zip(model.parameters(), weights, strict=True):
        own.copy_(torch.from_dlpack(trained.block_until_ready()))


def by_optimistix(name: str, model: nn.Module, case: Case, steps: int) -> None:
    """The whole training is one compiled loop."""
    rows = _array(case.x), _array(case.y)
    _store(model, _solved(name, weights_of(model), rows, jnp.asarray(steps)))


def by_optax_lbfgs(model: nn.Module, case: Case, steps: int) -> None:
    """The whole training is one compiled loop."""
    _store(model, _by_lbfgs(weights_of(model), _array(case.x), _array(case.y), steps))


def by_batches(name: str, rate: float, model: nn.Module, case: Case, count: int) -> None:
    """Each epoch is one compiled call, and leaves out the rows of a last, short batch."""
    rows = _array(case.x), _array(case.y)
    _store(model, next(islice(epochs(name, model, rate, *rows), count - 1, None)))
