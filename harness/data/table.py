"""A typed table: its inputs, its targets and what was left out."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.common.errors import InputError, unknown
from harness.data.columns.block import Block, ColumnBlock, MatrixBlock
from harness.data.columns.column import Column, Form, unmarked
from harness.data.columns.reader import ColumnReader
from harness.data.columns.roles import Roles, assign_roles
from harness.data.columns.targets import Task, on_rows, read_targets
from harness.data.read.raw import RawTable
from harness.data.read.sources import read_source
from harness.data.row_weights import checked_weights
from harness.data.screen.copies import find_originals
from harness.data.screen.findings import Screen
from harness.data.screen.wild import Fences
from harness.data.values.categories import label_key
from harness.data.values.cells import counted, fold, is_blank, listed, name_key, shown, tidy
from harness.data.values.durations import DURATION_UNITS
from harness.settings.data import AUTO, DataOptions
from harness.settings.defaults import fallback

_UNIT_WORDS = {
    "%": "percentages, with 15% as 0.15",
    **{unit: f"durations in seconds, from {unit}" for unit in DURATION_UNITS},
}


@dataclass(frozen=True)
class Entry:
    """One column of the source, as it was understood."""

    name: str
    role: str
    missing: int
    detail: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """The rows that have a target, typed. Nothing in it is imputed, scaled or encoded."""

    task: Task
    inputs: list[Form]
    block: Block  # a column for each of `inputs`
    fences: dict[int, Fences]  # of the inputs that have wild cells, by their places
    target_columns: list[Column]
    reserved: list[Column]
    entries: list[Entry]
    has_header: bool
    options: DataOptions
    notes: list[str]
    weights: np.ndarray | None = None  # of the rows, all above zero

    def __repr__(self) -> str:
        return f"<Table: {self.rows:,} rows, {self.task} of {listed(self.targets)}>"

    @property
    def rows(self) -> int:
        return len(self.block)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(column.form.name for column in self.target_columns)

    @cached_property
    def digest(self) -> str:
        """A hash of all that a study learns from or splits by, however the file spelt it."""
        others = self.target_columns + self.reserved
        forms = self.inputs + [column.form for column in others]
        meaning = [
            (name_key(f.name), f.kind, [fold(label_key(label)) for label in f.labels])
            for f in forms
        ]
        digest = hashlib.sha256(json.dumps([self.task, self.rows, meaning]).encode())
        if self.fences:
            digest.update(json.dumps(list(self.fences)).encode())
        for _, chunk in self.block.stored_chunks():
            digest.update(_canonical(chunk) if self.block.has_gaps else chunk.copy("C").data)
        for column in others:
            digest.update(_canonical(column.values.astype(float)))
        if self.weights is not None:
            digest.update(_canonical(self.weights))
        return digest.hexdigest()

    @cached_property
    def originals(self) -> np.ndarray | None:
        """For each row the first of which it is a copy, or itself; None if there are no copies."""
        return find_originals(self.block)

    def reserved_column(self, name: str) -> Column:
        """A column that was kept for splitting."""
        for same in (tidy, name_key):
            for column in self.reserved:
                if same(column.form.name) == same(name):
                    return column
        raise unknown("reserved column", name, (column.form.name for column in self.reserved))

    def describe(self) -> dict[str, Any]:
        """What was understood, as plain data."""
        return {
            "rows": self.rows,
            "task": self.task,
            "targets": list(self.targets),
            "columns": [dict(vars(entry)) for entry in self.entries],
            "notes": list(self.notes),
        }


def load_table(
    source: Any,
    target: Sequence[str | int] = (),
    task: str | None = None,
    options: DataOptions = AUTO,
    reserved: Sequence[str] = (),
    weights: Any = None,
) -> Table:
    """Read and type a path, a DataFrame, an array or a pair `(x, y)`.

    The target defaults to the last column. `reserved` columns are kept for splitting, and are
    inputs only if `options` gives them a type. The rows' `weights` are numbers, or a column's name.
    """
    for key in ("rows", "inputs"):
        if getattr(options, key) is not None:
            raise InputError(f"data.{key} sets the size of a generated problem, not of a table")
    targets = [target] if isinstance(target, str | int) else target
    return type_table(read_source(source, options), targets, task, options, reserved, weights)


def type_table(
    raw: RawTable,
    target: Sequence[str | int],
    task: str | None,
    options: DataOptions,
    reserved: Sequence[str],
    weights: Any = None,
) -> Table:
    """Give each column of `raw` its role and its type."""
    reader = ColumnReader(raw, options)
    roles = assign_roles(raw, target, options, reserved)
    weights = _row_weights(reader, roles, weights)
    found_task, whole = read_targets(reader, roles.targets, roles.kinds, task)
    gaps = [~np.isfinite(column.values) for column in whole]
    kept, notes = _rows_with_targets(raw, whole, np.logical_or.reduce(gaps))
    if weights is not None and not weights.all():
        kept = np.flatnonzero(~np.logical_or.reduce(gaps) & (weights > 0))
        notes.append(f"Dropped {counted(int((weights == 0).sum()), 'row')} with a weight of zero.")
    targets = [on_rows(column, kept) for column in whole]

    inputs, left_out = roles.read_inputs(reader)
    block = _block(reader, inputs, kept)
    survey = block.survey()
    by_position = dict(zip(roles.targets, targets, strict=True))
    found = Screen(reader, inputs, by_position, block, survey, roles.kinds).findings()
    if len(found.wild_rows) or found.restatements:
        kept = np.setdiff1d(np.arange(raw.rows) if kept is None else kept, found.wild_rows)
        targets = [on_rows(column, kept) for column in whole]
        for position, name in found.restatements.items():
            del inputs[position]
            left_out[position] = f"the target {shown(name)} in another form"
        block = _block(reader, inputs, kept)
        survey = block.survey()

    entries = {
        position: Entry(column.form.name, "target", int(gap.sum()), _detail(column.form))
        for position, column, gap in zip(roles.targets, targets, gaps, strict=True)
    }
    for (position, column), count in zip(inputs.items(), survey.missing.tolist(), strict=True):
        entries[position] = Entry(column.form.name, column.form.kind, count, _detail(column.form))
    for position, reason in left_out.items():
        blank = is_blank(raw.columns[position])
        count = int((blank if kept is None else blank[kept]).sum())
        entries[position] = Entry(raw.names[position], "ignored", count, reason)

    forms = [column.form for column in inputs.values()]
    notes += [note for column in (*targets, *inputs.values()) for note in column.notes]
    notes += roles.notes + found.notes + _input_notes(forms, survey.infinite, options)
    return Table(
        task=found_task,
        inputs=forms,
        block=block,
        fences={p: found.fences[each] for p, each in enumerate(inputs) if each in found.fences},
        target_columns=targets,
        reserved=_reserved(reader, roles, kept),
        entries=[entries[position] for position in sorted(entries)],
        has_header=any(raw.headings[position] for position in inputs),
        options=options,
        notes=raw.notes + notes,
        weights=weights if weights is None or kept is None else weights[kept],
    )


def _row_weights(reader: ColumnReader, roles: Roles, given: Any) -> np.ndarray | None:
    if isinstance(given, str | int):
        (roles.weights,) = reader.raw.find([given])
        if roles.weights in roles.targets:
            raise InputError(
                f"the target {shown(given)} cannot also be sample_weight; see --target"
            )
        given = reader.read(roles.weights, "numeric").values
    return None if given is None else checked_weights(given, reader.raw.rows)


def _rows_with_targets(
    raw: RawTable, targets: list[Column], lacking: np.ndarray
) -> tuple[np.ndarray | None, list[str]]:
    names = listed([column.form.name for column in targets])
    if lacking.all():
        raise InputError(f"no row has a value for the target {names}; choose one with --target")
    if not lacking.any():
        return None, []
    first = raw.row_number(int(lacking.argmax()))
    note = f"Dropped {counted(int(lacking.sum()), 'row')} with no {names}, from row {first}."
    return np.flatnonzero(~lacking), [note]


def _block(reader: ColumnReader, inputs: dict[int, Column], kept: np.ndarray | None) -> Block:
    matrix = reader.raw.matrix
    is_plain = all(column.form.kind == "numeric" for column in inputs.values())
    if matrix is not None and is_plain and max(inputs) < matrix.shape[1]:
        return MatrixBlock(matrix, list(inputs), reader.marker_numbers, kept)
    columns = [
        unmarked(column.values, reader.marker_numbers)
        if column.form.kind == "numeric"
        else column.values
        for column in inputs.values()
    ]
    return ColumnBlock(columns, kept)


def _reserved(reader: ColumnReader, roles: Roles, kept: np.ndarray | None) -> list[Column]:
    columns = [roles.read(reader, position) for position in roles.reserved]
    return [Column(c.form, c.values if kept is None else c.values[kept]) for c in columns]


def _detail(form: Form) -> str:
    if form.labels:
        labels = [str(label) for label in form.labels]
        return f"{counted(len(labels), 'value')}: {listed(labels, 3)}"
    words = [
        "time of day" if form.order == "clock" else (form.order or "").replace("_", " "),
        form.zone and f"in {form.zone}",
        "decimal comma" * (form.decimal == ","),
        form.unit and _UNIT_WORDS.get(form.unit, f"in {shown(form.unit)}"),
    ]
    return ", ".join(filter(None, words))


def _input_notes(forms: list[Form], infinite: np.ndarray, options: DataOptions) -> list[str]:
    notes = []
    if names := [form.name for form, count in zip(forms, infinite, strict=True) if count]:
        notes.append(f"Infinite values in {listed(names)} count as missing.")
    most = options.max_categories or fallback("data", "max_categories")
    if names := [form.name for form in forms if len(form.labels) > most]:
        notes.append(
            f"Only the {most} commonest categories of {listed(names)} are told apart "
            "(data.max_categories sets how many)."
        )
    return notes


def _canonical(values: np.ndarray) -> bytes:
    """The bytes of `values`, with one bit pattern for every kind of gap."""
    return np.where(np.isfinite(values), values, np.nan).tobytes()
