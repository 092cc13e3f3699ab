"""The regularization terms."""

from functools import cached_property

import torch
from torch import Tensor

from harness.objective.network import Network
from harness.objective.program import Program
from harness.settings.loss import Regularization

# L1's curvature is infinite at zero; smaller parameters count as this large.
_L1_FLOOR = 1e-6


class Penalty:
    """`weight` times the sum of |p|^power over the parameters p."""

    def __init__(self, regularization: Regularization, network: Network) -> None:
        self.weight = 0.0 if regularization.name == "none" else regularization.weight
        self._power = 1 if regularization.name == "l1" else 2
        self._parameters, self._gradient = network.parameters, network.gradient

    def value(self) -> float:
        """The term at the current parameters."""
        if not self.weight:
            return 0.0
        factor = self._parameters.sign() if self._power == 1 else self._parameters
        return self.weight * torch.dot(self._parameters, factor).item()

    def add_gradient(self, program: Program, factor: float = 1.0) -> None:
        """Add steps that add `factor` times the term's derivative to the gradient."""
        if self.weight:
            source = self._parameters
            if self._power == 1:
                program.emit(torch.sign, source, out=self._work)
                source = self._work
            program.emit(torch.mul, source, self._power * self.weight * factor, out=self._work)
            program.emit(torch.add, self._gradient, self._work, out=self._gradient)

    def curvature(self) -> Tensor | float:
        """The diagonal second derivative; for L1, that of the parabola which touches it."""
        if self.weight and self._power == 1:
            return self.weight / self._parameters.abs().clamp_min(_L1_FLOOR)
        return 2 * self.weight

    @cached_property
    def _work(self) -> Tensor:
        return torch.empty_like(self._parameters)
