"""Who wins at each size of problem: rows against inputs, or else against parameters."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from harness.common.units import format_quantity
from harness.report.charts.sizes import size_chart
from harness.report.document import (
    Block,
    Cell,
    Charts,
    Columns,
    Grid,
    Paragraph,
    Section,
    Tag,
    capitalized,
)
from harness.report.pages.provenance import data_name
from harness.report.pages.verdict_blocks import best_title
from harness.report.palette import Palette
from harness.report.suite import Suite
from harness.report.wording.phrases import counted, listed, spelt_out
from harness.verdict.results import Results

Size: TypeAlias = tuple[int, int]  # rows and width
Question: TypeAlias = Callable[[str], list[str]]  # from a problem to its leaders
_MOST_ACROSS = 8  # tiles that a phone can show in a row
_CAPPED = "\N{DAGGER}"


def named(algorithms: list[str]) -> Cell:
    """One cell for algorithms that share a place."""
    if not algorithms:
        return "none"
    return Tag(algorithms[0], listed(algorithms, most=3))


def is_decided_by_cap(study: Results) -> bool:
    """Whether the clock ended most runs of the pick, or of at least half the algorithms."""
    is_cut = (study.runs["stop_reason"] == "max_seconds").groupby(
        study.runs["algorithm"]
    ).mean() > 0.5
    return bool(is_cut.get(study.pick, False) or is_cut.mean() >= 0.5)


class SizeMap:
    """The problems of a suite by their size. It is empty unless both sizes vary."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        environments = {
            n: s.environment for n, s in suite.studies.items() if not s.settings.problem
        }
        has_inputs = len({each["network"]["inputs"] for each in environments.values()}) > 1
        self.width_name = "inputs" if has_inputs else "parameters"
        self.problems: dict[Size, list[str]] = {}
        for name, each in environments.items():
            size = each["data"]["rows"], each["network"][self.width_name]
            self.problems.setdefault(size, []).append(name)
        self._rows, self._widths = (sorted({size[a] for size in self.problems}) for a in (0, 1))
        if len(self._rows) < 2 or len(self._widths) < 2:
            self.problems = {}

    @property
    def is_grid(self) -> bool:
        """Whether the sizes fill most of a grid, as a sweep over both does."""
        cells = len(self._rows) * len(self._widths)
        return 2 * len(self.problems) > cells and len(self._widths) <= _MOST_ACROSS

    def tiles(self, title: str = "pick") -> Grid:
        """The grid's answers to one question."""
        find = self._questions()[title]
        corner = f"{self.width_name}\N{NO-BREAK SPACE}→ rows\N{NO-BREAK SPACE}↓"
        body = [
            [
                f"{rows:,}",
                *(self._tile((rows, width), find, title == "pick") for width in self._widths),
            ]
            for rows in self._rows
        ]
        return Grid([corner, *(f"{width:,}" for width in self._widths)], body, is_map=True)

    def answer(self) -> list[Block]:
        """The picks, and what they were measured on."""
        picks = dict.fromkeys(study.pick for study in self._suite.studies.values() if study.pick)
        key = [Paragraph("What was run", "label"), Paragraph(self._conditions())]
        marks = "A question mark is a pick that is not settled."
        if any(map(is_decided_by_cap, self._suite.studies.values())):
            marks += (
                f" {_CAPPED} marks a cell that the time cap decided: it ended most runs of the "
                "pick, or of half the algorithms, so more time might change the answer."
            )
        names = f"The picks are {listed([*map(spelt_out, picks)], most=12)}." if picks else ""
        key += [Paragraph(marks), Paragraph(names, "note")]
        return [
            Columns(
                [[Paragraph("The pick at each size", "label"), self.tiles()], key], is_card=True
            )
        ]

    def sections(self, palette: Palette) -> list[Section]:
        """For a grid, who is best on each criterion; for scattered sizes, a chart and a list."""
        if not self.problems:
            return []
        questions = self._questions()
        if self.is_grid:
            maps: list[list[Block]] = [
                [Paragraph(capitalized(title), "label"), self.tiles(title)]
                for title in list(questions)[1:]
            ]
            return [Section("The best on each criterion", [Columns(maps)])]
        picks = {size: self._leaders(size, questions["pick"]) for size in sorted(self.problems)}
        body: list[list[Cell]] = [
            [
                f"{counted(size[0], 'row')}, {counted(size[1], self.width_name[:-1])}",
                *(named(self._leaders(size, find)) for find in questions.values()),
            ]
            for size in picks
        ]
        chart = Charts([size_chart(picks, self.width_name, palette)])
        return [Section("Who wins at which size", [chart, Grid(["size", *questions], body)])]

    def _conditions(self) -> str:
        studies = list(self._suite.studies.values())

        def each(text_of: Callable[[Results], str]) -> str:
            return listed(list(dict.fromkeys(map(text_of, studies))), most=4, word="or")

        def network(study: Results) -> str:
            model = study.settings.model
            layers = "-".join(map(str, model.hidden or ()))
            return (
                "a network of your own"
                if model.builder
                else f"{layers or 'no'} hidden {model.activation} units"
            )

        def cap(study: Results) -> str:
            seconds = study.settings.stop.max_seconds
            return f"a time cap of {format_quantity(seconds, 'atp')}" if seconds else "no time cap"

        def data(study: Results) -> str:
            return (
                f"the built-in problem {study.settings.dataset}"
                if study.settings.dataset
                else data_name(study)
            )

        text = (
            f"The data is {each(data)}, and the network has {each(network)}. A cell has "
            f"{each(lambda study: counted(study.verdict.repeats or 0, 'repeat'))} on "
            f"{each(lambda study: study.settings.device)}, and each run has {each(cap)}."
        )
        for name in self._suite.algorithms:
            if absent := self._suite.gaps(name)[0]:
                text += f" {name} was not run in {counted(len(absent), 'cell')}."
        return text

    def _questions(self) -> dict[str, Question]:
        suite = self._suite
        bests = {
            best_title(c, suite.settings): partial(suite.best, criterion=c) for c in suite.criteria
        }
        return {"pick": lambda name: list(filter(None, [suite.studies[name].pick])), **bests}

    def _leaders(self, size: Size, find: Question) -> list[str]:
        return list(
            dict.fromkeys(name for problem in self.problems[size] for name in find(problem))
        )

    def _tile(self, size: Size, find: Question, is_pick: bool) -> Cell:
        if size not in self.problems:
            return ""
        cell, studies = (
            named(self._leaders(size, find)),
            [self._suite.studies[n] for n in self.problems[size]],
        )
        if not isinstance(cell, Tag):
            return cell
        is_open = is_pick and not all(study.verdict.is_settled for study in studies)
        return Tag(
            cell.algorithm,
            f"{cell}{'?' * is_open}{f' {_CAPPED}' * any(map(is_decided_by_cap, studies))}",
        )
