"""One algorithm to get near a minimum, and then another to finish: Adam, then quasi-Newton."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from pydantic import NonNegativeInt

from harness.algorithms.base import CompletedError
from harness.algorithms.composite import Composite
from harness.common.errors import InputError
from harness.objective.protocol import Objective

_USUAL_SWITCH = 500


class Handover(Composite):
    """`first` trains for `switch_epoch` epochs, by default a quarter of the most, or 500."""

    first: str
    then: str
    switch_epoch: NonNegativeInt | None = None

    @classmethod
    def member_names(cls, settings: Mapping[str, Any], key: str) -> list[str]:
        names = [settings.get("first"), settings.get("then")]
        if not all(isinstance(name, str) for name in names) or names[0] == names[1]:
            raise InputError(f"{key}: first and then must name two algorithms")
        return list(map(str, names))

    def epochs(self, objective: Objective) -> Iterator[float]:
        with suppress(CompletedError):
            yield from islice(self.members[self.first].epochs(objective), self.switch_epoch)
        objective.replay.forget()  # or both states would be held at once
        yield from self.members[self.then].epochs(objective)

    def patience(self, best_epoch: int) -> int:
        """The second algorithm always gets its turn."""
        until_switch = max(0, (self.switch_epoch or 0) - best_epoch)
        return until_switch + self.members[self.then].patience(best_epoch)

    def within(self, max_epochs: int | None) -> Self:
        switch = self.switch_epoch
        if switch is None:
            switch = _USUAL_SWITCH if max_epochs is None else min(_USUAL_SWITCH, max_epochs // 4)
        members = {
            self.first: self.members[self.first].within(switch),
            self.then: self.members[self.then].within(max_epochs and max(1, max_epochs - switch)),
        }
        return self.model_copy(update={"switch_epoch": switch, "members": members})
