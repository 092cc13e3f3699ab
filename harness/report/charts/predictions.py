"""A model's predictions against the true values."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from harness.report.charts.figure import SOFT, fit_axis
from harness.report.document import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Sample = Mapping[str, Sequence[float]]


def prediction_chart(name: str, target: str, sample: Sample, colour: str) -> Chart:
    """A dot for each row; on the diagonal, the prediction is exact."""
    return Chart(name, f"Predicted against actual {target}", partial(_draw, sample, colour))


def _draw(sample: Sample, colour: str, axes: "Axes") -> None:
    both = [sample["actual"], sample["predicted"]]
    for which, title in (("x", "actual"), ("y", "predicted")):
        fit_axis(axes, which, title, both, "{:,.10g}".format, is_log=False)
    axes.plot(axes.get_xlim(), axes.get_xlim(), color=SOFT, linewidth=1)
    axes.plot(*both, "o", color=colour, markersize=4, markeredgewidth=0, alpha=0.6)
