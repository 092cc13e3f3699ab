"""The settings that turn measured runs into a decision."""

from collections.abc import Collection, Iterable
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, model_validator

from decision import Conversion
from decision.matrix import MAX_CRITERIA, distinct_names
from decision.preferences import Preferences, Rule, Standardize
from decision.repeats.samples import IntervalKind
from decision.weights import Weight, share_remainder, weight_ends
from harness.common.errors import InputError, unknown
from harness.common.schema import Schema
from harness.common.units import parse_quantity
from harness.records.run import COLUMNS, TEXT_COLUMNS
from harness.settings.defaults import CONF, option

MEANINGS = {"epr": "error", "atp": "time", "urv": "memory"}
FAILURE_RATE = "failure_rate"
NEED_RUNS = ("interval", "coverage", "resamples", "tolerance")  # a bare matrix has no use for them
STORED_MEASURES = (
    *(name for name in COLUMNS if name not in (*TEXT_COLUMNS, "repeat")),
    FAILURE_RATE,
)


def _default(key: str, **constraints: Any) -> Any:
    return Field(default_factory=lambda: option("decision", "default")[key], **constraints)


def _weight_form(given: Any) -> Any:
    """One message for a malformed weight, in place of one for each type that it is not."""
    if given is not None:
        weight_ends(given, "a weight")
    return given


_Weight = Annotated[float | tuple[float, float] | None, BeforeValidator(_weight_form)]
_Limit = Annotated[
    float | str | None,
    BeforeValidator(lambda given: None if str(given).strip().lower() == "none" else given),
]


class _DefaultWeights(Schema):
    ratio: dict[str, PositiveFloat]
    paper: dict[str, float | tuple[float, float]]


class DecisionSettings(Schema):
    """The Hydra group `decision`; conf/decision/default.yaml explains each key."""

    model_config = ConfigDict(validate_default=True)

    criteria: tuple[str, ...] = _default("criteria")
    weights: dict[str, _Weight] | None = _default("weights")
    default_weights: _DefaultWeights = _default("default_weights")
    limits: dict[str, _Limit] | None = _default("limits")
    larger_is_better: dict[str, float | Literal["reciprocal"]] = _default("larger_is_better")
    standardize: Standardize = _default("standardize")
    rule: Rule = _default("rule")
    interval: IntervalKind = _default("interval")
    coverage: float = _default("coverage", gt=0, lt=1)
    resamples: int = _default("resamples", ge=200, le=100_000)
    tolerance: float = _default("tolerance", ge=0)

    @model_validator(mode="after")
    def _refuse_impossible(self) -> Self:
        distinct_names(self.criteria, "criteria", MAX_CRITERIA)
        for group in (self.weights, self.limits, self.larger_is_better):
            for name in _given(group).keys() - set(self.criteria):
                if name in STORED_MEASURES:
                    raise InputError(f"{name!r} is not among the criteria: add it to them first")
                raise unknown("criterion", name, self.criteria)
        self.preferences()
        return self

    def require_measures(self, names: Iterable[str] = ()) -> None:
        """Refuse criteria that are neither stored measures nor among the user's own `names`."""
        known = [*STORED_MEASURES, *names]
        for criterion in self.criteria:
            if criterion not in known:
                raise unknown("criterion", criterion, known)

    @property
    def has_default_weights(self) -> bool:
        return self.weights is not None and not _given(self.weights)

    def full_weights(self) -> dict[str, Weight] | None:
        """A number or range for every criterion, or None if the weights are unknown."""
        if self.weights is None:
            return None
        given, is_ratio = _given(self.weights), self.standardize == "ratio"
        defaults = self.default_weights.ratio if is_ratio else self.default_weights.paper
        rest = set(self.criteria) - set(given)
        leaves_error = "epr" in rest and rest <= set(defaults)
        if given or len(self.criteria) == 1:
            # Equal parts would let a weight for time alone make memory count as much as error.
            parts = self.default_weights.ratio if is_ratio and leaves_error else {}
            return share_remainder(given, {name: parts.get(name, 1) for name in self.criteria})
        if leaves_error:
            return {name: defaults[name] for name in self.criteria}
        raise InputError(
            f"there are no default weights for {', '.join(self.criteria)}: give some "
            "(--weight NAME=W or decision.weights), or say that they are unknown "
            "(--unknown-weights or decision.weights=null)"
        )

    def limit_values(self) -> dict[str, float]:
        """The limits that are set, as numbers. Where larger is better, a limit is a minimum."""
        limits = {name: parse_quantity(limit, name) for name, limit in _given(self.limits).items()}
        return {name: limit for name, limit in limits.items() if limit != inf}

    def conversions(self) -> dict[str, Conversion]:
        """How each larger-is-better criterion becomes a cost."""
        return {name: Conversion(name, best) for name, best in self.larger_is_better.items()}

    def preferences(self) -> Preferences:
        """The settings in the terms of the decision method."""
        limits = self.limit_values()
        for name, conversion in self.conversions().items():
            if name in limits:
                limits[name] = float(conversion.to_cost(limits[name]))
        weights = self.full_weights()
        return Preferences.checked(self.criteria, weights, limits, self.standardize, self.rule)


def preset(name: str) -> dict[str, Any]:
    """The settings that `decision=NAME` stands for."""
    if name not in (names := sorted(path.stem for path in CONF.glob("decision/*.yaml"))):
        raise unknown("decision", name, names)
    settings = option("decision", "default") | option("decision", name)
    settings.pop("defaults", None)
    return settings


def spelling(name: str, known: Iterable[str]) -> str:
    """`name` as it is spelt among the `known` names or stored measures, case and spaces aside."""
    matches = [k for k in (*known, *STORED_MEASURES) if k.casefold() == name.strip().casefold()]
    return name if name in matches else next(iter(matches), name.strip())


def criterion_called(name: str, columns: Collection[str]) -> str:
    """The column that a user means: `error` is epr, unless a column has that very name."""
    name = spelling(name, columns)
    meant = {word: measure for measure, word in MEANINGS.items()}.get(name.casefold())
    return meant if meant and meant in columns and name not in columns else name


def _given(group: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (group or {}).items() if value is not None}
