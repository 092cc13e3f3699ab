"""The report across several studies: one decision, the winners, and performance profiles."""

from collections import Counter
from collections.abc import Mapping

from decision.basics import EPS
from harness.report.charts.profiles import profile_charts
from harness.report.document import (
    Block,
    Bullets,
    Cell,
    Charts,
    Columns,
    Document,
    Facts,
    Fold,
    Grid,
    Paragraph,
    Section,
    Shares,
    Tag,
    titled,
)
from harness.report.pages.one_study import warnings_of
from harness.report.pages.provenance import machine_facts
from harness.report.pages.rankings import Rankings, ranking_sections
from harness.report.pages.size_map import SizeMap, named
from harness.report.pages.verdict_blocks import (
    best_title,
    matrix_and_reasons,
    matrix_grid,
    weight_sections,
    working_section,
)
from harness.report.palette import Palette, palette_of
from harness.report.suite import Suite
from harness.report.wording.answer import given_away
from harness.report.wording.explanation import basis, explain
from harness.report.wording.network import problem_text
from harness.report.wording.phrases import counted, listed, matrix_caption, plain_name
from harness.verdict.results import Results

_FACTORS = (1, 2, 10)
_METHOD = (
    "On each problem, a measure is divided by the best feasible algorithm's, so that no problem's "
    "scale counts. The decision is made on the geometric means of these ratios, which rank the "
    "algorithms alike whatever they are divided by. Only an algorithm that is feasible on every "
    "problem competes."
)


def suite_document(suite: Suite, rankings: Rankings, left_out: Mapping[str, str]) -> Document:
    """`left_out` holds the cause for each study that could not be read."""
    palette, verdict, sizes = palette_of(suite.algorithms), suite.verdict, SizeMap(suite)
    warnings = [f"{name} is left out: {cause}." for name, cause in left_out.items()]
    answer: list[Block] = [Paragraph(each, "warning") for each in warnings + _differences(suite)]
    runs = sum(len(study.runs) for study in suite.studies.values())
    subtitle = f"{counted(len(suite.algorithms), 'algorithm')} and {counted(runs, 'run')}."
    if sizes.is_grid:
        # Its cells are one problem at many sizes, so a pick across them would mean little.
        sections = [*sizes.sections(palette), _winners(suite), studies_section(suite)]
        return Document(
            "Which algorithm at which size", subtitle, answer + sizes.answer(), sections, palette
        )

    answer.append(Columns([_pick(suite, rankings), _wins(suite)], is_card=True))
    sections = [_winners(suite), *ranking_sections(rankings, palette)]
    sections += [*_profiles(suite, palette), *sizes.sections(palette), studies_section(suite)]
    if verdict is not None:
        words = explain(verdict)
        caption = "Geometric means of the ratio to the best; 1 is the best on every problem"
        reasons = words.reasons | _exclusions(suite)
        answer.append(matrix_and_reasons(verdict, caption, words.reasons_title, reasons))
        sections += [*weight_sections(verdict, words, palette), working_section(verdict)]
    else:
        answer += titled("Where each is missing", Facts([*_exclusions(suite).items()]))
    title = f"Across {counted(len(suite.studies), 'problem')}"
    return Document(title, subtitle, answer, sections, palette)


def _differences(suite: Suite) -> list[str]:
    weights = suite.settings.full_weights()
    if all(study.settings.decision.full_weights() == weights for study in suite.studies.values()):
        return []
    return [f"The studies' priorities differ. The decision across them follows {suite.first}."]


def _pick(suite: Suite, rankings: Rankings) -> list[Block]:
    remarks = []
    if unsolved := [name for name in suite.studies if name not in suite.ratios]:
        remarks.append(f"Not counted, as no algorithm is feasible there: {listed(unsolved)}.")
    if suite.verdict is None:
        headline = "No algorithm is feasible on every problem."
    else:
        headline = explain(suite.verdict).headline
        remarks = [_steadiness(suite), rankings.summary(), " ".join(basis(suite.verdict)), *remarks]
    return [Paragraph(headline, "headline"), *(Paragraph(text) for text in remarks if text)]


def _steadiness(suite: Suite) -> str:
    if len(suite.ratios) < 2 or len(suite.contestants) < 2:
        return ""
    changes = [f"{pick} without {problem}" for problem, pick in suite.picks_without().items()]
    if changes:
        return f"One problem can tip it: the pick would be {listed(changes, most=4)}."
    return "Among these algorithms, it stays the pick when any one problem is left out."


