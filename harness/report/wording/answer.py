"""What to do about a verdict, and how sure that is."""

import re
import shlex
from collections.abc import Sequence
from math import ceil
from pathlib import Path

from decision import Confidence, Regret
from decision.repeats.bootstrap import MIN_REPEATS
from decision.repeats.regret import LEVEL
from harness.common.filenames import CONFIG
from harness.common.units import format_number
from harness.report.wording.phrases import counted, listed, percent, plain_name, winning_mix
from harness.verdict.results import Results, is_of_this_release
from harness.verdict.verdict import Verdict

_ONLY_IN_PYTHON = re.compile(
    r"__main__\.|<locals>|<lambda>|<an instance of|<a partial of|'Problem\("
)


def headline(verdict: Verdict) -> str:
    """Use one algorithm, take one of several that are as good, or do more repeats."""
    decision, pick, bound = verdict.decision, verdict.pick, verdict.bound
    if doubtful := verdict.dropped_in_doubt:
        leader = f"{pick} leads" if pick else "no algorithm in the race will do"
        return f"Not settled: {leader}, but these preferences may favour {listed(doubtful)}."
    if pick is None:
        limited = verdict.settings.limit_values()
        return "No algorithm meets the limits." if limited else "No algorithm has usable results."
    if decision.is_blend:
        shares = listed([f"{name} {percent(s)}" for name, s in winning_mix(verdict).items()])
        if verdict.is_settled:
            return f"Use a mix of {shares}. For a single training, use {pick}."
        return f"Not settled: a mix of {shares} leads, or {pick} for a single training."
    loss = given_away(bound) + _in_mistakes(verdict, bound) if bound and bound.factor > 1 else ""
    if not verdict.is_settled:
        is_why = (verdict.repeats or 0) >= MIN_REPEATS and not verdict.near_limits
        risk = f", but may give away up to {loss}" if loss and is_why else ""
        return f"Not settled: {pick} leads{risk}."
    if decision.status == "single_feasible":
        alone = len(decision.matrix.algorithms) == 1
        if verdict.dropped:
            return f"Use {pick}, the only algorithm left in the race."
        return f"Use {pick}, the only algorithm {'given' if alone else 'not excluded'}."
    cost = loss and f", which gives away at most {loss}"
    if len(verdict.as_good) > 1:
        return f"{listed(verdict.as_good, most=7)} are as good as each other: take {pick}{cost}."
    return f"Use {pick}{cost}."


def sureness(verdict: Verdict) -> str:
    """What the headline rests on."""
    repeats = verdict.repeats
    if repeats is None or verdict.is_unopposed:
        return ""
    if doubtful := verdict.dropped_in_doubt:
        return f"The race dropped {listed(doubtful)} under other preferences."
    if repeats < MIN_REPEATS:
        return f"Too few repeats to be sure: {repeats}, where it takes {MIN_REPEATS} or more."
    if near := verdict.near_limits:
        return f"More runs may well break the limit on {listed([*map(plain_name, near)])}."
    if verdict.bound:
        return _bound_text(verdict, verdict.bound)
    assert verdict.confidence is not None
    return _resampling_text(verdict, verdict.confidence)


def unfinished(study: Results) -> list[str]:
    """A warning if runs are still to do, as after an interruption or under a budget."""
    settings = study.settings
    repeats = study.runs["repeat"].nunique() if settings.repeats == "auto" else settings.repeats
    if len(study.runs) >= (planned := repeats * len(settings.algorithms)):
        return []
    return [
        f"This study is unfinished: {len(study.runs):,} of its {planned:,} runs are done. "
        "Running it again with the same --out goes on with it."
    ]


def needs_python(study: Results) -> bool:
    """Whether a study has data or code that no command could find again."""
    settings = study.settings
    has_data = any((settings.table, settings.dataset, settings.problem))
    return not has_data or bool(_ONLY_IN_PYTHON.search(str(settings.plain())))


