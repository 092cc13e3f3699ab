"""What a training algorithm is."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from harness.common.schema import Schema
from harness.objective.objective import Objective


class Algorithm(Schema):
    """An algorithm's settings, as typed fields, and the generator of its epochs."""

    # Whether `objective.gradient` is that of the current parameters after each epoch.
    leaves_gradient: ClassVar[bool] = False

    @abstractmethod
    def epochs(self, objective: Objective) -> Iterator[float]:
        """Change `objective.parameters` in place, and yield the loss after each epoch.

        Return when no further progress is possible; every other reason to stop is the caller's.
        """

    def uses_batches(self) -> bool:
        """Whether it learns from mini-batches, so that its loss is a mean over the epoch."""
        return False

    def needs_autograd(self) -> bool:
        """Whether it works on the module's own parameters rather than the flat vector."""
        return False

    def state_size(self, parameters: int, residuals: int) -> int:
        """About how many numbers it holds at once, for a check that they fit in memory."""
        return 8 * parameters
