"""Several algorithms taking turns on one network: a mixed strategy realised in stages."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Self

from pydantic import Field, NonNegativeFloat, PositiveInt

from harness.algorithms.base import Algorithm
from harness.objective.protocol import Objective


class Staged(Algorithm):
    """In every round of `period` epochs, each algorithm trains for its share, in the given order.

    Rounds repeat, so each has its share however early training stops. A stage starts afresh
    from the weights it is handed.
    """

    shares: Annotated[dict[str, NonNegativeFloat], Field(min_length=1)]
    period: PositiveInt = 20
    members: dict[str, Algorithm]

    def epochs(self, objective: Objective) -> Iterator[float]:
        total = sum(self.shares.values())
        owed = dict.fromkeys(self.shares, 0.0)
        stuck: set[str] = set()
        while len(stuck) < len(self.members):
            for name, member in self.members.items():
                # Fractions of an epoch are carried over, so small shares get their turn too.
                owed[name] += self.period * self.shares[name] / total
                if turn := round(owed[name]):
                    owed[name] -= turn
                    stuck.add(name)
                    for loss in islice(member.epochs(objective), turn):
                        stuck.clear()
                        yield loss
                    objective.replay.forget()  # or two states of a stage would be held at once

    def patience(self, best_epoch: int) -> int:
        """Every stage gets a turn at least."""
        return max(self.period, *(member.patience(best_epoch) for member in self.members.values()))

    def within(self, max_epochs: int | None) -> Self:
        members = {name: member.within(self.period) for name, member in self.members.items()}
        return self.model_copy(update={"members": members})

    def uses_batches(self) -> bool:
        return any(member.uses_batches() for member in self.members.values())

    def needs_autograd(self) -> bool:
        return any(member.needs_autograd() for member in self.members.values())

    def state_size(self, parameters: int, residuals: int) -> int:
        return sum(member.state_size(parameters, residuals) for member in self.members.values())