def resume_words(study: Results, folder: Path | None, changes: Sequence[str] = ()) -> list[str]:
    """The command that takes a study further, if there is one. Another release's starts anew."""
    if folder is None or needs_python(study):
        return []
    source = folder if is_of_this_release(study.environment) else folder / CONFIG
    unbounded = ["budget=null"] if study.settings.budget else []
    return ["trainpick", "run", str(source), *changes, *unbounded]


def next_step(verdict: Verdict, resume: Sequence[str]) -> tuple[str, str]:
    """For a verdict that is not settled: a sentence, and the command that follows it, if any."""
    if verdict.dropped_in_doubt:
        if not resume:
            return "To settle it, call compare again with these preferences.", ""
        return "To settle it with the runs that are missing, run this:", shlex.join(resume)
    if (repeats := verdict.repeats_wanted) is None:
        return "", ""
    if not resume:
        return f"To settle it, call compare again with repeats={repeats}.", ""
    command = shlex.join([*resume, f"repeats={repeats}"])
    return "To settle it with more repeats, run this:", command


def precision_advice(verdict: Verdict, resume: Sequence[str]) -> list[str]:
    """Where float32 limits the error: how to do the study anew in float64."""
    if not (name := verdict.evidence and verdict.evidence.stopped_by_rounding):
        return []
    how = 'call compare again with `dtype="float64"`'
    if resume:
        program, command, source, *changes = resume
        config = source if Path(source).name == CONFIG else str(Path(source, CONFIG))
        how = f"run `{shlex.join([program, command, config, *changes, 'dtype=float64'])}`"
    return [f"The rounding of float32 is what stops {name}. For a smaller error, {how}."]


def given_away(bound: Regret) -> str:
    """Rounded up, since it is a bound."""
    if bound.factor >= 2:
        return f"a factor of {format_number(ceil(10 * bound.factor) / 10)}"
    return f"{ceil(round(100 * (bound.factor - 1), 9))}%"


def _in_mistakes(verdict: Verdict, bound: Regret) -> str:
    """A large share of a small count is little, so the count is given too."""
    scoring = verdict.evidence and verdict.evidence.scoring
    if not scoring or not scoring.counts_mistakes or bound.criterion != "epr":
        return ""
    mistakes = (bound.factor - 1) * verdict.pick_error * scoring.test_rows
    amount = f"{mistakes:,.1f} mistakes" if mistakes >= 1 else "under one mistake"
    return f" ({amount} in {counted(scoring.test_rows, 'test row')})"


def _bound_text(verdict: Verdict, bound: Regret) -> str:
    if len(verdict.decision.feasible) < 2:
        return ""
    evidence = f"with {LEVEL:.0%} confidence from {verdict.repeats} paired repeats"
    if bound.factor == 1:
        return f"No other algorithm is better overall, {evidence}."
    return f"That holds {evidence}, and counts every criterion as {plain_name(bound.criterion)}."


def _resampling_text(verdict: Verdict, sure: Confidence) -> str:
    outcome = _resampled_outcome(verdict, sure)
    if sure.challenge <= sure.allowed:
        return f"Confident: {outcome}."
    luck = f", which {sure.repeats} repeats can still give by luck" if sure.agreement >= 0.9 else ""
    return f"Too close to call: {outcome}{luck}."


def _resampled_outcome(verdict: Verdict, sure: Confidence) -> str:
    of_all = f"of {sure.resamples:,} resamples"
    if verdict.pick is None:
        return f"none is feasible in {percent(sure.none_feasible)} {of_all}"
    tied = [verdict.pick, *verdict.decision.tied]
    pick, own = listed(tied, word="or"), sum(sure.shares[name] for name in tied)
    others = [(name, share) for name, share in sure.shares.items() if name not in tied]
    others = [*sorted(others, key=lambda other: -other[1]), ("none", sure.none_feasible)]
    rivals = [f"{name} {percent(share)}" for name, share in others if share >= 0.005][:3]
    if verdict.decision.is_blend:
        mean = ", ".join([f"{pick} {percent(own)}", *rivals])
        return f"{percent(sure.agreement)} {of_all} give about this mix (on average {mean})"
    return f"{pick} wins {percent(own)} {of_all}" + (f" ({', '.join(rivals)})" if rivals else "")
