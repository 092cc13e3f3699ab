"""Weights given as numbers or ranges, and the paper's way from ranges to numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from decision.basics import EPS, DecisionError, Floats, fractions, number

Weight: TypeAlias = float | Sequence[float]

_LARGEST_WEIGHT = 1e300  # so that their sum is finite


@dataclass(frozen=True, eq=False)
class WeightRanges:
    """The least and the most weight of each criterion. Point weights have equal ends."""

    low: Floats
    high: Floats

    @classmethod
    def checked(cls, weights: Mapping[str, Weight], criteria: Sequence[str]) -> Self:
        """The ranges in the order of `criteria`, if some weights summing to one fit them."""
        if missing := [name for name in criteria if name not in weights]:
            raise DecisionError(f"criterion {missing[0]!r} has no weight")
        low, high = _all_ends({name: weights[name] for name in criteria})
        if not high.any():
            raise DecisionError("the weights are all zero")
        if (low == high).all():
            return cls(fractions(low), fractions(low))
        if high.max() > 1:
            name = criteria[high.argmax()]
            raise DecisionError(f"with ranges no weight may exceed 1, but that of {name!r} does")
        if low.sum() > 1 + EPS:
            raise DecisionError(f"the weights' lower ends add up to {low.sum():g}, more than 1")
        if high.sum() < 1 - EPS:
            raise DecisionError(f"the weights' upper ends add up to {high.sum():g}, less than 1")
        return cls(low, high)

    @property
    def are_points(self) -> bool:
        return bool((self.low == self.high).all())

    @property
    def spare(self) -> float:
        """The weight left to hand out once every criterion has its least."""
        return float(np.clip(1 - self.low.sum(), 0, (self.high - self.low).sum()))

    def worst_score(self, losses: Floats) -> Floats:
        """The largest weighted sum over the last axis that any weights in the ranges give."""
        order = np.argsort(-losses, axis=-1)
        extra = fill_in_order((self.high - self.low)[order], self.spare)
        return losses @ self.low + (extra * np.take_along_axis(losses, order, -1)).sum(-1)

    def resolved(self, last: int = -1) -> Floats:
        """The weights of (19)-(26), with the `last` criterion's range enforced like the others.

        They are the claims times one factor, clipped to the ranges. Their sum is piecewise
        linear in that factor, with a knot wherever a weight meets an end of its range.
        """
        if self.are_points:
            return self.low
        claims = self.claims(last)
        active = claims > 0
        knots = np.unique([0, *(np.array([self.low, self.high])[:, active] / claims[active]).flat])
        totals = np.clip(np.outer(knots, claims), self.low, self.high).sum(axis=1)
        return np.clip(np.interp(1, totals, knots) * claims, self.low, self.high)

    def steps(self) -> list[str]:
        """The labels of the paper's own path to `resolved`, and `repair` if it falls short."""
        claims, labels = self.claims(), ["19"]
        held = np.zeros(len(claims), dtype=bool)
        while True:
            free_weight = (1 - self.low[held].sum()) * fractions(np.where(held, 0, claims))
            short = ~held[:-1] & (free_weight < self.low * (1 - EPS))[:-1]
            if not short.any():
                break
            held[:-1] |= short
            labels.append("22")
        fits = self.low[-1] - EPS <= free_weight[-1] <= self.high[-1] + EPS
        return labels if fits else [*labels, "repair"]

    def claims(self, last: int = -1) -> Floats:
        """The upper ends, but for the last criterion the most that the others can leave."""
        claims = self.high.copy()
        claims[last] = max(0, 1 - np.delete(self.low, last).sum())
        return claims


def fill_in_order(room: Floats, amount: float | Floats) -> Floats:
    """Pour `amount` into the places along the last axis, each taking no more than its `room`."""
    return np.clip(amount - (room.cumsum(axis=-1) - room), 0, room)


def share_remainder(given: Mapping[str, Weight], parts: Mapping[str, float]) -> dict[str, Weight]:
    """A weight for every criterion: the rest share what is left in proportion to their `parts`."""
    rest = [name for name in parts if name not in given]
    if not rest:
        return dict(given)
    least, most = _all_ends(given).sum(axis=1)
    if least > 1 + EPS:
        raise DecisionError(
            f"the weights add up to {least:g}, which leaves nothing for {rest[0]!r}: "
            "keep their sum within 1, or weight every criterion"
        )

    def share(name: str) -> Weight:
        part = parts[name] / sum(parts[other] for other in rest)
        low, high = (round(max(0.0, 1 - float(taken)) * part, 15) for taken in (most, least))
        return low if low == high else (low, high)

    return {name: given[name] if name in given else share(name) for name in parts}


def weight_ends(weight: Weight, what: str) -> tuple[float, float]:
    """A number or a pair as (low, high); `what` names it in an error."""
    pair = weight if isinstance(weight, Iterable) and not isinstance(weight, str) else [weight] * 2
    ends = [number(end, what) for end in pair]
    if len(ends) != 2 or max(ends) > _LARGEST_WEIGHT:
        raise DecisionError(f"{what} must be a finite number or a pair [low, high]")
    if ends[0] > ends[1]:
        raise DecisionError(f"{what} has its low end {ends[0]:g} above its high end {ends[1]:g}")
    return ends[0], ends[1]


def _all_ends(weights: Mapping[str, Weight]) -> Floats:
    """A row of low ends and a row of high ends."""
    ends = [weight_ends(weight, f"the weight of {name!r}") for name, weight in weights.items()]
    return np.reshape(ends, (-1, 2)).T
