"""Who wins at each size of problem: training rows against parameters."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from harness.common.units import format_number
from harness.report.charts.plot import Plot
from harness.report.charts.scale import Scale
from harness.report.document import (
    Block,
    Cell,
    Chart,
    Charts,
    Columns,
    Grid,
    Paragraph,
    Section,
    Tag,
    capitalized,
)
from harness.report.pages.verdict_blocks import best_title
from harness.report.palette import Palette
from harness.report.suite import Suite
from harness.report.wording.phrases import counted, listed
from harness.verdict.results import Results

Size: TypeAlias = tuple[int, int]  # training rows and parameters
_CORNER = "parameters\N{NO-BREAK SPACE}→ rows\N{NO-BREAK SPACE}↓"
_MOST_ACROSS = 8  # tiles that a phone can show in a row


def size_of(study: Results) -> Size:
    environment = study.environment
    return environment["data"]["split"]["training"], environment["network"]["parameters"]


def named(algorithms: list[str]) -> Cell:
    """One cell for algorithms that share a place."""
    if not algorithms:
        return "none"
    return Tag(algorithms[0], listed(algorithms, most=3))


def map_sections(suite: Suite, palette: Palette) -> list[Section]:
    """Nothing unless both sizes vary. A grid of sizes gets tiles, and a scatter gets a chart."""
    problems: dict[Size, list[str]] = {}
    for name, study in suite.studies.items():
        problems.setdefault(size_of(study), []).append(name)
    rows, parameters = (sorted({size[axis] for size in problems}) for axis in (0, 1))
    if len(rows) < 2 or len(parameters) < 2:
        return []
    is_grid = 2 * len(problems) > len(rows) * len(parameters)
    if is_grid and len(parameters) <= _MOST_ACROSS:
        blocks = _tiles(suite, problems, rows, parameters)
    else:
        blocks = _scatter(suite, problems, palette)
    return [Section("Who wins at which size", blocks)]


def _picks(suite: Suite, problem: str) -> list[str]:
    pick = suite.studies[problem].pick
    return [] if pick is None else [pick]


def _leaders(problems: list[str], find: Callable[[str], list[str]]) -> list[str]:
    return list(dict.fromkeys(name for problem in problems for name in find(problem)))


def _questions(suite: Suite) -> dict[str, Callable[[str], list[str]]]:
    bests = {
        best_title(c, suite.settings): partial(suite.best, criterion=c) for c in suite.criteria
    }
    return {"pick": partial(_picks, suite), **bests}


def _tiles(
    suite: Suite, problems: dict[Size, list[str]], rows: list[int], parameters: list[int]
) -> list[Block]:
    def tile(size: Size, title: str, find: Callable[[str], list[str]]) -> Cell:
        if size not in problems:
            return ""
        cell = named(_leaders(problems[size], find))
        verdicts = (suite.studies[name].verdict for name in problems[size])
        is_sure = title != "pick" or all(verdict.is_settled for verdict in verdicts)
        return Tag(cell.algorithm, f"{cell}?") if isinstance(cell, Tag) and not is_sure else cell

    head = [_CORNER, *(f"{count:,}" for count in parameters)]
    maps: list[list[Block]] = []
    for title, find in _questions(suite).items():
        body = [[f"{r:,}", *(tile((r, p), title, find) for p in parameters)] for r in rows]
        maps.append([Paragraph(capitalized(title), "label"), Grid(head, body, is_map=True)])
    key = "Rows are training rows. A question mark is a pick that is not settled."
    return [Paragraph(key, "note"), Columns(maps)]


def _scatter(suite: Suite, problems: dict[Size, list[str]], palette: Palette) -> list[Block]:
    rows, parameters = (Scale.around(a, format_number, True) for a in zip(*problems, strict=True))
    plot = Plot(parameters, "parameters", rows, "training rows")
    picks = {size: _leaders(names, partial(_picks, suite)) for size, names in problems.items()}
    marks = [(n, float(plot.x(p)), float(plot.y(r))) for (r, p), own in picks.items() for n in own]
    for name, x, y in marks:
        plot.marker(x, y, palette[name])
        plot.reserve_point(x, y)
    for name, x, y in marks:
        plot.label_point(x, y, name)
    chart = Chart("the pick at each size", plot.drawing, list(dict.fromkeys(m[0] for m in marks)))
    questions = _questions(suite)
    body: list[list[Cell]] = []
    for size, names in sorted(problems.items()):
        leaders = (named(_leaders(names, find)) for find in questions.values())
        body.append(
            [f"{counted(size[0], 'training row')}, {counted(size[1], 'parameter')}", *leaders]
        )
    return [Charts([chart]), Grid(["size", *questions], body)]
