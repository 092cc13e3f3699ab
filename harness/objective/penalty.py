"""The regularization terms."""

from typing import NamedTuple, Self

from torch import Tensor

from harness.settings.loss import Regularization

# L1's curvature is infinite at zero; smaller parameters count as this large.
_L1_FLOOR = 1e-6


class Penalty(NamedTuple):
    """`weight` times the sum of |p|^power over the parameters p."""

    weight: float = 0.0
    power: int = 2

    @classmethod
    def of(cls, regularization: Regularization) -> Self:
        """The term that the settings name."""
        if regularization.name == "none":
            return cls()
        return cls(regularization.weight, 1 if regularization.name == "l1" else 2)

    def value(self, parameters: Tensor) -> Tensor:
        """The term."""
        return self.weight * (parameters @ self._direction(parameters))

    def add_gradient(self, parameters: Tensor, gradient: Tensor, factor: float = 1.0) -> None:
        """Add `factor` times the term's derivative."""
        if self.weight:
            gradient.add_(self._direction(parameters), alpha=self.power * self.weight * factor)

    def curvature(self, parameters: Tensor) -> Tensor | float:
        """The diagonal second derivative; for L1, that of the parabola which touches it."""
        if self.weight and self.power == 1:
            return self.weight / parameters.abs().clamp_min(_L1_FLOOR)
        return 2 * self.weight

    def _direction(self, parameters: Tensor) -> Tensor:
        return parameters.sign() if self.power == 1 else parameters
