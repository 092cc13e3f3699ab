"""Charts with a row for each rival, across studies: mean ranks, and the errors of networks."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from harness.report.charts.figure import fit_axis, marker_of
from harness.report.charts.intervals import draw_dots, draw_interval, name_rows
from harness.report.document import Chart
from harness.report.palette import Palette
from harness.report.wording.phrases import plain_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW, _MARGINS, _MOST_DOTS = 24, 48, 4000


def rank_chart(criterion: str, ranks: pd.DataFrame, palette: Palette) -> Chart:
    """`ranks` has each algorithm's mean rank and the ends of its interval."""
    draw, height = partial(_draw_ranks, criterion, ranks, palette), _MARGINS + _ROW * len(ranks)
    return Chart(f"ranks-{criterion}", plain_name(criterion), draw, height=height)


def errors_chart(errors: Mapping[str, np.ndarray], colours: list[str], best: str) -> Chart:
    """A dot for each run of each study's pick."""
    draw, height = partial(_draw_errors, errors, colours, best), _MARGINS + _ROW * len(errors)
    return Chart("errors", "Error; less is better", draw, height=height)


def _draw_ranks(criterion: str, ranks: pd.DataFrame, palette: Palette, axes: "Axes") -> None:
    fit_axis(axes, "x", f"mean rank on {plain_name(criterion)}", [1, len(ranks)], is_log=False)
    axes.set_xlim(0.7, len(ranks) + 0.3)
    name_rows(axes, list(ranks.index), [])
    for row, (name, mean, *ends) in enumerate(ranks[["rank", "low", "high"]].itertuples()):
        draw_interval(axes, row, np.array(ends), palette[name].colour)
        axes.plot(mean, row, **marker_of(name, palette))


def _draw_errors(
    errors: Mapping[str, np.ndarray], colours: list[str], best: str, axes: "Axes"
) -> None:
    held = fit_axis(axes, "x", "error", np.concatenate(list(errors.values())))
    name_rows(axes, list(errors), [best])
    for row, (values, colour) in enumerate(zip(errors.values(), colours, strict=True)):
        draw_interval(axes, row, held(np.quantile(values, [0.05, 0.95])), colour)
        draw_dots(axes, row, held(values[: _MOST_DOTS // len(errors)]), colour)
