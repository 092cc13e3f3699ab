"""A whole study on one core, against the scripts that a user would write on the peers.

All get the same splits, starting weights, learning-rate search and stopping rule. Only trainpick
also measures memory and decides. Compiling is timed, and imports only in trainpick's worker.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from math import inf
from statistics import median
from time import perf_counter
from typing import Any

import jax_peers
import torch
import torchmin
from jax import numpy as jnp
from peers import batch_epochs, lm_steps, torch_optimizer
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from harness import Algorithm, compare
from harness.algorithms.catalog import search_of
from harness.settings.study import Settings
from harness.study.measure.trainer import starting_network
from harness.study.plans.base import Plan
from harness.study.plans.planning import plan_of

STUDY = {"dataset": "friedman"}


class OverError(Exception):
    """Ends a peer's own loop."""


class Watch:
    """Early stopping: called after each epoch with the selection error and a way to score."""

    def __init__(self, max_epochs: int, algorithm: Algorithm) -> None:
        self.left, self.patience, self.waited, self.epoch = max_epochs, algorithm.patience, 0, 0
        self.error, self.best = inf, None

    def __call__(self, error: float, keep: Callable[[], Any]) -> None:
        self.left, self.waited, self.epoch = self.left - 1, self.waited + 1, self.epoch + 1
        if error < self.error:
            self.error, self.best, self.waited = error, keep(), 0
        if (
            not self.left
            or self.waited >= self.patience(self.epoch - self.waited)
            or error != error
        ):
            raise OverError


def with_torch(name: str, model: nn.Module, rate: float, parts: list[Any], watch: Watch) -> float:
    (x, y), selection, test = ([torch.from_numpy(each) for each in part] for part in parts)

    @torch.no_grad()
    def check(*_: object) -> None:
        error = mse_loss(model(selection[0]), selection[1]).item()
        watch(error, lambda: {key: value.clone() for key, value in model.state_dict().items()})

    def loss(backward: bool = True) -> Tensor:
        model.zero_grad()
        value = mse_loss(model(x), y)
        return (backward and value.backward()) or value

    with suppress(OverError):
        if name in ("cg", "bfgs"):
            peer = torchmin.Minimizer(model.parameters(), name, max_iter=watch.left, callback=check)
            peer.step(partial(loss, False))
        elif name in ("gd", "lbfgs"):
            settings = {"max_iter": 1, "max_eval": 25, "history_size": 10}
            optimizer = (
                torch.optim.LBFGS(model.parameters(), line_search_fn="strong_wolfe", **settings)
                if name == "lbfgs"
                else torch.optim.SGD(model.parameters(), 0.1, fused=True)
            )
            while True:
                check(optimizer.step(loss))
        elif name == "lm":
            list(map(check, lm_steps(model, x, y)))
        else:
            optimizer = torch_optimizer(name, model, rate, fused=True)
            list(map(check, batch_epochs(optimizer, model, x, y, mse_loss)))
    if watch.best is None:
        return inf
    model.load_state_dict(watch.best)
    return mse_loss(model(test[0]), test[1]).item() / test[1].var(correction=0).item()


def with_jax(name: str, model: nn.Module, rate: float, parts: list[Any], watch: Watch) -> float:
    training, selection, test = ([jnp.asarray(each) for each in part] for part in parts)
    with suppress(OverError):
        for weights in jax_peers.epochs(name, model, rate, *training):
            watch(float(jax_peers.mean_squared_error(weights, *selection)), weights.copy)
    if watch.best is None:
        return inf
    return float(jax_peers.mean_squared_error(watch.best, *test) / test[1].var())


def script(fit: Callable[..., float], plan: Plan) -> float:
    """The best median EPR."""
    settings = plan.settings
    errors: dict[str, list[float]] = {name: [] for name in settings.algorithms}
    for problem in map(plan.repeat, range(settings.repeats)):
        start = starting_network(plan.recipe, problem.seed, *plan.widths)
        parts = [problem.training, problem.selection, problem.test]
        for name in errors:
            trials = {}
            for rate in search_of(name, {}).get("learning_rate", ()):
                trials[rate] = Watch(settings.tuning.max_epochs, plan.algorithms[name])
                fit(name, deepcopy(start), rate, parts, trials[rate])
            rate = min(trials, key=lambda each: trials[each].error, default=0.0)
            watch = Watch(settings.stop.max_epochs, plan.algorithms[name])
            errors[name].append(fit(name, deepcopy(start), rate, parts, watch))
    return min(map(median, errors.values()))


def contenders() -> Iterator[tuple[str, float, float]]:
    plan = plan_of(Settings.of(STUDY))

    def ours(workers: int, with_model: bool = False) -> float:
        # The scripts train no final model, and nor does a study whose limit nothing can meet.
        limits = {} if with_model else {"urv": 1}
        runs = compare(progress=False, workers=workers, limits=limits, **STUDY).runs
        return runs.groupby("algorithm")["epr"].median().min()

    for name, study in (
        ("trainpick, in a worker that it starts", partial(ours, 1)),
        ("trainpick, in the calling process", partial(ours, 0)),
        ("the same, with the model and its card", partial(ours, 0, with_model=True)),
        ("a script on Optimistix and Optax", partial(script, with_jax, plan)),
        ("a script on the PyTorch peers", partial(script, with_torch, plan)),
    ):
        started = perf_counter()
        epr = study()
        yield name, perf_counter() - started, epr
