"""Why each algorithm that did not win lost, or was excluded."""

import numpy as np

from decision.basics import Floats
from decision.repeats.regret import shown_differences
from harness.records.run import Status
from harness.report.wording.phrases import cell_text, contrasted, listed, plain_name, troubles_text
from harness.verdict.verdict import Verdict

_TELLING = 0.25  # of an algorithm's distance from the pick, for a cause to be named as the reason


def reasons(verdict: Verdict) -> dict[str, str]:
    """A clause for each: losers from the best score down, then the excluded, nearest first."""
    decision = verdict.decision
    scores, winners = decision.scores or {}, decision.winners
    losers = sorted((name for name in scores if name not in winners), key=scores.__getitem__)
    shown = _shown_gaps(verdict)
    return {name: _why_lost(verdict, name, shown) for name in losers} | {
        decision.matrix.algorithms[row]: _why_excluded(verdict, row)
        for row in nearest_misses(verdict)
    }


def nearest_misses(verdict: Verdict) -> list[int]:
    """The rows of the excluded algorithms, from that which the limits would let in soonest."""
    excluded = np.flatnonzero(~verdict.decision.is_feasible).tolist()
    return sorted(excluded, key=lambda row: _overshoot(verdict, row))


def _overshoot(verdict: Verdict, row: int) -> tuple[bool, float]:
    """Whether an algorithm lacks a value, and the factor by which the limits would have to grow."""
    high, limits = verdict.decision.matrix.high[row], verdict.decision.preferences.limits
    over = high > limits
    with np.errstate(divide="ignore"):
        return not np.isfinite(high).all(), (high[over] / limits[over]).max(initial=1)


def _why_excluded(verdict: Verdict, row: int) -> str:
    matrix, limits = verdict.decision.matrix, verdict.decision.preferences.limits
    if dropped := verdict.dropped.get(matrix.algorithms[row]):
        return f"dropped from the race: {dropped.why}"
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


def _shown_gaps(verdict: Verdict) -> Floats:
    """Each algorithm's losses less the pick's or the mix's, and zero where runs leave it open."""
    decision = verdict.decision
    gaps = decision.losses - decision.reference @ decision.losses
    if verdict.evidence is None:
        return gaps
    signs = shown_differences(verdict.evidence.samples, decision.reference)
    return np.where(signs == np.sign(gaps), gaps, 0)


def _why_lost(verdict: Verdict, name: str, shown: Floats) -> str:
    """How it stands, the one or two criteria that cost it most, and where it is better."""
    decision = verdict.decision
    criteria, row = decision.matrix.criteria, decision.matrix.algorithms.index(name)
    strengths = [
        plain_name(criterion)
        for criterion, gap in zip(criteria, shown[row], strict=True)
        if gap < 0 and not _looks_the_same(verdict, name, criterion)
    ]
    survivors = decision.outcomes.survivors
    if strengths and decision.status == "pure" and survivors["7"][0, row]:
        return "has the same score, and loses on a tie-break"

    causes = listed(_causes(verdict, row, shown[row]))
    better = f"better on {listed(strengths, most=3)}" if strengths else ""
    is_behind = name in verdict.bound.behind if verdict.bound else bool(causes)
    gaps, weights = (
        decision.losses[row] - decision.reference @ decision.losses,
        decision.weight_vector,
    )
    is_unexplained = shown[row].clip(0) @ weights < _TELLING * (gaps @ weights)
    if verdict.repeats == 1:
        clauses = ["behind in the only repeat"]
    elif name in verdict.as_good:
        clauses = ["as good", causes and f"worse on {causes}", better]
    elif is_behind and is_unexplained and verdict.bound:
        main = listed(_causes(verdict, row, gaps))
        clauses = [f"behind overall, mostly on {main}, though not clearly on that alone", better]
    elif is_behind and causes:
        clauses = [f"loses{' to the mix' if decision.is_blend else ''} on {causes}", better]
    elif is_behind:
        clauses = ["behind overall, though not clearly on any one criterion", better]
    elif verdict.evidence is None:
        clauses = ["would add nothing to the mix"]
    else:
        clauses = ["not clearly behind", causes and f"worse on {causes}", better]
    return "; ".join(filter(None, clauses))


def _looks_the_same(verdict: Verdict, name: str, criterion: str) -> bool:
    if verdict.decision.is_blend or verdict.pick is None:
        return False
    return cell_text(verdict, name, criterion) == cell_text(verdict, verdict.pick, criterion)


def _causes(verdict: Verdict, row: int, gaps: Floats) -> list[str]:
    decision = verdict.decision
    values = decision.points if verdict.typical is None else verdict.typical.to_numpy()
    weighted = gaps * decision.weight_vector
    costs = weighted if weighted.max() > 0 else gaps
    causes = []
    for column in np.argsort(-costs)[:2]:
        if costs[column] > 0 and costs[column] >= costs.max() / 2:
            criterion, points = decision.matrix.criteria[column], values[:, column]
            own, best = contrasted(verdict, criterion, points[row], points.dot(decision.reference))
            causes.append(f"{plain_name(criterion)} ({own} against {best})")
    return causes
