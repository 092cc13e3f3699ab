"""A verdict's answer, and how sure it is."""

from math import ceil

from decision import Confidence, Regret
from decision.repeats.bootstrap import MIN_REPEATS
from decision.repeats.regret import LEVEL
from harness.common.units import format_number
from harness.report.wording.phrases import (
    counted,
    listed,
    percent,
    plain_name,
    spelt_out,
    winning_mix,
)
from harness.verdict.results import Results
from harness.verdict.verdict import Verdict


def headline(verdict: Verdict) -> str:
    """Use one algorithm or a mix, or do more first."""
    decision, pick = verdict.decision, verdict.pick and spelt_out(verdict.pick)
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
    if not verdict.is_settled:
        return f"Not settled: {pick} leads."
    if decision.status == "single_feasible":
        alone = len(decision.matrix.algorithms) == 1
        if verdict.dropped:
            return f"Use {pick}, the only algorithm left in the race."
        return f"Use {pick}, the only algorithm {'given' if alone else 'not excluded'}."
    return f"Use {pick}."


def sureness(verdict: Verdict) -> str:
    """Who is as good, and what the headline rests on."""
    equals = verdict.as_good[1:] if verdict.is_settled and not verdict.decision.is_blend else []
    as_good = f"{listed(equals, most=7)} {'are' if equals[1:] else 'is'} as good." * bool(equals)
    return f"{as_good} {_evidence(verdict)}".strip()


def _evidence(verdict: Verdict) -> str:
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


def given_away(bound: Regret) -> str:
    """Rounded up, since it is a bound."""
    if bound.factor >= 2:
        return f"{format_number(ceil(10 * bound.factor) / 10)} times"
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
    evidence = f"With {LEVEL:.0%} confidence from {verdict.repeats} paired repeats"
    if bound.factor == 1:
        return f"{evidence}, no other algorithm is better overall."
    amount = f"{given_away(bound)} better{_in_mistakes(verdict, bound)}"
    claim = "no other algorithm is more than" if verdict.is_settled else "another may be up to"
    others = [plain_name(c) for c in verdict.settings.criteria if c != bound.criterion]
    counting = f", counting {listed(others)} as {plain_name(bound.criterion)}" * bool(others)
    return f"{evidence}, {claim} {amount}{counting}."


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
