"""The Jacobian of residuals that are known only by their autograd graph, in a few passes.

A backward pass from the sum of the residuals gives the slope at every linear layer's result, point
by point. Where a point feeds just one residual, its slope times its inputs is a part of that
residual's row. This holds in the graph of a derivative too, so for a differential equation.

Which residual a point feeds shows in a second pass, from the residuals times their numbers. Where a
point feeds several, as in a system of equations, they are taken in groups, each in its own pass.
Nothing is assumed: a layout is kept only if it agrees with autograd. Other weights, such as an
unknown coefficient, take a pass each; and where no layout is found, all weights do.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import torch
from torch import Tensor

from harness.objective.autograd.derivatives import flat_gradient
from harness.objective.autograd.weights import views_like
from harness.objective.function.uses import Use, uses_in
from harness.replay.autograd import gradients

_MOST_GROUPS = 16
_PASSES_AT_ONCE = 32


class Group(NamedTuple):
    """Some residuals, no two of which share a point."""

    rows: slice
    # For each use that feeds them, its place and each point's residual; None if they are in order.
    feeds: tuple[tuple[int, Tensor | None], ...]


Layout = tuple[Group, ...] | None


def write_jacobian(
    residuals: Tensor, weights: Sequence[Tensor], layout: Layout, out: Tensor
) -> None:
    """`residuals` is a vector with its graph, and `out` is residuals x parameters."""
    out.zero_()
    if not residuals.requires_grad:
        return
    uses, others = uses_in(residuals, weights)
    if layout is None:
        others |= {use.weight for use in uses}
    for rows, feeds in layout or ():
        blocks = views_like(weights, out[rows])
        fed = [uses[place] for place, _ in feeds]
        slopes = _slopes(residuals, rows, residuals.new_ones(()), fed)
        for use, slope, (_, owners) in zip(fed, slopes, feeds, strict=True):
            if owners is None:
                blocks[use.weight].addcmul_(*use.factors(slope))
            else:
                blocks[use.weight].index_add_(0, owners, torch.mul(*use.factors(slope)))
    if others:
        blocks, chosen = views_like(weights, out), [weights[place] for place in sorted(others)]
        parts = views_like(chosen, _by_passes(residuals, chosen))
        for place, part in zip(sorted(others), parts, strict=True):
            blocks[place].copy_(part)


def find_layout(
    residuals: Tensor, shape: torch.Size, weights: Sequence[Tensor], out: Tensor
) -> Layout:
    """The layout with the fewest groups that gives the right Jacobian, if there is one."""
    uses = uses_in(residuals, weights)[0] if residuals.requires_grad else []
    if not uses:
        return ()
    generator = torch.Generator().manual_seed(0)
    mixture = torch.randn(len(residuals), generator=generator, device="cpu").to(residuals)
    expected = flat_gradient(residuals, mixture, weights, keep_graph=True)
    for grouping in _groupings(shape):
        layout = tuple(_group(residuals, rows, uses) for rows in grouping)
        write_jacobian(residuals, weights, layout, out)
        if agrees(out, mixture, expected):
            return layout
    return None


def agrees(jacobian: Tensor, mixture: Tensor, expected: Tensor) -> Tensor:
    """Whether this mixture of its rows is as expected, but for rounding."""
    error, cells = mixture @ jacobian - expected, jacobian.flatten()
    typical = (cells @ cells) * (mixture @ mixture) / len(mixture)
    return error @ error <= sqrt(torch.finfo(error.dtype).eps) * 1e-2 * typical


def _groupings(shape: torch.Size) -> Iterator[list[slice]]:
    """All together; then every so many, as columns or a stencil need; or in equal stretches."""
    count, sides = shape.numel(), [*shape[:1], shape[1:].numel()]
    for groups in sorted({1, 2, 3, 4, *sides} & set(range(1, min(count, _MOST_GROUPS) + 1))):
        yield [slice(first, None, groups) for first in range(groups)]
        if groups > 1 and count % groups == 0:
            yield [slice(*ends) for ends in pairwise(range(0, count + 1, count // groups))]


def _group(residuals: Tensor, rows: slice, uses: Sequence[Use]) -> Group:
    count = len(residuals[rows])
    numbers = torch.arange(count, dtype=residuals.dtype, device=residuals.device)
    plain, numbered = (_slopes(residuals, rows, each, uses) for each in (numbers**0, numbers))
    feeds = []
    for place, use in enumerate(uses):
        slope, scaled = (use.by_point(each[place]).double() for each in (plain, numbered))
        owners = (slope * scaled).sum(1) / slope.square().sum(1)  # NaN where a point feeds none
        if owners.isnan().all():
            continue
        is_in_order = len(owners) == count and (owners - numbers).abs().nanmedian() < 0.5
        owners = owners.nan_to_num().round().clamp(0, count - 1).long()
        feeds.append((place, None if is_in_order else owners))
    return Group(rows, tuple(feeds))


def _slopes(residuals: Tensor, rows: slice, factors: Tensor, uses: Sequence[Use]) -> list[Tensor]:
    """At each use, the slope of a sum of some residuals."""
    if not uses:
        return []
    seed = torch.zeros_like(residuals)
    seed[rows] = factors
    slopes = gradients(residuals, seed, [use.result for use in uses], keep_graph=True)
    return [
        seed.new_zeros(use.result.node._input_metadata[0].shape) if slope is None else slope
        for use, slope in zip(uses, slopes, strict=True)
    ]


@torch.enable_grad()
def _by_passes(residuals: Tensor, weights: Sequence[Tensor]) -> Tensor:
    """A pass for each residual or for each parameter, whichever are fewer."""
    if len(residuals) <= sum(weight.numel() for weight in weights):
        return _row_by_row(residuals, weights)
    # J'v is linear in v, and its derivative is J'.
    vector = torch.zeros_like(residuals, requires_grad=True)
    parts = torch.autograd.grad(residuals, weights, vector, create_graph=True)
    return _row_by_row(torch.cat([part.flatten() for part in parts]), [vector]).T


def _row_by_row(outputs: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    units = torch.eye(len(outputs), dtype=outputs.dtype, device=outputs.device)
    if len(outputs) <= _PASSES_AT_ONCE:
        return torch.stack([flat_gradient(outputs, unit, inputs, True) for unit in units]).detach()
    batches = (
        torch.autograd.grad(outputs, inputs, some, retain_graph=True, is_grads_batched=True)
        for some in units.split(_PASSES_AT_ONCE)
    )
    return torch.cat([torch.cat([p.reshape(len(p), -1) for p in parts], 1) for parts in batches])
