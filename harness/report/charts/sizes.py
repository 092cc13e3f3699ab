"""The pick at each size of problem."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from harness.report.charts.figure import fit_axis, marker_of
from harness.report.document import Chart
from harness.report.palette import Palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Picks = Mapping[tuple[int, int], list[str]]  # by rows and by width


def size_chart(picks: Picks, width_name: str, palette: Palette) -> Chart:
    """A marker for each problem, in its pick's colour."""
    names = list(dict.fromkeys(name for own in picks.values() for name in own))
    return Chart(
        "sizes", "The pick at each size", partial(_draw, picks, width_name, palette), names
    )


def _draw(picks: Picks, width_name: str, palette: Palette, axes: "Axes") -> None:
    rows, widths = zip(*picks, strict=True)
    fit_axis(axes, "x", width_name, widths, is_log=True)
    fit_axis(axes, "y", "rows", rows, is_log=True)
    for (count, width), names in picks.items():
        for name in names:
            axes.plot(width, count, **marker_of(name, palette), gid="series")
