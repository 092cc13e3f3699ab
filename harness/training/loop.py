"""Runs an algorithm's epochs until a stopping criterion is met."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf, isfinite, nan
from time import perf_counter
from typing import NamedTuple

import torch

from harness.algorithms.base import Algorithm
from harness.common.errors import InputError
from harness.objective.network import Network
from harness.objective.objective import Objective
from harness.settings.stop import Stop, StopReason
from harness.training.diagnosis import why_no_progress

# Saturating units can keep a runaway loss finite for ever, so growth this large is divergence too.
_EXPLOSION = 1e3
_WILD_EPOCHS = 20  # in a row, since an adaptive step may overshoot and recover
# With no bound on its length, a training ends after this many epochs without a new least loss.
_IDLE_EPOCHS = 1000


class Epoch(NamedTuple):
    """The state after an epoch; epoch 0 is the start."""

    epoch: int
    seconds: float
    loss: float  # for a mini-batch algorithm, the mean over the epoch's batches
    selection_error: float  # NaN without selection rows


@dataclass(frozen=True)
class Training:
    """What a training did. The loss and the selection error are those of the weights kept."""

    loss: float
    selection_error: float | None
    epochs: int
    best_epoch: int  # the epoch whose weights were kept
    seconds: float
    stop_reason: StopReason
    evaluations: int  # passes over the training rows
    gradient_evaluations: int  # those that also gave the gradient
    matrix_evaluations: int  # Gauss-Newton matrices
    operations: int  # floating-point operations of the leading terms
    objective: str  # closed_form or autograd
    history: list[Epoch] = field(repr=False)


class _Snapshot:
    """A copy of the network's state, first taken on creation."""

    def __init__(self, network: Network) -> None:
        self.save, self.restore = network.program(), network.program()
        for tensor in network.state():
            kept = tensor.clone()
            self.save.copy(tensor, out=kept)
            self.restore.copy(kept, out=tensor)


class Loop:
    """One training, timed from `started`."""

    def __init__(
        self,
        algorithm: Algorithm,
        objective: Objective,
        stop: Stop,
        selection_error: Callable[[], float] | None,
        started: float,
    ) -> None:
        self._algorithm, self._objective, self._stop = algorithm, objective, stop
        self._selection_error, self._started = selection_error, started
        self._history: list[Epoch] = []
        self._best_error, self._best_epoch = inf, 0
        self._ceiling = inf
        self._best = _Snapshot(objective.network)
        # A mean over an epoch's batches does not see what the last of them did.
        unchecked = algorithm.uses_batches() and not selection_error
        self._start = _Snapshot(objective.network) if unchecked else None
        self._before = None if stop.min_step is None else objective.parameters.clone()

    def run(self) -> Training:
        """Train, and leave the objective at the weights to keep."""
        objective = self._objective
        try:
            reason = self._train()
        except BaseException:
            # An interrupt may fall in the middle of a trial step.
            self._best.restore()
            raise
        kept = epochs = len(self._history) - 1
        if self._selection_error or reason is StopReason.DIVERGED:
            kept = self._best_epoch
            objective.settle()
            self._best.restore()
        loss = objective.predicted_loss()
        if self._start and not loss <= self._ceiling:
            reason = StopReason.DIVERGED
            self._start.restore()
            kept, loss = 0, self._history[0].loss
        return Training(
            loss=loss,
            selection_error=self._history[kept].selection_error if self._selection_error else None,
            epochs=epochs,
            best_epoch=kept,
            seconds=perf_counter() - self._started,
            stop_reason=reason,
            evaluations=objective.counts.evaluations,
            gradient_evaluations=objective.counts.gradients,
            matrix_evaluations=objective.counts.matrices,
            operations=objective.counts.operations,
            objective=objective.network.kind,
            history=self._history,
        )

    def _train(self) -> StopReason:
        objective, batches = self._objective, self._algorithm.uses_batches()
        # A whole pass in training mode would disturb the statistics that batches keep.
        exact_loss = objective.predicted_loss if batches else objective.value
        first = exact_loss()
        if not isfinite(first):
            raise InputError("the loss is not finite at the starting weights")
        self._ceiling = _EXPLOSION * (max(first, objective.typical_loss()) or 1.0)
        if reason := self._record(first, has_gradient=False):
            return reason
        stop, least, idle, wild = self._stop, first, 0, 0
        is_bounded = stop.max_epochs is not None or stop.max_seconds or stop.patience
        for loss in self._algorithm.epochs(objective):
            if batches and stop.needs_exact_loss():
                loss = exact_loss()
            wild = 0 if loss <= self._ceiling else wild + 1
            if wild >= _WILD_EPOCHS or not isfinite(loss):
                self._history.append(Epoch(len(self._history), self._seconds(), loss, nan))
                return StopReason.DIVERGED
            if reason := self._record(float(loss), self._algorithm.leaves_gradient):
                return StopReason.DIVERGED if wild else reason
            least, idle = (loss, 0) if loss < least else (least, idle + 1)
            if idle >= _IDLE_EPOCHS and not is_bounded:
                break
        return self._why_no_progress()

    def _record(self, loss: float, has_gradient: bool) -> StopReason | None:
        """Note an epoch's end, and return the criterion that it meets."""
        stop, epoch = self._stop, len(self._history)
        error = self._selection_error() if self._selection_error else nan
        watched = error if self._selection_error else loss
        if watched < self._best_error:
            self._best_error, self._best_epoch = watched, epoch
            self._best.save()
        now = Epoch(epoch, self._seconds(), loss, error)
        self._history.append(now)
        if stop.loss_goal is not None and loss <= stop.loss_goal:
            return StopReason.LOSS_GOAL
        if stop.selection_goal is not None and error <= stop.selection_goal:
            return StopReason.SELECTION_GOAL
        if stop.min_gradient is not None and self._gradient_norm(has_gradient) <= stop.min_gradient:
            return StopReason.MIN_GRADIENT
        if epoch and stop.min_step is not None and self._step_norm() <= stop.min_step:
            return StopReason.MIN_STEP
        # A noisy loss that rises has not levelled off, so the change counts in either direction.
        least = stop.min_improvement
        if epoch and least is not None and abs(self._history[-2].loss - loss) <= least:
            return StopReason.MIN_IMPROVEMENT
        if stop.patience is not None and epoch - self._best_epoch >= stop.patience:
            return StopReason.PATIENCE
        if stop.max_epochs is not None and epoch >= stop.max_epochs:
            return StopReason.MAX_EPOCHS
        if stop.max_seconds is not None and now.seconds >= stop.max_seconds:
            return StopReason.MAX_SECONDS
        return None

    def _why_no_progress(self) -> StopReason:
        """Finding out is no part of the training, so it is neither timed nor counted."""
        objective, began = self._objective, perf_counter()
        counts = replace(objective.counts)
        reason = why_no_progress(objective)
        objective.counts = counts
        self._started += perf_counter() - began
        return reason

    def _gradient_norm(self, is_current: bool) -> float:
        if not is_current:
            self._objective.evaluate_aside()
        return torch.linalg.vector_norm(self._objective.gradient).item()

    def _step_norm(self) -> float:
        assert self._before is not None
        distance = torch.dist(self._before, self._objective.parameters).item()
        self._before.copy_(self._objective.parameters)
        return distance

    def _seconds(self) -> float:
        # Every loss has just been read from the device, which waits for its work.
        return perf_counter() - self._started
