"""Rows, taken a few at a time so that memory does not grow with their number."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch import Tensor

from harness.replay import each


class Rows(NamedTuple):
    """Inputs and targets, the targets as rows x outputs."""

    x: Tensor
    y: Tensor


def in_chunks(tensors: Sequence[Tensor], size: int) -> Iterator[Sequence[Tensor]]:
    """`size` rows of each tensor at a time, and then those left over; a loop as `each` has it."""
    count = len(tensors[0])
    end = count - count % size
    if count > size:
        yield from each(*(tensor[:end].unflatten(0, (-1, size)) for tensor in tensors))
    if count <= size or end < count:
        yield tensors if count <= size else [tensor[end:] for tensor in tensors]
