"""Training, selection and test rows, drawn from a seed and a repeat's number alone."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from harness.common.errors import InputError
from harness.data.columns.column import Column
from harness.data.screen.drift import MOST_UNDATED, find_drift
from harness.data.screen.sample import Sample
from harness.data.screen.wild import tame
from harness.data.table import Table
from harness.data.values.cells import counted, fold, shown
from harness.settings.split import SplitOptions

TRAINING, SELECTION, TEST = range(3)
_PART_NAMES = ("training", "selection", "test")
_GIVEN_PARTS = {
    **dict.fromkeys(("train", "training"), TRAINING),
    **dict.fromkeys(("selection", "validation", "valid", "val", "dev"), SELECTION),
    **dict.fromkeys(("test", "testing", "holdout"), TEST),
}


@dataclass(frozen=True)
class Split:
    """Places among a table's rows, each part in rising order."""

    training: np.ndarray
    selection: np.ndarray
    test: np.ndarray


class Divisible(Protocol):
    """What a split needs of a table, or of tensors."""

    @property
    def rows(self) -> int: ...
    @property
    def task(self) -> str: ...
    @property
    def target_columns(self) -> list[Column]: ...
    @property
    def originals(self) -> np.ndarray | None: ...
    def reserved_column(self, name: str) -> Column: ...


def reserved_columns(options: SplitOptions) -> tuple[str, ...]:
    """The columns that `load_table` must keep for this way of splitting."""
    return () if options.column is None else (options.column,)


def chosen_split(table: Table, options: SplitOptions) -> tuple[Table, SplitOptions]:
    """What `split=auto` stands for: by time if a target wanders in it, or else at random.

    The table comes back with any column of times reserved, and still an input.
    """
    at_random = table, options.model_copy(update={"method": "random"})
    sample, key = Sample.of(table.inputs, table.block), None
    tame(sample.values, table.fences)
    if table.originals is not None:
        sample = sample.only(table.originals[sample.rows] == sample.rows)  # copies are alike anyway
    if (drift := find_drift(sample, table.target_columns)) is None:
        return at_random
    if (place := drift.place) is not None and place not in table.fences:
        key = Column(table.inputs[place], table.block.column(place, np.arange(table.rows)))
    timed = replace(table, reserved=[key] if key else [])
    by_time = options.model_copy(update={"method": "time", "column": key and key.form.name})
    try:
        split_rows(timed, by_time, 0, 0)
    except InputError:
        return at_random  # as when a class first appears late, and could not be learnt
    return timed, by_time


def split_rows(table: Divisible, options: SplitOptions, seed: int, repeat: int) -> Split:
    """Divide the rows, so that no part is empty and the training rows have every class."""
    if table.rows < 3:
        raise InputError(f"{counted(table.rows, 'row')} cannot be split in three; more are needed")
    random = np.random.default_rng([seed % 2**64, repeat])
    key = None if options.column is None else table.reserved_column(options.column)
    if options.method == "time":
        parts = _by_time(table.rows, key, options)
    elif key is None:
        parts = _at_random(table, np.arange(table.rows), options.selection, options.test, random)
    elif options.method == "group":
        parts = _by_group(table, key, options, random)
    else:
        parts = _as_given(table, key, options, random)
    rows = [np.flatnonzero(parts == part) for part in (TRAINING, SELECTION, TEST)]
    for name, part in zip(_PART_NAMES, rows, strict=True):
        if not len(part):
            cause = f"too few different values of {shown(key.form.name)}" if key else "too few rows"
            raise InputError(f"split={options.method} leaves no {name} rows: there are {cause}")
    for column in _classes(table):
        if len(absent := _absent_classes(column, parts)):
            raise InputError(
                f"with split={options.method} no training row has the class "
                f"{shown(column.form.labels[absent[0]])} of {shown(column.form.name)}"
            )
    return Split(*rows)


def strata_of(table: Divisible, rows: np.ndarray) -> np.ndarray:
    """A number for each row's combination of classes."""
    strata = np.zeros(len(rows), int)
    for column in _classes(table):
        combined = strata * len(column.form.labels) + column.values[rows]
        strata = np.unique(combined, return_inverse=True)[1]
    return strata


def _classes(table: Divisible) -> list[Column]:
    return table.target_columns if table.task == "classification" else []


def _absent_classes(column: Column, parts: np.ndarray) -> np.ndarray:
    counts = np.bincount(column.values[parts == TRAINING], minlength=len(column.form.labels))
    return np.flatnonzero(counts == 0)


def _at_random(
    table: Divisible, rows: np.ndarray, selection: float, test: float, random: np.random.Generator
) -> np.ndarray:
    """Parts for `rows`, with copies together. All other rows are test rows."""
    originals = rows if table.originals is None else table.originals[rows]
    if table.originals is None:
        parts = _in_proportion(table, rows, selection, test, random)
    else:
        _, firsts, groups = np.unique(originals, return_index=True, return_inverse=True)
        leaders = rows[firsts]
        parts = _in_proportion(table, leaders, selection, test, random)
        parts[rows] = parts[leaders][groups]
    for column in _classes(table):
        for label in _absent_classes(column, parts):
            if len(members := originals[column.values[rows] == label]):
                parts[rows[originals == random.choice(members)]] = TRAINING
    return parts


