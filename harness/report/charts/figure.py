"""The look that all charts share, and a chart as the bytes of a file."""

import threading
import warnings
from collections.abc import Callable, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from harness.common.text import one_line
from harness.common.units import display_unit, format_number
from harness.report.document import SIGNATURE, Chart
from harness.report.palette import Palette

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, SOFT, RULE, ALARM = "#1b2230", "#5a6475", "#e1e5eb", "#b3261e"
_WIDTH, _LEGEND_ROW = 350, 15  # points
_STYLE = {
    "font.size": 10,
    "text.color": INK,
    "text.parse_math": False,  # users' names may hold dollar signs
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.labelcolor": SOFT,
    **dict.fromkeys([f"axes.spines.{side}" for side in ("left", "right", "top", "bottom")], False),
    "grid.color": RULE,
    **dict.fromkeys(("xtick.color", "ytick.color"), SOFT),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    "legend.frameon": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse the default, type 3
    "savefig.dpi": 300,
}
# No date, so that a chart is the same bytes every time.
_METADATA = {
    "svg": {"Creator": SIGNATURE, "Date": None},
    "pdf": {"Creator": SIGNATURE, "CreationDate": None},
    "png": {"Software": SIGNATURE},
}
_LOG_FROM = 12  # the ratio of largest to smallest from which a linear axis hides the small
_EXTREME = 1e100  # values beyond it would overflow with the margin
_MOST_LETTERS, _LEGEND_LETTERS = 16, 54
_SECONDS_IN = {"min": 60, "h": 3600}
_TURN = threading.Lock()  # matplotlib's settings belong to the process


def rendered(chart: Chart, palette: Palette, file_format: str) -> bytes:
    """The chart as SVG, PDF or PNG, whatever settings the caller has given matplotlib."""
    from matplotlib import style
    from matplotlib.figure import Figure

    settings: Any = _STYLE | {"svg.hashsalt": chart.name}
    with _TURN, style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has fonts of its own
        labels = [shortened(name) for name in chart.legend]
        columns = _legend_columns(labels)
        height = chart.height + _LEGEND_ROW * -(-len(labels) // columns)
        figure = Figure(figsize=(_WIDTH / 72, height / 72), layout="constrained")
        axes = figure.add_subplot()
        chart.draw(axes)
        if labels:
            marks = [axes.plot([], [], **marker_of(name, palette))[0] for name in chart.legend]
            spacing: Any = {"handlelength": 0.8, "handletextpad": 0.4, "columnspacing": 1}
            figure.legend(marks, labels, loc="outside lower left", ncols=columns, **spacing)
        figure.savefig(file := BytesIO(), format=file_format, metadata=_METADATA[file_format])
    return file.getvalue()


def _legend_columns(labels: list[str]) -> int:
    """One row if that fits, counting a marker with its spaces as four letters."""
    widths = [4 + len(label) for label in labels]
    return len(labels) or 1 if sum(widths) <= _LEGEND_LETTERS else _LEGEND_LETTERS // max(widths)


def marker_of(name: str, palette: Palette) -> dict[str, Any]:
    """The keywords that draw an algorithm's marker, with no line."""
    look = palette[name]
    return {"color": look.colour, "marker": look.marker, "markersize": 7, "linestyle": ""}


def fit_axis(
    axes: "Axes",
    which: str,
    title: str,
    values: ArrayLike,
    label: Callable[[float], str] = format_number,
    is_log: bool | None = None,
) -> Callable[[ArrayLike], np.ndarray]:
    """Make the x or y axis hold the finite values: on a log scale if they range widely.

    Returns a function that holds other values within the axis.
    """
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    shown = np.ravel(np.asarray(values, dtype=float))
    shown = shown[np.isfinite(shown) & (shown > 0 if is_log else True)]
    low, high = np.clip([shown.min(), shown.max()] if shown.size else [1, 1], -_EXTREME, _EXTREME)
    is_log = low > 0 and high >= (3 if is_log else _LOG_FROM) * low and is_log is not False
    axis = getattr(axes, f"{which}axis")
    if is_log:
        low, decades = max(low, 1 / _EXTREME), np.log10(high / max(low, 1 / _EXTREME))
        ends = low / 10 ** (decades / 20), high * 10 ** (decades / 20)
        axes.set(**{f"{which}scale": "log"})
        within = (1,) if decades > 2 else (1, 3) if decades > 1.2 else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=within, numticks=5 if decades > 2 else 9))
        axis.set_minor_locator(NullLocator())
    else:
        if low < high / 3 or low == high:
            low, high = min(low, 0), max(high, 0)
        ends = low - (high - low or 1) / 20, high + ((high - low) / 20 or 1)
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: label(value))
    title = shortened(title, 30) + ", log scale" * bool(is_log)
    axes.set(**{f"{which}lim": ends, f"{which}label": title})
    return lambda others: np.clip(np.asarray(others, dtype=float), *ends)


def in_units_of(criterion: str) -> Callable[[float], str]:
    """Tick labels. Seconds stay seconds, since 100 of them are no round number of minutes."""

    def label(value: float) -> str:
        symbol, size = display_unit(value, criterion) if value else ("", 1)
        if symbol in _SECONDS_IN:
            symbol, size = "s", size / _SECONDS_IN[symbol]
        return f"{format_number(value / size)} {symbol}".rstrip()

    return label


def shortened(name: str, most: int = _MOST_LETTERS) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    name, kept = one_line(name), (most - 1) // 2
    return name if len(name) <= most else f"{name[:kept]}…{name[-kept:]}"


def numbered(name: str, groups: Sequence[object]) -> list[str]:
    """A chart's name for each of its parts."""
    return [f"{name}-{n + 1}" if len(groups) > 1 else name for n in range(len(groups))]
