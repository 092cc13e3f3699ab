"""A decision, and how far it can be trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from decision import (
    Confidence,
    Decision,
    DecisionError,
    Regret,
    Sensitivity,
    confidence,
    regret,
    schedule,
    sensitivity,
    settled,
)
from decision.basics import factor_of
from decision.repeats.bootstrap import MIN_REPEATS, limits_in_reach
from decision.repeats.regret import LEVEL
from harness.common.errors import InputError
from harness.settings.decision import NEED_RUNS, DecisionSettings
from harness.verdict.evidence import Dropped, Evidence

_USUAL_REPEATS, _MOST_GROWTH = 10, 5
_SEQUENTIAL_LEVEL = 0.98  # set by simulation, so that the bound holds in 90% where auto stops


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Everything that is known about one choice."""

    decision: Decision
    settings: DecisionSettings
    evidence: Evidence | None = None  # None for a bare matrix
    is_sequential: bool = False  # repeats were added until it settled, which gives luck more tries

    @property
    def pick(self) -> str | None:
        """The winner, or the largest share of a mix; None if no algorithm is feasible."""
        return self.decision.pick

    @property
    def repeats(self) -> int | None:
        """How many repeats the intervals rest on."""
        return self.evidence.samples.repeats if self.evidence else None

    @property
    def as_good(self) -> list[str]:
        """The algorithms that will do as well as the pick, the pick first."""
        if self.bound:
            return self.bound.as_good
        return [] if self.pick is None else [self.pick, *self.decision.tied]

    @property
    def regret(self) -> float | None:
        """The bound as a factor on the error, or on the main criterion if error has no weight."""
        if self.bound is None:
            return None
        weights = dict(zip(self.settings.criteria, self.decision.weight_vector, strict=True))
        main = weights[self.bound.criterion]
        return factor_of(np.log(self.bound.factor) * main / (weights.get("epr") or main))

    @cached_property
    def bound(self) -> Regret | None:
        """What the pick may give away; None for a bare matrix, a game or the paper's rules."""
        if self.evidence is None or self.pick is None:
            return None
        scoring = self.evidence.scoring
        noise = {"epr": scoring.noise(self.pick_error)} if scoring and self.pick_error else {}
        level = _SEQUENTIAL_LEVEL if self.is_sequential else LEVEL
        return regret(self.decision, self.evidence.samples, self.settings.tolerance, noise, level)

    @property
    def pick_error(self) -> float:
        """The point that stands for the pick's error, which must be a criterion."""
        decision = self.decision
        return float(decision.reference @ decision.points[:, self.settings.criteria.index("epr")])

    @cached_property
    def near_limits(self) -> list[str]:
        """The criteria on which more runs may well take the pick over its limit."""
        return limits_in_reach(self.decision, self.evidence.samples) if self.evidence else []

    @property
    def dropped(self) -> dict[str, Dropped]:
        """The algorithms that left the race."""
        return self.evidence.dropped if self.evidence else {}

    @property
    def dropped_in_doubt(self) -> list[str]:
        """Those that left it under other preferences, and that these ones may favour."""
        return [name for name, each in self.dropped.items() if each.is_in_doubt]

    @property
    def is_settled(self) -> bool:
        """Whether the answer is one to act on, as opposed to one that needs more repeats."""
        if self.dropped_in_doubt:
            return False
        if self.evidence is None or self.pick is None or self.is_unopposed:
            return True
        if self.evidence.samples.repeats < MIN_REPEATS or self.near_limits:
            return False
        if self.bound:
            return self.bound.is_small
        return self.confidence is not None and self.confidence.challenge <= self.confidence.allowed

    @property
    def ends_the_search(self) -> bool:
        """Whether `repeats=auto` may stop here."""
        if self.bound or self.evidence is None:
            return self.is_settled
        with as_input_errors():
            return settled(self.decision, self.evidence.samples, self.settings.resamples)

    @property
    def is_unopposed(self) -> bool:
        """Whether there was nothing to decide: one algorithm, and no limit to meet."""
        return len(self.decision.matrix.algorithms) == 1 and not self.settings.limit_values()

    @property
    def repeats_wanted(self) -> int | None:
        """How many repeats in all may settle it, as a bound shrinks with their square root."""
        if self.is_settled or self.repeats is None:
            return None
        growth = 2.0
        if self.bound and self.bound.tolerated > 1 and self.repeats >= MIN_REPEATS:
            excess = np.log(self.bound.factor) / np.log(self.bound.tolerated)
            growth = np.clip(excess**2, 2, _MOST_GROWTH)
        return _USUAL_REPEATS * int(np.ceil(growth * self.repeats / _USUAL_REPEATS))

    @cached_property
    def paper_pick(self) -> str | None:
        """What the paper's rules pick, with the same limits and any weights that were given."""
        if self.settings.standardize != "ratio":
            return self.pick
        paper = self.settings.model_copy(update={"standardize": "max"})
        with as_input_errors():
            return Decision.of(self.decision.matrix, paper.preferences()).pick

    @cached_property
    def confidence(self) -> Confidence | None:
        """What becomes of the decision when the repeats are resampled; None without two."""
        if self.evidence is None or self.evidence.samples.repeats < 2:
            return None
        with as_input_errors():
            return confidence(self.decision, self.evidence.samples, self.settings.resamples)

    @cached_property
    def typical(self) -> pd.DataFrame | None:
        """The runs' typical costs, without the half added to a count; None unless they decide."""
        if self.evidence is None or self.settings.standardize != "ratio":
            return None
        matrix, units = self.decision.matrix, self.evidence.samples.units
        costs = (matrix.cells.typical - units / 2).round(15).clip(0)
        costs = np.where(units > 0, costs, matrix.cells.typical)
        return pd.DataFrame(costs, list(matrix.algorithms), list(matrix.criteria))

    @cached_property
    def sensitivity(self) -> Sensitivity:
        with as_input_errors():
            return sensitivity(self.decision)

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """The columns of matrix.csv, in each criterion's own terms even if larger is better."""
        costs, conversions = self.decision.matrix, self.settings.conversions()
        columns: dict[str, np.ndarray] = {}
        for name, low, high in zip(costs.criteria, costs.low.T, costs.high.T, strict=True):
            if name in conversions:
                high, low = conversions[name].from_cost(np.array([low, high]))
            columns |= {f"{name}_low": low, f"{name}_high": high}
        return pd.DataFrame(columns, index=pd.Index(costs.algorithms, name="algorithm"))

    def schedule(self, trainings: int) -> list[str]:
        """The algorithm for each of so many trainings: the mix in turns, or always the pick."""
        if self.pick is None:
            return []
        with as_input_errors():
            return schedule(self.decision.mix or {self.pick: 1}, trainings)

    def to_dict(self) -> dict[str, Any]:
        """The content of decision.json. `weights` are those used, `given_weights` those asked."""
        settings, tallies = self.settings, self.evidence.tallies if self.evidence else {}
        weights = settings.full_weights()
        return self.decision.to_dict() | {
            "pick": self.pick,
            "as_good": self.as_good,
            "regret": self.regret,
            "settled": self.is_settled,
            "dropped": {name: each.why for name, each in self.dropped.items()},
            "paper_pick": self.paper_pick,
            "tied": self.decision.tied,
            "ties": self.decision.ties,
            "given_weights": weights and {k: np.array(w).tolist() for k, w in weights.items()},
            "limits": settings.limit_values(),
            **settings.model_dump(mode="json", exclude={"weights", "limits", *self._unused()}),
            "repeats": self.repeats,
            "confidence": self.confidence and self.confidence.to_dict(),
            "sensitivity": self.sensitivity.to_dict(),
            "counts": {name: asdict(tally) for name, tally in tallies.items()} or None,
        }

    def _unused(self) -> tuple[str, ...]:
        return ("default_weights", *(() if self.evidence else NEED_RUNS))

    def __repr__(self) -> str:
        return repr(self.decision)


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The decision package's refusals, as faults of the user's input."""
    try:
        yield
    except DecisionError as error:
        raise InputError(str(error)) from None
