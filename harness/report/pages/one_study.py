"""The report of one study: the answer first, and then the evidence."""

from collections import Counter
from pathlib import Path

import pandas as pd

from decision.repeats.bootstrap import MIN_REPEATS
from harness.common.units import format_number, format_quantity
from harness.records.run import Status
from harness.report.charts.convergence import convergence_charts
from harness.report.charts.intervals import interval_charts
from harness.report.charts.tradeoffs import tradeoff_charts
from harness.report.document import (
    Block,
    Bullets,
    Cell,
    Charts,
    Columns,
    Document,
    Grid,
    Paragraph,
    Section,
    Shares,
    Tag,
    titled,
)
from harness.report.pages.model_blocks import card_summary, model_sections
from harness.report.pages.next_steps import next_steps, training_sections
from harness.report.pages.provenance import (
    data_name,
    hardware_counts,
    repeating_section,
    setup_section,
)
from harness.report.pages.verdict_blocks import (
    matrix_and_reasons,
    pareto_text,
    weight_sections,
    working_section,
)
from harness.report.palette import Palette, palette_of
from harness.report.wording.answer import unfinished
from harness.report.wording.commands import Commands
from harness.report.wording.explanation import Explanation, explain
from harness.report.wording.network import problem_text
from harness.report.wording.phrases import listed, matrix_caption
from harness.verdict.results import Results

_LEAST_SHARE = 0.005


def study_document(study: Results) -> Document:
    """A report reads the same wherever its folder lies, so its commands are run from there."""
    verdict, commands = study.verdict, Commands(study, Path())
    words, palette = explain(verdict, commands), palette_of(verdict.decision.matrix.algorithms)
    caption = f"{matrix_caption(verdict)}. {_meanings(study)}".strip().removesuffix(".")
    answer: list[Block] = [
        *(Paragraph(warning, "warning") for warning in warnings_of(study)),
        Columns([_pick(study, words), card_summary(study)], is_card=True),
        *next_steps(study, words, commands),
        matrix_and_reasons(verdict, caption, words.reasons_title, words.reasons),
    ]
    sections = [
        *model_sections(study, palette),
        _measures(study, palette),
        *_convergence(study, palette),
        *_tradeoffs(study, palette),
        *weight_sections(verdict, words, palette),
        _runs(study, words),
        *training_sections(study),
        repeating_section(study, commands),
        setup_section(study),
        working_section(verdict),
    ]
    return Document(
        data_name(study), problem_text(study.settings, study.environment), answer, sections, palette
    )


def warnings_of(study: Results) -> list[str]:
    """What a reader must know before trusting the pick."""
    notes = study.environment["data"].get("notes", []) if study.settings.problem else []
    return explain(study.verdict).warnings + unfinished(study) + notes


def _pick(study: Results, words: Explanation) -> list[Block]:
    blocks: list[Block] = [Paragraph(words.headline, "headline")]
    if words.sureness:
        blocks.append(Paragraph(words.sureness))
    if (
        study.pick is not None
        and (sure := study.verdict.confidence)
        and sure.repeats >= MIN_REPEATS
    ):
        ranked = sorted(sure.shares.items(), key=lambda each: (each[0] != study.pick, -each[1]))
        shares = {name: share for name, share in ranked if share >= _LEAST_SHARE}
        label = "Mean share of the mix" if study.decision.is_blend else "Share of wins"
        blocks.append(Shares(shares, f"{label} when the repeats are resampled:"))
    if words.basis:
        blocks.append(Paragraph(" ".join(words.basis)))
    return blocks


