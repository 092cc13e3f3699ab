"""A verdict in plain words, as unformatted text for every kind of report to set."""

from dataclasses import dataclass
from math import log

from decision.basics import factor_of
from harness.common.units import format_number, format_quantity
from harness.report.wording.advice import Advice, advice_on
from harness.report.wording.answer import headline, sureness
from harness.report.wording.commands import Commands
from harness.report.wording.phrases import (
    counted,
    increase,
    listed,
    percent,
    plain_name,
    troubles_text,
    weights_text,
)
from harness.report.wording.reasons import reasons
from harness.verdict.verdict import Verdict

_MOST_RATES = 3


@dataclass(frozen=True)
class Explanation:
    """The parts in reading order; any may be empty. They hold users' text, so escape them."""

    warnings: list[str]
    headline: str
    sureness: str
    advice: list[Advice]
    basis: list[str]  # the criteria's weights and limits
    reasons_title: str
    reasons: dict[str, str]  # a clause for each algorithm that did not win
    failures: list[str]
    remarks: list[str]  # on sensitivity


def explain(verdict: Verdict, commands: Commands | None = None) -> Explanation:
    """Say what to do, how sure that is, and why."""
    return Explanation(
        warnings=_warnings(verdict) + _hurried(verdict),
        headline=headline(verdict),
        sureness=sureness(verdict),
        advice=advice_on(verdict, commands),
        basis=basis(verdict),
        reasons_title="Why not the others" if verdict.pick else "Nearest misses first",
        reasons=reasons(verdict),
        failures=_failures(verdict),
        remarks=_weight_remarks(verdict) + _method_remarks(verdict) + _paper(verdict),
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


def _hurried(verdict: Verdict) -> list[str]:
    if not (names := verdict.evidence and verdict.evidence.hurried):
        return []
    return [f"The budget cut short the first run of {listed(names)}, which might have done better."]


def basis(verdict: Verdict) -> list[str]:
    """The weights, limits and conversions that applied, and any ties."""
    decision, settings = verdict.decision, verdict.settings
    sentences = []
    if decision.weights and len(decision.weights) > 1:
        given, ranges = settings.full_weights(), decision.preferences.ranges
        used = weights_text(decision.weights)
        if given is None or ranges is None:
            sentences.append(
                "The criteria's weights are unknown, so the worst one is made least bad."
            )
        elif decision.status == "mixed":
            sentences.append(
                f"It has the best worst case for the criteria's weights: {weights_text(given)}."
            )
        else:
            source = "" if ranges.are_points else ", from the ranges"
            sentences.append(
                f"The criteria's weights are {used}{source}. {_exchange_rates(verdict)}".rstrip()
            )
    if limits := settings.limit_values():
        bounds = [
            f"{plain_name(name)} {'at least ' if name in settings.larger_is_better else ''}"
            + format_quantity(limit, name, digits=6)
            for name, limit in limits.items()
        ]
        sentences.append(f"Limits: {', '.join(bounds)}.")
    sentences += [f"{name} counts as {cost}." for name, cost in settings.conversions().items()]
    return sentences + _ties(verdict)


def _exchange_rates(verdict: Verdict) -> str:
    """The weights as amounts of the main criterion, for the next heaviest few."""
    main, weights = verdict.decision.main_criterion, verdict.decision.weights
    if main is None or weights is None:
        return ""

    def name(criterion: str) -> str:
        return str(verdict.settings.conversions().get(criterion, plain_name(criterion)))

    def worth(criterion: str) -> str:
        factor = factor_of(log(10) * weights[criterion] / weights[main])
        return f"{increase(factor)} {'more' if factor < 2 else 'the'} {name(main)}"

    others = sorted((c for c in weights if c != main and weights[c]), key=lambda c: -weights[c])
    rates = [
        f"ten times the {name(other)} {'as' if place else 'weighs as much as'} {worth(other)}"
        for place, other in enumerate(others[:_MOST_RATES])
    ]
    return f"So {', and '.join(rates)}." if rates else ""


def _ties(verdict: Verdict) -> list[str]:
    decision = verdict.decision
    if decision.is_blend:
        return [f"{listed(group)} are tied, so they split one share." for group in decision.ties]
    return [f"{listed(group)} are tied, and {group[0]} is listed first." for group in decision.ties]


def _paper(verdict: Verdict) -> list[str]:
    if verdict.paper_pick == verdict.pick:
        return []
    # The preset would also put back the default weights.
    setting = "decision=paper" if verdict.settings.has_default_weights else "standardize=max"
    return [f"Romanuke's original rules ({setting}) would pick {verdict.paper_pick}."]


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
    if weights is None or len(weights) < 2 or decision.status != "pure" or decision.tied:
        return []
    if found.flip is None:
        return ["No weighting of the criteria would change the pick: it is the best on all."]
    flip, bound = found.flip, verdict.bound
    if bound and (flip.rival in bound.as_good or flip.rival not in bound.behind):
        return []  # noise alone could hand it the pick
    gainer = plain_name(max(flip.weights, key=lambda c: flip.weights[c] - weights[c]))
    change = f"Moving {format_number(flip.moved, 2)} of the criteria's weight to {gainer}"
    if flip.moved < 1e-6:
        change = "The slightest change of the criteria's weights"
    remark = f"{change} would hand the pick to {flip.rival}."
    ranges = decision.preferences.ranges
    if ranges is None or ranges.are_points:
        return [remark]
    if rivals := found.rivals_in_ranges:
        return [f"{remark} Parts of their ranges favour {listed(rivals)}."]
    return [f"{remark} Within their ranges, {verdict.pick} always wins."]


def _method_remarks(verdict: Verdict) -> list[str]:
    found = verdict.sensitivity
    flat = [
        f"The game turns on {plain_name(name)}, where the algorithms differ by only "
        f"{percent(spread)}: weight the criteria, or leave that one out."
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
