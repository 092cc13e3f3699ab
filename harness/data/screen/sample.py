"""Enough of a table's rows to see how its columns relate."""

from dataclasses import dataclass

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

    def residuals(self, target: np.ndarray, without: int | None = None) -> np.ndarray:
        """What a linear fit to the inputs, less the one at `without`, leaves of `target`."""
        most = min(_MOST_TERMS, len(self.rows) // _ROWS_PER_TERM)
        terms = [np.ones(len(self.rows))]
        for place, form in enumerate(self.forms):
            column = self.values[:, place]
            if place == without or len(terms) + len(form.labels) > most:
                continue
            if form.kind == "categorical":
                terms += [column == code for code in range(len(form.labels))]
            else:
                terms.append(standard_scores(column).clip(-_FARTHEST, _FARTHEST))
        return linear_fit(np.column_stack(terms), target)[1]


def standard_scores(values: np.ndarray) -> np.ndarray:
    """Each column less its mean and over its deviation, with 0 for gaps and for constants."""
    is_filled = np.isfinite(values)
    count = np.maximum(is_filled.sum(axis=0), 1)
    with np.errstate(all="ignore"):
        centred = np.where(is_filled, values - np.sum(values, axis=0, where=is_filled) / count, 0)
        scores = centred / np.sqrt((centred**2).sum(axis=0) / count)
    return np.where(np.isfinite(scores), scores, 0)


def linear_fit(terms: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients of least squares, and the residuals."""
    coefficients = np.linalg.lstsq(terms, target, rcond=None)[0]
    return coefficients, target - terms @ coefficients
