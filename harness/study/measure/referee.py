"""Watching a training, to count its work and to end it at a deadline or far behind the pace."""

from math import inf, isnan, nan

from harness.algorithms.base import Algorithm
from harness.records.work import NOTICEABLE, USUAL_RATE, why_behind, work_of
from harness.study.measure.job import Terms
from harness.training.loop import Training
from harness.training.stopping import Epoch

_LEAST_EPOCHS = 5  # of a run, with its warm-up and the measuring of its memory


class Referee:
    """For one training of a network with so many `parameters`, on so many `residuals`."""

    def __init__(self, algorithm: Algorithm, parameters: int, residuals: int, terms: Terms) -> None:
        self._terms, self._uses_batches = terms, algorithm.uses_batches()
        self._state_size = algorithm.state_size(parameters, residuals)
        self._epoch_work = self._work(algorithm.solving_operations(parameters, residuals), 1)
        self._least_error = inf
        self.least_work = algorithm.patience(0) * self._epoch_work
        self.why_behind = self._why_behind(self.least_work, nan)  # empty while it may go on
        self.is_late = False

    @property
    def is_too_slow(self) -> bool:
        """Whether even a few epochs, which cannot be interrupted, would pass the deadline."""
        seconds = _LEAST_EPOCHS * self._epoch_work / USUAL_RATE
        return seconds > max(self._terms.deadline.left, NOTICEABLE / USUAL_RATE)

    def interrupts(self, now: Epoch, operations: int) -> bool:
        """Whether the training is to end with this epoch."""
        error = now.loss if isnan(now.selection_error) else now.selection_error
        self._least_error = min(self._least_error, error)
        self.why_behind = self._why_behind(self._work(operations, now.epoch), self._least_error)
        self.is_late = now.epoch > 0 and self._terms.deadline.has_passed
        return self.is_late or bool(self.why_behind)

    @property
    def is_idle(self) -> bool:
        """Whether there is nothing to watch for."""
        return self._terms == Terms()

    def work_of(self, training: Training) -> float:
        return self._work(training.known_operations, training.epochs)

    def _work(self, operations: int, epochs: int) -> float:
        return work_of(operations, epochs, self._state_size, self._uses_batches)

    def _why_behind(self, work: float, error: float) -> str:
        return why_behind(self._terms.paces, work, error) if work >= NOTICEABLE else ""
