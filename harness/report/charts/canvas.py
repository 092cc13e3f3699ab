"""An SVG drawing whose labels keep out of each other's way."""

from collections.abc import Iterable
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from numpy.typing import ArrayLike

from harness.common.text import one_line
from harness.report.palette import Look

WIDTH = 350
LINE = 13  # the height of a line of text
_NAME_WIDTH = 110


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Canvas:
    """Attributes are given as in SVG, with `_` for `-`. Classes are styled in page.css."""

    def __init__(self, height: float, description: str, width: float = WIDTH) -> None:
        self.width, self.height = width, height
        self.drawing = Element("svg", viewBox=f"0 0 {width} {height}", role="img")
        self.drawing.set("aria-label", one_line(description))
        self._group = self.drawing
        self._taken: list[Box] = []

    def add(self, tag: str, style: str = "", /, **attributes: object) -> Element:
        element = SubElement(self._group, tag, {"class": style} if style else {})
        for name, value in attributes.items():
            text = f"{round(value, 2):g}" if isinstance(value, float) else str(value)
            element.set(name.replace("_", "-"), text)
        return element

    def series(self, name: str | None) -> None:
        """What follows belongs to this algorithm, and stands out when it is pointed at."""
        self._group = self.drawing
        if name is not None:
            self._group = self.add("g", "series")
            self.add("title").text = one_line(name)

    def line(self, xs: ArrayLike, ys: ArrayLike, style: str = "", **attributes: object) -> None:
        self.add("polyline", style, points=_points(xs, ys), fill="none", **attributes)

    def area(self, xs: ArrayLike, ys: ArrayLike, style: str = "", **attributes: object) -> None:
        self.add("polygon", style, points=_points(xs, ys), **attributes)

    def stamps(self, xs: ArrayLike, ys: ArrayLike, outline: str, **attributes: object) -> None:
        """The same small outline at many places, as one element to keep the page small."""
        if places := _points(xs, ys).split():
            path = "".join(f"M{place}{outline}" for place in places)
            self.add("path", d=path, stroke_linecap="round", **attributes)

    def marker(self, x: float, y: float, look: Look, is_hollow: bool = False) -> None:
        fill, stroke = ("#fff", look.colour) if is_hollow else (look.colour, "#fff")
        place = f"translate({_points(x, y)})"
        width = 1.6 if is_hollow else 0.7
        self.add(
            "path", d=look.shape, transform=place, fill=fill, stroke=stroke, stroke_width=width
        )

    def reserve(self, box: Box) -> None:
        """Keep labels out of this box."""
        self._taken.append(box)

    def reserve_point(self, x: float, y: float) -> None:
        self.reserve(Box(x - 5, y - 5, x + 5, y + 5))

    def text(self, x: float, y: float, text: str, style: str = "", anchor: str = "middle") -> None:
        """Text centred on the height `y`."""
        self.reserve(_box_of(x, y, text, anchor))
        self.add("text", style, x=x, y=y + 3.6, text_anchor=anchor).text = one_line(text)

    def label(self, text: str, places: Iterable[tuple[float, float, str]], style: str) -> bool:
        """Write at the first (x, y, anchor) that is free, and tell whether there was one."""
        for x, y, anchor in places:
            box = _box_of(x, y, text, anchor)
            fits = min(box) >= 0 and box.right <= self.width and box.bottom <= self.height
            if fits and not any(map(box.meets, self._taken)):
                self.text(x, y, text, style, anchor)
                return True
        return False

    def label_point(self, x: float, y: float, name: str, style: str = "") -> bool:
        """Name a marker on whichever side has room."""
        corners = [
            (x + dx, y + dy, a) for dy in (-9, 9, 0) for dx, a in ((6, "start"), (-6, "end"))
        ]
        places = [*corners, (x, y - LINE, "middle"), (x, y + LINE, "middle")]
        return self.label(shortened(name), places, f"label {style}".strip())


def text_width(text: str) -> float:
    """Enough for the widest of the usual fonts, in bold."""
    return sum(
        4.6 if char in " .,:ijlft-()" else 11.5 if char in "mwMW%" or char > "\u024f" else 7.4
        for char in text
    ) + 1.2 * sum(map(str.isupper, text))


def shortened(name: str, width: float = _NAME_WIDTH) -> str:
    """Cut in the middle, since long names tend to differ at their ends."""
    text, kept = name, len(name) // 2
    while text_width(text) > width and kept > 1:
        kept -= 1
        text = f"{name[:kept]}…{name[-kept:]}"
    return text


def _box_of(x: float, y: float, text: str, anchor: str) -> Box:
    width = text_width(text)
    left = x - width * {"start": 0, "middle": 0.5, "end": 1}[anchor]
    return Box(left, y - LINE / 2, left + width, y + LINE / 2)


def _points(xs: ArrayLike, ys: ArrayLike) -> str:
    pairs = zip(*(each.ravel().tolist() for each in np.broadcast_arrays(xs, ys)), strict=True)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)
