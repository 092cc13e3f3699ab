"""Tapes bound to the tensors of one training, and played."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
import torch
from torch import Tensor, UntypedStorage

from harness.replay.native.decompositions import decomposition_of
from harness.replay.native.instructions import TorchCall, View
from harness.replay.native.interpreter import interpreter
from harness.replay.native.routines import blas_libraries, one_blas_thread
from harness.replay.native.tape import FIRST_STORAGE, Part, Stretch, Tape
from harness.replay.overhead import overhead
from harness.replay.recording import record
from harness.replay.signature import Signature

Play = Callable[[int], bool]  # takes the loop's turn; False if an index was out of range

_MOST_SHARED = 512
_shared: OrderedDict[Hashable, Tape] = OrderedDict()
_sharing = threading.Lock()


@contextmanager
def native_backend() -> Iterator["Native"]:
    """Loads the interpreter, and compiles it if this is the first time on this machine."""
    with overhead():
        interpreter()
        blas_libraries()
    with one_blas_thread():
        yield Native()


class Native:
    """Tapes never play at once, so they share one work space, as large as the largest needs."""

    def __init__(self) -> None:
        self._space = _bytes(0)
        self._players: WeakSet[_Player] = WeakSet()

    def prepare(
        self, function: Callable[..., Tensor | None], arguments: Sequence[Any], signature: Signature
    ) -> Callable[[], Any]:
        """The function's tape, recorded now unless an earlier training has left it."""
        if (tape := _shared.get(signature.key)) is None:
            with overhead(), signature.unchanged():
                tape = Tape(record(function, arguments, decomposition_of), signature.storages)
            if tape.is_shareable:
                _share(signature.key, tape)
        player = _Player(tape, signature.storages)
        if tape.work_bytes > self._space.nbytes():
            self._grow(tape.work_bytes)
        self._players.add(player)
        player.attach(self._space)
        return player.play

    def _grow(self, size: int) -> None:
        for player in self._players:
            player.detach()
        self._space = _bytes(0)  # so that the old space and the new are never both held
        self._space = _bytes(size)
        for player in self._players:
            player.attach(self._space)


class _Player:
    """A tape with its addresses. It holds all the memory that they point to."""

    def __init__(self, tape: Tape, arguments: Sequence[UntypedStorage]) -> None:
        self._tape, self._storages = tape, [*arguments, *tape.own_storages]
        blank = tape.blank_result
        self._result = np.array(None) if blank is None else blank.copy()

    def play(self) -> Any:
        if not self._play(0):
            raise IndexError("index out of range in self")
        return self._result.tolist()

    def attach(self, space: UntypedStorage) -> None:
        tape = self._tape
        bases = [space.data_ptr(), tape.constants.ctypes.data, self._result.ctypes.data]
        self._space = space
        self._code = tape.located([*bases, *(each.data_ptr() for each in self._storages)])
        self._play = self._in_order(tape.parts)

    def detach(self) -> None:
        del self._play, self._space

    def _in_order(self, parts: Sequence[Part]) -> Play:
        plays = [self._played(part) for part in parts]
        return plays[0] if len(plays) == 1 else partial(_all, plays)

    def _played(self, part: Part) -> Play:
        if isinstance(part, Stretch):
            start, end = (self._code.ctypes.data + self._code.itemsize * word for word in part)
            return partial(interpreter(), start, end)
        if isinstance(part, TorchCall):
            call = partial(part.operation, *self._real(part.arguments), **self._real(part.keywords))
            return partial(_by_torch, call, self._real(part.results))
        return partial(_in_turns, self._in_order(part.body), part.turns)

    def _real(self, value: Any) -> Any:
        """With tensors in place of views."""
        if isinstance(value, View):
            base, offset = self._tape.place_of(value.buffer)
            storage = self._storages[base - FIRST_STORAGE] if base else self._space
            tensor = torch.empty(0, dtype=value.dtype, device="cpu")
            start = offset // tensor.itemsize + value.offset
            return tensor.set_(storage, start, value.shape, value.strides)
        if isinstance(value, dict):
            return {name: self._real(each) for name, each in value.items()}
        return [self._real(each) for each in value] if isinstance(value, list) else value


def _all(plays: Sequence[Play], turn: int) -> bool:
    for play in plays:  # noqa: SIM110, as a generator would take longer than a short stretch
        if not play(turn):
            return False
    return True


def _in_turns(body: Play, turns: int, _: int) -> bool:
    return all(map(body, range(turns)))


def _by_torch(call: Callable[[], Any], places: Sequence[Tensor | None], _: int) -> bool:
    result = call()
    results = result if isinstance(result, tuple | list) else [result]
    for place, value in zip(places, results, strict=False):
        if place is not None:
            place.copy_(value)
    return True


def _share(key: Hashable, tape: Tape) -> None:
    with _sharing:
        _shared[key] = tape
        if len(_shared) > _MOST_SHARED:
            _shared.popitem(last=False)


def _bytes(size: int) -> UntypedStorage:
    """From torch's allocator, so that it counts as a training's memory."""
    return torch.empty(size, dtype=torch.uint8, device="cpu").untyped_storage()
