"""A canvas with axes."""

import numpy as np
from numpy.typing import ArrayLike

from harness.report.charts.canvas import LINE, WIDTH, Box, Canvas, shortened, text_width
from harness.report.charts.scale import Scale

_TOP, _BOTTOM, _RIGHT = 20, 34, 8
_MOST_TICKS = 6


class Strip(Canvas):
    """Has a horizontal axis, and leaves the height of its frame to the caller."""

    def __init__(
        self, across: Scale, title: str, left: float, depth: float, about: str, width: float = WIDTH
    ) -> None:
        super().__init__(_TOP + depth + _BOTTOM, about, width)
        self.across = across
        self.frame = frame = Box(left, _TOP, width - _RIGHT, _TOP + depth)
        for tick in self._roomy_ticks():
            x = float(self.x(tick))
            self.line(x, [frame.top, frame.bottom], "grid")
            places = [(x, frame.bottom + 9, "middle"), (width, frame.bottom + 9, "end")]
            self.label(across.label(tick), places, "tick")
        middle = (frame.left + frame.right) / 2
        title = shortened(_axis_title(title, across), frame.right - frame.left)
        self.text(middle, frame.bottom + 12 + LINE, title, "tick")

    def x(self, values: ArrayLike) -> np.ndarray:
        return self.frame.left + self.across.fraction(values) * (self.frame.right - self.frame.left)

    def _roomy_ticks(self) -> list[float]:
        for most in range(_MOST_TICKS, 0, -1):
            ticks = self.across.ticks(most)
            halves = np.array([text_width(self.across.label(tick)) / 2 for tick in ticks])
            if (np.diff(self.x(ticks)) > halves[1:] + halves[:-1]).all():
                break
        return ticks


class Plot(Strip):
    """Has both axes."""

    def __init__(
        self, across: Scale, x_title: str, up: Scale, y_title: str, width: float = WIDTH
    ) -> None:
        ticks = {up.label(tick): tick for tick in up.ticks(_MOST_TICKS)}
        left = max(map(text_width, ticks), default=0) + 6
        super().__init__(across, x_title, left, 210, f"{y_title} against {x_title}", width)
        self.up = up
        for label, tick in ticks.items():
            y = float(self.y(tick))
            self.line([self.frame.left, self.frame.right], y, "grid")
            self.label(label, [(left - 5, y, "end")], "tick")
        self.text(1, LINE / 2, shortened(_axis_title(y_title, up), width - 2), "tick", "start")

    def y(self, values: ArrayLike) -> np.ndarray:
        return self.frame.bottom - self.up.fraction(values) * (self.frame.bottom - self.frame.top)


def _axis_title(title: str, scale: Scale) -> str:
    return f"{title}, log scale" if scale.is_log else title
