"""Where autograd's graph uses each weight as a linear layer does: once for every point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge

from harness.replay.autograd import nodes_of

# For each kind of product, the places of its left and right factors and their saved names.
_FACTORS = {
    "MmBackward0": {0: "_saved_mat2", 1: "_saved_self"},
    "AddmmBackward0": {1: "_saved_mat2", 2: "_saved_mat1"},
}
_BIAS_PLACES = {"AddmmBackward0": (0,), "AddBackward0": (0, 1)}


class Use(NamedTuple):
    """A product with a matrix of weights, or the addition of a bias."""

    result: GradientEdge
    weight: int  # its place among the weights
    inputs: Tensor | None = None  # points x inputs; None for a bias
    has_points_across: bool = False  # the result has a column for each point, not a row
    is_units_first: bool = False  # the matrix is units x inputs

    def by_point(self, slope: Tensor) -> Tensor:
        """The slope at the result, as points x units."""
        return slope.T if self.has_points_across else slope.reshape(-1, slope.shape[-1])

    def factors(self, slope: Tensor) -> tuple[Tensor, Tensor]:
        """Their product is each point's share of the weight's derivative."""
        slope = self.by_point(slope)
        if self.inputs is None:
            return slope, slope.new_ones(())
        first, second = (slope, self.inputs) if self.is_units_first else (self.inputs, slope)
        return first[:, :, None], second[:, None]


def uses_in(values: Tensor, weights: Sequence[Tensor]) -> tuple[list[Use], set[int]]:
    """The uses of the weights that are only used so, and the places of those used otherwise."""
    places = {id(weight): place for place, weight in enumerate(weights)}
    uses, others = [], set()
    for node in (each for each in nodes_of(values) if each.name() != "TBackward0"):
        for slot, (earlier, _) in enumerate(node.next_functions):
            leaf, is_transposed = _through_transposes(earlier)
            if (place := places.get(id(leaf))) is None:
                continue
            if use := _use_at(node, slot, place, weights[place], is_transposed):
                uses.append(use)
            else:
                others.add(place)
    return [use for use in uses if use.weight not in others], others


def parameters_in(values: Tensor) -> set[Tensor]:
    """The trainable `Parameter`s that the values depend on."""
    leaves = (getattr(node, "variable", None) for node in nodes_of(values))
    return {leaf for leaf in leaves if isinstance(leaf, torch.nn.Parameter)}


def _through_transposes(node: Any) -> tuple[Tensor | None, bool]:
    is_transposed = False
    while node is not None and node.name() == "TBackward0":
        node, is_transposed = node.next_functions[0][0], not is_transposed
    return getattr(node, "variable", None), is_transposed


def _use_at(node: Any, slot: int, place: int, weight: Tensor, is_transposed: bool) -> Use | None:
    result = GradientEdge(node, 0)
    if saved := _FACTORS.get(node.name(), {}).get(slot):
        with torch.no_grad():
            other, is_left = getattr(node, saved).detach(), saved == "_saved_mat2"
        return Use(result, place, other.T if is_left else other, is_left, is_left != is_transposed)
    if slot not in _BIAS_PLACES.get(node.name(), ()) or weight.ndim != 1:
        return None
    return Use(result, place) if node._input_metadata[0].shape[-1] == len(weight) else None
