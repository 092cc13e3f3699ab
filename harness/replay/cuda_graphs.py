"""A function as CUDA graphs, so that all its kernels are launched by a few calls."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from harness.replay.hazards import UNDECLARED_WRITES, NotReplayableError, tensors_in
from harness.replay.loops import Slices, in_turn, looping_by
from harness.replay.overhead import overhead
from harness.replay.recording import Recording, record, storage_key
from harness.replay.signature import Signature

# A longer loop is captured once and launched for each turn, at the price of copying its slices.
_MOST_UNROLLED = 4
_NOT_ON_THE_GPU = "it uses a tensor that is not on the GPU"


class CudaGraphs:
    """The graphs of one training. They never run at once, so they share their work space."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._pool = device, torch.cuda.graph_pool_handle()
        # A pool ends with its last graph, and cannot be used again then.
        self._first: _Graphs | None = None

    def prepare(
        self, function: Callable[..., Tensor | None], arguments: Sequence[Any], signature: Signature
    ) -> Callable[[], Any]:
        """Recording first refuses all that a capture would silently bake in."""
        call = partial(function, *arguments)
        with overhead(), _aside(self._device):
            with signature.unchanged():
                used, changed = _outside_tensors(record(function, arguments))
            _warm_up(call, changed)
            graphs = _Graphs(call, self._pool, used)
        self._first = self._first or graphs
        return graphs.replay


class _Graphs:
    """One graph for the body of each long loop, and one for each stretch between them."""

    def __init__(
        self, call: Callable[[], Tensor | None], pool: Any, used: Sequence[Tensor] = ()
    ) -> None:
        self._pool = pool
        self._used = used  # a graph has only their addresses, and would not keep them alive
        self._parts: list[tuple[torch.cuda.CUDAGraph, int]] = []
        try:
            with looping_by(self._loop):
                self._begin(turns=1)
                self._result = call()
                self._end()
        except BaseException as error:
            self._abandon()
            if isinstance(error, RuntimeError):
                raise NotReplayableError("CUDA cannot capture it as a graph") from error
            raise

    def replay(self) -> Any:
        for graph, turns in self._parts:
            for _ in range(turns):
                graph.replay()
        return None if self._result is None else self._result.tolist()

    def _loop(self, stacks: Sequence[Tensor]) -> Slices:
        if len(stacks[0]) <= _MOST_UNROLLED:
            yield from in_turn(stacks)
            return
        turn = stacks[0].new_zeros(1, dtype=torch.int64)
        self._end()
        self._begin(turns=len(stacks[0]))
        yield [stack.index_select(0, turn)[0] for stack in stacks]
        turn += 1
        self._end()
        self._begin(turns=1)

    def _begin(self, turns: int) -> None:
        self._parts.append((torch.cuda.CUDAGraph(), turns))
        self._parts[-1][0].capture_begin(self._pool, capture_error_mode="thread_local")

    def _end(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # that a stretch is empty
            self._parts[-1][0].capture_end()

    def _abandon(self) -> None:
        """After a failure, torch's allocator and generator would take the capture to go on."""
        try:
            self._end()
        except RuntimeError:
            with suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(torch.cuda.current_device(), self._pool)
            self._pool = None
            self._begin(turns=1)
            self._end()


@contextmanager
def _aside(device: torch.device) -> Iterator[None]:
    """On the stream for captures, and without using up the caller's random numbers."""
    stream, callers = _stream_on(device), torch.cuda.current_stream(device)
    stream.wait_stream(callers)
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream), torch.random.fork_rng([device]):
            yield
    finally:
        callers.wait_stream(stream)


@cache
def _stream_on(device: torch.device) -> torch.cuda.Stream:
    """Always the same, since cuBLAS keeps megabytes for each stream that it has met."""
    return torch.cuda.Stream(device)


def _outside_tensors(recording: Recording) -> tuple[list[Tensor], list[Tensor]]:
    """The tensors from outside that a function uses, and those of them that it writes to."""

    def from_outside(tensors: list[Tensor]) -> list[Tensor]:
        own = recording.created.keys() | recording.literals.keys()
        return [tensor for tensor in tensors if storage_key(tensor) not in own]

    used, written = [], []
    for call in recording.calls():
        tensors = list(tensors_in([call.arguments, list(call.keywords.values()), call.results]))
        # The CPU may work out constants by itself, as torch.func does for its offsets.
        if len({tensor.is_cuda for tensor in tensors}) > 1:
            raise NotReplayableError(_NOT_ON_THE_GPU)
        undeclared = [call.arguments[place] for place in UNDECLARED_WRITES.get(call.operation, ())]
        used += tensors
        written += [*call.written, *tensors_in(undeclared)]
    used = from_outside(used)
    if not all(tensor.is_cuda for tensor in used):
        raise NotReplayableError(_NOT_ON_THE_GPU)
    if any(tensor.is_cuda for tensor in recording.literals.values()):
        raise NotReplayableError("it sends Python's numbers to the GPU as it runs")
    return used, from_outside(written)


def _warm_up(call: Callable[[], object], changed: list[Tensor]) -> None:
    """Libraries must set themselves up on the stream before a capture; no trace is left."""
    saved = [tensor.clone() for tensor in changed]
    with looping_by(lambda stacks: in_turn([stack[:1] for stack in stacks])):
        call()
    for tensor, values in zip(changed, saved, strict=True):
        tensor.copy_(values)