def _measures(study: Results, palette: Palette) -> Section:
    verdict = study.verdict
    charts = interval_charts(verdict, study.runs, palette)
    caption = "A dot is one run, and a bar is the interval, which must keep within any limit."
    if verdict.repeats == 1:
        caption = "A dot is one run. With one repeat there are no intervals."
    if study.runs["status"].isin([Status.DIVERGED, Status.MISSED]).any():
        caption += " A cross is a run that diverged or missed its goal."
    blocks: list[Block] = [Charts(charts, caption)]
    if len(kinds := hardware_counts(study)) > 1:
        remark = (
            f"The repeats ran on {len(kinds)} kinds of hardware. Times compare within a repeat, "
            "but their intervals also hold the difference between the machines."
        )
        blocks.append(Paragraph(remark, "warning"))
    return Section("The measures", blocks)


def _meanings(study: Results) -> str:
    meanings = {
        "epr": f"Error (EPR) is {_error_meaning(study)}.",
        "atp": "Time (ATP) is that of one training, without loading, tuning or scoring.",
        "urv": "Memory (URV) is the most that one training allocates, without the data.",
    }
    return " ".join(meanings[name] for name in study.settings.decision.criteria if name in meanings)


def _error_meaning(study: Results) -> str:
    if study.settings.problem:
        return "what the problem's own error function gives"
    settings, evidence = study.settings.epr, study.verdict.evidence
    meaning, guess = "the share of test rows that are misclassified", "the commonest class"
    if settings.kind == "balanced":
        meaning += ", averaged over the classes"
    if study.environment["data"]["task"] == "regression":
        meaning, guess = "the squared error on the test rows, divided by their variance", "the mean"
        if settings.tolerance is not None:
            meaning = f"the share of test rows that are missed by more than {settings.tolerance}"
    if evidence is None or evidence.baseline_epr is None:
        return meaning
    return f"{meaning}; always predicting {guess} gives {format_number(evidence.baseline_epr)}"


def _convergence(study: Results, palette: Palette) -> list[Section]:
    selection, training = (
        convergence_charts(study.history, column, title, palette)
        for column, title in (("selection_error", "Selection error"), ("loss", "Training loss"))
    )
    caption = (
        "A line is the median over the repeats, and its band holds their middle half. A marker is "
        "the median time of stopping; a run that has stopped keeps its best value."
    )
    charts = Charts(training if study.settings.problem else selection + training, caption)
    return [Section("Convergence", [charts])] if charts.charts else []


def _tradeoffs(study: Results, palette: Palette) -> list[Section]:
    if len(study.decision.feasible) < 2 or not (charts := tradeoff_charts(study.verdict, palette)):
        return []
    caption = (
        "Filled markers are the Pareto set, and lines are the intervals. "
        "Excluded algorithms are not drawn."
    )
    return [Section("Trade-offs", [Paragraph(pareto_text(study.verdict)), Charts(charts, caption)])]


def _runs(study: Results, words: Explanation) -> Section:
    head = ["algorithm", "stopped by", "epochs", "evaluations", "tuned most often", "tuning time"]
    rows = [
        _run_row(study, name, runs) for name, runs in study.runs.groupby("algorithm", sort=False)
    ]
    note = (
        "Numbers are medians over the repeats. An evaluation computes the loss once. "
        "Tuning is done anew in each repeat, and does not count as training time."
    )
    troubles = titled("Runs in trouble", Bullets(words.failures))
    return Section("How the runs ended", [Grid(head, rows), Paragraph(note, "note"), *troubles])


def _run_row(study: Results, name: str, runs: pd.DataFrame) -> list[Cell]:
    endings = Counter(runs["stop_reason"].where(runs["stop_reason"] != "", runs["status"]))
    trained = runs[~runs["status"].isin([Status.FAILED, Status.SKIPPED, Status.DROPPED])]
    medians = trained[["epochs", "evaluations", "tuning_seconds"]].astype(float).median()
    tuned, times = study.commonest_tuning(name)
    return [
        Tag(name),
        listed([f"{reason} ({count:,})" for reason, count in endings.most_common()]),
        *("" if pd.isna(median) else f"{median:,.0f}" for median in medians.iloc[:2]),
        f"{tuned.replace('=', ' = ')} ({times:,})" if tuned else "",
        format_quantity(medians["tuning_seconds"], "atp") if tuned else "",
    ]
