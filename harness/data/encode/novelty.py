"""Naming the cells of new rows that are unlike any that a model learnt from."""

import numpy as np

from harness.data.columns.block import Block, Survey
from harness.data.columns.reader import ColumnReader
from harness.data.encode.features import Feature
from harness.data.values.cells import counted, shown

# A value is well outside the training range if it passes it by this share of its width.
MARGIN = 0.5
_UNLIKELY = 1e-3


def novelty_notes(
    features: list[Feature],
    block: Block,
    reader: ColumnReader,
    positions: list[int],
    explained: set[int],
) -> list[str]:
    """Notes on far values, and on gaps in all inputs but those whose gaps are `explained`.

    `block` holds the reader's columns at `positions`.
    """
    survey, rows, notes = block.survey(), np.arange(len(block)), []

    def note(place: int, is_novel: np.ndarray, what: str) -> None:
        if count := int(is_novel.sum()):
            where = reader.cell(positions[place], int(is_novel.argmax()))
            notes.append(f"In {where}, {what} ({counted(count, 'row')}).")

    for place, feature in enumerate(features):
        ends = np.array([survey.least[place], survey.greatest[place]])
        if (_is_far(feature, ends) | feature.fences.exclude(ends)).any():
            values = block.column(place, rows)
            is_wild = feature.fences.exclude(values)
            note(place, is_wild, "which counts as missing, as such values did in training")
            note(place, _is_far(feature, values) & ~is_wild, _far_words(feature))
        if place not in explained and _has_new_gaps(feature, survey, place, len(rows)):
            gaps = np.flatnonzero(np.isnan(block.column(place, rows)))
            notes.append(
                f"In column {shown(feature.form.name)}, row {reader.raw.row_number(gaps[0])} is "
                f"blank, but the column was {'seldom' if feature.missing_share else 'never'} blank "
                f"in training; the prediction is less sure ({counted(len(gaps), 'row')})."
            )
    return notes


def _is_far(feature: Feature, values: np.ndarray) -> np.ndarray:
    if feature.span is None:
        return np.zeros(len(values), bool)
    least, greatest = feature.span
    # The second term allows for a constant that has passed through single precision.
    margin = MARGIN * (greatest - least) or 1e-6 * abs(greatest)
    return (values < least - margin) | (values > greatest + margin)


def _far_words(feature: Feature) -> str:
    if feature.form.kind == "date":
        return "far outside the training dates"
    return "far outside the training values; check the unit"


def _has_new_gaps(feature: Feature, survey: Survey, place: int, rows: int) -> bool:
    """A gap where there was none, or a wholly blank column that chance would not leave."""
    missing, share = int(survey.missing[place]), feature.missing_share
    if not missing or feature.is_tick:
        return False
    return share == 0 or (missing == rows > 2 and share**rows < _UNLIKELY)
