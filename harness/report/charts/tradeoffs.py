"""Criteria against each other, with the Pareto set."""

from itertools import combinations

import numpy as np

from harness.report.charts.plot import Plot
from harness.report.charts.scale import Scale, in_units_of
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name
from harness.verdict.verdict import Verdict


def tradeoff_charts(verdict: Verdict, palette: Palette) -> list[Chart]:
    """Every pair of up to three criteria; of more, the first against each of the others."""
    criteria = verdict.decision.matrix.criteria
    pairs = [
        pair for pair in combinations(criteria, 2) if len(criteria) <= 3 or criteria[0] in pair
    ]
    return [_chart(verdict, *pair, palette) for pair in pairs] if verdict.decision.feasible else []


def _chart(verdict: Verdict, up: str, across: str, palette: Palette) -> Chart:
    decision, pareto = verdict.decision, verdict.sensitivity.pareto
    (xs, x_scale), (ys, y_scale) = _spans(verdict, across), _spans(verdict, up)
    plot = Plot(x_scale, plain_name(across), y_scale, plain_name(up))
    places = dict(zip(decision.feasible, zip(plot.x(xs), plot.y(ys), strict=True), strict=True))
    for name, (x, y) in places.items():
        plot.line(x[:2], y[2], stroke=palette[name].colour, opacity=0.45)
        plot.line(x[2], y[:2], stroke=palette[name].colour, opacity=0.45)
        plot.reserve_point(x[2], y[2])
    ranked = sorted(places, key=lambda name: (name not in decision.winners, name not in pareto))
    for name in reversed(ranked):
        plot.series(name)
        plot.marker(places[name][0][2], places[name][1][2], palette[name], name not in pareto)
    plot.series(None)
    unnamed = []
    for name in ranked:
        (*_, x), (*_, y) = places[name]
        if not plot.label_point(x, y, name, "winner" if name in decision.winners else ""):
            unnamed.append(name)
    title = f"{plain_name(up)} against {plain_name(across)}"
    return Chart(title, plot.drawing, unnamed)


def _spans(verdict: Verdict, criterion: str) -> tuple[np.ndarray, Scale]:
    """Each feasible algorithm's two ends and its point, in the criterion's own terms."""
    decision, matrix = verdict.decision, verdict.decision.matrix
    cells = np.stack([matrix.low, matrix.high, decision.points], axis=-1)
    spans = cells[decision.is_feasible, matrix.criteria.index(criterion)]
    if conversion := verdict.settings.conversions().get(criterion):
        spans = conversion.from_cost(spans)
    return spans, Scale.around(spans, in_units_of(criterion))
