"""A verdict on standard output."""

import re
from collections import Counter
from collections.abc import Sequence
from textwrap import wrap

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from decision import Step
from harness.common.units import format_number
from harness.report.wording.explanation import explain
from harness.report.wording.phrases import cell_text, counted, heading, matrix_caption, step_rows
from harness.verdict.judge import Verdict

_MOST_REASONS = 12


def print_verdict(verdict: Verdict) -> None:
    """Print any warning, the interval matrix, and then the pick with its reasons."""
    console, words = Console(), explain(verdict)
    for warning in words.warnings:
        _say(console, f"Warning: {warning}", "bold yellow")
        console.print()
    _say(console, matrix_caption(verdict), "dim")
    _print_matrix(console, verdict)
    console.print()
    _say(console, words.headline, "bold green" if verdict.pick else "bold red")
    for sentence in filter(None, [words.sureness, *words.basis]):
        _say(console, sentence)

    reasons = list(words.reasons.items())
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS - 1 :] = [("...", f"and {len(reasons) - _MOST_REASONS + 1} more")]
    _print_section(console, words.reasons_title, reasons)
    _print_section(console, "Runs in trouble", [("-", line) for line in words.failures])
    _print_section(console, "What would change it", [("-", line) for line in words.remarks])
    if words.advice:
        console.print()
    for line in words.advice:
        console.print(Text(line), soft_wrap=True)  # unbroken, so that it can be copied


def print_working(steps: Sequence[Step], verdict: Verdict) -> None:
    """Print the steps of a decision, each with its table."""
    console = Console()
    for number, step in enumerate(steps, start=1):
        console.print()
        _say(console, f"{number}. {step.heading}", "bold")
        _say(console, step.text)
        if rows := step_rows(step, verdict):
            names, *columns = zip(*rows, strict=True)
            _print_table(console, [f"  {name}" for name in names], columns)


def print_schedule(plan: Sequence[str]) -> None:
    """Print how often each algorithm trains, and in which order."""
    if not plan:
        return
    totals = ", ".join(f"{name} {count:,}" for name, count in Counter(plan).most_common())
    entries = [("in all", totals), ("in order", ", ".join(plan))]
    _print_section(Console(), f"Schedule for {counted(len(plan), 'training')}", entries)


def _print_matrix(console: Console, verdict: Verdict) -> None:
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
    _print_table(console, first, columns, [name in winners for name in names])


def _print_table(
    console: Console,
    first: Sequence[str],
    columns: Sequence[Sequence[str]],
    marked: Sequence[bool] = (),
) -> None:
    """Columns that do not fit continue below, where a rich table would squeeze or cut them."""
    groups = [[first]]
    for column in columns:
        if len(groups[-1]) > 1 and sum(map(_width, [*groups[-1], column])) > console.width + 2:
            groups.append([first])
        groups[-1].append(column)
    styles = ["bold", *("green" if mark else "" for mark in marked), *[""] * len(first)]
    blocks = (Text("\n").join(map(Text, _aligned(group), styles)) for group in groups)
    console.print(Text("\n\n").join(blocks), soft_wrap=True)


def _aligned(columns: Sequence[Sequence[str]]) -> list[str]:
    cells = [[*map(_printable, column)] for column in columns]
    widths = [*map(_width, cells)]
    return ["".join(map(set_cell_size, row, widths)).rstrip() for row in zip(*cells, strict=True)]


def _width(column: Sequence[str]) -> int:
    """With the gap that follows it."""
    return max(map(cell_len, column)) + 2


def _print_section(console: Console, title: str, entries: Sequence[tuple[str, str]]) -> None:
    if not entries:
        return
    console.print()
    _say(console, title, "bold")
    width = min(_width([label for label, _ in entries]) - 2, console.width // 4)
    for label, body in entries:
        _say(console, f"  {label:<{width}} {body}", indent=width + 3)


def _say(console: Console, paragraph: str, style: str = "", indent: int = 0) -> None:
    """As Text, so that users' names and error messages are never taken for markup."""
    lines = wrap(_printable(paragraph), console.width, subsequent_indent=" " * indent)
    console.print(Text("\n".join(lines), style), soft_wrap=True)


def _printable(content: str) -> str:
    """Without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", content)
