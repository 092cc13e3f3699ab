"""How sure a decision is, by resampling its paired repeats through the whole method."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from decision.basics import Floats
from decision.method import winning_shares
from decision.repeats.samples import Samples
from decision.result import Decision

# Of two identical algorithms, one wins every pair of four repeats in one study of eight.
MIN_REPEATS = 5
# Nominal one-sided risks, set by simulation. An interval's ends rest on its few
# extreme runs, so identical algorithms are told apart about 1.5 times as often as these suggest.
_RISK, _RISK_PER_LOOK = 0.02, 0.002
_RISK_AT_A_LIMIT = 0.05
_SAME_MIX = 0.8  # the overlap from which two mixes count as the same answer
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Confidence:
    """What became of a decision in the resamples."""

    confident: bool
    shares: dict[str, float]  # how often each algorithm wins; in a mix, its mean share
    none_feasible: float  # how often no algorithm does
    agreement: float  # how often the answer is the one given
    challenge: float  # how often it is the commonest other answer
    allowed: float  # the largest challenge that leaves it confident, at this number of repeats
    near_limits: list[str]  # see `limits_in_reach`
    repeats: int
    resamples: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def confidence(decision: Decision, samples: Samples, resamples: int = 1000) -> Confidence:
    """Resample the `samples` that gave `decision`. The same input gives the same result."""
    shares = _resampled_shares(decision, samples, resamples, paired=True)
    challenges = _challenges(decision, shares)
    allowed = _allowed_challenge(samples.repeats, _RISK)
    near_limits = limits_in_reach(decision, samples)
    doubts = samples.repeats < MIN_REPEATS or decision.tied or near_limits
    return Confidence(
        confident=bool(challenges.max() <= allowed) and not doubts,
        shares=dict(zip(decision.matrix.algorithms, shares.mean(axis=0).tolist(), strict=True)),
        none_feasible=float((~shares.any(axis=-1)).mean()),
        agreement=1 - float(challenges.sum()),
        challenge=float(challenges.max()),
        allowed=allowed,
        near_limits=near_limits,
        repeats=samples.repeats,
        resamples=resamples,
    )


def settled(decision: Decision, samples: Samples, resamples: int = 1000) -> bool:
    """Whether to stop adding repeats: a stricter test, since luck gets a try at every look."""
    if samples.repeats < MIN_REPEATS or limits_in_reach(decision, samples):
        return False
    allowed = _allowed_challenge(samples.repeats, _RISK_PER_LOOK)
    # Winning every one of a few pairs happens by luck, so a short study must win unpaired too.
    pairings = (True,) if samples.repeats > 2 * MIN_REPEATS else (True, False)
    resampled = (_resampled_shares(decision, samples, resamples, paired) for paired in pairings)
    return all(_challenges(decision, shares).max() <= allowed for shares in resampled)


def _resampled_shares(decision: Decision, samples: Samples, resamples: int, paired: bool) -> Floats:
    shape = (resamples, 1 if paired else len(samples.values), 1, samples.repeats)
    draws = np.random.default_rng(0).integers(samples.repeats, size=shape)
    parts = min(resamples, 1 + resamples * samples.values.size // _VALUES_AT_ONCE)
    stacks = (samples.cells(part) for part in np.array_split(draws, parts))
    return np.concatenate([winning_shares(stack, decision.preferences) for stack in stacks])


def _challenges(decision: Decision, shares: Floats) -> Floats:
    """How often the answer differs, by who gains most from it: each algorithm, and nobody."""
    answers = np.vstack([decision.shares, shares])
    answers = np.column_stack([answers, ~answers.any(axis=-1)])
    given, resampled = answers[0], answers[1:]
    differs = np.minimum(given, resampled).sum(axis=-1) < _SAME_MIX
    gainers = (resampled - given)[differs].argmax(axis=-1)
    return np.bincount(gainers, minlength=len(given)) / len(shares)


def _allowed_challenge(repeats: int, risk: float) -> float:
    """The expanded percentile: resamples of few repeats vary too little, and have light tails."""
    from scipy.special import ndtr, stdtrit

    freedom = max(repeats - 1, 1)
    return float(ndtr(np.sqrt(repeats / freedom) * stdtrit(freedom, risk)))


def limits_in_reach(decision: Decision, samples: Samples) -> list[str]:
    """The criteria on which more runs may well take a winner over the limit.

    Resampling never draws a value worse than the worst seen, so limits need their own test.
    It is an upper confidence bound of the quantile at the interval's high end, taking the runs
    as log-normal, or as normal if one of them is zero.
    """
    from scipy.special import nctdtrit, ndtri

    if samples.kind == "mean":  # whose high end is a confidence bound already
        return []

    def upper_bound(runs: Floats) -> float:
        runs = runs[np.isfinite(runs)]
        if runs.min() == runs.max():
            return runs[0]
        root = np.sqrt(len(runs))
        shift = ndtri((1 + samples.coverage) / 2) * root
        factor = nctdtrit(len(runs) - 1, shift, 1 - _RISK_AT_A_LIMIT) / root
        forth, back = (np.log, np.exp) if runs.min() > 0 else (np.asarray, np.asarray)
        with np.errstate(over="ignore"):
            return float(back(forth(runs).mean() + factor * forth(runs).std(ddof=1)))

    winners = samples.values[decision.shares > 0]
    limits = zip(decision.matrix.criteria, decision.preferences.limits, strict=True)
    return [
        criterion
        for column, (criterion, limit) in enumerate(limits)
        if column not in samples.rates and any(upper_bound(r) > limit for r in winners[:, column])
    ]
