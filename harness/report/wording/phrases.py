"""Small pieces of wording that the reports share."""

from collections.abc import Mapping, Sequence

import numpy as np

from decision import Step
from decision.weights import Weight
from harness.common.units import format_interval, format_number, format_quantity
from harness.settings.decision import MEANINGS
from harness.verdict.evidence import Tally
from harness.verdict.verdict import Verdict

FULL_NAMES = {
    "gd": "gradient descent",
    "cg": "conjugate gradient",
    "scg": "scaled conjugate gradient",
    "bfgs": "BFGS quasi-Newton",
    "lbfgs": "limited-memory BFGS",
    "ssbroyden": "self-scaled Broyden",
    "lm": "Levenberg-Marquardt",
    "sgd": "stochastic gradient descent",
    "adam": "adaptive moments",
    "rprop": "resilient back-propagation",
    "adam_lbfgs": "Adam, then L-BFGS",
    "adam_bfgs": "Adam, then BFGS",
    "adam_ssbroyden": "Adam, then self-scaled Broyden",
}
_TROUBLES = {"missed": "missed the goal", "skipped": "had to be skipped"}


def spelt_out(algorithm: str) -> str:
    """Such as `lm (Levenberg-Marquardt)`."""
    return f"{algorithm} ({FULL_NAMES[algorithm]})" if algorithm in FULL_NAMES else algorithm


def plain_name(criterion: str) -> str:
    """A criterion as a sentence would name it."""
    return MEANINGS.get(criterion, criterion)


def heading(criterion: str) -> str:
    """A criterion as the head of a column, such as `time (atp)`."""
    return f"{MEANINGS[criterion]} ({criterion})" if criterion in MEANINGS else criterion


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


def increase(factor: float) -> str:
    """Such as `2.5%` or `82 times`."""
    if factor < 2:
        return f"{format_number(100 * (factor - 1), 2)}%"
    return f"{format_number(factor, 2)} times"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def weights_text(weights: Mapping[str, Weight]) -> str:
    """Such as `error 0.5 to 0.8, time 0.2`."""
    return ", ".join(
        f"{plain_name(name)} {' to '.join(format_number(end) for end in np.ravel(weight))}"
        for name, weight in weights.items()
    )


def cell_text(verdict: Verdict, algorithm: str, criterion: str) -> str:
    """One cell of the matrix: the interval, after the typical value if that is what decides."""
    if dropped := verdict.dropped.get(algorithm):
        measured = dropped.measured.get(criterion)
        return "" if measured is None else format_quantity(measured, criterion)
    low, high = (verdict.matrix.at[algorithm, f"{criterion}_{end}"] for end in ("low", "high"))
    if verdict.typical is None or low == high or not np.isfinite([low, high]).all():
        return format_interval(low, high, criterion)
    (typical,) = contrasted(verdict, criterion, verdict.typical.at[algorithm, criterion])
    interval = format_interval(low, high, criterion, digits=2)
    return f"{typical} ({interval})" if " to " in interval else typical


def winning_mix(verdict: Verdict) -> dict[str, float]:
    """The winners' shares, largest first."""
    mix = verdict.decision.mix or {}
    return {name: mix[name] for name in sorted(verdict.decision.winners, key=lambda n: -mix[n])}


def step_rows(step: Step, verdict: Verdict) -> list[list[str]]:
    """The table of a step of the working as rows of text, the head first; empty if it has none."""
    if step.table is None:
        return []

    def text(value: float, column: str) -> str:
        if np.isnan(value):
            return ""
        has_unit = step.in_units and column not in conversions
        return format_quantity(value, column, 4) if has_unit else format_number(value, 4)

    conversions, columns = verdict.settings.conversions(), list(step.table.columns)
    head = ["", *(str(conversions.get(column, column)) for column in columns)]
    return [head, *([name, *map(text, row, columns)] for name, *row in step.table.itertuples())]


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
    """Such as `of 10 runs, 2 failed and 1 diverged`."""
    counts = [f"{n} {_TROUBLES.get(status, status)}" for status, n in tally.troubles.items()]
    return f"of {counted(tally.runs, 'run')}, {listed(counts) or 'none failed'}"


def matrix_caption(verdict: Verdict) -> str:
    """What the cells of the matrix are."""
    if verdict.evidence is None:
        return "The matrix as given"
    troubled = sum(sum(tally.troubles.values()) for tally in verdict.evidence.tallies.values())
    health = f"{counted(troubled, 'run')} in trouble" if troubled else "no run failed or diverged"
    if verdict.dropped:
        health += "; a dropped algorithm shows the means of the runs that it finished"
    if verdict.repeats == 1:
        return f"One repeat: single measurements with no spread; {health}"
    coverage = f"{100 * verdict.settings.coverage:g}%"
    meaning = {
        "central": f"central {coverage}",
        "range": "full range",
        "mean": f"{coverage} confidence interval of the mean",
    }[verdict.settings.interval]
    cells = meaning.capitalize() if verdict.typical is None else f"Typical value ({meaning})"
    return f"{cells} of {verdict.repeats} repeats; {health}"
