"""`minimize`: lower a loss or residuals of the user's own with one algorithm."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from harness.common.errors import InputError
from harness.objective.function.objective import Function, FunctionObjective
from harness.objective.network import Mode
from harness.replay.overhead import overhead
from harness.settings.stop import Stop
from harness.training.capacity import require_room, state_bytes
from harness.training.loop import Training
from harness.training.session import AnyAlgorithm, Callback, Engine, Session
from harness.training.stopping import Interrupt

_USUAL_POINTS = 100


def minimize(
    model: nn.Module,
    algorithm: AnyAlgorithm = "lbfgs",
    *,
    loss: Callable[[Any], Tensor] | None = None,
    residuals: Callable[[Any], Any] | None = None,
    stop: Stop | None = None,
    keep_best: bool = False,
    callback: Callback | None = None,
    engine: Engine = "auto",
    tf32: bool = False,
    referee: Interrupt | None = None,
    **settings: Any,
) -> Training:
    """Change `model` in place so as to lower `loss(model)`, or the size of `residuals(model)`.

    The residuals are a tensor or a list of them, and their loss is the sum of each tensor's mean
    square. Either function may call `torch.autograd.grad`. With `keep_best`, an algorithm whose
    loss can rise, such as Adam, ends at its least loss. All else is as for `train`.
    """
    session = Session(model, algorithm, settings, stop, engine, tf32)
    function = function_of(model, loss, residuals)
    if session.algorithm.needs_curvature() and not function.gives_residuals:
        raise InputError("Levenberg-Marquardt needs residuals=, not loss=")
    with session:
        objective = FunctionObjective(function, session.replayer(_USUAL_POINTS))
        session.hold(objective.network)
        if any(stage.descends for stage in session.algorithm.stages()):
            objective.require_fixed()
        count = 1
        if session.algorithm.needs_curvature():
            with overhead():
                count = objective.network.in_mode(Mode.PREDICT, function.residual_count)()
        needed = state_bytes(session.algorithm, session.weights, count, has_rows=False)
        require_room(needed, session.weights)
        is_watched = keep_best and not all(each.descends for each in session.algorithm.stages())
        return session.run(
            objective, objective.watched_loss if is_watched else None, callback, referee
        )


def function_of(model: nn.Module, loss: Any, residuals: Any) -> Function:
    """Whichever of the two is given."""
    if (loss is None) == (residuals is None):
        raise InputError("give either loss or residuals, as a function of the model")
    name, given = ("residuals", residuals) if loss is None else ("loss", loss)
    if not callable(given):
        raise InputError(f"{name} must be a function of the model, not {type(given).__name__}")
    return Function(given, model, gives_residuals=loss is None)
