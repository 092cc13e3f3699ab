"""A loop that is recorded once, however often it goes round."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor

Slices = Iterator[Sequence[Tensor]]
Loop = Callable[[Sequence[Tensor]], Slices]


def each(*stacks: Tensor) -> Slices:
    """`zip(*stacks)`, for a loop that hands results on only by changing tensors in place.

    The stacks must come from the function's arguments, and are only read. Loops cannot be nested.
    """
    return (in_turn if len(stacks[0]) < 2 else _this_thread.loop)(stacks)


def in_turn(stacks: Sequence[Tensor]) -> Slices:
    """The loop as Python runs it."""
    return ([stack[index] for stack in stacks] for index in range(len(stacks[0])))


@contextmanager
def looping_by(loop: Loop) -> Iterator[None]:
    """Inside, `each` leaves its turns to `loop`."""
    before, _this_thread.loop = _this_thread.loop, loop
    try:
        yield
    finally:
        _this_thread.loop = before


class _Thread(threading.local):
    def __init__(self) -> None:
        self.loop: Loop = in_turn


_this_thread = _Thread()
