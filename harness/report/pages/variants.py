"""The report on studies of the same data with different networks: which is best."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harness.common.units import format_number
from harness.report.charts.rows import errors_chart
from harness.report.document import (
    Block,
    Cell,
    Charts,
    Columns,
    Document,
    Grid,
    Paragraph,
    Section,
    Tag,
)
from harness.report.pages.across import studies_section
from harness.report.pages.model_blocks import card_summary
from harness.report.pages.provenance import data_name
from harness.report.pages.rankings import ratio_text
from harness.report.palette import palette_of
from harness.report.statistics import LEVEL, paired_tests
from harness.report.suite import Suite
from harness.report.wording.network import network_text
from harness.report.wording.phrases import cell_text, counted, heading, listed, spelt_out
from harness.verdict.results import Results


def are_variants(suite: Suite) -> bool:
    """Whether the studies' errors answer one question, on the same rows in each repeat."""
    questions = [_question(study) for study in suite.studies.values()]
    has_pick = any(study.pick for study in suite.studies.values())
    is_shared = all(each == questions[0] for each in questions)
    return len(questions) > 1 and is_shared and has_pick and "epr" in suite.criteria


def _question(study: Results) -> Any:
    settings = study.settings.plain()
    data = study.environment["data"]["hash"]
    if problem := settings["problem"]:
        is_named = bool(study.settings.problem and study.settings.problem.name)
        data = {k: v for k, v in problem.items() if k != "hidden"} if is_named else data
    return data, *(settings[key] for key in ("split", "epr", "seed"))


class Variants:
    """Each study stands for its pick's runs. They are compared repeat by repeat."""

    def __init__(self, suite: Suite) -> None:
        self.studies = {name: study for name, study in suite.studies.items() if study.pick}
        self.errors = pd.DataFrame({name: _errors(each) for name, each in self.studies.items()})
        # As in a study's own decision, a count of mistakes has a half added.
        scoring = next(iter(self.studies.values())).scoring
        costs = (self.errors + scoring.counts_mistakes * scoring.one_row / 2).clip(lower=1e-300)
        shared = costs.dropna() if len(costs.dropna()) else costs
        self.order = list(np.log(shared).mean().sort_values(kind="stable").index)
        self.best = self.order[0]
        pairs = [(self.best, other) for other in self.order[1:]]
        self.tests = paired_tests(costs, pairs).set_index("second")
        self.behind = list(self.tests.index[self.tests["low"] > 1])

    def grid(self) -> Grid:
        """The best first."""
        rows: list[list[Cell]] = []
        for name in self.order:
            study = self.studies[name]
            assert study.pick is not None
            cells = [
                cell_text(study.verdict, study.pick, c)
                for c in study.settings.decision.criteria[:2]
            ]
            against = ratio_text(self.tests.loc[name]) if name in self.tests.index else ""
            size = f"{study.environment['network']['parameters']:,}"
            rows.append([name, size, Tag(study.pick), *cells, against])
        criteria = map(heading, self.studies[self.best].settings.decision.criteria[:2])
        head = ["study", "parameters", "pick", *criteria, "error over the best's"]
        return Grid(head, rows, [self.best])


def variants_document(suite: Suite, variants: Variants, left_out: Mapping[str, str]) -> Document:
    """`left_out` holds the cause for each study that could not be read."""
    palette = palette_of(suite.algorithms)
    best = variants.studies[variants.best]
    networks = {
        str(study.settings.plain()[key])
        for study in suite.studies.values()
        for key in ("model", "problem")
    }
    noun = "network" if len(networks) > 2 else "setting"
    warnings = [f"{name} is left out: {cause}." for name, cause in left_out.items()]
    warnings += [
        f"{name} is left out: it has no pick."
        for name in suite.studies
        if name not in variants.studies
    ]
    note = (
        "Each study is represented by the algorithm that it picked. The last column is a "
        f"geometric mean over repeats that share their rows, with its {LEVEL:.0%} interval. The "
        "best of several looks a little better than it is, since it was chosen on these test rows."
    )
    errors = {name: variants.errors[name].dropna().to_numpy() for name in variants.order}
    colours = [palette[str(variants.studies[name].pick)].colour for name in errors]
    answer: list[Block] = [
        *(Paragraph(warning, "warning") for warning in warnings),
        Columns([_answer(variants, noun), card_summary(best)], is_card=True),
        variants.grid(),
        Paragraph(note, "note"),
    ]
    chart = Charts(
        [errors_chart(errors, colours, variants.best)], "A dot is one run of a study's pick."
    )
    sections = [Section("The errors", [chart]), studies_section(suite)]
    subtitle = f"{counted(len(suite.studies), noun)} compared on {data_name(best)}."
    return Document(f"Which {noun} is best", subtitle, answer, sections, palette)


def _answer(variants: Variants, noun: str) -> list[Block]:
    best = variants.studies[variants.best]
    assert best.pick is not None
    network = network_text(best.settings, best.environment)
    lines = [f"That is {network}, trained by {spelt_out(best.pick)}."]
    if close := [name for name in variants.order[1:] if name not in variants.behind]:
        smallest = min(
            [variants.best, *close],
            key=lambda n: variants.studies[n].environment["network"]["parameters"],
        )
        lines.append(f"These repeats cannot tell it from {listed(close)}.")
        lines += [f"The smallest of them is {smallest}."] * (noun == "network")
    elif variants.behind:
        nearest = variants.tests.iloc[0]
        lines.append(
            f"The next, {nearest.name}, has {format_number(nearest.ratio)} times its error."
        )
    return [
        Paragraph(f"The least error is with {variants.best}.", "headline"),
        Paragraph(" ".join(lines)),
    ]


def _errors(study: Results) -> pd.Series:
    runs = study.runs[study.runs["algorithm"] == study.pick]
    return runs.set_index("repeat")["epr"].astype(float)
