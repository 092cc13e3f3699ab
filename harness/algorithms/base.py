"""What a training algorithm is."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from torch import Tensor

from harness.common.schema import Schema
from harness.objective.protocol import Objective


class CompletedError(Exception):
    """Raised by an algorithm that has done all the steps that it planned."""


class Algorithm(Schema):
    """An algorithm's settings, as typed fields, and the generator of its epochs."""

    # Whether `objective.gradient` is that of the current parameters after each epoch.
    leaves_gradient: ClassVar[bool] = False
    # Whether its loss never rises.
    descends: ClassVar[bool] = False
    # The least and the most epochs that `patience=auto` waits for a better selection error.
    patience_range: ClassVar[tuple[int, int]] = (30, 200)

    @abstractmethod
    def epochs(self, objective: Objective) -> Iterator[float]:
        """Change `objective.parameters` in place, and yield the loss after each epoch.

        Return when no further progress is possible; every other reason to stop is the caller's.
        """

    def patience(self, best_epoch: int) -> int:
        """What `patience=auto` stands for: the later the best epoch, the slower the progress."""
        least, most = self.patience_range
        return min(least + best_epoch // 2, max(most, best_epoch // 3))

    def within(self, max_epochs: int | None) -> Self:
        """The algorithm for a training of at most so many epochs, if it plans ahead."""
        return self

    def uses_batches(self) -> bool:
        """Whether it learns from mini-batches, so that its loss is a mean over the epoch."""
        return False

    def needs_autograd(self) -> bool:
        """Whether it works on the module's own parameters rather than the flat vector."""
        return False

    def needs_curvature(self) -> bool:
        """Whether it uses the Gauss-Newton matrix, which a bare loss does not have."""
        return False

    def stages(self) -> list["Algorithm"]:
        """The algorithms that do its epochs."""
        return [self]

    def state_size(self, parameters: int, residuals: int) -> int:
        """About how many numbers it holds at once, for a check that they fit in memory."""
        return 8 * parameters

    def solving_operations(self, parameters: int, residuals: int) -> int:
        """The least that an epoch costs beside its passes over the rows, if that can be much."""
        return 0


class Stepwise(Algorithm):
    """An algorithm whose state is plain data, so that it can be saved and resumed."""

    @abstractmethod
    def start(self, objective: Objective) -> Any:
        """The state before the first epoch."""

    @abstractmethod
    def step(self, objective: Objective, state: Any) -> float | None:
        """One epoch, which changes the parameters and `state`; its loss, or None at the end."""

    def epochs(self, objective: Objective) -> Iterator[float]:
        state = self.start(objective)
        while (loss := self.step(objective, state)) is not None:
            yield loss


class Resumable(Stepwise):
    """One that can go on after its loss or its parameters were changed from outside."""

    @abstractmethod
    def rebase(self, state: Any, loss: float, moved: Tensor, tilted: Tensor) -> None:
        """Take the new loss, and the changes in the parameters and in the gradient."""
