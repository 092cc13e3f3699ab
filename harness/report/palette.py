"""One colour for each algorithm, the same in every chart and, for ours, in every report."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple, TypeAlias

# Built on Okabe and Ito's colours for colour-blind readers; the others differ in lightness too.
_COLOURS = {
    "lm": "#d55e00",
    "lbfgs": "#0072b2",
    "adam": "#009e73",
    "sgd": "#e69f00",
    "bfgs": "#6a1b7a",
    "cg": "#e58fc0",
    "gd": "#8a94a0",
    "ssbroyden": "#111111",
    "scg": "#56b4e9",
    "rprop": "#999933",
}
# Outlines about the origin, for when the colours come round again.
_SHAPES = (
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z",
    "M-4-4h8v8h-8z",
    "M0-5 5 4h-10z",
    "M0-5.5 5.5 0 0 5.5-5.5 0z",
)


class Look(NamedTuple):
    colour: str
    round: int  # no two algorithms of one round share a colour

    @property
    def shape(self) -> str:
        return _SHAPES[self.round % len(_SHAPES)]

    @property
    def marker(self) -> str:
        """The same shape, as matplotlib names it."""
        return "os^D"[self.round % len(_SHAPES)]


Palette: TypeAlias = dict[str, Look]


def palette_of(algorithms: Iterable[str]) -> Palette:
    """The user's own algorithms take the colours that ours leave free."""
    names = list(dict.fromkeys(algorithms))
    ours = {name: Look(_COLOURS[name], 0) for name in names if name in _COLOURS}
    looks = (Look(colour, turn) for turn in count() for colour in _COLOURS.values())
    free = (look for look in looks if look not in ours.values())
    return {name: ours.get(name) or next(free) for name in names}


def rounds(algorithms: Iterable[str], palette: Palette) -> list[list[str]]:
    """Groups within which colour alone tells the algorithms apart."""
    groups: dict[int, list[str]] = {}
    for name in algorithms:
        groups.setdefault(palette[name].round, []).append(name)
    return [groups[turn] for turn in sorted(groups)]
