"""One criterion: each algorithm's interval, every run behind it, and the limit."""

import numpy as np
import pandas as pd

from harness.common.units import format_quantity
from harness.records.run import Status
from harness.report.charts.canvas import LINE, shortened, text_width
from harness.report.charts.plot import Strip
from harness.report.charts.scale import Scale, in_units_of
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import heading, plain_name
from harness.verdict.verdict import Verdict

_ROW = 24
_DOT, _CROSS = "h0", "m-2.5-2.5l5 5m0-5l-5 5"
_FAR = 4  # a ceiling this many times the largest value would squeeze the runs into a corner
_MOST_RUNS = 500  # of one algorithm; more would only thicken the ink


def interval_chart(verdict: Verdict, runs: pd.DataFrame, criterion: str, palette: Palette) -> Chart:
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

    left = max(text_width(shortened(name)) for name in ends.index) + 8
    title = f"{plain_name(criterion)}; {'more' if is_floor else 'less'} is better"
    scale = Scale.around(values, in_units_of(criterion))
    about = f"Intervals of {heading(criterion)}"
    strip = Strip(scale, plain_name(criterion), left, _ROW * len(ends), about)
    if limit is not None:
        _draw_limit(strip, limit, criterion, is_floor)
    for row, (name, low, high) in enumerate(ends.itertuples()):
        y = strip.frame.top + _ROW * (row + 0.5)
        strip.series(name)
        style = "winner" if name in verdict.decision.winners else ""
        strip.text(left - 7, y, shortened(name), style, "end")
        own = runs[runs["algorithm"] == name].head(_MOST_RUNS)
        if np.isfinite([low, high]).any():
            _draw_interval(strip, y, low, high, palette[name].colour)
        elif own.empty:
            strip.text(left + 6, y, "no value", "tick label", "start")
        _draw_runs(strip, y, own, palette[name].colour)
    return Chart(title, strip.drawing)


def _draw_interval(strip: Strip, y: float, low: float, high: float, colour: str) -> None:
    xs = strip.x([low, high])
    strip.line(xs, y, stroke=colour, stroke_width=14, opacity=0.25)
    strip.stamps(xs[np.isfinite([low, high])], y - 7, "v14", stroke=colour, stroke_width=1.6)


def _draw_runs(strip: Strip, y: float, runs: pd.DataFrame, colour: str) -> None:
    # Steps of the golden ratio spread equal values evenly, and the same way every time.
    ys = y + 9 * ((0.5 + 0.618 * np.arange(len(runs))) % 1 - 0.5)
    xs, healthy = strip.x(runs["value"]), (runs["status"] == Status.OK).to_numpy()
    size = 3.6 if len(runs) <= 30 else 2.2
    strip.stamps(xs[healthy], ys[healthy], _DOT, stroke=colour, stroke_width=size)
    strip.stamps(xs[~healthy], ys[~healthy], _CROSS, stroke=colour, stroke_width=1.2)


def _draw_limit(strip: Strip, limit: float, criterion: str, is_floor: bool) -> None:
    frame, x = strip.frame, float(strip.x(limit))
    text = f"limit {format_quantity(limit, criterion)}"
    if limit > strip.across.high:
        text += " →"
    else:
        edge = frame.left if is_floor else frame.right
        strip.area([x, edge, edge, x], [frame.top] * 2 + [frame.bottom] * 2, "beyond")
        strip.line(x, [frame.top - 4, frame.bottom], "limit")
    strip.label(text, [(x, LINE * 0.7, anchor) for anchor in ("middle", "end", "start")], "alarm")
