"""The rules by which an algorithm leaves a study's race.

They go by counted work in place of time, so that a seed gives the same race on any machine.
"""

from dataclasses import dataclass
from math import log
from typing import Self

import numpy as np
import pandas as pd

from decision.repeats.regret import student
from harness.common.units import format_number
from harness.records.run import Status
from harness.records.work import Pace, why_behind
from harness.settings.decision import DecisionSettings
from harness.verdict.scoring import Scoring

# What stands for each criterion that a race can allow for.
_COUNTED = {"epr": "epr", "atp": "work", "cpu_seconds": "work", "urv": "urv"}
_COUNTED |= {name: name for name in ("work", "operations", "evaluations")}
_LEVEL = 0.9
_FORGONE = 0.01  # the lead, as a share of the error, that a dropped algorithm may yet have had
# A run may do this many times the pace's work, when time weighs this much against error.
_WORK_FACTOR, _USUAL_RATE = 5, 0.04
_LEAST_WEIGHT = 0.95  # of error and time together, since a run that is cut has shown nothing else


@dataclass(frozen=True)
class Race:
    """`weights` are those of the counted columns, as multiples of the error's."""

    weights: dict[str, float]
    scoring: Scoring

    @classmethod
    def of(cls, settings: DecisionSettings, scoring: Scoring | None) -> Self | None:
        """None where a loser could change the decision, or work cannot stand for a criterion."""
        ranges = settings.preferences().ranges
        is_plain = settings.standardize == "ratio" and ranges is not None and ranges.are_points
        if not (is_plain and scoring) or settings.limit_values() or settings.larger_is_better:
            return None
        given = {name: float(np.ravel(w)[0]) for name, w in (settings.full_weights() or {}).items()}
        given = {name: weight for name, weight in given.items() if weight}
        if "epr" not in given or not given.keys() <= _COUNTED.keys():
            return None
        weights = pd.Series(given).groupby(_COUNTED).sum() / given["epr"]
        return cls(weights.to_dict(), scoring)

    def paces(self, runs: pd.DataFrame) -> list[Pace]:
        """What a run of the first repeat must keep up with: those of it that are complete."""
        rate = self.weights.get("work", 0) + self.weights.get("operations", 0)
        if not rate or 1 + rate < _LEAST_WEIGHT * sum(self.weights.values()):
            return []
        first = runs[(runs["repeat"] == 0) & (runs["status"] == Status.OK)]
        rows = first.sort_values("selection_error")[["algorithm", "work", "selection_error"]]
        factor = _WORK_FACTOR * max(1, _USUAL_RATE / rate)
        return [Pace(name, work, error, factor) for name, work, error in rows.to_numpy()]

    def why_lost(self, runs: pd.DataFrame, name: str) -> str:
        """The evidence that `name` cannot be the pick, if there is any."""
        own = runs[runs["algorithm"] == name].sort_values("repeat")
        if why := why_behind(self.paces(runs), *own[["work", "selection_error"]].iloc[0]):
            return why
        scores = self._scores(runs)
        if name not in scores or len(scores := scores.dropna(subset=name).dropna(axis=1)) < 2:
            return ""
        gaps = scores.rsub(scores[name], axis=0)
        # Two or three repeats may agree by luck, so their spread is taken to be no less than this.
        least = self.scoring.noise(max(own["epr"].mean(), self.scoring.one_row)) / 2
        margins = student(len(gaps) - 1, _LEVEL) * gaps.std().clip(least) / np.sqrt(len(gaps))
        leads = gaps.mean()[(gaps.mean() > 0) & (gaps.mean() - margins > -log(1 + _FORGONE))]
        if leads.empty:
            return ""
        leader, paired = leads.idxmax(), runs[runs["repeat"].isin(scores.index)]
        means = paired.groupby("algorithm")[["epr", "work"]].mean()
        (error, work), (best, usual_work) = means.loc[name], means.loc[leader]
        return (
            f"over {len(gaps)} repeats its error was {format_number(error)} against {leader}'s"
            f" {format_number(best)}, for {format_number(work / usual_work, 2)} times the work"
        )

    def _scores(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Repeats x algorithms, as the default rule scores them."""
        runs = runs[runs["status"] == Status.OK]
        half = 0.5 / self.scoring.test_rows if self.scoring.counts_mistakes else 0
        costs = runs.assign(epr=runs["epr"] + half)[list(self.weights)].astype(float)
        logs = np.log(costs.clip(lower=np.finfo(float).tiny)) @ pd.Series(self.weights)
        return runs.assign(score=logs).pivot(index="repeat", columns="algorithm", values="score")


def dropped_from(runs: pd.DataFrame) -> dict[str, str]:
    """The algorithms that have left the race, each with the evidence."""
    dropped = runs[runs["status"] == Status.DROPPED].drop_duplicates("algorithm")
    return dict(zip(dropped["algorithm"], dropped.get("message", ()), strict=True))


def in_doubt(runs: pd.DataFrame, race: Race | None) -> list[str]:
    """Those of them that this race, which may be under other weights, would not have dropped."""
    return [name for name in dropped_from(runs) if not (race and race.why_lost(runs, name))]
