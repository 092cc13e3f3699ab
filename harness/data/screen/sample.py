"""Enough of a table's rows to see how its columns relate."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.data.columns.block import Block
from harness.data.columns.column import Form

_MOST_ROWS, _MOST_CELLS, _LEAST_ROWS = 5000, 500_000, 100
_MOST_TERMS, _ROWS_PER_TERM = 200, 5
_FARTHEST = 4  # deviations, so that no row has the leverage to bend a fit


@dataclass(frozen=True)
class Sample:
    """Some rows of the inputs, in the table's order, with NaN for every gap."""

    forms: list[Form]
    rows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, forms: list[Form], block: Block) -> "Sample":
        """The same rows whatever the study's seed; of a small table, all of them."""
        size = min(len(block), _MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // len(forms)))
        rows = np.sort(np.random.default_rng(0).choice(len(block), size, replace=False))
        return cls(forms, rows, np.vstack([chunk for _, chunk in block.chunks(rows)]))

    def only(self, chosen: np.ndarray) -> "Sample":
        """The rows that the mask has chosen."""
        return Sample(self.forms, self.rows[chosen], self.values[chosen])

    def terms(self, values: np.ndarray, without: Collection[int | None] = ()) -> np.ndarray:
        """The terms of a linear fit for any rows of the inputs, less the inputs at `without`."""
        places = [place for place in self._fitted if place not in without]
        numbers = [place for place in places if self.forms[place].kind != "categorical"]
        scores = _scaled(values[:, numbers], *(each[numbers] for each in self._moments))
        marks = [
            values[:, [place]] == np.arange(len(self.forms[place].labels))
            for place in places
            if self.forms[place].kind == "categorical"
        ]
        return np.column_stack([np.ones(len(values)), scores.clip(-_FARTHEST, _FARTHEST), *marks])

    @cached_property
    def _fitted(self) -> list[int]:
        """The first inputs, as many as the rows can fit."""
        places, room = [], min(_MOST_TERMS, len(self.rows) // _ROWS_PER_TERM)
        for place, form in enumerate(self.forms):
            if (size := len(form.labels) or 1) <= room:
                places.append(place)
                room -= size
        return places

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        return _moments(self.values)


def standard_scores(values: np.ndarray) -> np.ndarray:
    """Each column less its mean and over its deviation, with 0 for gaps and for constants."""
    return _scaled(values, *_moments(values))


@np.errstate(all="ignore")
def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_filled = np.isfinite(values)
    count = np.maximum(is_filled.sum(axis=0), 1)
    means = np.sum(values, axis=0, where=is_filled) / count
    return means, np.sqrt(np.sum((values - means) ** 2, axis=0, where=is_filled) / count)


@np.errstate(all="ignore")
def _scaled(values: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    scores = (values - means) / deviations
    return np.where(np.isfinite(scores), scores, 0)


def linear_fit(terms: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of least squares, and the residuals."""
    coefficients = np.linalg.lstsq(terms, target, rcond=None)[0]
    return coefficients, target - terms @ coefficients
