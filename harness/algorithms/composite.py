"""What algorithms that are made of others share."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

from harness.algorithms.base import Algorithm


class Composite(Algorithm):
    """The `members` train one after another. Each starts afresh from the weights it is handed."""

    members: dict[str, Algorithm]

    @classmethod
    @abstractmethod
    def member_names(cls, settings: Mapping[str, Any], key: str) -> list[str]:
        """The members that these settings name, in their order."""

    def stages(self) -> list[Algorithm]:
        return list(self.members.values())

    def uses_batches(self) -> bool:
        return any(member.uses_batches() for member in self.stages())

    def needs_autograd(self) -> bool:
        return any(member.needs_autograd() for member in self.stages())

    def needs_curvature(self) -> bool:
        return any(member.needs_curvature() for member in self.stages())

    def state_size(self, parameters: int, residuals: int) -> int:
        return max(member.state_size(parameters, residuals) for member in self.stages())
