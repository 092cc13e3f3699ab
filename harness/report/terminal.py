"""A verdict on standard output."""

import re
from collections.abc import Sequence
from textwrap import wrap

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from harness.report.explanation import explain
from harness.report.phrases import cell_text, heading, matrix_caption
from harness.study.verdict import Verdict
from harness.units import format_number

_MOST_REASONS = 12


def print_verdict(verdict: Verdict) -> None:
    """Print any warning, the interval matrix, and then the pick with its reasons."""
    console, words = Console(), explain(verdict)
    for warning in words.warnings:
        console.print(_text(f"Warning: {warning}", "bold yellow"), end="\n\n")
    console.print(_text(matrix_caption(verdict), "dim"))
    _print_matrix(console, verdict)
    console.print()
    console.print(_text(words.headline, "bold green" if verdict.pick else "bold red"))
    for sentence in filter(None, (words.sureness, words.basis)):
        console.print(_text(sentence))

    reasons = list(words.reasons.items())
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS - 1 :] = [("...", f"and {len(reasons) - _MOST_REASONS + 1} more")]
    _print_section(console, words.reasons_title, reasons)
    _print_section(console, "Runs in trouble", [("-", line) for line in words.failures])
    _print_section(console, "What would change it", [("-", line) for line in words.remarks])
    if words.advice:
        console.print()
    for line in words.advice:
        console.print(_text(line), soft_wrap=True)  # unbroken, so that it can be copied


def _print_matrix(console: Console, verdict: Verdict) -> None:
    """Criteria that do not fit beside each other continue in another table."""
    decision = verdict.decision
    names, winners = decision.matrix.algorithms, decision.winners
    columns = [
        [heading(criterion), *(cell_text(verdict, name, criterion) for name in names)]
        for criterion in decision.matrix.criteria
    ]
    if scores := decision.scores:
        shown = {name: format_number(score) for name, score in scores.items()}
        columns.append(["score", *(shown.get(name, "") for name in names)])
    first = ["  algorithm", *(f"{'*' if name in winners else ' '} {name}" for name in names)]
    styles = ["bold", *("green" if name in winners else "" for name in names)]
    for number, group in enumerate(_side_by_side(columns, console.width - _width(first))):
        if number:
            console.print()
        _print_rows(console, list(zip(first, *group, strict=True)), styles)


def _side_by_side(columns: list[list[str]], room: int) -> list[list[list[str]]]:
    groups: list[list[list[str]]] = []
    for column in columns:
        if not groups or sum(map(_width, [*groups[-1], column])) > room:
            groups.append([])
        groups[-1].append(column)
    return groups


def _width(column: Sequence[str]) -> int:
    return 2 + max(map(cell_len, column))


def _print_rows(console: Console, rows: Sequence[Sequence[str]], styles: Sequence[str]) -> None:
    """Aligned by hand, because a rich table takes seconds over thousands of cells."""
    cells = [[_printable(cell) for cell in row] for row in rows]
    widths = [_width(column) for column in zip(*cells, strict=True)]
    lines = ("".join(map(set_cell_size, row, widths)).rstrip() for row in cells)
    console.print(Text("\n").join(map(Text, lines, styles)), soft_wrap=True)


def _print_section(console: Console, title: str, entries: Sequence[tuple[str, str]]) -> None:
    if not entries:
        return
    console.print()
    console.print(_text(title, "bold"))
    labels = [_printable(label) for label, _ in entries]
    indent = min(_width(labels) + 1, console.width // 3)
    for label, (_, body) in zip(labels, entries, strict=True):
        start = f"  {label} " + " " * (indent - cell_len(label) - 3)
        lines = wrap(
            _printable(body), console.width, initial_indent=start, subsequent_indent=" " * indent
        )
        console.print(Text("\n".join(lines)), soft_wrap=True)


def _text(content: str, style: str = "") -> Text:
    """Users' names and error messages are neither markup nor terminal commands."""
    return Text(_printable(content), style)


def _printable(content: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", content)
