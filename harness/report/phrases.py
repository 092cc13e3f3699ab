"""Small pieces of wording that the reports share."""

from collections.abc import Mapping, Sequence

import numpy as np

from decision.weights import Weight
from harness.study.evidence import Tally
from harness.study.verdict import Verdict
from harness.units import format_interval, format_number, format_quantity

_MEANINGS = {"epr": "error", "atp": "time", "urv": "memory"}


def plain_name(criterion: str) -> str:
    """A criterion as a sentence would name it."""
    return _MEANINGS.get(criterion, criterion)


def heading(criterion: str) -> str:
    """A criterion as the head of a column, such as `time (atp)`."""
    return f"{_MEANINGS[criterion]} ({criterion})" if criterion in _MEANINGS else criterion


def listed(items: Sequence[str], most: int = 6, word: str = "and") -> str:
    """`a, b and c`, cut short after `most` items."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} others"]
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def percent(fraction: float) -> str:
    """Whole percents, except that nearly all and nearly none are not rounded to all and none."""
    if 0.99 < round(fraction, 9) < 1 or 0 < round(fraction, 9) < 0.01:
        return f"{np.clip(fraction, 0.001, 0.999):.1%}"
    return f"{fraction:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def weights_text(weights: Mapping[str, Weight]) -> str:
    """Such as `error 0.5 to 0.8, time 0.2`."""
    return ", ".join(
        f"{plain_name(name)} {' to '.join(format_number(end, 2) for end in np.ravel(weight))}"
        for name, weight in weights.items()
    )


def cell_text(verdict: Verdict, algorithm: str, criterion: str) -> str:
    """One cell of the interval matrix."""
    low, high = (verdict.matrix.at[algorithm, f"{criterion}_{end}"] for end in ("low", "high"))
    return format_interval(low, high, criterion)


def contrasted(verdict: Verdict, criterion: str, *costs: float) -> list[str]:
    """Costs in the criterion's own terms, with enough digits to tell them apart."""
    conversion = verdict.settings.conversions().get(criterion)
    values = conversion.from_cost(np.array(costs)) if conversion else costs
    for digits in range(3, 18):
        texts = [format_quantity(value, criterion, digits) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def troubles_text(tally: Tally) -> str:
    """Such as `2 failed and 1 diverged`; empty if every run was healthy."""
    return listed([f"{count} {status}" for status, count in tally.troubles.items()])


def matrix_caption(verdict: Verdict) -> str:
    """What the cells of the matrix are."""
    if verdict.repeats is None:
        return "The matrix as given"
    if verdict.repeats == 1:
        return "One repeat: single measurements, with no spread"
    coverage = f"{100 * verdict.settings.coverage:g}%"
    meaning = {
        "central": f"Central {coverage}",
        "range": "Full range",
        "mean": f"{coverage} confidence interval of the mean",
    }
    return f"{meaning[verdict.settings.interval]} of {verdict.repeats} repeats"
