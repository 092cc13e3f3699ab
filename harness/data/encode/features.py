"""How typed columns become a network's inputs, and what that takes from the training rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from harness.common.errors import InputError
from harness.data.columns.block import Block
from harness.data.columns.column import Form
from harness.data.values.cells import shown

# Stored models name these, so a period must never change.
PERIODS = {"day": 86_400.0, "week": 7 * 86_400.0, "year": 365.2425 * 86_400.0}


@dataclass(frozen=True)
class Feature:
    """One column's treatment.

    A number or a date is standardized, and a date also goes round each of its `cycles`. A
    category is one-hot over `form.labels`, or -1 and 1 if they are two. A missing cell or an
    unseen category gives zeros, and so does a column that was constant in training.
    """

    form: Form
    mean: float = 0.0
    deviation: float = 0.0
    cycles: tuple[str, ...] = ()

    @property
    def extra_names(self) -> list[str]:
        """The names of the inputs that it gives beside its standardized value."""
        name, labels = self.form.name, self.form.labels
        if self.form.kind == "categorical":
            shown_labels = labels if len(labels) > 2 else labels[-1:]
            return [f"{name}={label}" for label in shown_labels] or [name]
        return [f"{name}:{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos")]

    def write_extras(self, values: np.ndarray, out: np.ndarray) -> None:
        """Fill the zeroed columns `out` from seconds, or from places in `form.labels`."""
        rows = np.flatnonzero(~np.isnan(values))
        if len(self.form.labels) > 2:
            out[rows, values[rows].astype(int)] = 1
        elif len(self.form.labels) == 2:
            out[rows, 0] = 2 * values[rows] - 1
        for place, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * (values[rows] / PERIODS[cycle] % 1)
            out[rows, 2 * place], out[rows, 2 * place + 1] = np.sin(angle), np.cos(angle)


def fit_features(
    forms: list[Form], block: Block, rows: np.ndarray, max_categories: int
) -> list[Feature]:
    """Learn each column's treatment from `rows` alone."""
    means, deviations = moments((chunk for _, chunk in block.chunks(rows)), block.has_gaps)
    features = []
    for place, form in enumerate(forms):
        feature = standardized(form, means[place], deviations[place])
        if form.kind == "categorical":
            labels = _commonest(form, block.column(place, rows), max_categories)
            feature = Feature(labels)
        elif form.kind == "date":
            feature = replace(feature, cycles=_cycles(block.column(place, rows)))
        features.append(feature)
    return features


def standardized(form: Form, mean: float, deviation: float) -> Feature:
    if not abs(mean) + deviation < np.inf:
        raise InputError(f"{shown(form.name)} has values too large to scale, beyond 1e150")
    return Feature(form, float(mean), float(deviation))


def moments(chunks: Iterable[np.ndarray], has_gaps: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, in one pass that overwrites the chunks."""
    origin = np.empty(0)
    with np.errstate(over="ignore", invalid="ignore"):
        for chunk in chunks:
            if not len(origin):
                # Sums about one of the column's own values keep the digits of 1e9 + noise.
                first = np.isnan(chunk).argmin(axis=0) if has_gaps else 0
                origin = np.nan_to_num(chunk[first, np.arange(chunk.shape[1])])
                count, total, squares = np.zeros((3, chunk.shape[1]))
            chunk -= origin
            count += len(chunk)
            if has_gaps:
                gaps = np.isnan(chunk)
                count -= gaps.sum(axis=0)
                chunk[gaps] = 0
            total += chunk.sum(axis=0)
            squares += np.einsum("ij,ij->j", chunk, chunk)
        mean, mean_square = total / np.maximum(count, 1), squares / np.maximum(count, 1)
        variance = mean_square - mean**2
        # What is left of a constant column is rounding error, which must not be magnified.
        noise = np.maximum(1e-14 * mean_square, (4e-16 * (origin + mean)) ** 2)
        variance[np.isfinite(variance) & (variance <= noise)] = 0
        return origin + mean, np.sqrt(variance)


def _commonest(form: Form, codes: np.ndarray, most: int) -> Form:
    counts = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(form.labels))
    chosen = np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
    return replace(form, labels=tuple(form.labels[code] for code in chosen))


def _cycles(seconds: np.ndarray) -> tuple[str, ...]:
    """The cycles that the dates go round, and do not always meet at the same point."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds):
        return ()
    span = np.ptp(seconds)
    return tuple(
        cycle
        for cycle, period in PERIODS.items()
        if span >= 0.75 * period and abs(np.exp(2j * np.pi * (seconds / period % 1)).mean()) < 0.99
    )
