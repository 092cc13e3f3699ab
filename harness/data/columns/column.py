"""A typed column, and how it is written."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from harness.data.values.categories import Label
from harness.data.values.dates import Order

Kind = Literal["numeric", "categorical", "date"]

# The unit of a column that a model of format 1 learnt with 15% as 15.
PERCENTAGE_POINTS = "percentage points"


@dataclass(frozen=True)
class Form:
    """How a column is written. A model stores this, to read new rows in the same way."""

    name: str
    kind: Kind
    labels: tuple[Label, ...] = ()
    unit: str = ""
    decimal: str | None = None
    order: Order | None = None
    has_strays: bool = False
    match_case: bool = False
    has_blanks: bool = True  # of categories
    separator: str | None = None  # of the file that `decimal` was seen in
    zone: str | None = None  # of times that give none; with no zone, clock times are as written


@dataclass(frozen=True)
class Column:
    """A typed column: its numbers, its dates in seconds, or its places in `form.labels`."""

    form: Form
    values: np.ndarray
    notes: list[str] = field(default_factory=list)


def setting_for(name: str, kind: Kind) -> str:
    """The setting that reads a column as `kind`, quoted for Hydra and then for the shell."""
    if not re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z_]\w*", name, re.ASCII | re.IGNORECASE):
        # Backslashes are doubled only before a quote or an interpolation, and at the end.
        name = re.sub(r'(\\*)("|\$\{)', r"\1\1\\\2", name)
        name = '"' + re.sub(r"(\\+)$", r"\1\1", name) + '"'
    return shlex.quote(f"data.{kind}=[{name}]")


def unmarked(values: np.ndarray, markers: Sequence[float] | np.ndarray) -> np.ndarray:
    """`values` with NaN for the markers, which are compared in the values' own precision."""
    if not len(markers):
        return values
    precision = values.dtype if values.dtype.kind == "f" else float
    marked = np.isin(values, np.asarray(markers).astype(precision))
    return np.where(marked, np.nan, values) if marked.any() else values
