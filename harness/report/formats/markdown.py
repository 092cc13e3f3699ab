"""A document as Markdown that needs no images."""

import re
from collections.abc import Iterable, Iterator, Sequence

from harness.common.text import one_line
from harness.report.document import (
    SIGNATURE,
    Block,
    Bullets,
    Cell,
    Code,
    Columns,
    Document,
    Facts,
    Fold,
    Grid,
    Paragraph,
    Tag,
)

# An underscore inside a word is harmless; the last two would start a link on GitHub.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_BACKSLASHED = r"\\\g<0>"
_LIST_START = re.compile(r"^(\d*)([-+]|(?<=\d)[.)])(?=[\s-]|$)")
_FORMS = {"headline": "**{}**", "label": "**{}**", "warning": "> **Warning:** {}"}


def markdown(document: Document) -> str:
    parts = [f"<!-- {SIGNATURE} -->", f"# {_escaped(document.title)}", _line(document.subtitle)]
    parts += _set(document.answer)
    for section in document.sections:
        if body := list(_set(section.blocks)):
            parts += [f"## {_escaped(section.title)}", *body]
    return "\n\n".join(parts) + "\n"


def _set(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(text, role, has_code):
                yield _FORMS.get(role, "{}").format(_with_code(text) if has_code else _line(text))
            case Bullets(items):
                yield "\n".join(f"- {_line(item)}" for item in items)
            case Facts(entries):
                yield "\n".join(f"- **{_line(term)}**: {_escaped(said)}" for term, said in entries)
            case Code(text, language):
                fence = "```" + max(re.findall("`+", text), default="")
                yield f"{fence}{language}\n{text}\n{fence}"
            case Grid():
                yield _table(block)
            case Columns(columns):
                yield from _set(each for column in columns for each in column)
            case Fold(title, inner):
                yield from [f"### {_escaped(title)}", *_set(inner)]


def _table(table: Grid) -> str:
    def line(cells: Sequence[Cell], is_marked: bool = False) -> str:
        first, *rest = map(_escaped, cells)
        note = (
            f" ({_escaped(cells[0].note)})" if isinstance(cells[0], Tag) and cells[0].note else ""
        )
        return "| " + " | ".join([(f"**{first}**" if is_marked else first) + note, *rest]) + " |"

    body = (line(row, str(row[0]) in table.marked) for row in table.rows)
    return "\n".join([line(table.head), "|" + "---|" * len(table.head), *body])


def _with_code(text: str) -> str:
    parts = text.split("`")
    parts[::2] = [_MARKUP.sub(_BACKSLASHED, prose) for prose in parts[::2]]
    return "`".join(parts)


def _line(text: Cell) -> str:
    """Escaped for the start of a line, where more characters have a meaning."""
    return _LIST_START.sub(r"\1\\\2", _escaped(text))


def _escaped(text: Cell) -> str:
    return _MARKUP.sub(_BACKSLASHED, one_line(text).strip())
