"""The targets of a table, and the task that they pose."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from harness.common.errors import InputError, unknown
from harness.data.columns.column import Column
from harness.data.columns.inference import infer
from harness.data.columns.lookalikes import FEW, is_class_name
from harness.data.columns.reader import ColumnReader
from harness.data.read.limits import MAX_CLASSES
from harness.data.values.cells import listed, shown, text_of
from harness.data.values.dates import looks_like_date

Task = Literal["regression", "classification"]
TASKS = ("regression", "classification")

_FEW_VALUES, _MOST_CODES = 10, 100
_ROWS_PER_CODE = 3
_TASK_OF = {"numeric": "regression", "categorical": "classification"}


def read_targets(
    reader: ColumnReader, positions: list[int], kinds: Mapping[int, str], task: str | None
) -> tuple[Task, list[Column]]:
    """Type the target columns: numeric for regression, categorical for classification."""
    if task is not None and task not in TASKS:
        raise unknown("task", task, TASKS)
    columns = [_read_target(reader, p, task or _TASK_OF.get(kinds.get(p, ""))) for p in positions]
    classes = [column.form.name for column in columns if column.form.kind == "categorical"]
    numbers = [column.form.name for column in columns if column.form.kind == "numeric"]
    if classes and numbers:
        raise InputError(
            f"the targets mix classes ({listed(classes)}) and numbers ({listed(numbers)}); "
            "set task=regression or task=classification, or study them one at a time"
        )
    return "classification" if classes else "regression", columns


def on_rows(column: Column, kept: np.ndarray | None) -> Column:
    """The target on the rows that have every target, checked to hold something to learn."""
    name = shown(column.form.name)
    values = column.values if kept is None else column.values[kept]
    if values.min() == values.max():
        only = column.form.labels[int(values[0])] if column.form.labels else f"{values[0]:g}"
        raise InputError(f"the target {name} is always {shown(only)}: there is nothing to learn")
    if column.form.kind == "numeric":
        return replace(column, values=values)
    present, codes = np.unique(values, return_inverse=True)
    if len(present) > MAX_CLASSES or len(present) > max(20, len(values) / 2):
        raise InputError(
            f"the target {name} has {len(present):,} different values in {len(values):,} rows, "
            "too many to be classes; choose another with --target, or set task=regression"
        )
    labels = tuple(column.form.labels[int(code)] for code in present)
    return Column(replace(column.form, labels=labels), codes, column.notes)


def _read_target(reader: ColumnReader, position: int, task: str | None) -> Column:
    if task == "classification":
        return _with_blank_class(reader.read(position, "categorical"))
    if task:
        return reader.read(position, "numeric")
    column = infer(reader, position, finds_dates=False)
    name = shown(column.form.name)
    if column.form.kind == "date" or _are_many_dates(column):
        raise InputError(
            f"the target {name} holds dates; choose another with --target, or set "
            "task=classification"
        )
    if column.form.kind == "categorical":
        return _with_blank_class(column)
    finite = column.values[np.isfinite(column.values)]
    if len(np.unique(finite[:1000])) > (MAX_CLASSES if _are_whole(finite[:1000]) else _FEW_VALUES):
        return column
    counts = np.unique(finite, return_counts=True)[1]
    different = len(counts)
    if different in (1, 2):
        classes = reader.categories(position, np.isfinite(column.values))
        note = f"The target {name} has two values, so they are classes (or set task=regression)."
        notes = [*column.notes, *[note] * (len(classes.form.labels) == 2)]
        return _with_blank_class(replace(classes, notes=notes))
    may_be_codes = _are_whole(finite) and different * _ROWS_PER_CODE <= len(finite)
    if may_be_codes and different <= MAX_CLASSES and is_class_name(column.form.name):
        classes = reader.read(position, "categorical")
        note = (
            f"The target {name} is named like a class and holds whole numbers, so they are "
            "classes (or set task=regression)."
        )
        return replace(classes, notes=[*classes.notes, note])
    # Quantities thin out towards their extremes, whereas every code recurs; and many codes are
    # numbered in a row.
    most = _MOST_CODES if may_be_codes and np.ptp(finite) < 1.25 * different else FEW
    all_recur = may_be_codes and different <= most and counts.min() >= _ROWS_PER_CODE
    if different <= _FEW_VALUES or all_recur:
        column.notes.append(
            f"Regression is a guess: the target {name} has only {different} different values. "
            "If they are classes, set task=classification."
        )
    return column


def _are_many_dates(column: Column) -> bool:
    """Whether the labels are dates, other than a few that recur as classes do."""
    labels = column.form.labels
    if len(labels) <= min(_FEW_VALUES, max(2, len(column.values) / _ROWS_PER_CODE)):
        return False
    return bool(looks_like_date(text_of(labels[:200]).combine_chunks()).mean() > 0.5)


def _are_whole(values: np.ndarray) -> bool:
    return len(values) > 0 and bool((values % 1 == 0).all())


def _with_blank_class(column: Column) -> Column:
    """In a column of one value, a blank is the other: 0 beside a number, or else empty text."""
    is_blank = np.isnan(column.values)
    if len(column.form.labels) != 1 or not is_blank.any() or not column.form.labels[0]:
        return column
    [label] = column.form.labels
    note = (
        f"The target {shown(column.form.name)} is {shown(label)} or blank, so a blank is the "
        "other class."
    )
    form = replace(column.form, labels=(type(label)(), label))
    return Column(form, (~is_blank).astype(float), [*column.notes, note])
