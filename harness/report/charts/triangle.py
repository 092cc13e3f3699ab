"""Every way to weight three criteria, coloured by the algorithm that then wins."""

from functools import partial
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from decision.weights import WeightRanges
from harness.report.charts.figure import INK, shortened
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name
from harness.verdict.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CORNERS = np.array([[0.5, 0.75**0.5], [0, 0], [1, 0]])
_CORNER_LABELS = ((0.5, 0.9, "center"), (-0.04, -0.06, "left"), (1.04, -0.06, "right"))
_AREA_PER_LETTER = 0.012  # the share of the triangle that a region needs to hold its name


def triangle_charts(verdict: Verdict, palette: Palette) -> list[Chart]:
    """The triangle, or nothing unless there are three criteria and a choice."""
    found = verdict.sensitivity
    if len(verdict.decision.matrix.criteria) != 3 or not found.regions:
        return []
    title, legend = "The pick for every weighting", [n for n in found.regions if found.areas[n]]
    return [Chart("weightings", title, partial(_draw, verdict, palette), legend, height=300)]


def _draw(verdict: Verdict, palette: Palette, axes: "Axes") -> None:
    decision, found, ranges = (
        verdict.decision,
        verdict.sensitivity,
        verdict.decision.preferences.ranges,
    )
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.09, 0.95), aspect="equal")
    axes.set_axis_off()
    # Of algorithms that tie everywhere, the first is the pick, and so is drawn last.
    for name, corners in reversed(found.regions.items()):
        axes.fill(*_placed(corners), color="white")
        axes.fill(
            *_placed(corners), facecolor=(palette[name].colour, 0.55), edgecolor="white", label=name
        )
        if found.areas[name] >= _AREA_PER_LETTER * len(shortened(name)):
            x, y = _placed(np.mean(corners, axis=0))
            axes.text(x, y, shortened(name), ha="center", va="center", fontweight="bold")
    for corner, level in product(range(3), (0.25, 0.5, 0.75)):
        ends = level * np.eye(3)[corner] + (1 - level) * np.delete(np.eye(3), corner, axis=0)
        axes.plot(*_placed(ends), color="white", linewidth=0.6, alpha=0.6)
    for criterion, (x, y, side) in zip(decision.matrix.criteria, _CORNER_LABELS, strict=True):
        axes.text(x, y, f"only {shortened(plain_name(criterion))}", ha=side)
    if ranges is not None and not ranges.are_points:
        axes.fill(*_placed(allowed_corners(ranges)), fill=False, color=INK, linestyle="--")
    axes.plot(
        *_placed(decision.weight_vector), "o", color=INK, markeredgecolor="white", markersize=8
    )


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
