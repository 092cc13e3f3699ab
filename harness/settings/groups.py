"""The groups of a study's settings that no other part owns. Their defaults are in conf/."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_serializer,
    field_validator,
    model_validator,
)

from harness.common.errors import unknown
from harness.common.schema import Schema
from harness.common.user_code import plain

ACTIVATIONS = {
    name.lower().replace("leaky", "leaky_"): name
    for name in (
        *("Tanh", "Sigmoid", "ReLU", "LeakyReLU", "ELU"),
        *("GELU", "SiLU", "Softplus", "Softsign"),
    )
}
# Far beyond a small network, and within any machine's memory.
MOST_PARAMETERS = 200_000_000


class ModelSettings(Schema):
    """A perceptron, or the user's own builder, whose arguments are any further keys."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    hidden: Annotated[list[PositiveInt], Field(max_length=100)] | None
    activation: str | None
    ramps: Annotated[int, Field(ge=0, le=100)] | None
    init: Literal["pytorch", "glorot", "uniform"]
    builder: Any = Field(alias="_target_")

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_width_is_one_layer(cls, given: Any) -> Any:
        return [given] if isinstance(given, int) else given

    @field_validator("activation")
    @classmethod
    def _known_activation(cls, given: str | None) -> str | None:
        if given is not None and given.lower() not in ACTIVATIONS:
            raise unknown("activation", given, ACTIVATIONS)
        return given and given.lower()

    @model_validator(mode="after")
    def _arguments_need_a_builder(self) -> Self:
        if self.builder is None and self.model_extra:
            keys = ("hidden", "activation", "ramps", "init", "_target_")
            raise unknown("setting", next(iter(self.model_extra)), keys)
        return self

    def arguments(self) -> dict[str, Any]:
        """The builder's keyword arguments, with `hidden` if that was given."""
        return (self.model_extra or {}) | ({} if self.hidden is None else {"hidden": self.hidden})


class ProblemSettings(Schema):
    """A `Problem`, or a function that builds one, whose arguments are any further keys."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    builder: Any = Field(alias="_target_")

    @field_serializer("builder")
    def _by_name(self, builder: Any) -> Any:
        return plain(builder)

    def arguments(self) -> dict[str, Any]:
        """The function's keyword arguments."""
        return dict(self.model_extra or {})

    @property
    def name(self) -> str:
        """The last part of the function's name; empty for a Problem that was given as it is."""
        found = re.fullmatch(r"[\w.]*[.:](\w+)", plain(self.builder))
        return found[1] if found else ""


class EprSettings(Schema):
    """What counts as error on the test rows."""

    kind: Literal["standard", "balanced", "tolerance"]
    tolerance: PositiveFloat | Annotated[str, Field(pattern=r"^\d+(\.\d+)? ?%$")] | None

    @model_validator(mode="after")
    def _tolerance_goes_with_its_kind(self) -> Self:
        if (self.kind == "tolerance") != (self.tolerance is not None):
            raise ValueError("epr.kind=tolerance and epr.tolerance need each other")
        return self


class TuningSettings(Schema):
    """The budget of each candidate in a search."""

    max_epochs: PositiveInt
    max_rows: PositiveInt


class AutoRepeats(Schema):
    """The budget of `repeats=auto`."""

    max: Annotated[int, Field(ge=5, le=100_000)]
    max_seconds: PositiveFloat | None


class Local(Schema):
    """Run on this machine."""

    name: Literal["local"]


class Slurm(Schema):
    """Run as a Slurm job array."""

    name: Literal["slurm"]
    partition: str | None
    account: str | None
    gpus: NonNegativeInt | None
    memory_gb: PositiveFloat | None
    minutes: Annotated[int, Field(ge=3)]  # the warning to requeue comes two minutes early
    max_requeues: NonNegativeInt
    max_parallel: PositiveInt
    max_tasks: PositiveInt
    wait: bool
    sbatch: dict[str, str | int | bool | None]
