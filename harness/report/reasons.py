"""Why each algorithm that did not win lost, or was excluded."""

import numpy as np

from harness.report.phrases import contrasted, listed, plain_name, troubles_text
from harness.study.verdict import Verdict


def reasons(verdict: Verdict) -> dict[str, str]:
    """A clause for each: losers from the best score down, then the excluded, nearest first."""
    decision = verdict.decision
    scores, winners = decision.scores or {}, decision.winners
    losers = sorted((name for name in scores if name not in winners), key=scores.__getitem__)
    excluded = sorted(
        np.flatnonzero(~decision.is_feasible).tolist(), key=lambda row: _overshoot(verdict, row)
    )
    return {name: _why_lost(verdict, name) for name in losers} | {
        decision.matrix.algorithms[row]: _why_excluded(verdict, row) for row in excluded
    }


def _overshoot(verdict: Verdict, row: int) -> tuple[bool, float]:
    """Whether an algorithm lacks a value, and the factor by which the limits would have to grow."""
    high, limits = verdict.decision.matrix.high[row], verdict.decision.preferences.limits
    over = high > limits
    with np.errstate(divide="ignore"):
        return not np.isfinite(high).all(), (high[over] / limits[over]).max(initial=1)


def _why_excluded(verdict: Verdict, row: int) -> str:
    matrix, limits = verdict.decision.matrix, verdict.decision.preferences.limits
    unmeasured = ~np.isfinite(matrix.low[row]) | ~np.isfinite(matrix.high[row])
    if unmeasured.any():
        tally = verdict.evidence and verdict.evidence.tallies[matrix.algorithms[row]]
        if tally and tally.troubles:
            return f"excluded: {troubles_text(tally)} of {tally.runs}"
        names = [plain_name(matrix.criteria[column]) for column in np.flatnonzero(unmeasured)]
        return f"excluded: it has no finite value for {listed(names)}"
    breaches = []
    for column in np.flatnonzero(matrix.high[row] > limits):
        criterion = matrix.criteria[column]
        worst, limit = contrasted(verdict, criterion, matrix.high[row, column], limits[column])
        side = "under" if criterion in verdict.settings.larger_is_better else "over"
        breaches.append(f"{plain_name(criterion)} reaches {worst}, {side} the limit of {limit}")
    return "excluded: " + "; ".join(breaches)


def _why_lost(verdict: Verdict, name: str) -> str:
    decision = verdict.decision
    matrix, better = decision.matrix, verdict.sensitivity.dominated_by.get(name, [])
    if decision.is_blend:
        if better:
            return f"{better[0]} is at least as good on every criterion"
        return "adding it would not improve the mix's worst case"

    row, pick = matrix.algorithms.index(name), matrix.algorithms.index(decision.pick)
    gaps = decision.losses[row] - decision.losses[pick]
    weighted = gaps * decision.weight_vector
    level = decision.status == "pure" and decision.outcomes.survivors["7"][0, row]
    if level and decision.pick not in better:
        rule = next(r for r, left in decision.outcomes.survivors.items() if not left[0, row])
        return f"has the same score, and loses on tie-break ({rule})"

    column = (weighted if weighted.max() > 0 else gaps).argmax()
    criterion = matrix.criteria[column]
    own, best = contrasted(verdict, criterion, *decision.points[[row, pick], column])
    cause = f"loses on {plain_name(criterion)}, {own} against {best}"
    if gaps.min() >= 0:
        return f"{cause}, and is better on nothing"
    strengths = [plain_name(matrix.criteria[column]) for column in np.flatnonzero(gaps < 0)]
    return f"{cause}, though better on {listed(strengths, most=3)}"
