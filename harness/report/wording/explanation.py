"""A verdict in plain words, as unformatted text for every kind of report to set."""

import re
import shlex
from dataclasses import dataclass

from decision import Confidence
from decision.bootstrap import MIN_REPEATS
from harness.common.units import format_number, format_quantity
from harness.report.wording.phrases import (
    counted,
    listed,
    percent,
    plain_name,
    troubles_text,
    weights_text,
)
from harness.report.wording.reasons import reasons
from harness.verdict.judge import Verdict


@dataclass(frozen=True)
class Explanation:
    """The parts in reading order; any may be empty. They hold users' text, so escape them."""

    warnings: list[str]
    headline: str
    sureness: str
    basis: list[str]  # the weights and limits
    reasons_title: str
    reasons: dict[str, str]  # a clause for each algorithm that did not win
    failures: list[str]
    remarks: list[str]  # on sensitivity
    advice: list[str]  # on using a mix


def explain(verdict: Verdict) -> Explanation:
    """Say what was picked, how sure that is, and why."""
    return Explanation(
        warnings=_warnings(verdict),
        headline=_headline(verdict),
        sureness=_sureness(verdict),
        basis=_basis(verdict),
        reasons_title="Why not the others" if verdict.pick else "Nearest misses first",
        reasons=reasons(verdict),
        failures=_failures(verdict),
        remarks=_weight_remarks(verdict) + _method_remarks(verdict),
        advice=_advice(verdict),
    )


def _warnings(verdict: Verdict) -> list[str]:
    evidence, pick = verdict.evidence, verdict.pick
    if evidence is None or evidence.baseline_epr is None or pick not in evidence.median_epr:
        return []
    error, baseline = evidence.median_epr[pick], evidence.baseline_epr
    # A network that has learnt only the mean scatters a hair either side of the baseline.
    if not error >= 0.99 * baseline:
        return []
    return [
        f"{pick} is no better than always predicting the mean or the commonest class: "
        f"its median error is {format_number(error)} against {format_number(baseline)}."
    ]


def _headline(verdict: Verdict) -> str:
    decision = verdict.decision
    if decision.pick is None:
        limited = verdict.settings.limit_values()
        return "No algorithm meets the limits." if limited else "No algorithm has usable results."
    if decision.is_blend:
        shares = [f"{name} {percent(share)}" for name, share in _mix(verdict).items()]
        twins = f" ({listed([decision.pick, *decision.tied])} tie)" if decision.tied else ""
        return f"Pick: a mix of {listed(shares)}{twins}. For a single training, {decision.pick}."
    if decision.tied:
        return f"Pick: {decision.pick}, in a tie with {listed(decision.tied)}; it is listed first."
    if decision.status == "single_feasible":
        alone = len(decision.matrix.algorithms) == 1
        return f"Pick: {decision.pick}, the only algorithm {'given' if alone else 'not excluded'}."
    return f"Pick: {decision.pick}."


def _sureness(verdict: Verdict) -> str:
    sure = verdict.confidence
    if sure is None:
        return "One repeat cannot tell how sure this is." if verdict.repeats else ""
    if sure.repeats < MIN_REPEATS:
        return f"Too few repeats to be sure: {sure.repeats}, where it takes {MIN_REPEATS} or more."
    outcome = _resampled_outcome(verdict, sure)
    if sure.confident:
        return f"Confident: {outcome}."
    if sure.challenge <= sure.allowed and sure.near_limits:
        near = listed([plain_name(criterion) for criterion in sure.near_limits])
        return f"Too close to call: {outcome}, but more runs may well break the limit on {near}."
    if sure.agreement >= 0.9 and not verdict.decision.tied:
        return f"Too close to call: {outcome}, which {sure.repeats} repeats can still give by luck."
    return f"Too close to call: {outcome}."


def _resampled_outcome(verdict: Verdict, sure: Confidence) -> str:
    of_all = f"of {sure.resamples:,} resamples"
    if verdict.pick is None:
        return f"none is feasible in {percent(sure.none_feasible)} {of_all}"
    ranked = sorted(sure.shares, key=lambda name: (name != verdict.pick, -sure.shares[name]))
    shares = [(name, sure.shares[name]) for name in ranked] + [("none", sure.none_feasible)]
    (pick, own), *others = shares
    rivals = [f"{name} {percent(share)}" for name, share in others if share >= 0.005][:3]
    if verdict.decision.is_blend:
        mean = ", ".join([f"{pick} {percent(own)}", *rivals])
        return f"{percent(sure.agreement)} {of_all} give about this mix (on average {mean})"
    return f"{pick} wins {percent(own)} {of_all}" + (f" ({', '.join(rivals)})" if rivals else "")


