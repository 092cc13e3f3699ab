"""Why each algorithm that did not win lost, or was excluded."""

import numpy as np

from harness.records.run import Status
from harness.report.wording.phrases import contrasted, listed, plain_name, troubles_text
from harness.verdict.judge import Verdict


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
        # A few diverged runs never exclude, so with only those a measure must be missing.
        if tally and (set(tally.troubles) - {Status.DIVERGED} or not tally.statuses[Status.OK]):
            return f"excluded: {troubles_text(tally)}"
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
    """The one or two criteria that cost it most against the pick, or against the mix's average."""
    decision = verdict.decision
    criteria, row = decision.matrix.criteria, decision.matrix.algorithms.index(name)
    victor = decision.shares
    if not decision.is_blend:
        victor = np.array([other == decision.pick for other in decision.matrix.algorithms], float)
    gaps = decision.losses[row] - victor @ decision.losses
    strengths = [plain_name(criteria[column]) for column in np.flatnonzero(gaps < 0)]

    survivors = decision.outcomes.survivors
    if strengths and decision.status == "pure" and survivors["7"][0, row]:
        rule = next(label for label, left in survivors.items() if not left[0, row])
        return f"has the same score, and loses on tie-break ({rule})"

    weighted = gaps * decision.weight_vector
    costs = weighted if weighted.max() > 0 else gaps
    causes = []
    for column in np.argsort(-costs)[:2]:
        if costs[column] > 0 and costs[column] >= costs.max() / 2:
            points = decision.points[:, column]
            own, best = contrasted(verdict, criteria[column], points[row], float(victor @ points))
            causes.append(f"{plain_name(criteria[column])} ({own} against {best})")
    if not causes:
        return "would add nothing to the mix"
    loses = f"loses{' to the mix' if decision.is_blend else ''} on {listed(causes)}"
    return f"{loses}; better on {listed(strengths, most=3) or 'nothing'}"
