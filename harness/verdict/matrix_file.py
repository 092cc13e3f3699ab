"""Anyone's matrix file: a row per algorithm, and NAME or NAME_low and NAME_high per criterion."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from decision import DecisionError
from decision.matrix import MAX_ALGORITHMS, MAX_CRITERIA, distinct_names
from harness.common.errors import InputError
from harness.common.units import in_own_unit, split_unit
from harness.data.read.raw import RawTable
from harness.data.read.sources import read_source
from harness.data.values.cells import cell_text, shown, text_of, tidy
from harness.data.values.numbers import is_currency, read_numbers
from harness.settings.data import AUTO
from harness.settings.decision import STORED_MEASURES, spelling

_END = re.compile(r"(.+?)[\s_.-]+(low|high)(\s*[(\[].*)?", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"\W{0,2}(\d|inf$)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class MatrixFile:
    """The ends of the intervals, and what the reader left out or assumed."""

    low: pd.DataFrame
    high: pd.DataFrame
    notes: list[str]


def read_matrix(path: Path) -> MatrixFile:
    """Read a matrix in any format that tables come in. Cells may have units."""
    raw = read_source(path, AUTO)
    try:
        return _matrix(raw)
    except (InputError, DecisionError) as error:
        raise InputError(f"{path}: {error}") from None


def _matrix(raw: RawTable) -> MatrixFile:
    if raw.rows > MAX_ALGORITHMS or len(raw.occupied) > 3 * MAX_CRITERIA:
        raise InputError(f"a matrix has at most {MAX_ALGORITHMS} rows and {MAX_CRITERIA} criteria")
    if not any(raw.headings):
        raise InputError("expected a header that names the criteria, over columns of numbers")
    columns = [_column(raw, position) for position in raw.occupied]
    labels = _label_column(columns)
    names = distinct_names(labels, "algorithms", MAX_ALGORITHMS)

    ends: dict[str, dict[str, list[float]]] = {}
    notes = list(raw.notes)
    for cells in (column.set_axis(names) for column in columns if column is not labels):
        match = _END.fullmatch(cells.name)
        if not cells.name or not (match or _is_measured(cells)):
            notes.append(f"Left out the column {shown(cells.name)}, which is no criterion.")
            continue
        criterion = spelling(match[1] + (match[3] or "") if match else cells.name, ends)
        for end in [match[2].lower()] if match else ["low", "high"]:
            if end in ends.setdefault(criterion, {}):
                raise InputError(f"more than one column gives {criterion!r}")
            ends[criterion][end] = _numbers(cells, criterion, raw.decimal)

    if not ends:
        raise InputError("expected columns of numbers beside the names of the algorithms")
    for criterion, found in ends.items():
        for end in {"low", "high"} - set(found):
            raise InputError(f"the column {criterion}_{end} is missing")
    low, high = (pd.DataFrame({c: ends[c][end] for c in ends}, names) for end in ("low", "high"))
    return MatrixFile(low, high, notes)


def _column(raw: RawTable, position: int) -> pd.Series:
    cells = raw.columns[position]
    values = cells if isinstance(cells, np.ndarray) else cells.to_pylist()
    texts = [tidy(cell_text(value)) for value in values]
    return pd.Series(texts, name=tidy(raw.headings[position]), dtype=object)


def _label_column(columns: list[pd.Series]) -> pd.Series:
    """The column called `algorithm`, or else the first one of words."""
    named = [column for column in columns if column.name.casefold() == "algorithm"]
    wordy = [column for column in columns if column.str.match(r"[^\W\d]").mean() > 0.5]
    for labels in named + wordy:
        if (labels == "").any():
            raise InputError(f"algorithm number {(labels == '').argmax() + 1} has no name")
        return labels
    raise InputError("expected a column of names, called 'algorithm'")


def _is_measured(cells: pd.Series) -> bool:
    """One number is enough, so that a slip in a criterion is refused rather than passed over."""
    return spelling(cells.name, ()) in STORED_MEASURES or any(map(_STARTS_AS_NUMBER.match, cells))


def _numbers(cells: pd.Series, criterion: str, decimal: str | None) -> list[float]:
    amounts, units = zip(*map(split_unit, cells), strict=True)
    numbers = read_numbers(text_of(amounts), likely_decimal=decimal)
    is_bare = np.isfinite(numbers.values) & (numbers.values != 0) & [not unit for unit in units]
    has_strange_unit = bool(numbers.unit) and not is_currency(numbers.unit)
    faults = {
        "is not a number": numbers.strays,
        "has an unknown unit": np.flatnonzero(is_bare & has_strange_unit),
        "has no unit, unlike the other cells": np.flatnonzero(is_bare & any(units)),
        "could have a decimal or a thousands comma": np.flatnonzero(
            np.arange(len(cells)) == numbers.doubtful
        ),
    }
    for fault, rows in faults.items():
        for row in rows:
            raise InputError(
                f"{cells.name} of {cells.index[row]!r} {fault}: {shown(cells.iloc[row])}"
            )
    return [in_own_unit(*cell, criterion) for cell in zip(numbers.values, units, strict=True)]
