"""The loss as the algorithms and the training loop see it."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from harness.replay import Replayer


@dataclass(slots=True)
class Counts:
    """Work done. A pass covers all the training rows, so an epoch of mini-batches is one."""

    evaluations: int = 0  # passes for the loss, with or without its gradient
    gradients: int = 0  # those of them with the gradient
    matrices: int = 0  # Gauss-Newton matrices
    operations: int = 0  # floating-point operations of the leading terms


class UpdateRule(Protocol):
    """What a mini-batch algorithm does with each batch's gradient."""

    def update(self, state: Any, parameters: Tensor, gradient: Tensor) -> None:
        """Change the parameters, and the tensors of `state`, in place."""


class Objective(Protocol):
    """A loss as a function of one flat vector.

    An algorithm changes `parameters` in place, and reads `gradient` after `evaluate`. It has its
    own arithmetic recorded by calling it through `replay`.
    """

    kind: str  # how its derivatives are found
    parameters: Tensor
    gradient: Tensor
    counts: Counts
    replay: Replayer

    def value(self) -> float:
        """The loss."""

    def evaluate(self) -> float:
        """The loss, leaving its derivative in `gradient`."""

    def update_curvature(self) -> Tensor:
        """Take the Gauss-Newton matrix here, just after `evaluate`; returns its diagonal."""

    def damped_step(self, damping: Tensor) -> Tensor | None:
        """(The loss's curvature + diag(damping))^-1 `gradient`; None if that is singular."""

    def minibatch_epoch(self, batch_size: int | None, rule: UpdateRule, state: Any) -> float:
        """Apply the rule once for each shuffled batch, and return the mean loss met on the way.

        Its gradient is of the loss rescaled to a mean, so that a learning rate means the same for
        a summed error.
        """

    def typical_moves(self) -> Tensor:
        """How far each parameter can be expected to move."""

    def typical_loss(self) -> float:
        """The size of the loss for a network that knows nothing."""

    def predicted_loss(self) -> float:
        """The loss with the network as it predicts: no dropout, and running statistics."""

    def state(self) -> list[Tensor]:
        """Everything that training changes, `parameters` first."""

    def settle(self) -> None:
        """Make the rest of `state` belong to the current parameters, not to a trial's."""

    def evaluate_aside(self) -> float:
        """`evaluate`, leaving the rest of `state` as it is."""


def widest_float(like: Tensor) -> torch.dtype:
    """For sums and small systems. Apple's GPUs have no float64."""
    return torch.float32 if like.is_mps else torch.float64
