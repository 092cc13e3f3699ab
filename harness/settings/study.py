"""A study's settings, as conf/trainpick.yaml lays them out. Imports neither torch nor Hydra."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_serializer,
    field_validator,
    model_validator,
)

from harness.common.errors import InputError
from harness.common.schema import Schema
from harness.common.units import parse_quantity
from harness.common.user_code import plain
from harness.records.run import COLUMNS
from harness.settings.data import DataOptions
from harness.settings.decision import DecisionSettings
from harness.settings.defaults import fallback, merged, option, study_defaults
from harness.settings.groups import (
    AutoRepeats,
    EprSettings,
    Local,
    ModelSettings,
    ProblemSettings,
    Slurm,
    TuningSettings,
)
from harness.settings.loss import Loss, Regularization
from harness.settings.split import SplitOptions
from harness.settings.stop import Stop

MOST_REPEATS, MOST_ALGORITHMS = 100_000, 200
# Names become file names, columns and Hydra keys.
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


class Settings(Schema):
    """Everything that config.yaml holds."""

    table: str | None
    target: list[str | int]
    dataset: str | None
    problem: ProblemSettings | None = None
    sample_weight: Any = None
    task: Literal["regression", "classification"] | None
    data: DataOptions
    split: SplitOptions
    model: ModelSettings
    loss: Loss
    regularization: Regularization
    stop: Stop
    algorithms: Annotated[list[str], Field(min_length=1, max_length=MOST_ALGORITHMS)]
    algorithm: dict[str, dict[str, Any]]
    tuning: TuningSettings
    epr: EprSettings
    measures: dict[str, Any]
    callback: Any = None
    final: Literal["average", "single", "none"]
    folds: Annotated[int, Field(ge=2, le=100)]
    repeats: int | Literal["auto"]
    auto_repeats: AutoRepeats
    race: bool
    budget: PositiveFloat | None  # seconds
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    workers: NonNegativeInt | None
    threads: PositiveInt
    device: str
    dtype: Literal["float32", "float64"]
    tf32: bool
    objective: Literal["auto", "autograd"]
    engine: Literal["auto", "replay", "eager"]
    decision: DecisionSettings
    cluster: Annotated[Local | Slurm, Field(discriminator="name")]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """The default study with the `given` changes."""
        defaults = study_defaults()
        cluster = given.get("cluster")
        if isinstance(cluster, Mapping) and cluster.get("name") == "slurm":
            defaults["cluster"] = option("cluster", "slurm")
        return cls.checked(merged(defaults, given))

    def plain(self) -> dict[str, Any]:
        """The settings as data for YAML."""
        return plain(self.model_dump(by_alias=True))

    @property
    def names_its_data(self) -> bool:
        """Whether it names a table, a dataset or a problem, and so needs no data from Python."""
        return bool(self.table or self.dataset or self.problem)

    def changed(self, **changes: Any) -> Self:
        """A copy with some top-level settings replaced."""
        return self.model_copy(update=changes)

    @field_serializer("sample_weight")
    def _numbers_are_data(self, given: Any) -> Any:
        is_name = given is None or isinstance(given, str | int)
        return given if is_name else f"<an instance of {plain(type(given))}>"

    @model_validator(mode="before")
    @classmethod
    def _usual_algorithms(cls, given: Any) -> Any:
        if not isinstance(given, Mapping) or given.get("algorithms", ()) is not None:
            return given
        kind = "data" if given.get("problem") is None else "problem"
        return {**given, "algorithms": fallback("algorithms", kind)}

    @field_validator("target", "algorithms", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, given: Any) -> Any:
        return [] if given is None else [given] if isinstance(given, str | int) else given

    @field_validator("cluster", mode="before")
    @classmethod
    def _options_need_a_cluster(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("name") == "local" and len(given) > 1:
            raise InputError(f"{min(given.keys() - {'name'})} needs cluster=slurm")
        return given

    @field_validator("repeats", mode="plain")
    @classmethod
    def _count_or_auto(cls, given: Any) -> Any:
        if given == "auto":
            return given
        if (
            isinstance(given, bool)
            or not hasattr(given, "__index__")
            or not 0 < given <= MOST_REPEATS
        ):
            raise ValueError(f"should be auto or from 1 to {MOST_REPEATS:,}, not {given!r}")
        return int(given)

    @field_validator("budget", mode="before")
    @classmethod
    def _in_seconds(cls, given: Any) -> Any:
        return parse_quantity(given, "atp") if isinstance(given, str) else given

    @field_validator("device", mode="plain")
    @classmethod
    def _known_device(cls, given: Any) -> str:
        if not re.fullmatch(r"cpu|cuda(:\d+)?", str(given)):
            raise ValueError(f"should be cpu, cuda or cuda:N, not {given!r}")
        return str(given)

    @model_validator(mode="after")
    def _refuse_impossible(self) -> Self:
        for name in (*self.algorithms, *self.algorithm, *self.measures):
            if not _NAME.fullmatch(name):
                raise InputError(f"{name!r} cannot be a name: use letters, digits, _ and -")
        name, count = Counter(name.lower() for name in self.algorithms).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"algorithms: {name!r} is listed twice; give the second its own name, as in"
                f" algorithm.second._target_={name}"
            )
        if taken := self.measures.keys() & set(COLUMNS):
            raise InputError(f"measures: {taken.pop()!r} is already a column of runs.csv")
        if not self.stop.is_bounded():
            raise InputError(
                "stop: a study needs max_epochs, max_evaluations, max_seconds or patience to end"
            )
        if self.budget is not None and self.cluster.name == "slurm":
            raise InputError(
                "budget cannot bound a wait in Slurm's queue; cluster.minutes bounds a task"
            )
        self.decision.require_measures(self.measures)
        return self
