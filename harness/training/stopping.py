"""When a training ends, and why."""

from collections.abc import Callable
from enum import StrEnum
from math import inf, isfinite
from typing import NamedTuple

import torch

from harness.algorithms.base import Algorithm
from harness.objective.protocol import Objective
from harness.settings.stop import Stop

# Saturating units can keep a runaway loss finite for ever, so growth this large is divergence too.
_EXPLOSION = 1e3
_WILD_EPOCHS = 20  # in a row, since an adaptive step may overshoot and recover


class StopReason(StrEnum):
    """The criterion that was met, or how training ended by itself."""

    LOSS_GOAL = "loss_goal"
    SELECTION_GOAL = "selection_goal"
    MIN_GRADIENT = "min_gradient"
    MIN_STEP = "min_step"
    MIN_IMPROVEMENT = "min_improvement"
    PATIENCE = "patience"
    MAX_EPOCHS = "max_epochs"
    MAX_SECONDS = "max_seconds"
    MAX_EVALUATIONS = "max_evaluations"
    INTERRUPTED = "interrupted"  # by a callback, or by a study's budget or race
    COMPLETED = "completed"  # a scheduler of a fixed length has taken all its steps
    CONVERGED = "converged"  # at a minimum, as nearly as the dtype can tell
    STALLED = "stalled"  # no step lowers the loss, although the gradient is not small
    DIVERGED = "diverged"  # the loss exploded; the weights are the best finite ones


class Epoch(NamedTuple):
    """The state after an epoch; epoch 0 is the start."""

    epoch: int
    seconds: float
    loss: float  # for a mini-batch algorithm, the mean over the epoch's batches
    selection_error: float  # NaN without selection rows


# Given each epoch and the operations so far, it ends the training by returning True.
Interrupt = Callable[[Epoch, int], bool | None]


class Criteria:
    """A `Stop`, applied to one epoch after another."""

    def __init__(self, stop: Stop, algorithm: Algorithm, objective: Objective) -> None:
        self._stop, self._objective = stop, objective
        self._algorithm = algorithm
        self._previous_loss = inf
        self._previous_parameters = None if stop.min_step is None else objective.parameters.clone()

    def met_by(self, now: Epoch, best_epoch: int) -> StopReason | None:
        """The first criterion that this epoch meets."""
        stop, (epoch, seconds, loss, selection_error) = self._stop, now
        # A noisy loss that rises has not levelled off, so a change counts in either direction.
        change, self._previous_loss = abs(self._previous_loss - loss), loss
        if stop.loss_goal is not None and loss <= stop.loss_goal:
            return StopReason.LOSS_GOAL
        if stop.selection_goal is not None and selection_error <= stop.selection_goal:
            return StopReason.SELECTION_GOAL
        if stop.min_gradient is not None and self._gradient_norm(epoch) <= stop.min_gradient:
            return StopReason.MIN_GRADIENT
        if stop.min_step is not None and epoch and self._step_norm() <= stop.min_step:
            return StopReason.MIN_STEP
        if stop.min_improvement is not None and change <= stop.min_improvement:
            return StopReason.MIN_IMPROVEMENT
        if stop.patience is not None and epoch > best_epoch and self._has_waited(epoch, best_epoch):
            return StopReason.PATIENCE
        if stop.max_epochs is not None and epoch >= stop.max_epochs:
            return StopReason.MAX_EPOCHS
        if stop.max_seconds is not None and seconds >= stop.max_seconds:
            return StopReason.MAX_SECONDS
        if self._objective.counts.evaluations >= (stop.max_evaluations or inf):
            return StopReason.MAX_EVALUATIONS
        return None

    def _has_waited(self, epoch: int, best_epoch: int) -> bool:
        given = self._stop.patience
        patience = given if isinstance(given, int) else self._algorithm.patience(best_epoch)
        return epoch - best_epoch >= patience

    def _gradient_norm(self, epoch: int) -> float:
        if not (epoch and self._algorithm.leaves_gradient):
            self._objective.evaluate_aside()
        return torch.linalg.vector_norm(self._objective.gradient).item()

    def _step_norm(self) -> float:
        assert self._previous_parameters is not None
        distance = torch.dist(self._previous_parameters, self._objective.parameters).item()
        self._previous_parameters.copy_(self._objective.parameters)
        return distance


class Divergence:
    """Watches for a loss far above both its start and that of a network that knows nothing."""

    def __init__(self, first_loss: float, objective: Objective) -> None:
        self.ceiling = _EXPLOSION * (max(first_loss, objective.typical_loss()) or 1.0)
        self.wild_epochs = 0

    def is_final(self, loss: float) -> bool:
        """Note an epoch's loss, and say whether recovery is out of the question."""
        self.wild_epochs = 0 if loss <= self.ceiling else self.wild_epochs + 1
        return self.wild_epochs >= _WILD_EPOCHS or not isfinite(loss)
