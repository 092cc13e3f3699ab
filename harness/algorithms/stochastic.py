"""What the mini-batch algorithms share: each is only a rule for one update."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from harness.algorithms.base import Algorithm
from harness.objective.objective import Objective
from harness.objective.program import Program

Decay = Annotated[float, Field(ge=0, lt=1)]
# An update passes over its vectors several times, so long ones go a cache's worth at a time.
_SLICE = 2**15


class Stochastic(Algorithm):
    """Updates the parameters after every `batch_size` shuffled rows."""

    batch_size: PositiveInt = 32

    @abstractmethod
    def update(self, program: Program, parameters: Tensor, gradient: Tensor) -> None:
        """Allocate state for these parameters, and add one update's steps. May spoil `gradient`."""

    def epochs(self, objective: Objective) -> Iterator[float]:
        def update_all(program: Program) -> None:
            vectors = objective.parameters, objective.gradient
            on_one_core = vectors[0].is_cpu and torch.get_num_threads() == 1
            size = _SLICE if on_one_core else len(vectors[0])
            for slices in zip(*(vector.split(size) for vector in vectors), strict=True):
                self.update(program, *slices)

        return objective.minibatch_epochs(self.batch_size, update_all)

    def uses_batches(self) -> bool:
        return True
