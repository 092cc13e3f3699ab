"""Performance profiles: on how many problems an algorithm is within a factor of the best."""

import numpy as np

from harness.common.units import format_number
from harness.report.charts.plot import Plot
from harness.report.charts.scale import Scale
from harness.report.document import Chart
from harness.report.palette import Palette, rounds
from harness.report.suite import Suite
from harness.report.wording.phrases import percent, plain_name

_SHARES = Scale(-0.05, 1.05, False, percent)
_FAN = 7  # the height over which lines that coincide are spread, so that each stays visible


def profile_charts(suite: Suite, palette: Palette) -> list[Chart]:
    groups = rounds(suite.algorithms, palette)
    return [_chart(suite, each, names, palette) for names in groups for each in suite.criteria]


def _chart(suite: Suite, criterion: str, names: list[str], palette: Palette) -> Chart:
    profiles = {name: suite.profile(name, criterion) for name in suite.algorithms}
    factors = Scale.around([1, *np.concatenate([*profiles.values()])], format_number, True)
    plot = Plot(factors, "factor of the best", _SHARES, "problems within it")
    for place, name in enumerate(names):
        finite = profiles[name][np.isfinite(profiles[name])]
        shares = np.arange(len(finite) + 1) / len(suite.ratios)
        xs = plot.x([1, *np.repeat(finite, 2), factors.high])
        ys = plot.y(np.repeat(shares, 2)) + _FAN * ((place + 0.5) / len(names) - 0.5)
        plot.series(name)
        start = 2 * np.count_nonzero(finite == 1)
        plot.line(xs[start:], ys[start:], stroke=palette[name].colour, stroke_width=1.6)
    return Chart(plain_name(criterion), plot.drawing, names)
