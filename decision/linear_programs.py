"""Many small linear programs solved as one, since a call costs more than a program."""

from dataclasses import dataclass

import numpy as np

from decision.basics import DecisionError, Floats

# The tightest tolerance that HiGHS accepts comes first: its default, 1e-7, is coarser than EPS.
_ATTEMPTS = (("highs-ds", 1e-10), ("highs-ipm", 1e-10), ("highs-ds", 1e-7))


@dataclass(frozen=True, eq=False)
class Optimum:
    """The first axis counts the programs."""

    point: Floats
    prices: Floats  # the dual value of each inequality, zero or more
    reduced_costs: Floats


def minimize_each(
    cost: Floats, rows: Floats, ceilings: Floats, summed: Floats, total: float, lower: Floats
) -> Optimum:
    """Minimize cost x subject to rows x <= ceilings, summed x = total and x >= lower."""
    from scipy.optimize import linprog  # slow to import, and most decisions never get here
    from scipy.sparse import bsr_array

    count = len(cost)
    diagonal = np.arange(count), np.arange(count + 1)
    inequalities, equalities = (
        bsr_array((blocks, *diagonal)).tocsr() for blocks in (rows, summed[:, None])
    )
    for method, tolerance in _ATTEMPTS:
        result = linprog(
            cost.ravel(),
            inequalities,
            ceilings.ravel(),
            equalities,
            np.full(count, total),
            bounds=np.column_stack([lower.ravel(), np.full(lower.size, np.inf)]),
            method=method,
            options={
                "presolve": False,
                "primal_feasibility_tolerance": tolerance,
                "dual_feasibility_tolerance": tolerance,
            },
        )
        if result.success:
            found = result.x, np.maximum(-result.ineqlin.marginals, 0), result.lower.marginals
            return Optimum(*(values.reshape(count, -1) for values in found))
    raise DecisionError("the game cannot be solved: the criteria span too many orders of magnitude")
