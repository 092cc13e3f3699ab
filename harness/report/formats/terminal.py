"""A verdict as text: on standard output, and as the `repr` of a study."""

from collections import Counter
from collections.abc import Sequence
from io import StringIO

from rich.console import Console, RenderableType
from rich.styled import Styled
from rich.table import Column, Table
from rich.text import Text

from decision import Step
from harness.common.text import one_line
from harness.report.document import Grid
from harness.report.pages.verdict_blocks import matrix_grid, totals_key
from harness.report.wording.answer import unfinished
from harness.report.wording.card import card_grid, card_remarks, card_title
from harness.report.wording.commands import Commands
from harness.report.wording.explanation import Explanation, explain
from harness.report.wording.phrases import counted, matrix_caption, step_rows
from harness.verdict.results import Results
from harness.verdict.verdict import Verdict

_MOST_REASONS = 12
_UNBOUNDED = 10**4  # columns


def print_verdict(verdict: Verdict, commands: Commands | None = None) -> None:
    """Print the matrix, what to do, and why."""
    console, words = Console(), explain(verdict, commands)
    _print_answer(console, verdict, words)
    reasons = list(words.reasons.items())
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS - 1 :] = [("...", f"and {len(reasons) - _MOST_REASONS + 1} more")]
    _print_section(console, words.reasons_title, reasons)
    _print_section(console, "Runs in trouble", [("-", line) for line in words.failures])
    _print_section(console, "What would change it", [("-", line) for line in words.remarks])


def print_model(study: Results, console: Console | None = None) -> None:
    """Print how good the saved model is, and whether the study has runs left to do."""
    console = console or Console()
    if (card := study.card) is not None:
        console.print()
        _say(console, card_title(card), "bold")
        _print_grid(console, card_grid(card))
        for line in card_remarks(card, study.settings.epr.kind == "balanced"):
            _say(console, line)
    for line in unfinished(study):
        console.print()
        _say(console, line, "yellow")


def summary(study: Results, commands: Commands) -> str:
    """The matrix, what to do and the model's card, as plain text with a sentence to a line."""
    verdict = study.verdict
    text = StringIO()
    console = Console(file=text, width=_UNBOUNDED, color_system=None, force_jupyter=False)
    words = explain(verdict, commands)
    _print_answer(console, verdict, words)
    for line in words.failures:
        _say(console, line)
    print_model(study, console)
    return text.getvalue().rstrip()


def print_working(steps: Sequence[Step], verdict: Verdict) -> None:
    """Print the steps of a decision, each with its table."""
    console = Console()
    for number, step in enumerate(steps, start=1):
        console.print()
        _say(console, f"{number}. {step.heading}", "bold")
        _say(console, step.text)
        if rows := step_rows(step, verdict):
            _print_grid(console, Grid(rows[0], rows[1:]))


def print_schedule(plan: Sequence[str]) -> None:
    """Print how often each algorithm trains, and in which order."""
    if not plan:
        return
    totals = ", ".join(f"{name} {count:,}" for name, count in Counter(plan).most_common())
    entries = [("in all", totals), ("in order", ", ".join(plan))]
    _print_section(Console(), f"Schedule for {counted(len(plan), 'training')}", entries)


def _print_answer(console: Console, verdict: Verdict, words: Explanation) -> None:
    for warning in words.warnings:
        _say(console, f"Warning: {warning}", "bold yellow")
        console.print()
    _say(console, matrix_caption(verdict), "dim")
    _print_grid(console, matrix_grid(verdict))
    if key := totals_key(verdict):
        _say(console, key, "dim")
    console.print()
    colour = "red" if verdict.pick is None else "green" if verdict.is_settled else "yellow"
    _say(console, words.headline, f"bold {colour}")
    for sentence in filter(None, [words.sureness, *words.basis]):
        _say(console, sentence)
    for sentence, command in words.advice:
        _say(console, sentence)
        if command:
            _say_unbroken(console, f"  {command}", "bold")


def _print_grid(console: Console, grid: Grid) -> None:
    """No cell is cut to fit: brackets go on a line of their own, and then columns move below."""

    def fits(table: Table) -> bool:
        unbounded = console.options.update_width(_UNBOUNDED)
        return console.measure(table, options=unbounded).maximum <= console.width

    is_stacked = not fits(_table(grid, range(1, len(grid.head)), False))
    shown: list[int] = []
    for column in range(1, len(grid.head)):
        if shown and not fits(_table(grid, [*shown, column], is_stacked)):
            _print(console, _table(grid, shown, is_stacked))
            console.print()
            shown = []
        shown.append(column)
    _print(console, _table(grid, shown, is_stacked))


def _table(grid: Grid, columns: Sequence[int], is_stacked: bool) -> Table:
    def cell(content: object) -> Text:
        first, bracket, rest = one_line(content).partition(" (")
        return Text.assemble(first, (("\n(" if is_stacked and bracket else bracket) + rest, "dim"))

    head = [f"  {grid.head[0]}", *(grid.head[column] for column in columns)]
    heads = (Column(_text(title), overflow="fold") for title in head)
    table = Table(*heads, box=None, pad_edge=False)
    for row in grid.rows:
        mark, style = ("*", "green") if str(row[0]) in grid.marked else (" ", "")
        table.add_row(_text(f"{mark} {row[0]}"), *(cell(row[c]) for c in columns), style=style)
    return table


def _print_section(console: Console, title: str, entries: Sequence[tuple[str, str]]) -> None:
    if not entries:
        return
    console.print()
    _say(console, title, "bold")
    labels = Column(max_width=console.width // 4, overflow="fold")
    table = Table.grid(labels, Column(overflow="fold"), padding=(0, 1))
    for label, body in entries:
        table.add_row(_text(f"  {label}"), _text(body))
    _print(console, table)


def _say(console: Console, paragraph: str, style: str = "") -> None:
    _print(console, Styled(_text(paragraph), style))


def _print(console: Console, content: RenderableType) -> None:
    """Without the spaces with which rich fills its lines."""
    for segments in console.render_lines(content, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def _say_unbroken(console: Console, line: str, style: str = "") -> None:
    """So that a command can be copied."""
    console.print(_text(line), style=style, soft_wrap=True)


def _text(content: object) -> Text:
    """Users' names and error messages are never taken for markup or control characters."""
    return Text(one_line(content))
