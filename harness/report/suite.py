"""Several studies on one footing: each measure as a ratio to the best on its problem."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from decision.basics import EPS
from harness.common.errors import InputError
from harness.report.wording.phrases import listed, plain_name
from harness.settings.decision import DecisionSettings
from harness.verdict.judge import judge_matrix
from harness.verdict.results import Results
from harness.verdict.verdict import Verdict


class Suite:
    """Studies by name. The first one's weights decide across them."""

    def __init__(self, studies: Mapping[str, Results]) -> None:
        self.studies = dict(studies)
        self.first, first = next(iter(studies.items()))
        self.settings = first.settings.decision
        self.criteria = self.settings.criteria
        for name, study in studies.items():
            if set(own := study.settings.decision.criteria) != set(self.criteria):
                raise InputError(
                    f"{name} is decided on {listed(own)}, but {self.first} on "
                    f"{listed(self.criteria)}: one report needs the same criteria in all"
                )

    @cached_property
    def algorithms(self) -> list[str]:
        """All that any study lists."""
        listings = (study.decision.matrix.algorithms for study in self.studies.values())
        return list(dict.fromkeys(name for listing in listings for name in listing))

    @cached_property
    def ratios(self) -> dict[str, pd.DataFrame]:
        """Algorithms by criteria for each problem that has a pick; infinite where not feasible."""
        return {
            name: _ratios(study).reindex(self.algorithms, fill_value=np.inf)[list(self.criteria)]
            for name, study in self.studies.items()
            if study.pick is not None
        }

    def profile(self, algorithm: str, criterion: str) -> np.ndarray:
        """Its ratios over the problems, in rising order."""
        return np.sort([each.at[algorithm, criterion] for each in self.ratios.values()])

    def by_problem(self, criterion: str) -> pd.DataFrame:
        """The ratios as problems x algorithms."""
        return pd.DataFrame({name: each[criterion] for name, each in self.ratios.items()}).T

    def best(self, problem: str, criterion: str) -> list[str]:
        """The feasible algorithms with the least value; none if the problem has no pick."""
        if problem not in self.ratios:
            return []
        return self.ratios[problem].index[self.ratios[problem][criterion] <= 1 + EPS].tolist()

    @cached_property
    def contestants(self) -> list[str]:
        """Those feasible on every problem: skipping a hard one must not improve an average."""
        return [name for name in self.algorithms if self.ratios and not any(self.gaps(name))]

    def gaps(self, algorithm: str) -> tuple[list[str], list[str]]:
        """The problems on which it was not run, and those on which it was excluded."""
        decisions = {name: self.studies[name].decision for name in self.ratios}
        lacking = [name for name, each in decisions.items() if algorithm not in each.feasible]
        absent = [name for name in lacking if algorithm not in decisions[name].matrix.algorithms]
        return absent, [name for name in lacking if name not in absent]

    @cached_property
    def verdict(self) -> Verdict | None:
        """The decision on the geometric means of the ratios; None without contestants."""
        return self._judged(self._logs.mean(axis=0)) if self.contestants else None

    def picks_without(self) -> dict[str, str]:
        """The problems whose absence would change the pick among the contestants, and to what."""
        if self.verdict is None or len(self.ratios) < 2:
            return {}
        others = (self._logs.sum(axis=0) - self._logs) / (len(self.ratios) - 1)
        picks = zip(self.ratios, (self._judged(logs).pick for logs in others), strict=True)
        return {problem: pick for problem, pick in picks if pick and pick != self.verdict.pick}

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.log([each.loc[self.contestants].to_numpy() for each in self.ratios.values()])

    def _judged(self, logs: np.ndarray) -> Verdict:
        # Under their own names, ratios would be shown as seconds and bytes.
        names = {criterion: f"{plain_name(criterion)} ratio" for criterion in self.criteria}
        weights = self.settings.full_weights()
        settings = {
            "criteria": list(names.values()),
            "weights": weights and {names[name]: weight for name, weight in weights.items()},
            "limits": None,
            "standardize": self.settings.standardize,
            "rule": self.settings.rule,
        }
        means = pd.DataFrame(np.exp(logs), self.contestants, list(names.values()))
        return judge_matrix(means, means, DecisionSettings.checked(settings))


def _ratios(study: Results) -> pd.DataFrame:
    """A point of zero counts as the decision's own floor, half the smallest positive value."""
    decision = study.decision
    floors = decision.outcomes.scaled.floors[0]
    points = np.maximum(decision.points[decision.is_feasible], np.where(floors > 0, floors, 1))
    return pd.DataFrame(points / points.min(axis=0), decision.feasible, decision.matrix.criteria)
