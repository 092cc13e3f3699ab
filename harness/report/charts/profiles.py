"""Performance profiles: on how many problems an algorithm is within a factor of the best."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from harness.report.charts.figure import fit_axis, numbered
from harness.report.document import Chart
from harness.report.palette import Palette, rounds
from harness.report.suite import Suite
from harness.report.wording.phrases import percent, plain_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAN = 0.035  # the height over which lines that coincide are spread, so that each stays visible


def profile_charts(suite: Suite, palette: Palette) -> list[Chart]:
    """One for each criterion, or several if there are more algorithms than colours."""
    groups = rounds(suite.algorithms, palette)
    return [
        Chart(name, plain_name(criterion), partial(_draw, suite, criterion, names, palette), names)
        for criterion in suite.criteria
        for name, names in zip(numbered(f"profile-{criterion}", groups), groups, strict=True)
    ]


def _draw(suite: Suite, criterion: str, names: list[str], palette: Palette, axes: "Axes") -> None:
    profiles = {name: suite.profile(name, criterion) for name in suite.algorithms}
    factors = [1, *np.concatenate([*profiles.values()])]
    held = fit_axis(axes, "x", f"factor of the best {plain_name(criterion)}", factors, is_log=True)
    fit_axis(axes, "y", "problems within it", [0, 1], percent, is_log=False)
    for place, name in enumerate(names):
        finite = profiles[name][np.isfinite(profiles[name])]
        ends = held([1, *finite, np.inf])
        shares = np.searchsorted(held(finite), ends, "right") / len(suite.ratios)
        shares = shares + _FAN * ((place + 0.5) / len(names) - 0.5)
        axes.step(ends, shares, where="post", color=palette[name].colour, gid="series")
