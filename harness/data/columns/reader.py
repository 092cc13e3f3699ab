"""The cells of a raw table's columns, as numbers, dates or categories."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from harness.common.errors import InputError
from harness.data.columns.column import PERCENTAGE_POINTS, Column, Form, Kind, unmarked
from harness.data.columns.lookalikes import FEW
from harness.data.read.raw import RawTable
from harness.data.values.categories import read_categories
from harness.data.values.cells import Text, counted, fold, shown, text_of
from harness.data.values.dates import Dates, read_dates, seconds_of
from harness.data.values.durations import read_durations
from harness.data.values.numbers import Numbers, looks_like_number, read_numbers
from harness.data.values.zones import instants_of, offsets_in, zone_of
from harness.settings.data import DataOptions

NOUNS = {"numeric": "a number", "date": "a date"}
_DOUBTS = {
    "numeric": "which could have decimals or thousands; name the file's decimal mark with "
    "data.decimal=point or data.decimal=comma",
    "date": "which could have the day or the month first; set data.day_first=true or false",
}


@dataclass
class ColumnReader:
    """Types the columns of one raw table."""

    raw: RawTable
    options: DataOptions

    def read(self, position: int, kind: Kind) -> Column:
        """The column as the given kind."""
        if kind == "categorical":
            return self.categories(position)
        parsed = self.parse(position, Form("", kind), is_training=True)
        if kind == "numeric" and len(parsed.strays) and np.isnan(parsed.values).all():
            parsed = read_durations(self.text(position), self.markers)
        if len(parsed.strays) and np.isnan(parsed.values).all():
            raise InputError(f"{self.cell(position, parsed.strays[0])}, which is not {NOUNS[kind]}")
        return self.column(position, parsed)

    def categories(self, position: int, counted_rows: np.ndarray | None = None) -> Column:
        """The column as categories; rows outside the mask `counted_rows` are missing."""
        name, cells = self.raw.names[position], self.raw.spelt(position)
        if counted_rows is not None and not counted_rows.all():
            is_array = isinstance(cells, np.ndarray)
            cells = (
                np.where(counted_rows, cells, np.nan)
                if is_array
                else pc.if_else(counted_rows, cells, "")
            )
        found = read_categories(cells, self.markers, self.options.match_case, self.raw.is_written)
        notes = [
            f"In {shown(name)}, spellings such as {shown(one)} and {shown(other)} are one "
            "category (data.match_case=true keeps them apart)."
            for one, other in filter(None, [found.merged])
        ]
        blanks = bool(np.isnan(found.values).any())
        form = Form(
            name, "categorical", found.labels, match_case=found.match_case, has_blanks=blanks
        )
        return Column(form, found.values, notes)

    def as_given(self, position: int) -> Column:
        """A column of an array of numbers, without a pass over it."""
        return Column(Form(self.raw.names[position], "numeric"), self.raw.columns[position])

    @cached_property
    def marker_numbers(self) -> np.ndarray:
        """The user's markers of missing values that are numbers."""
        if not self.options.missing:
            return np.empty(0)
        values = read_numbers(text_of(self.options.missing), unit="").values
        return values[~np.isnan(values)]

    @cached_property
    def markers(self) -> set[str]:
        """The user's markers of missing values, folded."""
        return set(map(fold, self.options.missing))

    def parse(self, position: int, form: Form, is_training: bool = False) -> Numbers | Dates:
        """The cells as `form.kind`. Training rows show their own unit and zone; others take its."""
        if form.kind == "date":
            return self.dates(position, form, is_training)
        return self.numbers(position, form, is_training)

    def numbers(self, position: int, form: Form, is_training: bool) -> Numbers:
        likely, doubt = self._likely_decimal(form, is_training)
        may_group = doubt or (self.options.decimal or likely) == ","
        cells = self.raw.spelt(position) if may_group else self.raw.columns[position]
        if isinstance(cells, np.ndarray) and cells.dtype.kind != "M":
            numbers = Numbers(
                cells.astype(float) if cells.dtype == object else cells, np.empty(0, int)
            )
        else:
            unit = None if is_training else "%" if form.unit == PERCENTAGE_POINTS else form.unit
            text = self.text(position)
            numbers = read_numbers(text, self.markers, self.options.decimal, likely, unit, doubt)
        return replace(numbers, values=unmarked(numbers.values, self.marker_numbers))

    def _likely_decimal(self, form: Form, is_training: bool) -> tuple[str | None, bool]:
        """The mark for cells that read both ways; and, without one, whether `1.234` is in doubt."""
        raw, learnt = self.raw, form.decimal
        if raw.decimal:
            return raw.decimal, False
        if raw.separator == ",":
            return None if learnt == "," else ".", False
        # The model's mark holds only in a file like its own, or one whose separator agrees.
        is_alike = not is_training and form.separator == raw.separator
        if is_alike or learnt == ("," if raw.separator == ";" else "."):
            return learnt, False
        return None, raw.has_doubtful_points or learnt == ","

    def dates(self, position: int, form: Form, is_training: bool) -> Dates:
        cells, source_zone = self.raw.columns[position], self.raw.zones.get(position)
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            dates = Dates(seconds_of(cells), np.empty(0, int))
            if source_zone:
                ahead = offsets_in(source_zone, cells)
                dates = replace(dates, values=dates.values + ahead, offsets=ahead)
        else:
            order = form.order
            if self.options.day_first is not None and order != "clock":
                order = "day_first" if self.options.day_first else "month_first"
            dates = read_dates(self.text(position), self.markers, order)
        offsets, zone = dates.offsets, form.zone
        if is_training and offsets is not None:
            zone = getattr(source_zone, "key", None) or zone_of(dates.values, offsets)
        return replace(dates, values=instants_of(dates.values, offsets, zone), zone=zone)

    def text(self, position: int) -> Text:
        cells = self.raw.spelt(position)
        return text_of(cells) if isinstance(cells, np.ndarray) else cells

    def column(self, position: int, parsed: Numbers | Dates) -> Column:
        """The parsed cells with their form and a note on strays, unless one is ambiguous."""
        name, notes = self.raw.names[position], []
        has_strays = len(parsed.strays) > 0
        if isinstance(parsed, Dates):
            form = Form(name, "date", order=parsed.order, has_strays=has_strays, zone=parsed.zone)
        else:
            form = Form(name, "numeric", (), parsed.unit, parsed.decimal, has_strays=has_strays)
            form = replace(form, separator=self.raw.separator)
        if parsed.doubtful is not None:
            raise InputError(f"{self.cell(position, parsed.doubtful)}, {_DOUBTS[form.kind]}")
        if has_strays:
            more, fault = len(parsed.strays) - 1, self._fault(position, parsed.strays[0], form)
            notes.append(
                f"In {self.cell(position, parsed.strays[0])}, which {fault}; it "
                + (f"and {counted(more, 'more cell')} count" if more else "counts")
                + " as missing."
            )
        return Column(form, parsed.values, notes)

    def _fault(self, position: int, row: int, form: Form) -> str:
        """What keeps a stray cell out of its column."""
        cell = self.text(position)[row : row + 1].combine_chunks()
        if form.kind == "numeric" and looks_like_number(cell)[0]:
            has_sign = "%" in cell[0].as_py()
            if has_sign != (form.unit == "%"):
                return f"{'has a' if has_sign else 'lacks the'} % sign, unlike the other cells"
        return f"is not {NOUNS[form.kind]}"

    def has_few_strays(self, position: int, parsed: Numbers | Dates) -> bool:
        """Whether the other cells are slips among the values, rather than categories."""
        strays = len(parsed.strays)
        if not strays:
            return True
        values = parsed.values[~np.isnan(parsed.values)]
        if len(values) >= 3 and strays <= max(1, len(values) // 100):
            return True
        words = pc.count_distinct(self.raw.columns[position].take(parsed.strays)).as_py()
        # With few different values, a word that recurs is one more of them, as in 1, 2, 3+.
        is_measured = len(np.unique(values)) > FEW or words == strays
        return is_measured and (strays <= len(values) / 9 or (words <= 3 and len(values) > FEW))

    def cell(self, position: int, row: int) -> str:
        """Where a cell is and what it holds, for a message."""
        cell = self.raw.columns[position][row]
        name = shown(self.raw.names[position])
        return f"column {name}, row {self.raw.row_number(row)} has {shown(cell)}"
