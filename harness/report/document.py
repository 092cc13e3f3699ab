"""What a report says, apart from how it is set. Every string here is plain text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from harness.report.palette import Palette

# A comment on every file's first line, which tells a report from a user's file of the same name.
SIGNATURE = "Written by trainpick."
_LONG_WORD, _LONG_CELL = 10, 20


@dataclass(frozen=True)
class Tag:
    """Text that carries an algorithm's colour."""

    algorithm: str
    text: str = ""
    note: str = ""  # set smaller, beside it

    def __str__(self) -> str:
        return self.text or self.algorithm


Cell: TypeAlias = str | Tag


@dataclass(frozen=True)
class Paragraph:
    text: str
    role: Literal["plain", "note", "warning", "headline", "label"] = "plain"
    has_code: bool = False  # between backticks; never for users' text


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Facts:
    """Terms, each with what is said of it."""

    entries: Sequence[tuple[Cell, str]]

    @property
    def is_wide(self) -> bool:
        return _are_long(term for term, _ in self.entries)


@dataclass(frozen=True)
class Code:
    text: str
    language: str


@dataclass(frozen=True)
class Grid:
    """Rows of text under a head."""

    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    marked: Sequence[str] = ()  # the first cells of the rows that stand out
    is_map: bool = False  # its cells are tiles in their algorithms' colours
    marked_cells: Sequence[tuple[str, str]] = ()  # by their rows' first cells and their heads

    @property
    def is_wide(self) -> bool:
        """Whether it needs the whole width of a large screen, and is too much for a phone's."""
        cells = [cell for row in self.rows for cell in row]
        most = 3 if _are_long(cells) or any(len(str(cell)) > _LONG_CELL for cell in cells) else 5
        return len(self.head) > most and not self.is_map


@dataclass(frozen=True)
class Shares:
    """A bar divided among algorithms. Like a chart, it only illustrates the text."""

    fractions: dict[str, float]
    label: str = ""


@dataclass(frozen=True)
class Chart:
    """`draw` is given matplotlib's axes, and is called only where there can be images."""

    name: str  # of its file
    title: str
    draw: Callable[[Any], None]
    legend: Sequence[str] = ()
    height: int = 250  # points, without the legend


@dataclass(frozen=True)
class Charts:
    """Left out, with their caption, where there can be no images."""

    charts: Sequence[Chart]
    caption: str = ""


@dataclass(frozen=True)
class Columns:
    """Side by side where there is room."""

    columns: Sequence[Sequence["Block"]]
    is_card: bool = False


@dataclass(frozen=True)
class Fold:
    """Detail that is shown on request."""

    title: str
    blocks: Sequence["Block"]


Block: TypeAlias = Paragraph | Bullets | Facts | Code | Grid | Shares | Charts | Columns | Fold


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    answer: Sequence[Block]  # the first screen
    sections: Sequence[Section]
    palette: Palette

    def charts(self) -> Iterator[Chart]:
        """Every chart, in reading order."""
        return _charts_in([*self.answer, *(b for section in self.sections for b in section.blocks)])


def _charts_in(blocks: Iterable[Block]) -> Iterator[Chart]:
    for block in blocks:
        match block:
            case Charts(charts):
                yield from charts
            case Columns(columns):
                yield from _charts_in(each for column in columns for each in column)
            case Fold(_, inner):
                yield from _charts_in(inner)


def _are_long(names: Iterable[Cell]) -> bool:
    return any(len(word) >= _LONG_WORD for name in names for word in str(name).split())


def capitalized(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def titled(title: str, block: Bullets | Facts) -> list[Block]:
    """A list under its label, or nothing if it is empty."""
    entries = block.items if isinstance(block, Bullets) else block.entries
    return [Paragraph(title, "label"), block] if entries else []
