"""The numbers of a report across studies, as CSV for a program and LaTeX for a paper."""

import numpy as np
import pandas as pd

from harness.common.files import csv_text
from harness.report.document import Grid
from harness.report.formats.latex import latex
from harness.report.pages.rankings import Rankings
from harness.report.pages.variants import Variants
from harness.report.statistics import LEVEL
from harness.report.suite import Suite
from harness.report.wording.phrases import contrasted, plain_name
from harness.verdict.results import Results


def suite_tables(suite: Suite, comparison: Rankings | Variants) -> dict[str, str]:
    """The content of each file, by its name."""
    measures = pd.concat(_measures(name, study) for name, study in suite.studies.items())
    files = {"measures.csv": csv_text(measures)}
    for criterion in suite.criteria:
        caption = f"Each algorithm's {plain_name(criterion)} in each study, the best in bold"
        files[f"{criterion}.tex"] = latex(_criterion_grid(suite, criterion), caption)
    if isinstance(comparison, Variants):
        tests = comparison.tests.reset_index().rename(columns={"problems": "repeats"})
        files["variants.csv"] = csv_text(tests[["first", *tests.columns.drop("first")]])
        files["variants.tex"] = latex(comparison.grid(), "Each study's pick, the least error first")
    elif comparison.ranks:
        ranks = pd.concat(comparison.ranks, names=["criterion", "algorithm"]).reset_index()
        files["ranks.csv"] = csv_text(
            ranks.assign(friedman_p=ranks["criterion"].map(comparison.chances))
        )
        files["ranks.tex"] = latex(
            comparison.rank_grid(), f"Mean ranks, with {LEVEL:.0%} intervals"
        )
        pairs = pd.concat(comparison.pairs, names=["criterion", None]).reset_index(level=0)
        files["pairs.csv"] = csv_text(pairs)
        for criterion in suite.criteria:
            caption = f"Wilcoxon's signed-rank tests on {plain_name(criterion)}"
            files[f"pairs-{criterion}.tex"] = latex(comparison.pair_grid(criterion), caption)
    return files


def _measures(name: str, study: Results) -> pd.DataFrame:
    """A row for each algorithm, in seconds and bytes."""
    verdict, frame = study.verdict, study.matrix.replace([np.inf, -np.inf], np.nan)
    standing = pd.Series("excluded", frame.index)
    for names, word in (
        (verdict.dropped, "dropped"),
        (study.decision.feasible, "feasible"),
        (verdict.as_good, "as good"),
        (verdict.as_good[:1], "pick"),
    ):
        standing[list(names)] = word
    columns = {"study": name, "algorithm": frame.index, "standing": standing}
    for criterion in study.settings.decision.criteria:
        points, conversion = (
            _points(study, criterion),
            verdict.settings.conversions().get(criterion),
        )
        columns[criterion] = conversion.from_cost(points.to_numpy()) if conversion else points
        columns |= {end: frame[end] for end in (f"{criterion}_low", f"{criterion}_high")}
    return pd.DataFrame(columns)


def _points(study: Results, criterion: str) -> pd.Series:
    """The costs that stand for each algorithm in the decision."""
    matrix, typical = study.decision.matrix, study.verdict.typical
    points = pd.DataFrame(study.decision.points, list(matrix.algorithms), list(matrix.criteria))
    return (points if typical is None else typical)[criterion].replace(np.inf, np.nan)


def _criterion_grid(suite: Suite, criterion: str) -> Grid:
    rows, best = [], []
    for name, study in suite.studies.items():
        points = _points(study, criterion).reindex(suite.algorithms)
        rows.append(
            [
                name,
                *(
                    "" if np.isnan(p) else contrasted(study.verdict, criterion, p)[0]
                    for p in points
                ),
            ]
        )
        best += [(name, algorithm) for algorithm in suite.best(name, criterion)]
    return Grid(["study", *suite.algorithms], rows, marked_cells=best)
