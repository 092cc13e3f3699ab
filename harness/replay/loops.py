"""A loop that is recorded once, however often it goes round."""

import threading
from collections.abc import Callable, Iterator, Sequence

from torch import Tensor

Slices = Iterator[Sequence[Tensor]]


class _Thread(threading.local):
    record_loop: Callable[[Sequence[Tensor]], Slices] | None = None


this_thread = _Thread()


def each(*stacks: Tensor) -> Slices:
    """`zip(*stacks)`, for a loop that hands results on only by changing tensors in place.

    The stacks must come from the function's arguments, and such loops cannot be nested.
    """
    if this_thread.record_loop is None or len(stacks[0]) < 2:
        return ([stack[index] for stack in stacks] for index in range(len(stacks[0])))
    return this_thread.record_loop(stacks)
