"""One criterion: each algorithm's interval, every run behind it, and the limit."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.common.units import format_quantity
from harness.records.run import Status
from harness.report.charts.figure import ALARM, INK, SOFT, fit_axis, in_units_of, shortened
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name
from harness.verdict.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW, _MARGINS = 24, 54  # points
_FAR = 4  # a ceiling this many times the largest value would squeeze the runs into a corner
_MOST_DOTS = 4500  # in all the charts; more would only thicken the ink, and swell the page


def interval_charts(verdict: Verdict, runs: pd.DataFrame, palette: Palette) -> list[Chart]:
    """One for each criterion."""
    settings, height = verdict.settings, _MARGINS + _ROW * len(verdict.matrix)
    runs = runs.groupby("algorithm").head(_MOST_DOTS // verdict.matrix.size * 2 or 1)
    rising = settings.larger_is_better
    return [
        Chart(
            name,
            f"{plain_name(name)}; {'more' if name in rising else 'less'} is better",
            partial(_draw, verdict, runs, name, palette),
            height=height,
        )
        for name in settings.criteria
    ]


def name_rows(axes: "Axes", names: list[str], marked: list[str]) -> None:
    """A row for each name, from the top down."""
    axes.set_yticks(range(len(names)), [shortened(name) for name in names], color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False, axis="y")
    for name, label in zip(names, axes.get_yticklabels(), strict=True):
        label.set_fontweight("bold" if name in marked else "normal")


def draw_interval(axes: "Axes", row: int, ends: np.ndarray, colour: str) -> None:
    """A pale bar with a stroke at each end."""
    axes.plot(ends, [row] * 2, color=colour, alpha=0.25, linewidth=14, solid_capstyle="butt")
    axes.plot(ends, [row] * 2, "|", color=colour, markersize=14, markeredgewidth=1.6)


def draw_dots(axes: "Axes", row: int, values: np.ndarray, colour: str, marker: str = "o") -> None:
    """Steps of the golden ratio spread equal values evenly, and the same way every time."""
    heights = row + 0.38 * ((0.5 + 0.618 * np.arange(len(values))) % 1 - 0.5)
    size, edge = (5, 1.2) if marker == "x" else (3.6 if len(values) <= 30 else 2.2, 0)
    if len(values):
        axes.plot(values, heights, marker, color=colour, markersize=size, markeredgewidth=edge)


def _draw(
    verdict: Verdict, runs: pd.DataFrame, criterion: str, palette: Palette, axes: "Axes"
) -> None:
    ends = verdict.matrix[[f"{criterion}_low", f"{criterion}_high"]]
    # A rate has no value of its own in any one run.
    runs = runs.assign(value=runs.get(criterion, np.nan)).astype({"value": float})
    runs = runs[np.isfinite(runs["value"])]
    values = np.concatenate([runs["value"], ends.to_numpy().ravel()])
    limit = verdict.settings.limit_values().get(criterion)
    is_floor = criterion in verdict.settings.larger_is_better
    if limit is not None and (
        is_floor or limit <= _FAR * values[np.isfinite(values)].max(initial=0)
    ):
        values = np.append(values, limit)

    held = fit_axis(axes, "x", plain_name(criterion), values, in_units_of(criterion))
    name_rows(axes, list(ends.index), verdict.decision.winners)
    if limit is not None:
        _draw_limit(axes, limit, criterion, is_floor)
    for row, (name, *interval) in enumerate(ends.itertuples()):
        own, colour = runs[runs["algorithm"] == name], palette[name].colour
        if np.isfinite(interval).any():
            draw_interval(axes, row, held(interval), colour)
        elif own.empty:
            text = " dropped" if name in verdict.dropped else " no value"
            axes.text(axes.get_xlim()[0], row, text, color=SOFT, va="center")
        is_healthy = own["status"] == Status.OK
        draw_dots(axes, row, held(own["value"][is_healthy]), colour)
        draw_dots(axes, row, held(own["value"][~is_healthy]), colour, "x")


def _draw_limit(axes: "Axes", limit: float, criterion: str, is_floor: bool) -> None:
    (left, right), text = axes.get_xlim(), f"limit {format_quantity(limit, criterion)}"
    if limit <= right:
        axes.axvspan(limit, left if is_floor else right, color=ALARM, alpha=0.06, linewidth=0)
        axes.axvline(limit, color=ALARM, linestyle="--", linewidth=1, gid="limit")
    axes.set_title(text + " →" * bool(limit > right), color=ALARM, fontsize=10, loc="right", pad=3)
