"""The best value so far against time: the median over the repeats, and a band around it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.common.units import format_number
from harness.report.charts.plot import Plot
from harness.report.charts.scale import Scale, in_units_of
from harness.report.document import Chart
from harness.report.palette import Palette, rounds

_MOMENTS = 60
_WIDTH = 400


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
    if not curves:
        return []
    across = Scale.around([each.seconds for each in curves.values()], in_units_of("atp"), True)
    up = Scale.around([each.quartiles for each in curves.values()], format_number, True)
    charts = []
    for names in rounds(curves, palette):
        plot = Plot(across, "training time", up, "best so far", _WIDTH)
        for name in names:
            _draw_band(plot, curves[name], palette[name].colour)
        for name in names:
            seconds, (_, median, _), end = curves[name]
            xs, ys = plot.x(seconds), plot.y(median)
            plot.series(name)
            plot.line(xs, ys, stroke=palette[name].colour, stroke_width=1.8)
            plot.marker(float(plot.x(end)), np.interp(plot.x(end), xs, ys).item(), palette[name])
        charts.append(Chart(title, plot.drawing, names))
    return charts


def _draw_band(plot: Plot, curve: Curve, colour: str) -> None:
    xs, (low, _, high) = plot.x(curve.seconds), plot.y(curve.quartiles)
    plot.area([*xs, *xs[::-1]], [*low, *high[::-1]], fill=colour, opacity=0.12)
