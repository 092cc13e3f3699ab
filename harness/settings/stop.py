"""When to stop, and why a training did. Imports no torch."""

from enum import StrEnum

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness.common.schema import Schema


class Stop(Schema):
    """Stopping criteria, checked after every epoch. One that is not given is off."""

    max_epochs: NonNegativeInt | None = None
    max_seconds: PositiveFloat | None = None
    loss_goal: float | None = None  # the training loss is at most this
    selection_goal: float | None = None  # the selection error is at most this
    min_gradient: NonNegativeFloat | None = None  # the gradient's norm is at most this
    min_step: NonNegativeFloat | None = None  # an epoch moved the parameters at most this far
    min_improvement: NonNegativeFloat | None = None  # an epoch changed the loss by at most this
    # Epochs since the best selection error; without selection rows, since the best loss.
    patience: PositiveInt | None = None

    def needs_exact_loss(self) -> bool:
        """Whether a mean over an epoch's batches is not enough to judge by."""
        return self.loss_goal is not None or self.min_improvement is not None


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
    CONVERGED = "converged"  # at a minimum, as nearly as the dtype can tell
    STALLED = "stalled"  # no step lowers the loss, although the gradient is not small
    DIVERGED = "diverged"  # the loss exploded; the weights are the best finite ones
