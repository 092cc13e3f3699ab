"""The parts of a report that tell of a verdict, on one study or across several."""

from decision import working
from harness.common.units import format_number
from harness.report.charts.triangle import triangle_charts
from harness.report.document import (
    Block,
    Bullets,
    Cell,
    Charts,
    Columns,
    Facts,
    Fold,
    Grid,
    Paragraph,
    Section,
    Tag,
    titled,
)
from harness.report.palette import Palette
from harness.report.wording.explanation import Explanation
from harness.report.wording.phrases import (
    FULL_NAMES,
    cell_text,
    heading,
    increase,
    listed,
    percent,
    plain_name,
    step_rows,
)
from harness.settings.decision import DecisionSettings
from harness.verdict.verdict import Verdict


def matrix_grid(verdict: Verdict) -> Grid:
    """The cells and a last column that sums them up, with the winners marked."""
    decision = verdict.decision
    criteria, (title, totals) = decision.matrix.criteria, _totals(verdict)
    head = ["algorithm", *map(heading, criteria), *([title] if totals else [])]
    rows = []
    for name in decision.matrix.algorithms:
        row: list[Cell] = [
            Tag(name, note=FULL_NAMES.get(name, "")),
            *(cell_text(verdict, name, each) for each in criteria),
        ]
        absence = "dropped" if name in verdict.dropped else "excluded"
        rows.append([*row, totals.get(name, absence)] if totals else row)
    return Grid(head, rows, marked=decision.winners)


def _totals(verdict: Verdict) -> tuple[str, dict[str, str]]:
    if gaps := verdict.decision.gaps:
        return "behind", {name: increase(gap).replace(" times", "x") for name, gap in gaps.items()}
    if verdict.dropped and verdict.decision.status == "single_feasible":
        return "behind", dict.fromkeys(verdict.decision.feasible, "0%")
    scores = verdict.decision.scores or {}
    return "score", {name: format_number(score) for name, score in scores.items()}


def totals_key(verdict: Verdict) -> str:
    """What the matrix's last column means."""
    decision = verdict.decision
    if decision.scores and decision.main_criterion:
        main = plain_name(decision.main_criterion)
        counting = f", with all criteria counted as {main}" * (len(decision.matrix.criteria) > 1)
        return f"The last column is the distance from the pick{counting}."
    return "A lower score is better." if decision.scores else ""


def matrix_and_reasons(
    verdict: Verdict, caption: str, title: str, reasons: dict[str, str]
) -> Columns:
    """The numbers, and beside them why each other algorithm lost."""
    table, note = (
        matrix_grid(verdict),
        Paragraph(f"{caption}. {totals_key(verdict)}".strip(), "note"),
    )
    numbers: list[Block] = [Paragraph("What was measured", "label"), table, note]
    why = titled(title, Facts([(Tag(name), reason) for name, reason in reasons.items()]))
    return Columns([numbers + why] if table.is_wide else [numbers, why])


def weight_sections(verdict: Verdict, words: Explanation, palette: Palette) -> list[Section]:
    """What other weights would pick; nothing if there was no choice to make."""
    decision, found = verdict.decision, verdict.sensitivity
    if len(decision.feasible) < 2 or len(decision.matrix.criteria) < 2:
        return []
    ranges = decision.preferences.ranges
    marks = (
        "the least favourable weighting" if decision.status == "mixed" else "the one that was used"
    )
    if ranges is not None and not ranges.are_points:
        marks += ", and the dashed outline holds the ranges that were given"
    caption = "Each point is a weighting of the criteria: the nearer a corner, the more it counts."
    caption += f" The dot is {marks}."
    triangle = triangle_charts(verdict, palette)
    ranked = sorted(found.areas, key=lambda name: -found.areas[name])
    areas = Grid(
        ["algorithm", "share of all weightings under which it wins"],
        [[Tag(name), percent(found.areas[name])] for name in ranked if found.areas[name]],
    )
    told = [*titled("What would change the pick", Bullets(words.remarks)), areas]
    drawn = [Charts(triangle, caption)] if triangle else []
    return [Section("If your priorities differ", [Columns([drawn, told])])]


def best_title(criterion: str, settings: DecisionSettings) -> str:
    """Such as `least time`."""
    return (
        f"{'most' if criterion in settings.larger_is_better else 'least'} {plain_name(criterion)}"
    )


def pareto_text(verdict: Verdict) -> str:
    """Who is in the Pareto set, and who is not."""
    found = verdict.sensitivity
    text = (
        f"The best trade-offs (the Pareto set) are {listed(found.pareto, most=20)}: to improve on "
        "any of them in "
        "one criterion, you must give up something in another."
    )
    if beaten := list(found.dominated_by):
        text += f" No weighting of the criteria would pick {listed(beaten, most=20, word='or')}."
    return text


def working_section(verdict: Verdict) -> Section:
    """Each step of the decision, with its numbers."""
    source = (
        "The numbers in round brackets are the equations of V. Romanuke, “Decisions on selecting "
        "the training algorithm of the neural network with a set of its being controlled "
        "parameters”."
    )
    blocks: list[Block] = [Paragraph(source, "note")]
    for number, step in enumerate(working(verdict.decision), start=1):
        rows = step_rows(step, verdict)
        tables = [Grid(rows[0], rows[1:])] if rows else []
        blocks.append(Fold(f"{number}. {step.heading}", [Paragraph(step.text), *tables]))
    return Section("The working", blocks)
