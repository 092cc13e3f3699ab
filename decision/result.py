"""One decision: the entry point, and the result by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from decision.basics import EPS, Floats, factor_of
from decision.matrix import Matrix
from decision.method import Outcomes, solve
from decision.preferences import Preferences, Rule, Standardize
from decision.ranking import dominance
from decision.weights import Weight

if TYPE_CHECKING:
    from pandas import DataFrame

Status = Literal["none_feasible", "single_feasible", "pure", "mixed"]
_PUBLISHED = ("status", "feasible", "winners", "weights", "scores", "mix", "value", "route")


def decide(
    low: "DataFrame",
    high: "DataFrame | None" = None,
    *,
    weights: Mapping[str, Weight] | None,
    limits: Mapping[str, float] | None = None,
    standardize: Standardize = "ratio",
    rule: Rule = "romanuke",
    typical: "DataFrame | None" = None,
) -> "Decision":
    """Choose among algorithms (rows) by criteria (columns) on which smaller is better.

    Args:
        low, high: the ends of each cell's interval; without `high` the cells are points.
        weights: a number or a (low, high) range for every criterion, or None if unknown.
        limits: the largest acceptable value, for any of the criteria.
        standardize: "ratio" takes the logarithm of each value over the best. The paper divides
            a criterion by its worst feasible value ("max") or by its "limit".
        rule: for weight ranges, "romanuke" follows the paper, and "constrained" takes the mix
            with the best worst score over the ranges.
        typical: under "ratio", what stands for each interval in place of its middle.

    Raises:
        DecisionError: a ValueError that names what is wrong with the input.
    """
    matrix = Matrix.from_frames(low, high, typical)
    preferences = Preferences.checked(matrix.criteria, weights, limits, standardize, rule)
    return Decision.of(matrix, preferences)


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """Who wins, and the numbers behind it. Names keep the order of the input."""

    matrix: Matrix
    preferences: Preferences
    outcomes: Outcomes  # a stack of one

    @classmethod
    def of(cls, matrix: Matrix, preferences: Preferences) -> "Decision":
        """Decide on input that is already checked."""
        return cls(matrix, preferences, solve(matrix.cells.part(None), preferences))

    @property
    def status(self) -> Status:
        count = self.is_feasible.sum()
        if count < 2:
            return "single_feasible" if count else "none_feasible"
        return "pure" if np.isnan(self.outcomes.value[0]) else "mixed"

    @property
    def feasible(self) -> list[str]:
        """The algorithms that are fully measured and within every limit."""
        return self.names(self.is_feasible)

    @property
    def winners(self) -> list[str]:
        """The best algorithm, all those tied for best, or those with a share in the mix."""
        return self.names(self.shares > EPS)

    @cached_property
    def pick(self) -> str | None:
        """One algorithm to use: the first winner, or the first with the mix's largest share."""
        leaders = self.names((self.shares > EPS) & (self.shares >= self.shares.max() - EPS))
        return leaders[0] if leaders else None

    @cached_property
    def ties(self) -> list[list[str]]:
        """The groups of winners that no rule can tell apart. In a game, each splits one share."""
        groups = [self.winners]
        if self.status == "mixed":
            _, equal = dominance(self.losses, self.shares > EPS)
            groups = [self.names(row) for row in equal[~np.tril(equal, -1).any(axis=1)]]
        return [group for group in groups if len(group) > 1]

    @property
    def tied(self) -> list[str]:
        """The other winners that no rule can tell from the pick."""
        alike = next((group for group in self.ties if self.pick in group), [])
        return [name for name in alike if name != self.pick]

    @cached_property
    def is_blend(self) -> bool:
        """Whether the answer is a mix of algorithms that really differ."""
        return len(self.winners) > 1 + len(self.tied)

    @property
    def weights(self) -> dict[str, float] | None:
        """The weights that were used, or in a game the opponent's."""
        if self.is_feasible.sum() < 2:
            return None
        return dict(zip(self.matrix.criteria, self.weight_vector.tolist(), strict=True))

    @property
    def scores(self) -> dict[str, float] | None:
        """Each feasible algorithm's weighted loss (7); smaller is better."""
        return self.weights and self.by_feasible(self.losses @ self.weight_vector)

    @property
    def mix(self) -> dict[str, float] | None:
        """In a game, the probability with which to use each feasible algorithm."""
        return self.by_feasible(self.shares) if self.status == "mixed" else None

    @property
    def value(self) -> float | None:
        """In a game, the expected score that the mix guarantees."""
        return float(self.outcomes.value[0]) if self.status == "mixed" else None

    @property
    def main_criterion(self) -> str | None:
        """The heaviest criterion, where weights are exchange rates: under `ratio`, and no game."""
        preferences = self.preferences
        if preferences.standardize != "ratio" or not preferences.ranges or self.status == "mixed":
            return None
        return self.matrix.criteria[self.weight_vector.argmax()]

    @property
    def gaps(self) -> dict[str, float] | None:
        """How far each is behind the pick, as the factor on the main criterion that is as bad."""
        if self.main_criterion is None or (scores := self.scores) is None:
            return None
        least, weight = min(scores.values()), self.weight_vector.max()
        return {name: factor_of((score - least) / weight) for name, score in scores.items()}

    @property
    def route(self) -> list[str]:
        """The steps that applied, in order. A number is the label of an equation in the paper."""
        if self.is_feasible.sum() < 2:
            return ["27"]
        by_limit = self.preferences.divides_by_limit
        has_width = (self.matrix.low < self.matrix.high)[self.is_feasible].any()
        floored = self.outcomes.scaled.floored.any()
        scaling = {"28": has_width, "floor": floored, "4": not by_limit.all(), "5": by_limit.any()}
        if self.preferences.standardize == "ratio":
            has_runs = self.matrix.typical is not None
            points = {"typical": True} if has_runs else {"middle": has_width}
            scaling = points | {"floor": floored, "ratio": True}
        applied = [label for label, applies in scaling.items() if applies]
        return ["27", *applied, *self._choice_route()]

    def _choice_route(self) -> list[str]:
        ranges = self.preferences.ranges
        if ranges is None:
            return ["13", "17"]
        if self.status == "mixed":
            return ["13", "15", "17"] if self.preferences.rule == "romanuke" else ["constrained"]
        route = ["6"] if ranges.are_points else ["13", *ranges.steps()]
        for label, left in self.outcomes.survivors.items():
            route.append(label)
            if left.sum() == 1:
                break
        return route

    @property
    def is_feasible(self) -> np.ndarray:
        return self.outcomes.scaled.feasible[0]

    @property
    def points(self) -> Floats:
        """Each cell as one number; zero for an infeasible algorithm."""
        return self.outcomes.scaled.points[0]

    @property
    def losses(self) -> Floats:
        """The standardized points."""
        return self.outcomes.scaled.losses[0]

    @property
    def shares(self) -> Floats:
        """Each algorithm's part of the win."""
        return self.outcomes.shares[0]

    @property
    def reference(self) -> Floats:
        """What the others are compared with, as shares: the pick alone, or a real mix."""
        if self.is_blend:
            return self.shares
        return np.array([name == self.pick for name in self.matrix.algorithms], dtype=float)

    @property
    def weight_vector(self) -> Floats:
        return self.outcomes.weights[0]

    def names(self, chosen: np.ndarray) -> list[str]:
        """The names of the algorithms that a mask chooses."""
        return [self.matrix.algorithms[index] for index in np.flatnonzero(chosen)]

    def by_feasible(self, values: Floats) -> dict[str, float]:
        """One value for each algorithm, as a dictionary of the feasible ones."""
        return dict(zip(self.feasible, values[self.is_feasible].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        return {name: getattr(self, name) for name in _PUBLISHED}

    def table(self) -> "DataFrame":
        """A row per algorithm: whether it is feasible, its score, its share, whether it wins."""
        from pandas import DataFrame, Index

        columns = {"feasible": self.is_feasible, "score": self.scores, "mix": self.mix}
        table = DataFrame(
            {name: column for name, column in columns.items() if column is not None},
            index=Index(self.matrix.algorithms, name="algorithm"),
        )
        return table.assign(winner=self.shares > EPS)

    def __repr__(self) -> str:
        if self.mix and self.is_blend:
            answer = "mix " + ", ".join(f"{name} {self.mix[name]:.1%}" for name in self.winners)
        else:
            answer = " = ".join(self.winners) or "no algorithm is feasible"
        table = self.table().to_string(na_rep="", float_format="{:.4g}".format, index_names=False)
        return f"Decision: {answer}\n{table}"
