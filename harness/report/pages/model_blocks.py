"""The parts of a report that tell of the saved model, and of how its network was chosen."""

from collections.abc import Mapping
from typing import Any

from harness.common.units import format_number
from harness.report.charts.figure import numbered
from harness.report.charts.predictions import prediction_chart
from harness.report.document import Block, Charts, Columns, Fold, Grid, Paragraph, Section
from harness.report.palette import Palette
from harness.report.wording.card import Card, card_grid, card_key, card_remarks, card_title
from harness.report.wording.phrases import percent
from harness.verdict.results import Results

_MOST_TARGETS, _MOST_CLASSES, _MOST_INPUTS = 6, 12, 12


def card_summary(study: Results) -> list[Block]:
    """The model's error beside the simple models'."""
    if (card := study.card) is None:
        return []
    remarks = card_remarks(card, study.settings.epr.kind == "balanced")
    return [
        Paragraph("How good the model is", "label"),
        Paragraph(card_title(card)),
        card_grid(card),
        Paragraph(card_key(card), "note"),
        *(Paragraph(line) for line in remarks),
    ]


def model_sections(study: Results, palette: Palette) -> list[Section]:
    """Where the model errs, what it relies on, and the networks that were tried."""
    blocks: list[Block] = []
    if (card := study.card) is not None and card["held_out"] != "problem":
        colour = palette[card["algorithm"]].colour if card["algorithm"] in palette else "#555"
        blocks.append(Columns([_errors(card, colour), _importance(card)]))
    if choice := study.environment.get("choice"):
        blocks.append(_candidates(choice))
    return [Section("The model", blocks)] if blocks else []


def _errors(card: Card, colour: str) -> list[Block]:
    targets = list(card["targets"].items())[:_MOST_TARGETS]
    if "sample" in targets[0][1]:
        charts = [
            prediction_chart(file, name, each["sample"], colour)
            for file, (name, each) in zip(numbered("predictions", targets), targets, strict=True)
        ]
        return [Charts(charts, "A dot is a held-out row. On the line, its prediction is exact.")]
    return [block for name, each in targets for block in _confusion(name, each)]


def _confusion(name: str, target: Card) -> list[Block]:
    labels, counts = list(map(str, target["classes"])), target["confusion"]
    if len(labels) <= _MOST_CLASSES:
        rows = [
            [label, *(f"{n:,}" for n in row)] for label, row in zip(labels, counts, strict=True)
        ]
        title = f"Held-out rows by actual and predicted {name}"
        return [Paragraph(title, "label"), Grid(["actual", *labels], rows)]
    places = range(len(labels))
    mistakes = sorted(
        (-counts[a][p], a, p) for a in places for p in places if a != p and counts[a][p]
    )
    rows = [[labels[a], labels[p], f"{-n:,}"] for n, a, p in mistakes[:_MOST_CLASSES]]
    title = f"The commonest mistakes in {name}"
    return [Paragraph(title, "label"), Grid(["actual", "predicted", "rows"], rows)]


def _importance(card: Card) -> list[Block]:
    if not card["importance"]:
        return []
    rows = [
        [name, percent(share)] for name, share in list(card["importance"].items())[:_MOST_INPUTS]
    ]
    note = (
        "A column's share of the squared error that is added by shuffling one column at a time. "
        "Columns that tell the same divide it between them."
    )
    title = Paragraph("Which inputs matter", "label")
    return [title, Grid(["column", "importance"], rows), Paragraph(note, "note")]


def _candidates(choice: Mapping[str, Any]) -> Fold:
    rows: list[list[str]] = []
    for each in choice["candidates"]:
        layers, penalty = "-".join(map(str, each["hidden"])), each["regularization"]
        rows.append(
            [
                f"{len(rows) + 1}. {f'{layers} ' + each['activation'] if layers else 'linear'}",
                str(each["ramps"] or ""),
                "" if penalty["name"] == "none" else f"{penalty['name']}, {penalty['weight']:g}",
                "failed" if each["error"] is None else format_number(each["error"]),
            ]
        )
    note = (
        f"The loss is on {choice['rows']:,} held-out rows, after training by L-BFGS and by Adam. "
        "Of networks that are about as good, the smallest is taken. Ramps are the piecewise-linear "
        "inputs beside each number."
    )
    head, chosen = ["hidden layers", "ramps", "penalty", "loss"], rows[choice["chosen"]][0]
    return Fold(
        "The networks that were tried", [Grid(head, rows, [chosen]), Paragraph(note, "note")]
    )