def _in_proportion(
    table: Divisible, rows: np.ndarray, selection: float, test: float, random: np.random.Generator
) -> np.ndarray:
    """Parts for `rows`, with each class in proportion."""
    strata = strata_of(table, rows)
    order = random.permutation(len(rows))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)

    tests, selections = (_shares(sizes, fraction, random) for fraction in (test, selection))
    # A class of three rows or more, however rare, has a row in each part.
    is_ample = sizes >= 3 if len(_classes(table)) <= 1 else np.zeros(len(sizes), bool)
    tests = np.clip(tests, is_ample * (test > 0), sizes - 2 * is_ample)
    selections = np.clip(selections, is_ample, sizes - tests - is_ample)
    counts = np.column_stack([sizes - selections - tests, selections, tests]).ravel()
    parts = np.full(table.rows, TEST)
    parts[rows[order]] = np.repeat(np.tile([TRAINING, SELECTION, TEST], len(sizes)), counts)
    return parts


def _shares(sizes: np.ndarray, fraction: float, random: np.random.Generator) -> np.ndarray:
    """Whole shares of `sizes` that add up to the fraction; chance rounds each up or down."""
    order = random.permutation(len(sizes))
    shares = np.empty_like(sizes)
    shares[order] = np.diff(np.round(np.cumsum(sizes[order]) * fraction), prepend=0)
    return shares


def _in_order(sizes: np.ndarray, options: SplitOptions) -> np.ndarray:
    """Parts for whole lots of rows, taken in order, each as near its fraction as can be."""
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    first, second = np.searchsorted(
        middles, [1 - options.selection - options.test, 1 - options.test]
    )
    first = max(1, min(first, len(sizes) - 2))
    second = max(first + 1, min(second, len(sizes) - 1))
    return np.searchsorted([first, second], np.arange(len(sizes)), side="right")


def _by_time(rows: int, key: Column | None, options: SplitOptions) -> np.ndarray:
    """The earliest rows train and the latest test; rows of one moment stay together."""
    if key and key.form.kind == "categorical":
        raise InputError(f"split=time needs dates or numbers, and {shown(key.form.name)} is text")
    times = np.arange(rows)
    if key:
        # A few rows with no time train, so that every test row is known to come later.
        times = np.where(np.isfinite(key.values), key.values, -np.inf)
        if np.isinf(times).mean() > MOST_UNDATED:
            times = _complete(key)
    _, moments, sizes = np.unique(times, return_inverse=True, return_counts=True)
    return _in_order(sizes, options)[moments]


def _by_group(
    table: Divisible, key: Column, options: SplitOptions, random: np.random.Generator
) -> np.ndarray:
    _, groups, sizes = np.unique(_complete(key), return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    # The first group to have each class goes to the front, among the training groups.
    ranks = np.argsort(order)[groups]
    is_needed = np.zeros(len(sizes), bool)
    parts = _in_order(sizes[order], options)[ranks]
    if any(len(_absent_classes(column, parts)) for column in _classes(table)):
        for column in _classes(table):
            firsts = np.full(len(column.form.labels), len(sizes))
            np.minimum.at(firsts, column.values, ranks)
            is_needed[firsts] = True
        order = order[np.argsort(~is_needed, kind="stable")]
    parts = _in_order(sizes[order], options)
    parts[: is_needed.sum()] = TRAINING
    return parts[np.argsort(order)[groups]]


def _as_given(
    table: Divisible, key: Column, options: SplitOptions, random: np.random.Generator
) -> np.ndarray:
    """The user's parts. If they have no selection rows, those are drawn from the training rows."""
    names = [fold(str(label)) for label in key.form.labels]
    for name in names or [f"{key.values[0]:g}"]:
        if name not in _GIVEN_PARTS:
            raise InputError(
                f"split=given needs train, selection (or validation) or test in every row of "
                f"{shown(key.form.name)}, not {shown(name)}"
            )
    parts = np.array([_GIVEN_PARTS[name] for name in names])[_complete(key).astype(int)]
    for part, word in [(TRAINING, "train"), (TEST, "test")]:
        if not (parts == part).any():
            raise InputError(f"split=given: no row of {shown(key.form.name)} says {word}")
    if (parts == SELECTION).any():
        return parts
    return _at_random(table, np.flatnonzero(parts == TRAINING), options.selection, 0, random)


def _complete(key: Column) -> np.ndarray:
    if gaps := int((~np.isfinite(key.values)).sum()):
        raise InputError(
            f"split.column {shown(key.form.name)} is missing in {counted(gaps, 'row')}; "
            "fill them in or remove them"
        )
    return key.values
