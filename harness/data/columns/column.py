"""What kind of thing a column holds, and its cells as numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.common.errors import InputError
from harness.data.read.raw import RawTable
from harness.data.values.categories import Label, codes_among, lost_to_pandas, read_categories
from harness.data.values.cells import (
    MISSING,
    NO_VALUE,
    Text,
    counted,
    fold,
    is_among,
    is_blank,
    shown,
    text_of,
)
from harness.data.values.dates import Dates, Order, looks_like_date, read_dates, seconds_of
from harness.data.values.numbers import (
    Numbers,
    begins_with_numbers,
    first_padded,
    is_currency,
    looks_like_number,
    read_numbers,
)
from harness.settings.data import DataOptions

Kind = Literal["numeric", "categorical", "date"]

_SAMPLE_CELLS = 400
_FEW = 20  # as many different values as a set of codes or grades has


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


@dataclass(frozen=True)
class Column:
    """A typed column: its numbers, its dates in seconds, or its places in `form.labels`."""

    form: Form
    values: np.ndarray
    notes: list[str] = field(default_factory=list)


@dataclass
class ColumnReader:
    """Types the columns of one raw table."""

    raw: RawTable
    options: DataOptions

    def infer(self, position: int) -> Column:
        """The column as whatever its cells mostly are."""
        cells = self.raw.columns[position]
        if position in self.raw.categorical:
            return self.read(position, "categorical")
        if isinstance(cells, np.ndarray):
            is_answer = cells.dtype.kind in "bO" and self.raw.matrix is None
            kind: Kind = "date" if cells.dtype.kind == "M" else "numeric"
            return self.read(position, "categorical" if is_answer else kind)
        found = self._mostly_numbers(position) or self._mostly_dates(position)
        if not found:
            return self.read(position, "categorical")
        column = self._column(position, found)
        if isinstance(found, Numbers) and (row := first_padded(cells)) is not None:
            column.notes.append(
                f"In {self.cell(position, row)}, which is read as a quantity; if these are codes, "
                "list the column in data.categorical."
            )
        return column

    def read(self, position: int, kind: Kind) -> Column:
        """The column as the given kind."""
        name = self.raw.names[position]
        if kind == "categorical":
            cells = self.raw.spelt(position)
            markers, match_case = self._markers, self.options.match_case
            found = read_categories(cells, markers, match_case, self.raw.is_written)
            notes = [
                f"In {shown(name)}, spellings such as {shown(one)} and {shown(other)} are one "
                "category (data.match_case=true keeps them apart)."
                for one, other in filter(None, [found.merged])
            ]
            blanks = bool(np.isnan(found.values).any())
            form = Form(name, kind, found.labels, match_case=found.match_case, has_blanks=blanks)
            return Column(form, found.values, notes)
        parsed = self._parse(position, Form(name, kind), is_new=True)
        if len(parsed.strays) and np.isnan(parsed.values).all():
            raise InputError(f"{self.cell(position, parsed.strays[0])}, which is not {_A[kind]}")
        return self._column(position, parsed)

    def as_given(self, position: int) -> Column:
        """A column of an array of numbers, without a pass over it."""
        return Column(Form(self.raw.names[position], "numeric"), self.raw.columns[position])

    def read_as(self, position: int, form: Form, holds_fractions: bool) -> Column:
        """A new column that is written like the one a model learnt from."""
        if form.kind == "categorical":
            return self._known_categories(position, form)
        parsed = self._parse(position, form)
        if len(parsed.strays) and holds_fractions and form.kind == "numeric" and not form.unit:
            # A workbook stores 15% as 0.15, and exports it as 15%.
            percents = self._numbers(position, replace(form, unit="%"), is_new=False)
            values = np.where(np.isnan(parsed.values), percents.values / 100, parsed.values)
            parsed = replace(percents, values=values)
        if form.unit == "%" and not holds_fractions:
            self._refuse_bare_fractions(position, parsed.values)
        if len(parsed.strays) and not (form.has_strays and self._few_strays(position, parsed)):
            raise InputError(
                f"{self.cell(position, parsed.strays[0])}, which is not {_A[form.kind]} as the "
                "model knows them; correct it, or list it in data.missing"
            )
        return self._column(position, parsed)

    def _refuse_bare_fractions(self, position: int, percents: np.ndarray) -> None:
        sizes, cells = np.nan_to_num(abs(percents)), self.raw.columns[position]
        if 0 < sizes.max() <= 1 and "%" not in str(cells[int(sizes.argmax())]):
            raise InputError(
                f"{self.cell(position, int(sizes.argmax()))}, which may be a percentage or a "
                "fraction; write it as text with its % sign, as the model learnt it"
            )

    def _known_categories(self, position: int, form: Form) -> Column:
        cells = self.raw.spelt(position)
        codes = codes_among(cells, form.labels, form.match_case)
        if not (self.raw.is_written or form.has_blanks):
            codes[is_blank(cells)] = lost_to_pandas(form.labels)
        unseen = np.flatnonzero(np.isnan(codes) & ~is_blank(cells))
        if len(unseen):
            text = text_of(cells[unseen]) if isinstance(cells, np.ndarray) else cells.take(unseen)
            unseen = unseen[~is_among(text, MISSING | self._markers)]
        notes = [
            f"In {self.cell(position, row)}, a category that the model did not learn; such cells "
            f"count as missing ({counted(len(unseen), 'row')})."
            for row in unseen[:1]
        ]
        return Column(form, codes, notes)

    def _mostly_numbers(self, position: int) -> Numbers | None:
        """A column of text as numbers, unless too much of it is something else."""
        is_likely = begins_with_numbers(self.raw.columns[position])
        if not is_likely and self._share(position, looks_like_number) < 0.2:
            return None
        numbers = self._numbers(position, Form("", "numeric"), is_new=True)
        if numbers.unit and numbers.unit != "%" and not is_currency(numbers.unit):
            different = len(np.unique(numbers.values))
            if different <= min(_FEW, len(numbers.values) / 2):
                return None  # 3G and 4G are names
        return numbers if self._few_strays(position, numbers) else None

    @cached_property
    def marker_numbers(self) -> np.ndarray:
        """The user's markers of missing values that are numbers."""
        if not self.options.missing:
            return np.empty(0)
        values = read_numbers(text_of(self.options.missing), unit="").values
        return values[~np.isnan(values)]

    @cached_property
    def _markers(self) -> set[str]:
        return set(map(fold, self.options.missing))

    def _share(self, position: int, passes: Callable[[pa.Array], np.ndarray]) -> float:
        """The share of cells that pass, in a sample from all along a column of text."""
        cells: Text = self.raw.columns[position]
        step = max(1, len(cells) // _SAMPLE_CELLS)
        starts = range(0, len(cells), step * 20)
        sample = text_of(cell for start in starts for cell in cells[start : start + 20].to_pylist())
        filled = sample.filter(~is_among(sample, NO_VALUE | self._markers)).combine_chunks()
        return float(passes(filled).mean()) if len(filled) else 1

    def _mostly_dates(self, position: int) -> Dates | None:
        if self._share(position, looks_like_date) < 0.5:
            return None
        dates = self._dates(position, Form("", "date"))
        return dates if self._few_strays(position, dates) else None

    def _few_strays(self, position: int, parsed: Numbers | Dates) -> bool:
        """Whether the other cells are slips among the values, rather than categories."""
        strays = len(parsed.strays)
        if not strays:
            return True
        values = parsed.values[~np.isnan(parsed.values)]
        if len(values) >= 3 and strays <= max(1, len(values) // 100):
            return True
        words = pc.count_distinct(self.raw.columns[position].take(parsed.strays)).as_py()
        # With few different values, a word that recurs is one more of them, as in 1, 2, 3+.
        is_measured = len(np.unique(values)) > _FEW or words == strays
        return is_measured and (strays <= len(values) / 9 or (words <= 3 and len(values) > _FEW))

    def _parse(self, position: int, form: Form, is_new: bool = False) -> Numbers | Dates:
        if form.kind == "date":
            return self._dates(position, form)
        return self._numbers(position, form, is_new)

    def _numbers(self, position: int, form: Form, is_new: bool) -> Numbers:
        likely, doubt = self._likely_decimal(form, is_new)
        may_group = doubt or (self.options.decimal or likely) == ","
        cells = self.raw.spelt(position) if may_group else self.raw.columns[position]
        if isinstance(cells, np.ndarray) and cells.dtype.kind != "M":
            numbers = Numbers(
                cells.astype(float) if cells.dtype == object else cells, np.empty(0, int)
            )
        else:
            unit = None if is_new else form.unit
            text = text_of(cells) if isinstance(cells, np.ndarray) else cells
            numbers = read_numbers(text, self._markers, self.options.decimal, likely, unit, doubt)
        return replace(numbers, values=unmarked(numbers.values, self.marker_numbers))

    def _likely_decimal(self, form: Form, is_new: bool) -> tuple[str | None, bool]:
        """The mark for cells that read both ways; and, without one, whether `1.234` is in doubt."""
        raw, learnt = self.raw, form.decimal
        if raw.decimal:
            return raw.decimal, False
        if raw.separator == ",":
            return None if learnt == "," else ".", False
        # The model's mark holds only in a file like its own, or one whose separator agrees.
        is_alike = not is_new and form.separator == raw.separator
        if is_alike or learnt == ("," if raw.separator == ";" else "."):
            return learnt, False
        return None, raw.has_doubtful_points or learnt == ","

    def _dates(self, position: int, form: Form) -> Dates:
        cells = self.raw.spelt(position)
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            return Dates(seconds_of(cells), np.empty(0, int))
        order = form.order
        if self.options.day_first is not None and order != "clock":
            order = "day_first" if self.options.day_first else "month_first"
        text = text_of(cells) if isinstance(cells, np.ndarray) else cells
        return read_dates(text, self._markers, order)

    def _column(self, position: int, parsed: Numbers | Dates) -> Column:
        name, notes = self.raw.names[position], []
        has_strays = len(parsed.strays) > 0
        if isinstance(parsed, Dates):
            form = Form(name, "date", order=parsed.order, has_strays=has_strays)
        else:
            form = Form(name, "numeric", (), parsed.unit, parsed.decimal, has_strays=has_strays)
            form = replace(form, separator=self.raw.separator)
        if parsed.doubtful is not None:
            raise InputError(f"{self.cell(position, parsed.doubtful)}, {_DOUBTS[form.kind]}")
        if has_strays:
            more = len(parsed.strays) - 1
            notes.append(
                f"In {self.cell(position, parsed.strays[0])}, which is not {_A[form.kind]}; it "
                + (f"and {counted(more, 'more cell')} count" if more else "counts")
                + " as missing."
            )
        return Column(form, parsed.values, notes)

    def cell(self, position: int, row: int) -> str:
        """Where a cell is and what it holds, for a message."""
        cell = self.raw.columns[position][row]
        name = shown(self.raw.names[position])
        return f"column {name}, row {self.raw.row_number(row)} has {shown(cell)}"


_A = {"numeric": "a number", "date": "a date"}
_DOUBTS = {
    "numeric": "which could have decimals or thousands; name the file's decimal mark with "
    "data.decimal=point or data.decimal=comma",
    "date": "which could have the day or the month first; set data.day_first=true or false",
}


def unmarked(values: np.ndarray, markers: Sequence[float] | np.ndarray) -> np.ndarray:
    """`values` with NaN for the markers, which are compared in the values' own precision."""
    if not len(markers):
        return values
    precision = values.dtype if values.dtype.kind == "f" else float
    marked = np.isin(values, np.asarray(markers).astype(precision))
    return np.where(marked, np.nan, values) if marked.any() else values
