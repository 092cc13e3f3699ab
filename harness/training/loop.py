"""Runs an algorithm's epochs until a stopping criterion is met, and keeps the best weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf, isfinite, nan

from torch import Tensor

from harness.algorithms.base import Algorithm, CompletedError
from harness.common.errors import InputError
from harness.objective.protocol import Objective
from harness.replay.overhead import overhead
from harness.settings.stop import Stop
from harness.training.diagnosis import why_no_progress
from harness.training.stopping import Criteria, Divergence, Epoch, Interrupt, StopReason
from harness.training.stopwatch import Stopwatch

# With no bound on its length, a training ends after this many epochs without a new least loss.
_IDLE_EPOCHS = 1000


@dataclass(frozen=True)
class Training:
    """What a training did. The loss and the selection error are those of the weights kept."""

    loss: float
    selection_error: float | None
    epochs: int
    best_epoch: int  # the epoch whose weights were kept
    seconds: float  # for which it was running, without the next
    recording_seconds: float  # of compiling and recording
    stop_reason: StopReason
    evaluations: int  # passes over the training rows
    gradient_evaluations: int  # those that also gave the gradient
    matrix_evaluations: int  # Gauss-Newton matrices
    operations: int | None  # floating-point ones; None if the optimizer's own are unknown
    objective: str  # closed_form or autograd
    eager_reason: str | None  # why any of it was not replayed
    history: list[Epoch] = field(repr=False)
    known_operations: int = field(repr=False)


class _Snapshot:
    """A copy of all that training changes, first taken on creation."""

    def __init__(self, objective: Objective) -> None:
        self._state = tuple(objective.state())
        self._kept = tuple(tensor.clone() for tensor in self._state)
        self.save = objective.replay.bind(_copy, self._kept, self._state)

    def restore(self) -> None:
        _copy(self._state, self._kept)


def _copy(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


class Loop:
    """One training."""

    def __init__(
        self,
        algorithm: Algorithm,
        objective: Objective,
        stop: Stop,
        selection_error: Callable[[], float] | None,
        stopwatch: Stopwatch,
        interrupt: Interrupt | None = None,
    ) -> None:
        self._algorithm, self._objective, self._stop = algorithm, objective, stop
        self._selection_error, self._stopwatch = selection_error, stopwatch
        self._criteria, self._interrupt = Criteria(stop, algorithm, objective), interrupt
        self._history: list[Epoch] = []
        self._best, self._best_error, self._best_epoch = _Snapshot(objective), inf, 0
        # A mean over an epoch's batches does not see what the last of them did.
        is_unchecked = algorithm.uses_batches() and not selection_error
        self._start = _Snapshot(objective) if is_unchecked else None
        # A whole pass in training mode would disturb the statistics that batches keep.
        self._exact_loss = objective.predicted_loss if algorithm.uses_batches() else objective.value

    def run(self) -> Training:
        """Train, and leave the objective at the weights to keep."""
        objective = self._objective
        try:
            if not isfinite(first := self._exact_loss()):
                raise InputError("the loss is not finite at the starting weights")
            divergence = Divergence(first, objective)
            reason = self._note(first) or self._train(first, divergence)
        except CompletedError:
            reason = StopReason.COMPLETED
        except BaseException:
            # An interrupt may fall in the middle of a trial step.
            self._best.restore()
            raise
        kept = len(self._history) - 1
        if self._selection_error or reason is StopReason.DIVERGED:
            kept = self._best_epoch
            objective.settle()
            self._best.restore()
        loss = objective.predicted_loss()
        if self._start and not loss <= divergence.ceiling:
            self._start.restore()
            reason, kept, loss = StopReason.DIVERGED, 0, first
        return self._summary(reason, kept, loss)

    def _train(self, least: float, divergence: Divergence) -> StopReason:
        stop, idle = self._stop, 0
        needs_exact_loss = self._algorithm.uses_batches() and stop.needs_exact_loss()
        for estimate in self._algorithm.epochs(self._objective):
            loss = self._exact_loss() if needs_exact_loss else float(estimate)
            if divergence.is_final(loss):
                self._history.append(
                    Epoch(len(self._history), self._stopwatch.elapsed(), loss, nan)
                )
                return StopReason.DIVERGED
            if reason := self._note(loss):
                return StopReason.DIVERGED if divergence.wild_epochs else reason
            least, idle = (loss, 0) if loss < least else (least, idle + 1)
            if idle >= _IDLE_EPOCHS and not stop.is_bounded():
                break
        # Finding out is no part of the training, so it is neither timed nor counted.
        counts = replace(self._objective.counts)
        with overhead():
            reason = why_no_progress(self._objective)
        self._objective.counts = counts
        return reason

    def _note(self, loss: float) -> StopReason | None:
        """Note an epoch's end, and return the criterion that it meets."""
        epoch = len(self._history)
        error = self._selection_error() if self._selection_error else nan
        if (watched := error if self._selection_error else loss) < self._best_error:
            self._best_error, self._best_epoch = watched, epoch
            self._best.save()
        # Every loss has just been read from the device, which waits for its work.
        self._history.append(now := Epoch(epoch, self._stopwatch.elapsed(), loss, error))
        reason = self._criteria.met_by(now, self._best_epoch)
        if self._interrupt and self._interrupt(now, self._objective.counts.operations):
            return reason or StopReason.INTERRUPTED
        return reason

    def _summary(self, reason: StopReason, kept: int, loss: float) -> Training:
        counts, history = self._objective.counts, self._history
        elapsed, seconds = self._stopwatch.read()
        if seconds < elapsed:
            share = seconds / elapsed
            history = [Epoch(n, share * time, a, b) for n, time, a, b in history]
        return Training(
            loss=loss,
            selection_error=history[kept].selection_error if self._selection_error else None,
            epochs=len(history) - 1,
            best_epoch=kept,
            seconds=seconds,
            recording_seconds=self._stopwatch.overhead,
            stop_reason=reason,
            evaluations=counts.evaluations,
            gradient_evaluations=counts.gradients,
            matrix_evaluations=counts.matrices,
            operations=None if self._algorithm.needs_autograd() else counts.operations,
            objective=self._objective.kind,
            eager_reason=self._objective.replay.refusal,
            history=history,
            known_operations=counts.operations,
        )
