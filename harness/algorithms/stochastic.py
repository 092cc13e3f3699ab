"""What the mini-batch algorithms share: each is only a rule for one update."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import Field, PositiveInt

from harness.algorithms.base import Algorithm
from harness.objective.objective import Objective
from harness.objective.program import Program

Decay = Annotated[float, Field(ge=0, lt=1)]


class Stochastic(Algorithm):
    """Updates the parameters after every `batch_size` shuffled rows."""

    batch_size: PositiveInt = 32

    @abstractmethod
    def update(self, objective: Objective, program: Program) -> None:
        """Allocate any state, and add one update's steps. They may spoil the gradient."""

    def epochs(self, objective: Objective) -> Iterator[float]:
        return objective.minibatch_epochs(self.batch_size, partial(self.update, objective))

    def uses_batches(self) -> bool:
        return True