def _basis(verdict: Verdict) -> list[str]:
    decision, settings = verdict.decision, verdict.settings
    sentences = []
    if decision.weights:
        given, ranges = settings.full_weights(), decision.preferences.ranges
        used = weights_text(decision.weights)
        if given is None or ranges is None:
            sentences.append("The weights are unknown, so the worst criterion is made least bad.")
        elif decision.status == "mixed":
            sentences.append(f"It has the best worst case for the weights {weights_text(given)}.")
        else:
            sentences.append(f"Weights: {used}{'' if ranges.are_points else ', from the ranges'}.")
    if limits := settings.limit_values():
        bounds = [
            f"{plain_name(name)} {'at least ' if name in settings.larger_is_better else ''}"
            + format_quantity(limit, name, digits=6)
            for name, limit in limits.items()
        ]
        sentences.append(f"Limits: {', '.join(bounds)}.")
    return sentences + [f"{n} counts as {cost}." for n, cost in settings.conversions().items()]


def _failures(verdict: Verdict) -> list[str]:
    if verdict.evidence is None:
        return []
    lines = []
    for name, tally in verdict.evidence.tallies.items():
        if tally.troubles:
            lines.append(f"{name}: {troubles_text(tally)}.")
            lines += [
                f"{name}, in {counted(n, 'run')}: {text}" for text, n in tally.messages.items()
            ]
    if unpaired := verdict.evidence.unpaired_runs:
        lines.append(f"Left out: {counted(unpaired, 'run')} of repeats that are not complete.")
    return lines


def _weight_remarks(verdict: Verdict) -> list[str]:
    found, decision = verdict.sensitivity, verdict.decision
    weights = decision.weights
    if weights is None or decision.status != "pure" or decision.tied:
        return []
    if found.flip is None:
        return [f"No weights would change the pick: {verdict.pick} is best on every criterion."]
    flip = found.flip
    gainer = plain_name(max(flip.weights, key=lambda c: flip.weights[c] - weights[c]))
    change = f"Moving {format_number(flip.moved, 2)} of the weight to {gainer}"
    if flip.moved < 1e-6:
        change = "The slightest change of the weights"
    remark = f"{change} would hand the pick to {flip.rival}."
    ranges = decision.preferences.ranges
    if ranges is None or ranges.are_points:
        return [remark]
    if rivals := found.rivals_in_ranges:
        return [f"{remark} Parts of the weight ranges favour {listed(rivals)}."]
    return [f"{remark} Within the weight ranges, {verdict.pick} always wins."]


def _method_remarks(verdict: Verdict) -> list[str]:
    found = verdict.sensitivity
    flat = [
        f"The game turns on {plain_name(name)}, where the algorithms differ by only "
        f"{percent(spread)}: give weights, or leave that criterion out."
        for name, spread in found.flat_criteria.items()
    ]
    without = [
        f"Without {listed(losers, word='or')} in the comparison, {pick} would be picked."
        for pick, losers in _by_pick(found.pick_without).items()
    ]
    last = [
        f"With {listed([*map(plain_name, names)], word='or')} as the last criterion, "
        f"the ranges would resolve in favour of {pick}."
        for pick, names in _by_pick(found.pick_with_last).items()
    ]
    return flat + without[:2] + last[:2]


def _by_pick(changes: dict[str, str]) -> dict[str, list[str]]:
    return {pick: [c for c in changes if changes[c] == pick] for pick in changes.values()}


def _advice(verdict: Verdict) -> list[str]:
    if not verdict.decision.is_blend:
        return []
    advice = ["A mix pays off on average: `trainpick decide --schedule N` plans N trainings."]
    mix = _mix(verdict)
    if verdict.evidence and "staged" not in mix and all(re.fullmatch(r"\w+", name) for name in mix):
        shares = ",".join(f"{name}:{share:.2g}" for name, share in mix.items())
        entrants = ",".join([*mix, "staged"])
        overrides = [f"algorithm.staged.shares={{{shares}}}", f"algorithms=[{entrants}]"]
        advice.append(f"To measure it as stages of one training, add `{shlex.join(overrides)}`.")
    return advice


def _mix(verdict: Verdict) -> dict[str, float]:
    """The winners' shares, largest first."""
    mix = verdict.decision.mix or {}
    return {name: mix[name] for name in sorted(verdict.decision.winners, key=lambda n: -mix[n])}
