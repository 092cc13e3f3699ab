"""The best value so far against time: the median over the repeats, and a band around it."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from harness.report.charts.figure import fit_axis, in_units_of, marker_of, numbered
from harness.report.document import Chart
from harness.report.palette import Palette, rounds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOMENTS = 60


class Curve(NamedTuple):
    seconds: np.ndarray
    quartiles: np.ndarray  # the lower, the median and the upper, at each moment
    median_end: float  # when half of the runs had stopped


def curve_of(history: pd.DataFrame, column: str) -> Curve | None:
    """From one algorithm's history. A run that has stopped stays at its best value."""
    points = history[["repeat", "seconds", column]].to_numpy(dtype=float)
    points = points[np.isfinite(points).all(axis=1) & (points[:, 1] > 0)]
    if not len(points):
        return None
    points = points[np.lexsort((points[:, 1], points[:, 0]))]
    runs = np.split(points[:, 1:], np.flatnonzero(np.diff(points[:, 0])) + 1)
    starts, ends = np.array([run[[0, -1], 0] for run in runs]).T
    seconds = np.geomspace(np.median(starts), ends.max(), _MOMENTS)
    best = [
        np.minimum.accumulate(values)[(np.searchsorted(times, seconds, "right") - 1).clip(0)]
        for times, values in (run.T for run in runs)
    ]
    return Curve(seconds, np.quantile(best, [0.25, 0.5, 0.75], axis=0), float(np.median(ends)))


def convergence_charts(
    history: pd.DataFrame, column: str, title: str, palette: Palette
) -> list[Chart]:
    """One chart, or several on the same axes if there are more algorithms than colours."""
    found = {name: curve_of(history[history["algorithm"] == name], column) for name in palette}
    curves = {name: curve for name, curve in found.items() if curve is not None}
    groups = rounds(curves, palette)
    return [
        Chart(name, title, partial(_draw, curves, names, title, palette), names)
        for name, names in zip(numbered(column, groups), groups, strict=True)
    ]


def _draw(
    curves: dict[str, Curve], names: list[str], title: str, palette: Palette, axes: "Axes"
) -> None:
    times, values, _ = map(np.array, zip(*curves.values(), strict=True))
    fit_axis(axes, "x", "training time", times, in_units_of("atp"), is_log=True)
    is_log = bool(np.min(values) >= 0)  # an energy may be negative
    held = fit_axis(axes, "y", f"least {title.lower()} so far", values, is_log=is_log)
    for name in names:
        seconds, quartiles, end = curves[name]
        (low, median, high), colour = held(quartiles), palette[name].colour
        axes.fill_between(seconds, low, high, color=colour, alpha=0.12, linewidth=0)
        line: dict[str, Any] = marker_of(name, palette) | {
            "linestyle": "-",
            "markeredgecolor": "white",
        }
        stop = [int(abs(seconds - end).argmin())]
        axes.plot(seconds, median, **line, linewidth=1.8, markevery=stop, gid="series")
