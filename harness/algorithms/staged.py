"""Several algorithms taking turns on one network: a mixed strategy realised in stages."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveInt

from harness.algorithms.composite import Composite
from harness.common.errors import InputError
from harness.objective.protocol import Objective


class Staged(Composite):
    """In every round of `period` epochs, each algorithm trains for its share, in the given order.

    Rounds repeat, so each has its share however early training stops.
    """

    shares: Annotated[dict[str, NonNegativeFloat], Field(min_length=1)]
    period: PositiveInt = 20

    @classmethod
    def member_names(cls, settings: Mapping[str, Any], key: str) -> list[str]:
        shares = settings.get("shares")
        if not isinstance(shares, Mapping) or not any(shares.values()):
            raise InputError(f"{key}.shares: give the stages, as in {{adam: 0.3, lm: 0.7}}")
        return [member for member, share in shares.items() if share]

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
