"""What the pick may give away against the true best, from the paired repeats.

Under `ratio`, a score is the mean over the repeats of a weighted sum of logarithms. Two scores
therefore differ by a mean of paired differences, to which Student's distribution applies.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from decision.basics import Floats, factor_of
from decision.repeats.samples import Samples
from decision.result import Decision

LEVEL = 0.9
_RISK_OF_A_CLAIM = 0.025  # one-sided, that luck passes for a difference on one criterion
_RISK_OF_A_CONTENDER = 0.001  # that the true best is written off as hopeless
_GRID = 200


@dataclass(frozen=True)
class Regret:
    """Factors are on `criterion`, the heaviest: the factor on it that would weigh as much."""

    criterion: str
    factor: float  # the pick is at most this far behind the true best, at the level asked for
    tolerated: float  # the largest factor that is small enough to act on
    as_good: list[str]  # the pick, and then those that will do as well, from the best score down
    behind: list[str]  # those whose score the repeats show to be worse than the pick's

    @property
    def is_small(self) -> bool:
        return self.factor <= self.tolerated


def regret(
    decision: Decision,
    samples: Samples,
    tolerance: float = 0.1,
    noise: dict[str, float] | None = None,
    level: float = LEVEL,
) -> Regret | None:
    """Hsu's multiple comparisons with the best, among the feasible algorithms.

    Args:
        decision: one made on the `samples` and their typical values.
        tolerance: the share of the heaviest criterion that is always small enough to give away.
        noise: for any criteria, the relative difference that the data could not tell from none.
            Giving away that much is tolerated too.
        level: the confidence of the bound.

    Returns:
        None where scores are not sums of logarithms (the paper's rules, or a game), and
        without a pick or two repeats.
    """
    if decision.pick is None or decision.main_criterion is None or samples.repeats < 2:
        return None
    criteria, names = decision.matrix.criteria, decision.feasible
    weights = decision.weight_vector / decision.weight_vector.max()
    pick, freedom = decision.reference, samples.repeats - 1
    gaps, errors = (each[decision.is_feasible] for each in samples.differences(pick, weights))

    # The true best must be compared with each rival that luck could have made the pick.
    contenders = (gaps <= student(freedom, 1 - _RISK_OF_A_CONTENDER) * errors).sum()
    margins = _dunnett(max(contenders - 1, 1), freedom, level) * errors

    unseen = weights * np.log1p([(noise or {}).get(name, 0) for name in criteria])
    tolerated = max(np.log1p(tolerance), unseen.max())
    at_most = gaps + student(freedom, level) * errors
    behind = gaps > margins
    # A loss that is certain must be smaller than one that is only possible.
    as_good = at_most <= np.where(behind, np.log1p(tolerance / 2), tolerated)
    ranked = sorted(range(len(names)), key=lambda row: (names[row] != decision.pick, gaps[row]))
    return Regret(
        criterion=decision.main_criterion,
        factor=factor_of((margins - gaps).max()),
        tolerated=factor_of(tolerated),
        as_good=[names[row] for row in ranked if as_good[row]],
        behind=[names[row] for row in ranked if behind[row]],
    )


def shown_differences(samples: Samples, reference: Floats) -> Floats:
    """By algorithm and criterion: 1 where it is shown to be worse, -1 better, and 0 neither.

    `reference` holds the shares of the algorithm, or of the mix, to compare with.
    """
    if samples.repeats < 2:
        return np.zeros(samples.values.shape[:2])
    columns = [samples.differences(reference, one) for one in np.eye(samples.values.shape[1])]
    gaps, errors = np.transpose(columns, (1, 2, 0))
    margins = student(samples.repeats - 1, 1 - _RISK_OF_A_CLAIM) * errors
    return np.sign(gaps) * (abs(gaps) > margins)


def student(freedom: int, level: float) -> float:
    """The quantile of Student's distribution."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level))


@cache
def _dunnett(rivals: int, freedom: int, level: float) -> float:
    """The one-sided critical value for so many comparisons with one control.

    The chance that no rival exceeds a value is averaged over quantiles of the control's noise
    and of the estimated deviation, and bisection finds where it reaches the level.
    """
    from scipy.special import chdtri, ndtr, ndtri

    grid = (np.arange(_GRID) + 0.5) / _GRID
    control, deviation = ndtri(grid)[:, None], np.sqrt(chdtri(freedom, grid) / freedom)
    low, high = student(freedom, level), student(freedom, level ** (1 / rivals))
    while high - low > 1e-3 * low:
        middle = (low + high) / 2
        is_enough = (ndtr(control + np.sqrt(2) * middle * deviation) ** rivals).mean() >= level
        low, high = (low, middle) if is_enough else (middle, high)
    return high
