"""Calls of plain PyTorch functions, each replayed from a tape where that is safe."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from math import inf
from operator import call, setitem
from typing import Any, Protocol, TypeVar

import torch
from torch import Tensor

from harness.replay.hazards import NotReplayableError
from harness.replay.overhead import overhead
from harness.replay.python_state import PythonState
from harness.replay.signature import ForeignError, OwnSignature, Signature, are_same

# A function changes tensors in place, and returns nothing or a small tensor of numbers.
Function = Callable[..., Tensor | None]
Bound = Callable[[], Any]
Built = TypeVar("Built")

# State that keeps changing would have more time go into recording than is saved.
_MOST_RECORDINGS = 3


class Backend(Protocol):
    """What plays tapes on one kind of device."""

    def prepare(self, function: Function, arguments: Sequence[Any], signature: Signature) -> Bound:
        """A call with the function's effect, or NotReplayableError."""


class Replayer:
    """The recorded calls of one training. Without a `backend`, every call is eager.

    A call gives what `tolist` makes of the function's result: a float, or a list of them.
    """

    def __init__(self, backend: Backend | None = None, refusal: str | None = None) -> None:
        self._backend = backend
        self._latest: dict[Any, tuple[Sequence[Any], Any]] = {}
        self.refusal = refusal  # why some function has stayed eager

    @classmethod
    @contextmanager
    def on(cls, device: torch.device) -> Iterator["Replayer"]:
        """A replayer that plays natively on the CPU, or CUDA graphs on a GPU."""
        with overhead():
            if device.type == "cuda":
                from harness.replay.cuda_graphs import CudaGraphs

                context: Any = nullcontext(CudaGraphs(device))
            else:
                from harness.replay.native.backend import native_backend

                context = native_backend()
        with context as backend:
            yield cls(backend)

    @property
    def is_eager(self) -> bool:
        """Whether nothing is recorded."""
        return self._backend is None

    def __call__(self, function: Function, *arguments: Any) -> Any:
        """`function(*arguments)`, from a tape for as long as the arguments are the same objects."""
        return self._remembered(function, arguments, self.bind)()

    def kept(self, build: Callable[..., Built], *arguments: Any) -> Built:
        """`build(*arguments)`, made once for as long as the arguments are the same objects."""
        return self._remembered(build, arguments, call)

    def bind(self, function: Function, *arguments: Any) -> Bound:
        """The call of `function` with these arguments, which are tensors, constants or tuples."""
        if self._backend is None:
            return partial(_eager, function, arguments)
        try:
            signature = OwnSignature(function, *arguments)
        except ForeignError:
            return _Guarded(partial(self._watched, function, arguments))
        try:
            return self._backend.prepare(function, arguments, signature)
        except NotReplayableError as refusal:
            return self._refused(function, arguments, refusal)

    def forget(self) -> None:
        """Let go of all that was remembered for the latest arguments."""
        self._latest.clear()

    def _remembered(self, key: Any, arguments: Sequence[Any], make: Callable[..., Any]) -> Any:
        latest = self._latest.get(key)
        if latest is None or not are_same(arguments, latest[0]):
            latest = self._latest[key] = arguments, make(key, *arguments)
        return latest[1]

    def _watched(
        self, function: Function, arguments: Sequence[Any], recordings: int
    ) -> tuple[Bound, PythonState | None]:
        """The call of code that is not ours, and the state on which it holds."""
        assert self._backend is not None
        try:
            if recordings >= _MOST_RECORDINGS:
                raise NotReplayableError("its attributes keep changing")
            with overhead():
                state = PythonState((function, arguments))
            return self._backend.prepare(function, arguments, state), state
        except Exception as refusal:  # whatever the user's objects do, eager is right
            return self._refused(function, arguments, refusal), None

    def _refused(self, function: Function, arguments: Sequence[Any], why: Exception) -> Bound:
        self.refusal = self.refusal or str(why)
        return partial(_eager, function, arguments)


def setter(scalar: Tensor) -> Callable[[float], object]:
    """Sets a 0-d tensor, which is how a number that changes reaches a recorded function.

    Unlike `fill_`, it overflows to infinity, and on the CPU takes a tenth of the time.
    """
    if scalar.is_cpu:
        return partial(setitem, scalar.numpy().data, ())
    largest = torch.finfo(scalar.dtype).max
    return lambda number: scalar.fill_(number * inf if abs(number) > largest else number)


class _Guarded:
    """Records again whenever the Python state has changed since the last recording."""

    def __init__(self, prepare: Callable[[int], tuple[Bound, PythonState | None]]) -> None:
        self._prepare, self._recordings = prepare, 0
        self._call: Bound | None = None
        self._state: PythonState | None = None

    def __call__(self) -> Any:
        if self._call is None or (self._state is not None and self._state.has_changed()):
            self._call, self._state = self._prepare(self._recordings)
            self._recordings += 1
        return self._call()


def _eager(function: Function, arguments: Sequence[Any]) -> Any:
    result = function(*arguments)
    return None if result is None else result.tolist()
