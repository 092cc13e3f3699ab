"""Criteria against each other, with the Pareto set."""

from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.report.charts.figure import fit_axis, in_units_of, marker_of
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name
from harness.verdict.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LETTER, _LINE = 0.025, 0.08  # as shares of the axes
_MOST_LETTERS = 10


def tradeoff_charts(verdict: Verdict, palette: Palette) -> list[Chart]:
    """Every pair of up to three criteria; of more, the first against each of the others."""
    criteria, feasible = verdict.decision.matrix.criteria, verdict.decision.feasible
    return [
        Chart(
            f"{up}-against-{across}",
            f"{plain_name(up)} against {plain_name(across)}",
            partial(_draw, verdict, up, across, palette),
            feasible,
        )
        for up, across in combinations(criteria, 2)
        if feasible and (len(criteria) <= 3 or up == criteria[0])
    ]


def _draw(verdict: Verdict, up: str, across: str, palette: Palette, axes: "Axes") -> None:
    spans = []
    for which, criterion in (("x", across), ("y", up)):
        values = _spans(verdict, criterion)
        held = fit_axis(axes, which, plain_name(criterion), values, in_units_of(criterion))
        spans.append(held(values))
    for name, (*x_ends, x), (*y_ends, y) in zip(verdict.decision.feasible, *spans, strict=True):
        cross = [*x_ends, np.nan, x, x], [y, y, np.nan, *y_ends]
        axes.plot(*cross, color=palette[name].colour, alpha=0.45, linewidth=1)
        look: dict[str, Any] = marker_of(name, palette) | {"markeredgewidth": 1.6, "zorder": 3}
        if name not in verdict.sensitivity.pareto:
            look["markerfacecolor"] = "white"
        axes.plot(x, y, **look, gid="series")
    _name_points(axes, verdict, np.array(spans)[..., 2].T)


def _name_points(axes: "Axes", verdict: Verdict, points: np.ndarray) -> None:
    """Above each marker that has the room to itself; the legend names the others."""
    places = (axes.transScale + axes.transLimits).transform(points)
    for name, point, place in zip(verdict.decision.feasible, points, places, strict=True):
        side, (across, up) = 1 if place[0] < 0.5 else -1, (places - place).T
        is_near = (side * across > -0.02) & (side * across < _LETTER * (2 * len(name) + 2))
        is_free = np.count_nonzero(is_near & (abs(up) < _LINE)) == 1
        if is_free and len(name) <= _MOST_LETTERS:
            weight = "bold" if name in verdict.decision.winners else "normal"
            look: Any = {
                "ha": "left" if side > 0 else "right",
                "va": "bottom",
                "fontweight": weight,
            }
            axes.annotate(name, point, (4 * side, 1), textcoords="offset points", **look)


def _spans(verdict: Verdict, criterion: str) -> np.ndarray:
    """Each feasible algorithm's two ends and its point, in the criterion's own terms."""
    decision, matrix = verdict.decision, verdict.decision.matrix
    cells = np.stack([matrix.low, matrix.high, decision.points], axis=-1)
    spans = cells[decision.is_feasible, matrix.criteria.index(criterion)]
    conversion = verdict.settings.conversions().get(criterion)
    return conversion.from_cost(spans) if conversion else spans
