"""One decision: the entry point, and the result by name."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from decision.basics import EPS, Floats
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
    standardize: Standardize = "max",
    rule: Rule = "romanuke",
) -> "Decision":
    """Choose among algorithms (rows) by criteria (columns) on which smaller is better.

    Args:
        low, high: the ends of each cell's interval; without `high` the cells are points.
        weights: a number or a (low, high) range for every criterion, or None if unknown.
        limits: the largest acceptable value, for any of the criteria.
        standardize: divide a criterion by its worst feasible value ("max") or by its "limit".
        rule: for weight ranges, "romanuke" follows the paper, and "constrained" takes the mix
            with the best worst score over the ranges.

    Raises:
        DecisionError: a ValueError that names what is wrong with the input.
    """
    matrix = Matrix.from_frames(low, high)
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
        return cls(matrix, preferences, solve(matrix.low[None], matrix.high[None], preferences))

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

    @property
    def tied(self) -> list[str]:
        """The other winners that no rule can tell from the pick."""
        if self.pick is None:
            return []
        alike = self.winners
        if self.status == "mixed":
            _, equal = dominance(self.losses, self.is_feasible)
            alike = self.names(equal[self.matrix.algorithms.index(self.pick)])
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
    def route(self) -> list[str]:
        """The labels of the paper's equations that applied, in order."""
        if self.is_feasible.sum() < 2:
            return ["27"]
        by_limit = self.preferences.divides_by_limit
        scaling = {
            "27": True,
            "28": (self.matrix.low < self.matrix.high)[self.is_feasible].any(),
            "floor": self.outcomes.scaled.floored.any(),
            "4": not by_limit.all(),
            "5": by_limit.any(),
        }
        return [label for label, applied in scaling.items() if applied] + self._choice_route()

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
        """Each cell as one number (28); zero for an infeasible algorithm."""
        return self.outcomes.scaled.points[0]

    @property
    def losses(self) -> Floats:
        """The standardized points (4), (5)."""
        return self.outcomes.scaled.losses[0]

    @property
    def shares(self) -> Floats:
        """Each algorithm's part of the win."""
        return self.outcomes.shares[0]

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
