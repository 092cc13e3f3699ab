"""What the mini-batch algorithms share: each is only a rule for one update."""

from abc import abstractmethod
from dataclasses import dataclass
from math import cos, inf, pi
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from harness.algorithms.base import Stepwise
from harness.common.errors import InputError
from harness.objective.protocol import Objective
from harness.replay import setter

Decay = Annotated[float, Field(ge=0, lt=1)]
_PLATEAU_EPOCHS = 40  # without a new least loss
_PLATEAU_FACTOR = 0.5


class UpdateState(NamedTuple):
    """The tensors of an update: the present learning rate, and the rule's own."""

    rate: Tensor
    own: Any


@dataclass(slots=True)
class StochasticState:
    """The tensors, and what the schedule goes by."""

    tensors: UpdateState
    epoch: int = 0
    least_loss: float = inf
    idle_epochs: int = 0
    plateaus: int = 0


class Stochastic(Stepwise):
    """Updates the parameters after every `batch_size` shuffled rows; None takes them all.

    The rate can fall along a cosine, to zero after `decay_epochs`, or be halved whenever the loss
    reaches a plateau. `weight_decay` shrinks the parameters apart from the gradient, as in AdamW.
    """

    # These reach an update only through its rate, so one tape serves all their values.
    unrecorded: ClassVar[tuple[str, ...]] = ("learning_rate", "schedule", "decay_epochs")

    batch_size: PositiveInt | None = 32
    learning_rate: PositiveFloat
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    decay_epochs: PositiveInt | None = None
    weight_decay: NonNegativeFloat = 0.0

    @abstractmethod
    def new_moments(self, parameters: Tensor) -> Any:
        """The tensors in which `move` keeps what earlier batches taught."""

    @abstractmethod
    def move(self, moments: Any, rate: Tensor, parameters: Tensor, gradient: Tensor) -> None:
        """One update, in place."""

    def update(self, state: UpdateState, parameters: Tensor, gradient: Tensor) -> None:
        if self.weight_decay:
            parameters.mul_(1 - state.rate * self.weight_decay)
        self.move(state.own, state.rate, parameters, gradient)

    def within(self, max_epochs: int | None) -> Self:
        if self.schedule != "cosine" or self.decay_epochs is not None:
            return self
        if max_epochs is None:
            raise InputError("schedule=cosine needs decay_epochs or stop.max_epochs")
        return self.model_copy(update={"decay_epochs": max(1, max_epochs)})

    def start(self, objective: Objective) -> StochasticState:
        rate = objective.parameters.new_zeros(())
        return StochasticState(UpdateState(rate, self.new_moments(objective.parameters)))

    def step(self, objective: Objective, state: StochasticState) -> float:
        set_rate = objective.replay.kept(setter, state.tensors.rate)
        set_rate(self.learning_rate * self._rate_share(state))
        loss = objective.minibatch_epoch(self.batch_size, self, state.tensors)
        state.epoch += 1
        state.idle_epochs = 0 if loss < state.least_loss else state.idle_epochs + 1
        state.least_loss = min(state.least_loss, loss)
        if state.idle_epochs == _PLATEAU_EPOCHS:
            state.idle_epochs, state.plateaus = 0, state.plateaus + 1
        return loss

    def uses_batches(self) -> bool:
        return True

    def _rate_share(self, state: StochasticState) -> float:
        if self.schedule == "cosine" and self.decay_epochs:
            return (1 + cos(pi * min(1, state.epoch / self.decay_epochs))) / 2
        return _PLATEAU_FACTOR**state.plateaus if self.schedule == "plateau" else 1.0
