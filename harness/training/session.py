"""What `train` and `minimize` share: reading their arguments, and the state that they run in."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, Self, get_args

import torch
from torch import nn

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import algorithm_from
from harness.common.errors import InputError, unknown
from harness.objective.base import ModuleObjective
from harness.objective.network import Weights
from harness.replay import Replayer
from harness.replay.overhead import observed_by
from harness.settings.defaults import option
from harness.settings.stop import Stop
from harness.training.checks import check_model
from harness.training.loop import Loop, Training
from harness.training.precision import full_precision
from harness.training.stopping import Epoch, Interrupt
from harness.training.stopwatch import Stopwatch

Engine = Literal["auto", "replay", "eager"]
AnyAlgorithm = str | Algorithm | Callable[..., Any]
_SHORT_ROWS = 512  # visited in all


class EpochEnd(NamedTuple):
    """What a callback is given. Epoch 0 is the start."""

    epoch: int
    seconds: float
    loss: float
    selection_error: float  # NaN without selection rows
    model: nn.Module  # with the weights that it has now, in evaluation mode
    algorithm: str = ""  # in a study
    repeat: int = 0


Callback = Callable[[EpochEnd], object]


class Session(ExitStack):
    """One training of a module, on so many `rows` an epoch."""

    def __init__(
        self,
        model: nn.Module,
        algorithm: AnyAlgorithm,
        settings: dict[str, Any],
        stop: Stop | None,
        engine: Engine,
        tf32: bool,
    ) -> None:
        super().__init__()
        method = algorithm_from(algorithm, settings)
        self.stop = Stop.checked(option("stop", "default") if stop is None else stop, "stop")
        self.algorithm = method.within(self.stop.max_epochs)
        if engine not in get_args(Engine):
            raise unknown("engine", engine, get_args(Engine))
        self.weights = check_model(model)
        self._model, self._engine, self._tf32 = model, engine, tf32
        self._device = self.weights[0].device

    def __enter__(self) -> Self:
        self.enter_context(torch.inference_mode(False))
        self.enter_context(torch.no_grad())
        self.enter_context(full_precision(self._device, self._tf32))
        self._stopwatch = Stopwatch(self._device.type == "cpu")
        self.enter_context(observed_by(self._stopwatch.paused))
        return self

    def replayer(self, rows: int) -> Replayer:
        """For a training that visits so many rows an epoch."""
        reason = self._why_eager(rows)
        replay = (
            Replayer(refusal=reason) if reason else self.enter_context(Replayer.on(self._device))
        )
        self.callback(replay.forget)
        return replay

    def hold(self, network: Weights) -> None:
        """Release the network at the end, and refuse one that the algorithm cannot train."""
        self.callback(network.release)
        if network.self_updating and not all(s.uses_batches() for s in self.algorithm.stages()):
            raise InputError(
                f"the model updates {network.self_updating!r} as it trains, so its loss is no"
                " fixed function of its weights: only mini-batch algorithms can train it"
            )

    def run(
        self,
        objective: Any,
        selection_error: Callable[[], float] | None,
        callback: Callback | None,
        referee: Interrupt | None,
    ) -> Training:
        """Train until a criterion is met, or the callback or a study's referee ends it."""
        if self.stop.selection_goal is not None and selection_error is None:
            raise InputError("stop.selection_goal needs selection rows")
        interrupt = referee if callback is None else self._calling(callback, objective, referee)
        parts = self.algorithm, objective, self.stop, selection_error, self._stopwatch
        return Loop(*parts, interrupt).run()

    def _calling(
        self, callback: Callback, objective: ModuleObjective, referee: Interrupt | None
    ) -> Interrupt:
        if not callable(callback):
            raise InputError(f"callback must be a function, not {type(callback).__name__}")

        def interrupt(now: Epoch, operations: int) -> bool:
            with self._stopwatch.paused(is_overhead=False):
                objective.settle()
                with objective.network.lent(), torch.enable_grad():
                    wants_end = bool(callback(EpochEnd(*now, self._model)))
            return bool(referee and referee(now, operations)) or wants_end

        return interrupt

    def _why_eager(self, rows: int) -> str | None:
        """Only the arguments decide, so that a call gives the same bits whatever ran before it."""
        if self._engine == "eager":
            return "that was asked for"
        if self.algorithm.needs_autograd():
            return "the optimizer's step is its own"
        if self._device.type not in (("cpu",) if self._engine == "auto" else ("cpu", "cuda")):
            return f"replay is off on {self._device.type}"
        epochs = self.stop.max_epochs
        is_short = epochs is not None and epochs * rows <= _SHORT_ROWS
        return "it is too short to repay recording" if self._engine == "auto" and is_short else None
