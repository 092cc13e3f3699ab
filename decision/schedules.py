"""A mix as a plan for a given number of trainings."""

from collections.abc import Mapping

import numpy as np

from decision.basics import DecisionError, fractions, number

MAX_TRAININGS = 100_000


def schedule(mix: Mapping[str, float], trainings: int) -> list[str]:
    """Which algorithm to use for each training, in order.

    However early the plan is cut off, every algorithm's count is within one training of its
    share. This is Tijdeman's rule: of those that are owed enough, the one due soonest goes next.
    """
    if not isinstance(trainings, int | np.integer) or not 1 <= trainings <= MAX_TRAININGS:
        raise DecisionError(f"a schedule has 1 to {MAX_TRAININGS:,} trainings, not {trainings}")
    names = [name for name, share in mix.items() if number(share, f"the share of {name!r}") > 0]
    if not names:
        raise DecisionError("a schedule needs an algorithm with a share above zero")
    shares = fractions(np.array([mix[name] for name in names], dtype=float))
    slack = 1 / max(2 * len(names) - 2, 2)
    counts, plan = np.zeros(len(names)), []
    for done in range(1, trainings + 1):
        owed = done * shares - counts >= slack - 1e-9
        chosen = np.where(owed, (counts + 1 - slack) / shares, np.inf).argmin()
        counts[chosen] += 1
        plan.append(names[chosen])
    return plan
