"""The algorithms' ranks across problems, and which of their differences are more than chance."""

import pandas as pd

from harness.common.units import format_number
from harness.report.charts.rows import rank_chart
from harness.report.document import Block, Cell, Charts, Fold, Grid, Paragraph, Section, Tag
from harness.report.palette import Palette
from harness.report.statistics import LEAST_PROBLEMS, LEVEL, friedman_p, mean_ranks, paired_tests
from harness.report.suite import Suite
from harness.report.wording.phrases import counted, listed, plain_name

SIGNIFICANT = 0.05
_MOST_PAIRS = 66


class Rankings:
    """By criterion. Only algorithms that were run on every problem are ranked."""

    def __init__(self, suite: Suite) -> None:
        self.problems = len(suite.ratios)
        ranked = [name for name in suite.algorithms if not suite.gaps(name)[0]]
        criteria = suite.criteria if self.problems >= LEAST_PROBLEMS and len(ranked) > 1 else ()
        values = {criterion: suite.by_problem(criterion) for criterion in criteria}
        self.ranks = {name: mean_ranks(each[ranked]) for name, each in values.items()}
        self.chances = {name: friedman_p(each[ranked]) for name, each in values.items()}
        self.unranked = [name for name in suite.algorithms if name not in ranked]
        self.pairs = {
            name: paired_tests(each[[*self.ranks[name].index, *self.unranked]])
            for name, each in values.items()
        }

    def summary(self) -> str:
        """Whether the ranks on the first criterion are more than chance; empty without ranks."""
        if not self.chances:
            return ""
        criterion, chance = next(iter(self.chances.items()))
        extent = "more than" if chance < SIGNIFICANT else "no more than"
        return (
            f"The algorithms' ranks on {plain_name(criterion)} differ by {extent} chance would "
            f"give (Friedman's p is {format_number(chance, 2)})."
        )

    def rank_grid(self) -> Grid:
        """In the order of the first criterion."""
        order = next(iter(self.ranks.values())).index
        rows: list[list[Cell]] = [
            [
                Tag(name),
                *("{:.1f} ({:.1f} to {:.1f})".format(*r.loc[name]) for r in self.ranks.values()),
            ]
            for name in order
        ]
        rows.append(["Friedman's p", *(format_number(p, 2) for p in self.chances.values())])
        return Grid(["algorithm", *map(plain_name, self.ranks)], rows)

    def pair_grid(self, criterion: str) -> Grid:
        """The significant pairs are marked."""
        tests = self.pairs[criterion]
        rows = [
            [
                f"{each.first} against {each.second}",
                f"{each.wins} to {each.losses}",
                ratio_text(each),
                format_number(each.p, 2),
                format_number(each.p_holm, 2),
            ]
            for each in tests.itertuples()
        ]
        marked = [row[0] for row, p in zip(rows, tests["p_holm"], strict=True) if p < SIGNIFICANT]
        return Grid(["pair", "wins", "second over first", "p", "Holm's p"], rows, marked)


def ratio_text(test: pd.Series) -> str:
    """A paired test's ratio with its interval."""
    return "{} ({} to {})".format(
        *(format_number(each) for each in (test.ratio, test.low, test.high))
    )


def ranking_sections(rankings: Rankings, palette: Palette) -> list[Section]:
    """Nothing if there are too few problems to rank on."""
    if not rankings.ranks:
        return []
    caption = (
        f"Mean ranks over {counted(rankings.problems, 'problem')}, where 1 is the best, with "
        f"{LEVEL:.0%} confidence intervals. An algorithm that was excluded from a problem, or "
        "dropped from its race, comes last there. Friedman's p is the chance of ranks this far "
        "apart if all the algorithms were alike."
    )
    if rankings.unranked:
        caption += f" Not ranked, as some problems lack it: {listed(rankings.unranked)}."
    charts = [rank_chart(name, ranks, palette) for name, ranks in rankings.ranks.items()]
    method = (
        "Each pair is compared on the problems that both finished, by Wilcoxon's signed-rank test "
        "of the logarithms of their ratios. Holm's p allows for the number of pairs, and a pair is "
        f"marked where it is under {SIGNIFICANT}. With few problems, "
        "even winning all may be chance."
    )
    blocks: list[Block] = [
        Charts(charts),
        rankings.rank_grid(),
        Paragraph(caption, "note"),
        Paragraph(method),
    ]
    for name, tests in rankings.pairs.items():
        grid, clear = rankings.pair_grid(name), int((tests["p_holm"] < SIGNIFICANT).sum())
        title = f"Paired tests on {plain_name(name)}: {clear} of {len(tests)} are significant"
        rest = [Paragraph("tables/pairs.csv has the others.", "note")] * (len(tests) > _MOST_PAIRS)
        blocks.append(Fold(title, [Grid(grid.head, grid.rows[:_MOST_PAIRS], grid.marked), *rest]))
    return [Section("Ranks and paired tests", blocks)]
