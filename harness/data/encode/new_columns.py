"""The columns of new rows, read as a model learnt them."""

from dataclasses import replace

import numpy as np

from harness.common.errors import InputError
from harness.data.columns.column import PERCENTAGE_POINTS, Column, Form
from harness.data.columns.reader import NOUNS, ColumnReader
from harness.data.encode.features import Feature
from harness.data.values.categories import codes_among, lost_to_pandas
from harness.data.values.cells import MISSING, counted, is_among, is_blank, text_of
from harness.data.values.durations import DURATION_UNITS, HOURS, read_durations
from harness.data.values.numbers import Numbers, lacks_percent_sign, size_of


def read_as(reader: ColumnReader, position: int, feature: Feature) -> Column:
    """The column at `position`, in the unit, order, zone or categories of `feature`."""
    form = feature.form
    if form.kind == "categorical":
        return _known_categories(reader, position, form)
    parsed = reader.parse(position, form)
    if isinstance(parsed, Numbers):
        parsed = _on_scale(reader, position, feature, parsed)
        parsed = _with_durations(reader, position, form, parsed)
    if len(parsed.strays) and not (form.has_strays and reader.has_few_strays(position, parsed)):
        raise InputError(
            f"{reader.cell(position, parsed.strays[0])}, which is not {NOUNS[form.kind]} as the "
            "model knows them; correct it, or list it in data.missing"
        )
    return reader.column(position, parsed)


def _on_scale(reader: ColumnReader, position: int, feature: Feature, numbers: Numbers) -> Numbers:
    """The numbers, unless a % sign seems to have been left off here or in training."""
    form, size = feature.form, float(np.hypot(feature.mean, feature.deviation))
    values, signed = numbers.values, numbers.percent
    raw, is_plain = reader.raw, signed is None and not form.unit
    if is_plain and raw.percent_rows and lacks_percent_sign(size, size_of(values)):
        signed = np.isin(np.asarray(raw.row_numbers), raw.percent_rows(position))
    if signed is None and form.unit not in ("%", PERCENTAGE_POINTS):
        return numbers
    signed = np.zeros(len(values), bool) if signed is None else signed
    unlike = (~signed if form.unit else signed) & (np.nan_to_num(values) != 0)
    if form.unit == PERCENTAGE_POINTS:
        values = np.where(signed, 100 * values, values)
        is_doubtful = abs(feature.mean) >= 2 and unlike.any() and np.nanmax(abs(values)) <= 1
    elif form.unit:
        is_doubtful = lacks_percent_sign(size_of(values[unlike]), size)
    else:
        is_doubtful = lacks_percent_sign(size, size_of(values[unlike]))
    if is_doubtful:
        raise InputError(
            f"{reader.cell(position, int(unlike.argmax()))}, which may be a percentage or a "
            f"fraction; write it {'with its % sign' if form.unit else 'without a % sign or format'}"
            ", as the model learnt it"
        )
    return replace(numbers, values=values)


def _with_durations(reader: ColumnReader, position: int, form: Form, numbers: Numbers) -> Numbers:
    """The numbers, and as seconds the other cells that are durations."""
    if not len(numbers.strays) or form.unit not in ("", *DURATION_UNITS):
        return numbers
    seconds = read_durations(reader.text(position), reader.markers, form.unit)
    if seconds.doubtful is not None:
        learnt = "two parts and no decimals" if form.unit == HOURS else "three parts"
        raise InputError(
            f"{reader.cell(position, seconds.doubtful)}, but the model learnt durations of "
            f"{learnt}, and one such as 50:00 may be hours or minutes; write it as in training"
        )
    values = np.where(np.isnan(numbers.values), seconds.values, numbers.values)
    return replace(numbers, values=values, strays=np.intersect1d(numbers.strays, seconds.strays))


def _known_categories(reader: ColumnReader, position: int, form: Form) -> Column:
    cells = reader.raw.spelt(position)
    codes = codes_among(cells, form.labels, form.match_case)
    if not (reader.raw.is_written or form.has_blanks):
        codes[is_blank(cells)] = lost_to_pandas(form.labels)
    unseen = np.flatnonzero(np.isnan(codes) & ~is_blank(cells))
    if len(unseen):
        text = text_of(cells[unseen]) if isinstance(cells, np.ndarray) else cells.take(unseen)
        unseen = unseen[~is_among(text, MISSING | reader.markers)]
    notes = [
        f"In {reader.cell(position, row)}, a category that the model did not learn; such cells "
        f"count as missing ({counted(len(unseen), 'row')})."
        for row in unseen[:1]
    ]
    return Column(form, codes, notes)
