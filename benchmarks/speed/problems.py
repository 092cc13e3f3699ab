"""Physics-informed problems: `minimize` and `harness.optim` beside torch's and JAX's optimizers."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from math import inf, pi
from statistics import median
from time import perf_counter
from typing import Any

import jax
import optax
import torch
from jax import numpy as jnp
from torch import nn

from harness import Problem, Stop, minimize, optim
from harness.problems.burgers import burgers
from harness.problems.poisson import poisson

# The last two were not looked at while the code was written.
PROBLEMS = {
    "Poisson": poisson,
    "Burgers": burgers,
    "Poisson, 400 points, 1-24-24-1": partial(poisson, 400, (24, 24)),
    "Burgers, 2,500 points, 2-20-20-20-1, viscosity 0.02": partial(burgers, 2500, (20,) * 3, 0.02),
}
OURS = ("ssbroyden", "lm", "bfgs")
_ADAM_STEPS, _LBFGS_STEPS, _STEPS = 2000, 2000, 300


def _closure(optimizer: torch.optim.Optimizer, network: nn.Module, problem: Problem) -> Any:
    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        loss = sum(part.square().mean() for part in problem.residuals(network))
        loss.backward(inputs=list(network.parameters()))
        return loss

    return closure


def _torch_lbfgs(network: nn.Module, problem: Problem, steps: int, history: int) -> None:
    """With its tolerances off, or it would stop far from its best."""
    settings = {"tolerance_grad": 0, "tolerance_change": 0, "line_search_fn": "strong_wolfe"}
    optimizer = torch.optim.LBFGS(
        network.parameters(), max_iter=steps, max_eval=10 * steps, history_size=history, **settings
    )
    optimizer.step(_closure(optimizer, network, problem))


def _adam_then_lbfgs(network: nn.Module, problem: Problem) -> None:
    adam = torch.optim.Adam(network.parameters(), fused=True)
    closure = _closure(adam, network, problem)
    for _ in range(_ADAM_STEPS):
        adam.step(closure)
    _torch_lbfgs(network, problem, _LBFGS_STEPS, history=50)


def _seconds(call: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    started = perf_counter()
    call(*arguments, **keywords)
    return perf_counter() - started


def _time_to(goal: float, start: nn.Module, problem: Problem, algorithm: str) -> float:
    """A first run finds the epoch that reaches the error; a second, unwatched, is timed whole."""
    run = partial(minimize, algorithm=algorithm, residuals=problem.residuals)
    stop = Stop(max_epochs=5000, max_seconds=60)
    found = run(deepcopy(start), stop=stop, callback=lambda end: problem.error(end.model) <= goal)
    if found.stop_reason != "interrupted":
        return inf
    return _seconds(run, deepcopy(start), stop=Stop(max_epochs=found.epochs))


def to_the_peers_error(problem: Problem, seeds: int) -> list[float]:
    """Medians: the peer's error and seconds, and how many times as fast each of ours gets there."""
    rows = []
    for seed in range(seeds):
        torch.manual_seed(seed)
        theirs = deepcopy(start := problem.model())
        seconds, error = _seconds(_adam_then_lbfgs, theirs, problem), problem.error(theirs)
        rows.append([error, seconds, *(seconds / _time_to(error, start, problem, a) for a in OURS)])
    return [median(column) for column in zip(*rows, strict=True)]


@partial(jax.jit, static_argnums=0)
def _by_optax(name: str, weights: Any, x: Any) -> Any:
    """Poisson's problem as one compiled loop, with u'' by forward mode, which is JAX's fastest."""

    def u(weights: Any, x: Any) -> Any:
        for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            x = jnp.tanh(x @ matrix.T + bias)
        return x @ weights[-2].T + weights[-1]

    source = pi**2 * jnp.sin(pi * x) + 3 * pi**2 * jnp.sin(3 * pi * x)

    def loss(weights: Any) -> Any:
        def slope(function: Any) -> Any:
            return lambda x: jax.jvp(function, (x,), (jnp.ones_like(x),))[1]

        inside = slope(slope(partial(u, weights)))(x) + source
        return jnp.mean(inside**2) + jnp.mean(u(weights, jnp.array([[-1.0], [1.0]])) ** 2)

    solver = optax.lbfgs(memory_size=20) if name == "lbfgs" else optax.adam(1e-3)

    def step(_: Any, carried: Any) -> Any:
        weights, state = carried
        if name == "lbfgs":
            value, grad = optax.value_and_grad_from_state(loss)(weights, state=state)
            change, state = solver.update(
                grad, state, weights, value=value, grad=grad, value_fn=loss
            )
        else:
            change, state = solver.update(jax.grad(loss)(weights), state)
        return optax.apply_updates(weights, change), state

    return jax.lax.fori_loop(0, _STEPS, step, (weights, solver.init(weights)))[0]


def step_times(seeds: int) -> Iterator[tuple[str, float]]:
    """The seconds of one step on Poisson's problem, set-up included, by each route."""
    jax.config.update("jax_enable_x64", True)
    problem = poisson()

    def in_jax(name: str, network: nn.Module) -> None:
        weights = [jnp.asarray(weight.detach().numpy()) for weight in network.parameters()]
        jax.block_until_ready(_by_optax(name, weights, jnp.linspace(-1, 1, 100)[:, None]))

    def in_a_loop(kind: Any, iterations: int, network: nn.Module, **settings: Any) -> None:
        optimizer = kind(network.parameters(), max_iter=iterations, **settings)
        closure = _closure(optimizer, network, problem)
        for _ in range(_STEPS // iterations):
            optimizer.step(closure)

    ours = partial(minimize, residuals=problem.residuals, stop=Stop(max_epochs=_STEPS))
    wolfe = {"history_size": 20, "line_search_fn": "strong_wolfe", "max_eval": 25}
    routes: dict[str, Callable[[nn.Module], object]] = {
        "L-BFGS: minimize": partial(ours, algorithm="lbfgs"),
        "L-BFGS: JAX, Optax": partial(in_jax, "lbfgs"),
        "L-BFGS: torch.optim, one call": lambda net: _torch_lbfgs(net, problem, _STEPS, 20),
        "L-BFGS: harness.optim, max_iter=20": partial(in_a_loop, optim.LBFGS, 20),
        "L-BFGS: torch.optim, max_iter=1": partial(in_a_loop, torch.optim.LBFGS, 1, **wolfe),
        "L-BFGS: harness.optim": partial(in_a_loop, optim.LBFGS, 1),
        "Adam: minimize": partial(ours, algorithm="adam"),
        "Adam: JAX, Optax": partial(in_jax, "adam"),
    }
    for name, route in routes.items():
        times = []
        for seed in range(seeds + 1):  # the first is for compiling and recording
            torch.manual_seed(seed)
            times.append(_seconds(route, problem.model()) / _STEPS)
        yield name, median(times[1:])
