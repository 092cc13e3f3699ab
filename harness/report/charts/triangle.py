"""Every way to weight three criteria, coloured by the algorithm that then wins."""

from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from decision.weights import WeightRanges
from harness.report.charts.canvas import LINE, Canvas, shortened, text_width
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name
from harness.verdict.verdict import Verdict

_CORNERS = np.array([[175.0, 20.0], [25.0, 280.0], [325.0, 280.0]])
_CORNER_LABELS = ((175, 9, "middle"), (2, 292, "start"), (348, 292, "end"))
_AREA_PER_WIDTH = 0.001  # the share of the triangle that a region needs to hold its name
_INK = "#1b2230"


def triangle_charts(verdict: Verdict, palette: Palette) -> list[Chart]:
    """The triangle, or nothing unless there are three criteria and a choice."""
    decision, found = verdict.decision, verdict.sensitivity
    criteria, ranges = decision.matrix.criteria, decision.preferences.ranges
    if len(criteria) != 3 or not found.regions:
        return []
    canvas = Canvas(300, "The triangle of weights, coloured by the winner")
    # Of algorithms that tie everywhere, the first is the pick, and so is drawn last.
    for name, corners in reversed(found.regions.items()):
        canvas.area(*_placed(corners), fill="#fff")
        canvas.area(*_placed(corners), fill=palette[name].colour, fill_opacity=0.55, stroke="#fff")
    for corner, level in product(range(3), (0.25, 0.5, 0.75)):
        ends = level * np.eye(3)[corner] + (1 - level) * np.delete(np.eye(3), corner, axis=0)
        canvas.line(*_placed(ends), stroke="#fff", stroke_width=0.6, opacity=0.6)
    for criterion, (x, y, anchor) in zip(criteria, _CORNER_LABELS, strict=True):
        canvas.text(x, y, f"only {shortened(plain_name(criterion))}", anchor=anchor)
    if ranges is not None and not ranges.are_points:
        outline = _placed(allowed_corners(ranges))
        canvas.area(*outline, fill="none", stroke=_INK, stroke_width=1.4, stroke_dasharray="4 2")
    x, y = _placed(decision.weight_vector)
    canvas.add("circle", cx=x, cy=y, r=4, fill=_INK, stroke="#fff", stroke_width=1.2)
    canvas.reserve_point(x, y)
    for name, corners in found.regions.items():
        if found.areas[name] >= _AREA_PER_WIDTH * text_width(shortened(name)):
            x, y = _placed(np.mean(corners, axis=0))
            places = [(x, y + shift, "middle") for shift in (0, LINE, -LINE)]
            canvas.label(shortened(name), places, "label winner")
    legend = [name for name in found.regions if found.areas[name]]
    return [Chart("The winner for every choice of weights", canvas.drawing, legend)]


def allowed_corners(ranges: WeightRanges) -> np.ndarray:
    """The polygon of weights within the ranges. At a corner, two are at an end of theirs."""
    ends = np.array([ranges.low, ranges.high]).T
    candidates = np.array(
        [
            np.insert(pair, 3 - first - second, 1 - sum(pair))
            for first, second in combinations(range(3), 2)
            for pair in product(ends[first], ends[second])
        ]
    )
    inside = np.isclose(candidates, candidates.clip(ranges.low, ranges.high)).all(axis=1)
    corners = np.unique(candidates[inside].round(9), axis=0)
    return corners[np.argsort(np.arctan2(*_placed(corners - corners.mean(axis=0))))]


def _placed(weights: ArrayLike) -> np.ndarray:
    """The xs and the ys."""
    return (np.asarray(weights) @ _CORNERS).T
