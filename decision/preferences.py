"""What the user wants of a decision: weights, limits and the choice of rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

import numpy as np

from decision.basics import DecisionError, Floats, number
from decision.weights import Weight, WeightRanges

Standardize = Literal["ratio", "max", "limit"]
Rule = Literal["romanuke", "constrained"]


@dataclass(frozen=True, eq=False)
class Preferences:
    """Arrays follow the order of the criteria."""

    ranges: WeightRanges | None  # None when the weights are unknown
    limits: Floats  # infinite where there is none
    standardize: Standardize
    rule: Rule

    @classmethod
    def checked(
        cls,
        criteria: Sequence[str],
        weights: Mapping[str, Weight] | None,
        limits: Mapping[str, float] | None,
        standardize: Standardize,
        rule: Rule,
    ) -> Self:
        """Refuse whatever is wrong whichever matrix comes."""
        for kind, choice, choices in (
            ("standardize", standardize, get_args(Standardize)),
            ("rule", rule, get_args(Rule)),
        ):
            if choice not in choices:
                raise DecisionError(f"{kind} must be {' or '.join(choices)}, not {choice!r}")
        ranges = None
        if weights is not None:
            ranges = WeightRanges.checked(_by_criterion(weights, criteria, "weight"), criteria)
        given = _by_criterion({} if limits is None else limits, criteria, "limit")
        ceilings = [number(given.get(name, np.inf), f"the limit of {name!r}") for name in criteria]
        return cls(ranges, np.array(ceilings), standardize, rule)

    @property
    def divides_by_limit(self) -> np.ndarray:
        """Which criteria are standardized by (5) rather than (4)."""
        return np.isfinite(self.limits) & (self.standardize == "limit")


def _by_criterion(given: Mapping[str, Any], criteria: Sequence[str], kind: str) -> dict[str, Any]:
    if not hasattr(given, "items"):
        raise DecisionError(f"{kind}s must be given by criterion name, not as {given!r}")
    named = {str(name): value for name, value in given.items()}
    for name in named:
        if name not in criteria:
            known = ", ".join(criteria)
            raise DecisionError(f"{kind} for unknown criterion {name!r}; the criteria are {known}")
    return {name: value for name, value in named.items() if value is not None}
