"""The `stop` settings."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from harness.common.schema import Schema


class Stop(Schema):
    """Stopping criteria, checked after every epoch. One that is not given is off."""

    max_epochs: NonNegativeInt | None = None
    max_seconds: PositiveFloat | None = None
    max_evaluations: PositiveInt | None = None  # of the loss, with or without its gradient
    loss_goal: float | None = None  # the training loss is at most this
    selection_goal: float | None = None  # the selection error is at most this
    min_gradient: NonNegativeFloat | None = None  # the gradient's norm is at most this
    min_step: NonNegativeFloat | None = None  # an epoch moved the parameters at most this far
    min_improvement: NonNegativeFloat | None = None  # an epoch changed the loss by at most this
    # Epochs since the best selection error; without selection rows, since the best loss.
    # `auto` suits it to the algorithm, and to how long the training has been improving.
    patience: PositiveInt | Literal["auto"] | None = None

    def is_bounded(self) -> bool:
        """Whether it is sure to end a training."""
        bounds = self.max_epochs, self.max_seconds, self.max_evaluations, self.patience
        return any(bound is not None for bound in bounds)

    def needs_exact_loss(self) -> bool:
        """Whether a mean over an epoch's batches is not enough to judge by."""
        return self.loss_goal is not None or self.min_improvement is not None
