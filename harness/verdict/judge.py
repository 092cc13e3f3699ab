"""From runs, or from a bare matrix, to a decision with its confidence and sensitivity."""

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
    Sensitivity,
    confidence,
    schedule,
    sensitivity,
    settled,
)
from decision.matrix import Matrix
from harness.common.errors import InputError
from harness.settings.decision import DecisionSettings
from harness.verdict.evidence import Evidence, gather


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """Everything that is known about one choice."""

    decision: Decision
    settings: DecisionSettings
    evidence: Evidence | None = None  # None for a bare matrix
    confidence: Confidence | None = None  # None without at least two repeats

    @property
    def pick(self) -> str | None:
        """The winner, or the largest share of a mix; None if no algorithm is feasible."""
        return self.decision.pick

    @property
    def repeats(self) -> int | None:
        """How many repeats the intervals rest on."""
        return self.evidence.samples.repeats if self.evidence else None

    @cached_property
    def sensitivity(self) -> Sensitivity:
        with _as_input_errors():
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
        with _as_input_errors():
            return schedule(self.decision.mix or {self.pick: 1}, trainings)

    def to_dict(self) -> dict[str, Any]:
        """The content of decision.json. `weights` are those used, `given_weights` those asked."""
        settings, tallies = self.settings, self.evidence.tallies if self.evidence else {}
        weights = settings.full_weights()
        return self.decision.to_dict() | {
            "pick": self.pick,
            "tied": self.decision.tied,
            "given_weights": weights and {k: np.array(w).tolist() for k, w in weights.items()},
            "limits": settings.limit_values(),
            **settings.model_dump(mode="json", exclude={"weights", "limits", *self._unused()}),
            "repeats": self.repeats,
            "confidence": self.confidence and self.confidence.to_dict(),
            "sensitivity": self.sensitivity.to_dict(),
            "counts": {name: asdict(tally) for name, tally in tallies.items()} or None,
        }

    def _unused(self) -> tuple[str, ...]:
        return () if self.evidence else ("interval", "coverage", "resamples")

    def __repr__(self) -> str:
        return repr(self.decision)


def judge(runs: pd.DataFrame, settings: DecisionSettings) -> Verdict:
    """Decide on the rows of runs.csv. The same rows always give the same verdict."""
    with _as_input_errors():
        decision, evidence = _decide_on_runs(runs, settings)
        if evidence.samples.repeats < 2:
            return Verdict(decision, settings, evidence)
        sureness = confidence(decision, evidence.samples, settings.resamples)
        return Verdict(decision, settings, evidence, sureness)


def is_settled(runs: pd.DataFrame, settings: DecisionSettings) -> bool:
    """Whether more repeats are unlikely to change the pick, allowing for up to ten such looks."""
    with _as_input_errors():
        decision, evidence = _decide_on_runs(runs, settings)
        return settled(decision, evidence.samples, settings.resamples)


def judge_matrix(low: pd.DataFrame, high: pd.DataFrame, settings: DecisionSettings) -> Verdict:
    """Decide on intervals measured elsewhere: a row per algorithm, a column per criterion."""
    criteria = list(settings.criteria)
    low, high = low[criteria], high[criteria]
    with _as_input_errors():
        for name, conversion in settings.conversions().items():
            worst, best = conversion.to_cost(np.array([low[name], high[name]]))
            low, high = low.assign(**{name: best}), high.assign(**{name: worst})
        return Verdict(Decision.of(Matrix.from_frames(low, high), settings.preferences()), settings)


def _decide_on_runs(runs: pd.DataFrame, settings: DecisionSettings) -> tuple[Decision, Evidence]:
    evidence = gather(runs, settings)
    matrix = Matrix(tuple(evidence.tallies), settings.criteria, *evidence.samples.ends())
    return Decision.of(matrix, settings.preferences()), evidence


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except DecisionError as error:
        raise InputError(str(error)) from None
