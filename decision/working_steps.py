"""The working of a decision: each step with its equations' labels and its numbers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from decision.basics import Floats
from decision.game import constrained_game, mixed_losses, open_game
from decision.result import Decision

if TYPE_CHECKING:
    from pandas import DataFrame

_TIE_BREAKS = {
    "8": "largest loss",
    "9": "largest weighted loss",
    "10": "product of losses",
    "11": "product of weighted losses",
}

_POINTS = {
    "typical": (
        "Each cell becomes the geometric mean of its runs, in which the best run counts as at "
        "least half the next. A count, such as of mistakes, becomes its mean plus one half."
    ),
    "middle": "Each interval becomes its middle.",
    "28": "Each interval becomes the geometric mean of its ends.",
    "floor": "A zero counts as the floor, half the smallest positive value.",
}


@dataclass(frozen=True, eq=False)
class Step:
    """The labels of all the steps, joined, are the decision's route."""

    labels: tuple[str, ...]
    title: str
    text: str
    table: "DataFrame | None" = None  # of numbers, with NaN for an empty cell
    in_units: bool = False  # the columns are criteria in their own units, not pure numbers

    @property
    def heading(self) -> str:
        """Such as `Standardize (4), (5)`."""
        equations = [f"({label})" for label in dict.fromkeys(self.labels) if label.isdigit()]
        return f"{self.title} {', '.join(equations)}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        """The step as plain data; cells that are not finite numbers are left out."""
        rows = () if self.table is None else self.table.iterrows()
        table = {name: row[np.isfinite(row)].to_dict() for name, row in rows}
        return {"labels": list(self.labels), "title": self.title, "text": self.text, "table": table}


def working(decision: Decision) -> list[Step]:
    """Every step that was taken, so that a reader can check the result by hand."""
    route = decision.route

    def taken(*labels: str) -> tuple[str, ...]:
        return tuple(label for label in route if label in labels)

    writers = (
        (_screen, taken("27")),
        (_points, taken("typical", "middle", "28", "floor")),
        (_ratios, taken("ratio")),
        (_standardize, taken("4", "5")),
        (_point_weights, taken("6")),
        (_range_test, taken("13", "15") if decision.preferences.ranges else ()),
        (_resolve_ranges, taken("19", "22", "repair")),
        (_game, taken("17", "constrained") if decision.preferences.ranges else taken("13", "17")),
        (_scores, taken("7")),
        *((_tie_break, taken(label)) for label in _TIE_BREAKS),
    )
    return [write(decision, labels) for write, labels in writers if labels]


def _screen(decision: Decision, labels: tuple[str, ...]) -> Step:
    matrix, limits = decision.matrix, decision.preferences.limits
    text = (
        "An algorithm stays if every upper end, shown here, is finite and within its limit. "
        f"Feasible: {', '.join(decision.feasible) or 'none'}."
    )
    below = {"(limit)": np.where(np.isinf(limits), np.nan, limits)}
    table = _by_criterion(decision, dict(zip(matrix.algorithms, matrix.high, strict=True)) | below)
    return Step(labels, "Screen", text, table.dropna(how="all"), in_units=True)


def _points(decision: Decision, labels: tuple[str, ...]) -> Step:
    scaled = decision.outcomes.scaled
    text = " ".join(_POINTS[label] for label in labels)
    rows = _feasible_rows(decision, decision.points)
    if "floor" in labels:
        rows["(floor)"] = np.where(scaled.floored[0].any(axis=0), scaled.floors[0], np.nan)
    return Step(labels, "Intervals to points", text, _by_criterion(decision, rows), in_units=True)


def _ratios(decision: Decision, labels: tuple[str, ...]) -> Step:
    text = "A loss is the natural logarithm of a point over the least point of its criterion."
    table = _by_criterion(decision, _feasible_rows(decision, decision.losses))
    return Step(labels, "Ratios to the best", text, table)


def _standardize(decision: Decision, labels: tuple[str, ...]) -> Step:
    scales = zip(
        decision.matrix.criteria,
        decision.outcomes.scaled.divisors[0],
        decision.preferences.divides_by_limit,
        strict=True,
    )
    divisions = [
        f"{name} by its {'limit' if by_limit else 'largest point'}, {divisor:.6g}"
        for name, divisor, by_limit in scales
    ]
    text = f"Points become losses by dividing {'; '.join(divisions)}."
    table = _by_criterion(decision, _feasible_rows(decision, decision.losses))
    return Step(labels, "Standardize", text, table)


def _point_weights(decision: Decision, labels: tuple[str, ...]) -> Step:
    table = _by_criterion(decision, {"weight": decision.weight_vector})
    return Step(labels, "Weights", "The weights are scaled to add up to 1.", table)


def _range_test(decision: Decision, labels: tuple[str, ...]) -> Step:
    scaled, ranges = decision.outcomes.scaled, decision.preferences.ranges
    assert ranges is not None
    value = open_game(scaled.losses, scaled.feasible).value[0]
    within = constrained_game(scaled.losses, scaled.feasible, ranges).value[0]
    outcome = (
        "These are equal, so the ranges hold optimal weights and the game decides."
        if "15" in labels
        else "That is less, so no optimal weights lie in the ranges and (15) fails."
    )
    text = (
        f"The least favourable weights push the best score up to {value:.6g}; "
        f"weights within the ranges push it to {within:.6g}. {outcome}"
    )
    return Step(labels, "Test the weight ranges", text)


def _resolve_ranges(decision: Decision, labels: tuple[str, ...]) -> Step:
    ranges, last = decision.preferences.ranges, decision.matrix.criteria[-1]
    assert ranges is not None
    text = (
        "Weights are in proportion to the claims: each range's high end, "
        f"but for {last}, which is last, whatever the others' low ends leave."
    )
    if "22" in labels:
        text += " A weight that falls short of its range is held at the low end."
    if "repair" in labels:
        text += f" That puts {last} outside its range, so it is held at the nearer end."
    rows = {"low": ranges.low, "high": ranges.high, "claim": ranges.claims()}
    table = _by_criterion(decision, rows | {"weight": decision.weight_vector})
    return Step(labels, "Ranges to weights", text, table)


def _game(decision: Decision, labels: tuple[str, ...]) -> Step:
    reach = "any weights within the ranges" if "constrained" in labels else "any weights"
    text = (
        f"Under {reach}, the mix has an expected score of at most {decision.value:.4g}. "
        "Under the weights shown, no algorithm scores less, so no mix can promise more."
    )
    below = {
        "(mix)": mixed_losses(decision.shares, decision.losses),
        "(weight)": decision.weight_vector,
    }
    table = _by_criterion(decision, _feasible_rows(decision, decision.losses) | below)
    scores = (decision.scores or {}) | {"(mix)": decision.value}
    return Step(labels, "Play the game", text, _beside(table, score=scores, share=decision.mix))


def _scores(decision: Decision, labels: tuple[str, ...]) -> Step:
    least = decision.names(decision.outcomes.survivors["7"][0])
    text = f"A score is the sum of weight times loss. Least: {', '.join(least)}."
    weighted = _feasible_rows(decision, decision.losses * decision.weight_vector)
    table = _beside(_by_criterion(decision, weighted), score=decision.scores)
    return Step(labels, "Score", text, table)


def _tie_break(decision: Decision, labels: tuple[str, ...]) -> Step:
    (label,), survivors = labels, decision.outcomes.survivors
    entered, left = (decision.names(survivors[str(int(label) - back)][0]) for back in (1, 0))
    factors = decision.losses * (decision.weight_vector if label in ("9", "11") else 1)
    table = _by_criterion(decision, _feasible_rows(decision, factors)).loc[entered]
    text = f"The least {_TIE_BREAKS[label]} stays"
    if label in ("8", "9"):
        table = _beside(table, largest=table.max(axis=1))
    else:
        text += ", zero factors being counted first and left out of the product"
        table = _beside(table, product=table[table > 0].prod(axis=1))
    return Step(labels, "Break the tie", f"{text}: {', '.join(left)}.", table)


def _feasible_rows(decision: Decision, cells: Floats) -> dict[str, Floats]:
    return dict(zip(decision.feasible, cells[decision.is_feasible], strict=True))


def _by_criterion(decision: Decision, rows: dict[str, Floats]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(list(rows.values()), list(rows), list(decision.matrix.criteria))


def _beside(table: "DataFrame", **columns: object) -> "DataFrame":
    """More columns, which a criterion of the same name must not lose its place to."""
    return table.assign(**{f"({name})": column for name, column in columns.items()})
