"""What to do next: each a sentence, and the command that it leads up to if there is one."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import NamedTuple

import numpy as np

from harness.common.units import display_unit
from harness.report.wording.commands import Commands
from harness.report.wording.phrases import listed, plain_name, winning_mix
from harness.report.wording.reasons import nearest_misses
from harness.verdict.verdict import Verdict


class Advice(NamedTuple):
    """Both are plain text."""

    sentence: str
    command: str = ""


def advice_on(verdict: Verdict, commands: Commands | None) -> list[Advice]:
    """Without `commands`, the verdict is on a bare matrix or across studies."""
    parts = (_limits, _settling, _mixing, _precision)
    return [advice for part in parts for advice in part(verdict, commands)]


def _either(aim: str, command: str, in_python: str) -> Advice:
    return (
        Advice(f"{aim}:", command) if command else Advice(f"{aim}, call compare again {in_python}.")
    )


def _settling(verdict: Verdict, commands: Commands | None) -> list[Advice]:
    if verdict.dropped_in_doubt:
        aim = "To settle it with the runs that are missing"
        return [_either(aim, commands.resume() if commands else "", "with these preferences")]
    if (repeats := verdict.repeats_wanted) is None:
        return []
    setting = f"repeats={repeats}"
    command = commands.resume(setting) if commands else ""
    return [_either("To settle it with more repeats", command, f"with {setting}")]


def _limits(verdict: Verdict, commands: Commands | None) -> list[Advice]:
    """The least change of the limits that lets some algorithm in."""
    matrix, limits = verdict.decision.matrix, verdict.decision.preferences.limits
    rows = [row for row in nearest_misses(verdict) if np.isfinite(matrix.high[row]).all()]
    if verdict.pick is not None or not rows:
        return []
    needed = {
        matrix.criteria[column]: _just_beyond(verdict, matrix.criteria[column], cost)
        for column, cost in enumerate(matrix.high[rows[0]])
        if cost > limits[column]
    }
    amounts = listed([f"{amount} on {plain_name(name)}" for name, amount in needed.items()])
    sentence = f"A limit of {amounts} would let in {matrix.algorithms[rows[0]]}."
    typed = [f"{name}={amount.replace(' ', '')}" for name, amount in needed.items()]
    if commands and (command := commands.adopt(*(f"decision.limits.{each}" for each in typed))):
        return [Advice(f"{sentence} To take that and train its model, reusing the runs:", command)]
    if commands and (command := commands.decide(*(w for each in typed for w in ("--limit", each)))):
        return [Advice(f"{sentence} To try that:", command)]
    return [Advice(sentence)]


def _just_beyond(verdict: Verdict, criterion: str, cost: float) -> str:
    """A limit of two digits that this cost meets, in the criterion's own terms."""
    conversion = verdict.settings.conversions().get(criterion)
    value = float(conversion.from_cost(np.array(cost))) if conversion else cost
    symbol, size = display_unit(value, criterion)
    context = Context(prec=2, rounding=ROUND_FLOOR if conversion else ROUND_CEILING)
    return f"{float(context.divide(Decimal(value), Decimal(str(size)))):g} {symbol}".rstrip()


def _mixing(verdict: Verdict, commands: Commands | None) -> list[Advice]:
    if not verdict.decision.is_blend:
        return []
    if not (commands and (plan := commands.decide("--schedule", "10"))):
        return [Advice("A mix pays off on average over many trainings.")]
    advice, mix = (
        [Advice("A mix pays off on average. To plan ten trainings:", plan)],
        winning_mix(verdict),
    )
    shares = ",".join(f"{name}:{share:.2g}" for name, share in mix.items())
    command = commands.afresh(
        f"algorithm.staged.shares={{{shares}}}", f"algorithms=[{','.join([*mix, 'staged'])}]"
    )
    if command and "staged" not in mix and all(re.fullmatch(r"\w+", name) for name in mix):
        advice.append(Advice("To measure it as stages of one training, in a new study:", command))
    return advice


def _precision(verdict: Verdict, commands: Commands | None) -> list[Advice]:
    if not (name := verdict.evidence and verdict.evidence.stopped_by_rounding):
        return []
    aim = f"The rounding of float32 is what stops {name}. For a smaller error"
    return [
        _either(aim, commands.afresh("dtype=float64") if commands else "", 'with dtype="float64"')
    ]
