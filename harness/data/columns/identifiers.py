"""Columns that say which row this is, or say nothing, and so must not be learnt from."""

import re

import numpy as np

from harness.data.columns.column import Column
from harness.data.read.raw import RawTable
from harness.data.values.categories import Label
from harness.data.values.cells import name_words

_ID_NAME = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid|key|identifier)|id .*|#|unnamed 0|idx|index|no|nr|num|number"
    r"|(row|serial|sr|sl|s|sample|case|record|customer|account|order|invoice|patient|phone)"
    r" ?(id|no|nr|num|number|code number)"
)
# A column that counts 1, 2, 3 under one of these names is a real input.
_AXIS_NAME = re.compile(r"(.* )?([tnx]\d*|time|step|hour|day|week|month|year|age|period)s?( .*)?")
_AMOUNT = re.compile(r"[^\w\s]?\d[\d.,]* ?(\D{0,8})")
MIXED_UNITS = "numbers in mixed units"


def reason_to_leave_out(column: Column, raw: RawTable, position: int) -> str | None:
    """What the column is, if it is no input."""
    values = column.values
    if np.isnan(values[:1]).all() and np.isnan(values).all():
        return "empty"
    if column.form.kind == "categorical":
        return _as_text(column.form.labels, int(np.isfinite(values).sum()))
    if column.form.kind == "numeric" and _is_identifier(values, raw, position):
        return "identifier"
    return None


def _as_text(labels: tuple[Label, ...], filled: int) -> str | None:
    different = len(labels)
    if not ((different > 20 and 2 * different > filled) or different == filled > 5):
        return None
    sample = [str(label) for label in labels[:: 1 + different // 200]]
    units = [amount[1] for amount in map(_AMOUNT.fullmatch, sample) if amount]
    if len(units) > 0.9 * len(sample) and 1 < len(set(units)) <= 6:
        return MIXED_UNITS
    return "identifier or free text"


def _is_identifier(values: np.ndarray, raw: RawTable, position: int) -> bool:
    """Being all different is not enough: so are prices and populations."""
    if not (values[:100] == np.round(values[:100]))[np.isfinite(values[:100])].all():
        return False
    heading = raw.headings[position].strip()
    words = name_words(heading)
    is_first = position == raw.occupied[0]
    if not (_ID_NAME.fullmatch(words) or (is_first and (heading or raw.is_written))):
        return False
    values = values[np.isfinite(values)].astype(float)
    if len(values) < 5 or len(np.unique(values)) < 0.9 * len(values):
        return False
    if _ID_NAME.fullmatch(words) or (not heading and any(raw.headings)):
        return True
    if len(raw.occupied) == 2:
        return False  # the only input
    steps = np.diff(values)
    if values[0] in (0, 1) and (steps == 1).all():
        return not _AXIS_NAME.fullmatch(words)
    # With no name to go by: long numbers that were mostly handed out in order.
    return not heading and np.median(values) >= 100_000 and (steps > 0).mean() > 0.7