def _wins(suite: Suite) -> list[Block]:
    wins = Counter(study.pick for study in suite.studies.values() if study.pick).most_common()
    if not wins:
        return []
    tally = listed([f"{name} on {count:,}" for name, count in wins], most=10)
    return [
        Paragraph("Problem by problem", "label"),
        Paragraph(f"Of {counted(len(suite.studies), 'problem')}, the pick is {tally}."),
        Shares({name: count / len(suite.studies) for name, count in wins}),
        Paragraph(_METHOD, "note"),
    ]


def _exclusions(suite: Suite) -> dict[str, str]:
    reasons = {}
    for name in suite.algorithms:
        absent, lacking = suite.gaps(name)
        dropped = [each for each in lacking if name in suite.studies[each].verdict.dropped]
        gaps = {
            "not run": absent,
            "dropped from the race (race=false keeps it)": dropped,
            "not feasible": [each for each in lacking if each not in dropped],
        }
        if clauses := [f"{gap} on {listed(on, most=3)}" for gap, on in gaps.items() if on]:
            reasons[name] = f"excluded: {'; '.join(clauses)}"
    return reasons


def _winners(suite: Suite) -> Section:
    bests = [best_title(criterion, suite.settings) for criterion in suite.criteria]
    rows = [
        [
            name,
            _own_pick(study),
            _sureness(study),
            *(named(suite.best(name, c)) for c in suite.criteria),
        ]
        for name, study in suite.studies.items()
    ]
    remarks = [
        f"{name}: {remark}"
        for name, study in suite.studies.items()
        for remark in warnings_of(study)
    ]
    note = (
        "Each pick follows its study's own priorities and limits. Only feasible algorithms count."
    )
    table = Grid(["problem", "pick", "how sure", *bests], rows)
    blocks: list[Block] = [table, Paragraph(note, "note")]
    return Section("Winners by problem", [*blocks, *titled("Warnings", Bullets(remarks))])


def _own_pick(study: Results) -> Cell:
    if study.pick is None:
        return "none"
    return Tag(study.pick, f"{study.pick}, in a mix" if study.decision.is_blend else "")


def _sureness(study: Results) -> str:
    verdict = study.verdict
    if verdict.pick is None:
        return ""
    if not verdict.is_settled:
        return "not settled"
    bound = verdict.bound
    return f"within {given_away(bound)} of the best" if bound and bound.factor > 1 else "settled"


def _profiles(suite: Suite, palette: Palette) -> list[Section]:
    if not suite.ratios:
        return []

    def within(algorithm: str, criterion: str) -> str:
        ratios = suite.profile(algorithm, criterion)
        return " / ".join(str((ratios <= factor + EPS).sum()) for factor in _FACTORS)

    caption = (
        "The share of problems on which an algorithm is within a factor of the best: higher is "
        "better. A problem on which it was not run, or not feasible, is never reached."
    )
    rows: list[list[Cell]] = [
        [Tag(name), *(within(name, criterion) for criterion in suite.criteria)]
        for name in suite.algorithms
    ]
    key = (
        f"Of {counted(len(suite.ratios), 'problem')}, on how many each algorithm is the best / "
        f"within {_FACTORS[1]} times the best / within {_FACTORS[2]} times the best:"
    )
    table = Grid(["algorithm", *map(plain_name, suite.criteria)], rows)
    charts = Charts(profile_charts(suite, palette), caption)
    return [Section("Performance profiles", [charts, Paragraph(key), table])]


def studies_section(suite: Suite) -> Section:
    """Each study's matrix, so that the report stands without their folders."""
    blocks: list[Block] = []
    for name, study in suite.studies.items():
        problem = problem_text(study.settings, study.environment)
        about = Paragraph(f"{problem} {matrix_caption(study.verdict)}.")
        troubles = titled("Runs in trouble", Bullets(explain(study.verdict).failures))
        blocks.append(Fold(name, [about, matrix_grid(study.verdict), *troubles]))
    machines = dict.fromkeys(
        fact for each in suite.studies.values() for fact in machine_facts(each)
    )
    return Section("The studies", [*titled("Environment", Facts(list(machines))), *blocks])
