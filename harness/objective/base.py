"""What every objective on a module shares: its passes, their count, and batch norm's statistics."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

from torch import Tensor

from harness.objective.network import Mode, Weights
from harness.objective.protocol import Counts
from harness.replay import Replayer

UPDATE_OPERATIONS = 8  # of a mini-batch rule, for each parameter


class ModuleObjective(ABC):
    """Each pass is bound on its first use, so an algorithm pays only for those that it needs."""

    def __init__(self, network: Weights, replay: Replayer, pass_operations: int) -> None:
        self.network, self.kind = network, network.kind
        self.replay, self.counts = replay, Counts()
        self._parameters, self.gradient = network.parameters, network.gradient
        self._pass_operations = pass_operations
        self._statistics_are_of_trial = False

    @abstractmethod
    def _pass(self, mode: Mode, with_gradient: bool) -> Callable[[], float]:
        """A call that gives the loss, with the layers in `mode`."""

    @property
    def parameters(self) -> Tensor:
        """The flat vector. Assigning to it copies, since the network is made of its views."""
        return self._parameters

    @parameters.setter
    def parameters(self, values: Tensor) -> None:
        self._parameters.copy_(values)

    def value(self) -> float:
        self._count(gradients=0, is_trial=True)
        return self._value()

    def evaluate(self) -> float:
        self._count(gradients=1, is_trial=True)
        return self._evaluate()

    def typical_moves(self) -> Tensor:
        return self.network.typical_moves()

    def predicted_loss(self) -> float:
        self.settle()
        self._count(gradients=0, is_trial=False)
        return self._predict()

    def state(self) -> list[Tensor]:
        return self.network.state()

    def settle(self) -> None:
        if self._statistics_are_of_trial and self.network.normalizes_batches:
            self._count(gradients=0, is_trial=False)
            self._value()

    def evaluate_aside(self) -> float:
        buffers, of_trial = self.state()[1:], self._statistics_are_of_trial
        saved = [buffer.clone() for buffer in buffers]
        loss = self.evaluate()
        for buffer, values in zip(buffers, saved, strict=True):
            buffer.copy_(values)
        self._statistics_are_of_trial = of_trial
        return loss

    @cached_property
    def _value(self) -> Callable[[], float]:
        return self._pass(Mode.FULL_BATCH, with_gradient=False)

    @cached_property
    def _evaluate(self) -> Callable[[], float]:
        return self._pass(Mode.FULL_BATCH, with_gradient=True)

    @cached_property
    def _predict(self) -> Callable[[], float]:
        return self._pass(Mode.PREDICT, with_gradient=False)

    @cached_property
    def _replay_batches(self) -> Callable[..., float]:
        return self.network.in_mode(Mode.MINI_BATCH, self.replay)

    def _count(self, gradients: int, is_trial: bool) -> None:
        counts, self._statistics_are_of_trial = self.counts, is_trial
        counts.evaluations += 1
        counts.gradients += gradients
        counts.operations += (1 + 2 * gradients) * self._pass_operations
