"""`train`: fit a module to rows of inputs and targets with one algorithm."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from harness.common.errors import InputError, unknown
from harness.data.row_weights import checked_weights
from harness.objective.autograd.network import AnyModule
from harness.objective.chunks import Rows
from harness.objective.network import Network
from harness.objective.perceptron.layers import layers_of
from harness.objective.perceptron.network import Perceptron
from harness.objective.table import TableObjective
from harness.replay import Replayer
from harness.settings.loss import LOSSES, Loss, Regularization
from harness.settings.stop import Stop
from harness.training.capacity import require_room, state_bytes
from harness.training.checks import check_rows
from harness.training.loop import Training
from harness.training.session import AnyAlgorithm, Callback, Engine, Session
from harness.training.stopping import Interrupt


def train(
    model: nn.Module,
    x: Tensor,
    y: Tensor,
    algorithm: AnyAlgorithm = "lbfgs",
    *,
    loss: str | Loss | Mapping[str, Any] | Callable[[Tensor, Tensor], Tensor] = "mse",
    sample_weight: Any = None,
    regularization: str | tuple[str, float] | Regularization | Mapping[str, Any] | None = None,
    stop: Stop | None = None,
    selection: Sequence[Any] | None = None,
    callback: Callback | None = None,
    seed: int | None = None,
    objective: Literal["auto", "autograd"] = "auto",
    engine: Engine = "auto",
    tf32: bool = False,
    referee: Interrupt | None = None,
    **settings: Any,
) -> Training:
    """Fit `model` in place, on the tensors as given, in their dtype and on their device.

    `algorithm` is a name, an `Algorithm` or a `torch.optim`-style class, and `settings` are its
    own, such as `learning_rate`. `loss` is a name, or any function of outputs and targets. Without
    `stop`, a study's default criteria apply. With `selection` rows, `(x, y)` or `(x, y, weights)`,
    the model ends at its best error on them. `callback` is called after each epoch, and ends the
    training by returning True. `seed` fixes the order of the batches, which otherwise follows
    `torch.manual_seed`. `referee` is a study's.
    """
    session = Session(model, algorithm, settings, stop, engine, tf32)
    method, weights = session.algorithm, session.weights
    error_term = Loss.checked(loss, "loss")
    penalty = Regularization.checked(regularization, "regularization")
    if error_term.name == "auto":
        raise unknown("loss", "auto", LOSSES)
    if penalty.name == "auto":
        raise unknown("regularization", "auto", ("none", "l1", "l2"))
    if objective not in ("auto", "autograd"):
        raise unknown("objective", objective, ("auto", "autograd"))
    rows = _checked((x, y, sample_weight), weights[0], "")
    held_out = None if selection is None else _checked(selection, weights[0], "selection ", x)
    if seed is None:
        seed = int(torch.randint(2**62, (), device="cpu")) if method.uses_batches() else 0

    with session:
        replay = session.replayer(len(x))
        network = network_of(model, x, objective == "autograd" or method.needs_autograd(), replay)
        session.hold(network)
        require_room(state_bytes(method, weights, len(x) * network.output_count), weights)
        table = TableObjective(network, rows, error_term, penalty, replay, seed)
        return session.run(table, held_out and table.error_on(held_out), callback, referee)


def network_of(model: nn.Module, x: Tensor, autograd: bool, replay: Replayer) -> Network:
    """The closed form of the model if it has one and may use it, else autograd's."""
    layers = None if autograd else layers_of(model)
    # Rows of another shape are left to the module itself, to handle or to refuse.
    if layers and x.shape[1:] == (layers[0][0].in_features,) and x.is_floating_point():
        return Perceptron(layers, len(x), replay.is_eager)
    return AnyModule(model, x.detach())


def _checked(given: Sequence[Any], weight: Tensor, role: str, like: Tensor | None = None) -> Rows:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError("selection must be (x, y) or (x, y, weights)")
    rows = Rows(*given)
    check_rows(rows.x, rows.y, weight, role, like)
    if rows.weights is None:
        return rows
    weights = checked_weights(rows.weights, len(rows.x), f"{role}sample_weight")
    return rows._replace(weights=torch.from_numpy(weights).to(weight))
