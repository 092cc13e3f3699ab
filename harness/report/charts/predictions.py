"""A model's predictions against the true values."""

from collections.abc import Mapping, Sequence

from harness.common.units import format_number
from harness.report.charts.plot import Plot
from harness.report.charts.scale import Scale
from harness.report.document import Chart


def prediction_chart(target: str, sample: Mapping[str, Sequence[float]], colour: str) -> Chart:
    """A dot for each row; on the diagonal, the prediction is exact."""
    actual, predicted = sample["actual"], sample["predicted"]
    scale = Scale.around([actual, predicted], lambda value: format_number(value, 6), is_log=False)
    plot, ends = Plot(scale, "actual", scale, "predicted"), [scale.low, scale.high]
    plot.line(plot.x(ends), plot.y(ends), stroke="#888")
    plot.stamps(plot.x(actual), plot.y(predicted), "h0", stroke=colour, stroke_width=4, opacity=0.6)
    return Chart(target, plot.drawing)
