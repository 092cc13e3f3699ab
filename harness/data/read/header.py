"""Which row of a grid names its columns.

A header gives itself away by words at the top of columns that go on with numbers or dates.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from harness.common.errors import InputError
from harness.data.values.cells import NO_VALUE, Text, fold, is_among, is_blank, matches, name_key
from harness.data.values.dates import looks_like_date
from harness.data.values.durations import looks_like_duration
from harness.data.values.numbers import looks_like_number
from harness.settings.data import AUTO, DataOptions


@dataclass(frozen=True)
class Window:
    """A few rows, with what each cell holds. The arrays are rows by columns."""

    text: np.ndarray
    filled: np.ndarray
    values: np.ndarray  # numbers and dates
    words: np.ndarray  # any other text, except markers of missing values
    row_numbers: np.ndarray

    @classmethod
    def of(
        cls, columns: list[Text], row_numbers: np.ndarray, options: DataOptions = AUTO
    ) -> "Window":
        cells = pa.concat_arrays([chunk for column in columns for chunk in column.chunks])

        def by_row(flat: np.ndarray) -> np.ndarray:
            return flat.reshape(len(columns), -1).T

        numbers = by_row(looks_like_number(cells))
        # Over bare numbers, `400nm` or `1st` is a name.
        with_unit = numbers & by_row(matches(cells, r"\d ?\pL+\s*$"))
        numbers = numbers & (~with_unit | with_unit[len(numbers) // 2 :].any(axis=0))
        values = numbers | by_row(looks_like_date(cells) | looks_like_duration(cells))
        words = ~values & ~by_row(is_among(cells, NO_VALUE.union(map(fold, options.missing))))
        text = by_row(cells.to_numpy(zero_copy_only=False))
        return cls(text, ~by_row(is_blank(cells)), values, words, row_numbers[: len(text)])

    @cached_property
    def valued(self) -> np.ndarray:
        """The columns that hold numbers or dates once the data has begun."""
        later = slice(len(self.text) // 2, None)
        values, words = self.values[later].sum(axis=0), self.words[later].sum(axis=0)
        return (values > 0) & (values >= words)

    @cached_property
    def usual_fill(self) -> float:
        return float(np.median(self.filled[len(self.text) // 2 :].sum(axis=1)))


def find_header(
    sample: Window, setting: bool | int | None, expected: Collection[str], is_spaced: bool
) -> tuple[int | None, int]:
    """The header's place in the sample, if it has one, and the place of the first row of data."""
    if not isinstance(setting, bool | None):
        if setting not in sample.row_numbers:
            raise InputError(f"data.header={setting}: that row is empty, or not near the top")
        header: int | None = int(np.searchsorted(sample.row_numbers, setting))
    elif setting is False:
        header = None
    elif (header := _by_names(sample, expected)) is None:
        header = _by_words(sample, is_spaced)
    if header is None:
        first = _after_titles(sample)
        if setting is False or not (setting or _is_heading(sample, first)):
            return None, first
        header = first
    start = header + 1
    while start < min(header + 3, len(sample.text) - 1) and _holds_units(sample, start):
        start += 1
    return header, start


def _by_names(sample: Window, expected: Collection[str]) -> int | None:
    if not expected:
        return None
    names = set(map(name_key, expected))
    hits = [len(names.intersection(map(name_key, row))) for row in sample.text[:50]]
    best = int(np.argmax(hits))
    enough = 2 * hits[best] > min(len(names), sample.filled[best].sum())
    return best if enough else None


def _by_words(sample: Window, is_spaced: bool) -> int | None:
    """The fullest row that has words over columns of values, before the data sets in."""
    words = sample.words[:, sample.valued].sum(axis=1)
    values = sample.values[:, sample.valued].sum(axis=1)
    fill = sample.filled.sum(axis=1)
    is_data = (words == 0) & (values > 0) & (fill >= sample.usual_fill)
    blocks = np.cumsum(np.diff(sample.row_numbers, prepend=0) > 1)
    # Two rows running, since one detail of an export can pass for data.
    runs = np.flatnonzero(is_data[:-1] & is_data[1:] & (blocks[:-1] == blocks[1:]))
    candidates = [
        row
        for row in range(runs[0] if len(runs) else max(1, len(fill) - 1))
        if words[row]
        and 2 * fill[row] > sample.usual_fill
        and (words[row] >= values[row] or _rises(_numbers_in(sample, row)))
        and not (is_data[:row].any() and values[row])
    ]

    def merit(row: int) -> tuple[float, ...]:
        # Between spaces, every word of a title is a cell, and a title can outdo the header.
        fullness = -abs(fill[row] - sample.usual_fill) if is_spaced else fill[row]
        is_comment = sample.text[row, 0].startswith("#")
        is_varied = 2 * len(set(sample.text[row, sample.filled[row]])) > fill[row]
        # Units follow a header, whereas comments lead up to it.
        place = row if is_comment else -row - 1
        return fullness, not is_comment, sample.words[row].sum(), blocks[row], is_varied, place

    return max(candidates, key=merit, default=None)


def _after_titles(sample: Window) -> int:
    is_wide = 2 * sample.filled.sum(axis=1) > sample.usual_fill
    return int((is_wide | sample.values[:, sample.valued].any(axis=1)).argmax())


def _is_heading(sample: Window, row: int) -> bool:
    """For a row with no words over values: whether it is a header even so."""
    below = sample.text[row + 1 :]
    is_new = (below != sample.text[row]).all(axis=0)[sample.words[row]]
    if not sample.valued.any():
        return bool(2 * is_new.sum() > len(is_new))
    # Years, wavelengths, or the 0, 1, 2 that pandas writes for an array.
    numbers = _numbers_in(sample, row)
    if not len(below) or not is_new.all() or not _rises(numbers):
        return False
    following = _numbers_in(sample, row + 1)
    if _are_years(numbers):
        return not _are_years(following)
    if len(numbers) == 2:
        whole = all(cell.isdecimal() for cell in below[:, sample.valued].flat)
        return list(sample.text[row, sample.valued]) == ["0", "1"] and not whole
    is_telling = len(numbers) > 4 or numbers[0] == 0 or numbers[0] >= 100
    return is_telling and _is_series(numbers) and not _is_series(following)


def _holds_units(sample: Window, row: int) -> bool:
    words = sample.words[row, sample.valued]
    labels = sample.words[row] & ~sample.valued
    is_new = (sample.text[row + 1 :, labels] != sample.text[row, labels]).all()
    return bool(words.any() and is_new and 2 * sample.values[row].sum() < words.sum())


def _numbers_in(sample: Window, row: int) -> np.ndarray:
    cells = sample.text[row, sample.values[row]]
    try:
        return cells.astype(float)
    except ValueError:
        return np.empty(0)


def _rises(numbers: np.ndarray) -> bool:
    """Whether they are in order, one way or the other, as numbers that name columns are."""
    steps = np.diff(numbers)
    return len(steps) > 0 and bool((steps > 0).all() or (len(steps) > 3 and (steps < 0).all()))


def _are_years(numbers: np.ndarray) -> bool:
    return bool(np.isin(numbers, range(1900, 2101)).all())


def _is_series(numbers: np.ndarray) -> bool:
    return _rises(numbers) and np.allclose(np.diff(numbers), numbers[1] - numbers[0])
