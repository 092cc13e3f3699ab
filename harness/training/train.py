"""`train`: fit a module with one algorithm."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from time import perf_counter
from typing import Any, Literal

import torch
from torch import Tensor, nn

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build
from harness.algorithms.staged import Staged
from harness.common.errors import InputError, unknown
from harness.objective.module import Module
from harness.objective.network import Network
from harness.objective.objective import Objective
from harness.objective.program import numpy_like_torch
from harness.objective.stack import Stack, layers_of
from harness.settings.defaults import option
from harness.settings.loss import LOSSES, Loss, Regularization
from harness.settings.stop import Stop
from harness.training.capacity import require_room
from harness.training.checks import check_model, check_rows
from harness.training.loop import Loop, Training
from harness.training.precision import full_precision


def train(
    model: nn.Module,
    x: Tensor,
    y: Tensor,
    algorithm: str | Algorithm | Callable[..., Any] = "lbfgs",
    *,
    loss: str | Loss | Mapping[str, Any] = "mse",
    regularization: str | tuple[str, float] | Regularization | Mapping[str, Any] | None = None,
    stop: Stop | None = None,
    selection: tuple[Tensor, Tensor] | None = None,
    seed: int | None = None,
    objective: Literal["auto", "autograd"] = "auto",
    tf32: bool = False,
    **settings: Any,
) -> Training:
    """Fit `model` in place, on the tensors as given, in their dtype and on their device.

    `algorithm` is a name, an `Algorithm` or a `torch.optim`-style class, and `settings` are its
    own, such as `learning_rate`. Without `stop`, a study's default criteria apply. With
    `selection` rows, the model ends at its best error on them. `seed` fixes the order of the
    batches, which otherwise follows `torch.manual_seed`.
    """
    method = _algorithm(algorithm, settings)
    error_term = Loss.checked(loss, "loss")
    penalty = Regularization.checked(regularization, "regularization")
    stop = _criteria(stop, selection is not None)
    if error_term.name == "auto":
        raise unknown("loss", "auto", LOSSES)
    if objective not in ("auto", "autograd"):
        raise unknown("objective", objective, ("auto", "autograd"))
    weights = check_model(model)
    check_rows(x, y, weights[0], "")
    if selection is not None:
        check_rows(*selection, weights[0], "selection ", like=x)
    require_room(method, weights, y.numel())
    if seed is None:
        seed = int(torch.randint(2**62, (), device="cpu")) if method.uses_batches() else 0

    with ExitStack() as context:
        context.enter_context(torch.inference_mode(False))
        for manager in (torch.no_grad(), numpy_like_torch(), full_precision(x.device, tf32)):
            context.enter_context(manager)
        started = perf_counter()
        network = network_of(model, x, objective == "autograd" or method.needs_autograd())
        context.callback(network.release)
        only_batches = method.uses_batches() and not isinstance(method, Staged)
        if network.self_updating and not only_batches:
            raise InputError(
                f"the model updates {network.self_updating!r} as it trains, so its loss is no"
                " fixed function of its weights: only mini-batch algorithms can train it"
            )
        target = Objective(network, x, y, error_term, penalty, seed, frugal=only_batches)
        selection_error = target.error_on(*selection) if selection else None
        return Loop(method, target, stop, selection_error, started).run()


def network_of(model: nn.Module, x: Tensor, autograd: bool) -> Network:
    """The closed form of the model if it has one and may use it, else autograd's."""
    layers = None if autograd else layers_of(model)
    # Rows of another shape are left to the module itself, to handle or to refuse.
    if layers and x.shape[1:] == (layers[0].linear.in_features,) and x.is_floating_point():
        return Stack(layers)
    return Module(model, x.detach())


def _algorithm(given: str | Algorithm | Callable[..., Any], settings: dict[str, Any]) -> Algorithm:
    if isinstance(given, Algorithm):
        return given.checked(dict(given) | settings, "algorithm") if settings else given
    if isinstance(given, str):
        name = given.strip().lower()
        return build(name, {name: settings} if settings else {})
    name = getattr(given, "__name__", "optimizer")
    return build(name, {name: {"_target_": given, **settings}})


def _criteria(stop: Stop | None, has_selection: bool) -> Stop:
    stop = Stop.checked(option("stop", "default") if stop is None else stop, "stop")
    if stop.selection_goal is not None and not has_selection:
        raise InputError("stop.selection_goal needs selection rows")
    return stop
