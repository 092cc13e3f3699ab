"""`train`: fit a module with one algorithm."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, Literal, get_args

import torch
from torch import Tensor, nn

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build, definition_of
from harness.algorithms.staged import Staged
from harness.common.errors import InputError, unknown
from harness.objective.autograd.network import AnyModule
from harness.objective.chunks import Rows
from harness.objective.network import Network
from harness.objective.perceptron.layers import layers_of
from harness.objective.perceptron.network import Perceptron
from harness.objective.table import TableObjective
from harness.replay import Replayer
from harness.replay.overhead import observed_by
from harness.settings.defaults import option
from harness.settings.loss import LOSSES, Loss, Regularization
from harness.settings.stop import Stop
from harness.training.capacity import require_room
from harness.training.checks import check_model, check_rows
from harness.training.loop import Loop, Training
from harness.training.precision import full_precision
from harness.training.stopping import Interrupt
from harness.training.stopwatch import Stopwatch

Engine = Literal["auto", "replay", "eager"]
_SHORT_ROWS = 512  # visited in all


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
    engine: Engine = "auto",
    tf32: bool = False,
    interrupt: Interrupt | None = None,
    **settings: Any,
) -> Training:
    """Fit `model` in place, on the tensors as given, in their dtype and on their device.

    `algorithm` is a name, an `Algorithm` or a `torch.optim`-style class, and `settings` are its
    own, such as `learning_rate`. Without `stop`, a study's default criteria apply. With
    `selection` rows, the model ends at its best error on them. `seed` fixes the order of the
    batches, which otherwise follows `torch.manual_seed`. `interrupt(epoch, operations)` is asked
    after each epoch whether to end there.
    """
    method = _algorithm(algorithm, settings)
    error_term = Loss.checked(loss, "loss")
    penalty = Regularization.checked(regularization, "regularization")
    stop = _criteria(stop, selection is not None)
    method = method.within(stop.max_epochs)
    if error_term.name == "auto":
        raise unknown("loss", "auto", LOSSES)
    if penalty.name == "auto":
        raise unknown("regularization", "auto", ("none", "l1", "l2"))
    if objective not in ("auto", "autograd"):
        raise unknown("objective", objective, ("auto", "autograd"))
    if engine not in get_args(Engine):
        raise unknown("engine", engine, get_args(Engine))
    weights = check_model(model)
    check_rows(x, y, weights[0], "")
    if selection is not None:
        check_rows(*selection, weights[0], "selection ", like=x)
    require_room(method, weights, y.numel())
    if seed is None:
        seed = int(torch.randint(2**62, (), device="cpu")) if method.uses_batches() else 0

    rows, held_out = Rows(x, y), selection and Rows(*selection)
    only_batches = method.uses_batches() and not isinstance(method, Staged)
    with ExitStack() as context:
        context.enter_context(torch.inference_mode(False))
        context.enter_context(torch.no_grad())
        context.enter_context(full_precision(x.device, tf32))
        stopwatch = Stopwatch(x.is_cpu)
        context.enter_context(observed_by(stopwatch.paused))
        reason = _why_eager(engine, method, stop, x)
        replay = (
            Replayer(refusal=reason) if reason else context.enter_context(Replayer.on(x.device))
        )
        context.callback(replay.forget)
        network = network_of(model, x, objective == "autograd" or method.needs_autograd(), replay)
        context.callback(network.release)
        if network.self_updating and not only_batches:
            raise InputError(
                f"the model updates {network.self_updating!r} as it trains, so its loss is no"
                " fixed function of its weights: only mini-batch algorithms can train it"
            )
        table = TableObjective(network, rows, error_term, penalty, replay, seed)
        selection_error = held_out and table.error_on(held_out)
        return Loop(method, table, stop, selection_error, stopwatch, interrupt).run()


def network_of(model: nn.Module, x: Tensor, autograd: bool, replay: Replayer) -> Network:
    """The closed form of the model if it has one and may use it, else autograd's."""
    layers = None if autograd else layers_of(model)
    # Rows of another shape are left to the module itself, to handle or to refuse.
    if layers and x.shape[1:] == (layers[0][0].in_features,) and x.is_floating_point():
        return Perceptron(layers, len(x), replay.is_eager)
    return AnyModule(model, x.detach())


def _why_eager(engine: Engine, algorithm: Algorithm, stop: Stop, x: Tensor) -> str | None:
    """Only the arguments decide, so that a call gives the same bits whatever ran before it."""
    if engine == "eager":
        return "that was asked for"
    if algorithm.needs_autograd():
        return "the optimizer's step is its own"
    if x.device.type not in ("cpu", "cuda"):
        return f"replay is off on {x.device.type}"
    is_short = stop.max_epochs is not None and stop.max_epochs * len(x) <= _SHORT_ROWS
    return "it is too short to repay recording" if engine == "auto" and is_short else None


def _algorithm(given: str | Algorithm | Callable[..., Any], settings: dict[str, Any]) -> Algorithm:
    if isinstance(given, Algorithm):
        return given.checked(dict(given) | settings, "algorithm") if settings else given
    if isinstance(given, str):
        # Only the class: the other settings in conf/ are a study's.
        name = given.strip().lower()
        return build(name, {name: {"_target_": definition_of(name, {})["_target_"], **settings}})
    name = getattr(given, "__name__", "optimizer")
    return build(name, {name: {"_target_": given, **settings}})


def _criteria(stop: Stop | None, has_selection: bool) -> Stop:
    stop = Stop.checked(option("stop", "default") if stop is None else stop, "stop")
    if stop.selection_goal is not None and not has_selection:
        raise InputError("stop.selection_goal needs selection rows")
    return stop
