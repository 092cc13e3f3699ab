"""Comparing single algorithms: the score (7), its tie-breaks (8)-(11), and dominance."""

import numpy as np

from decision.basics import EPS, Flags, Floats


def contest(losses: Floats, weights: Floats, entrants: Flags) -> dict[str, Flags]:
    """Who is still in after each of the rules (7) to (11), by the rule's label."""
    weighted = losses * weights
    after = {"7": _least(weighted.sum(axis=-1), entrants)}
    after["8"] = _least(losses.max(axis=-1), after["7"])
    after["9"] = _least(weighted.max(axis=-1), after["8"])
    after["10"] = _least_product(losses, after["9"])
    after["11"] = _least_product(weighted, after["10"])
    return after


def no_worse(losses: Floats) -> Flags:
    """Entry [..., a, b] tells whether algorithm a is at least as good as b on every criterion."""
    count = losses.shape[-2]
    result = np.ones((*losses.shape[:-1], count), dtype=bool)
    for criterion in np.moveaxis(losses, -1, 0):
        result &= criterion[..., :, None] <= criterion[..., None, :]
    return result


def dominance(losses: Floats, entrants: Flags) -> tuple[Flags, Flags]:
    """For each pair [..., a, b] of entrants: whether a dominates b, and whether they are equal."""
    covers = no_worse(losses) & entrants[..., :, None] & entrants[..., None, :]
    equal = covers & covers.swapaxes(-1, -2)
    return covers & ~equal, equal


def _least(values: Floats, entrants: Flags) -> Flags:
    best = values.min(axis=-1, where=entrants, initial=np.inf, keepdims=True)
    return entrants & (values - best <= EPS * values)


def _least_product(factors: Floats, entrants: Flags) -> Flags:
    """Most zero factors first, so that one zero does not hide the other criteria."""
    entrants = _least((factors > 0).sum(axis=-1, dtype=float), entrants)
    logarithms = np.log(np.where(factors > 0, factors, 1.0)).sum(axis=-1)  # products underflow
    best = logarithms.min(axis=-1, where=entrants, initial=np.inf, keepdims=True)
    return entrants & (logarithms - best <= EPS)
