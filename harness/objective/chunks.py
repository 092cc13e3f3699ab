"""Rows, taken a few at a time so that memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from harness.replay import each


class Rows(NamedTuple):
    """Inputs, targets and any weights. A built-in loss has its targets as rows x outputs."""

    x: Tensor
    y: Tensor
    weights: Tensor | None = None

    def chunks(self, size: int) -> Iterator["Rows"]:
        """As `in_chunks` gives them."""
        return (Rows(*chunk) for chunk in in_chunks(self._tensors(), size))

    def first(self, count: int) -> "Rows":
        """So many of them."""
        return Rows(*(tensor[:count] for tensor in self._tensors()))

    def chosen(self, places: Tensor) -> "Rows":
        """A copy of some rows."""
        return Rows(*(tensor.index_select(0, places) for tensor in self._tensors()))

    def _tensors(self) -> list[Tensor]:
        return [tensor for tensor in self if tensor is not None]


def in_chunks(tensors: Sequence[Tensor], size: int) -> Iterator[Sequence[Tensor]]:
    """`size` rows of each tensor at a time, and then those left over; a loop as `each` has it."""
    count = len(tensors[0])
    end = count - count % size
    if count > size:
        yield from each(*(tensor[:end].unflatten(0, (-1, size)) for tensor in tensors))
    if count <= size or end < count:
        yield tensors if count <= size else [tensor[end:] for tensor in tensors]
