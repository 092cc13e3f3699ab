"""A function as a CUDA graph, so that all its kernels are launched by one call."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from harness.replay.hazards import UNDECLARED_WRITES, tensors_in
from harness.replay.overhead import overhead
from harness.replay.recording import RecordedLoop, Recording, record, storage_key
from harness.replay.signature import Signature

# A graph holds every turn of a loop, and the driver needs memory for each of its kernels.
_MOST_CALLS = 50_000


class CudaGraphs:
    """The graphs of one training. They never run at once, so they share their work space."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def prepare(
        self, function: Callable[..., Tensor | None], arguments: Sequence[Any], signature: Signature
    ) -> Callable[[], Any]:
        """Recording first refuses all that a capture would silently bake in."""
        with overhead(), torch.cuda.device(self._device):
            with torch.random.fork_rng([self._device]), signature.unchanged():
                recording = record(function, arguments)
            calls = sum(
                s.turns * len(s.calls) if isinstance(s, RecordedLoop) else 1
                for s in recording.steps
            )
            if calls > _MOST_CALLS:
                return lambda: _numbers(function(*arguments))
            self._warm_up(lambda: function(*arguments), _changed_by(recording))
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, self._stream):
                result = function(*arguments)

        def replay() -> Any:
            graph.replay()
            return _numbers(result)

        return replay

    def _warm_up(self, call: Callable[[], object], changed: list[Tensor]) -> None:
        """Libraries must set themselves up on the stream before a capture; no trace is left."""
        saved = [tensor.clone() for tensor in changed]
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.random.fork_rng([self._device]), torch.cuda.stream(self._stream):
            call()
        torch.cuda.current_stream().wait_stream(self._stream)
        for tensor, values in zip(changed, saved, strict=True):
            tensor.copy_(values)


def _changed_by(recording: Recording) -> list[Tensor]:
    """The outside tensors that a function writes to."""
    written = []
    for call in recording.calls():
        undeclared = [call.arguments[place] for place in UNDECLARED_WRITES.get(call.operation, ())]
        written += [*call.written, *tensors_in(undeclared)]
    return [tensor for tensor in written if storage_key(tensor) not in recording.created]


def _numbers(result: Tensor | None) -> Any:
    return None if result is None else result.tolist()
