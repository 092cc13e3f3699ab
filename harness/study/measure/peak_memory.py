"""URV: the peak bytes of live tensors that a call allocates, apart from recording its tapes."""

import gc
import os
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch.autograd.profiler import profile, record_function

from harness.replay.overhead import observed_by

_MEBIBYTE = 2**20
_OVERHEAD = "trainpick overhead"


def peak_bytes(call: Callable[[], object], device: torch.device, count_arrays: bool) -> int:
    """With `count_arrays`, NumPy's and Python's own peak is added, in whole mebibytes.

    That peak wavers by a few objects from call to call, so less than a mebibyte counts as none.
    """
    if device.type == "cuda":
        torch.cuda.synchronize(device)

        # Requested bytes, because the blocks that serve them depend on what ran before. The
        # other allocator, cudaMallocAsync, does not count them.
        kind = "requested" if torch.cuda.get_allocator_backend() == "native" else "allocated"

        def requested() -> tuple[int, int]:
            statistics = torch.cuda.memory_stats(device)
            return statistics[f"{kind}_bytes.all.current"], statistics[f"{kind}_bytes.all.peak"]

        return _peak(call, requested, partial(torch.cuda.reset_peak_memory_stats, device))
    with _quiet_profile() as profiler, observed_by(_marked), _recording_operations(False):
        arrays = _traced_peak(call) if count_arrays else (call(), 0)[1]
    assert profiler.kineto_results is not None
    events: list[Any] = sorted(profiler.kineto_results.events(), key=lambda event: event.start_ns())
    live = peak = overhead_end = 0
    for event in events:
        if event.name() == _OVERHEAD:
            overhead_end = event.end_ns()
        elif event.name() == "[memory]":
            live += event.nbytes()
            peak = max(peak, live) if event.start_ns() > overhead_end else peak
    return peak + arrays


def _peak(
    call: Callable[[], object], read: Callable[[], tuple[int, int]], reset: Callable[[], None]
) -> int:
    """By a counter that gives the present bytes, and their peak since it was reset."""
    peaks = []

    @contextmanager
    def left_out() -> Iterator[None]:
        peaks.append(read()[1])
        try:
            yield
        finally:
            reset()

    reset()
    before = read()[0]
    with observed_by(left_out):
        call()
    return max([*peaks, read()[1]]) - before


def _traced_peak(call: Callable[[], object]) -> int:
    was_tracing, kept = tracemalloc.is_tracing(), 0

    def read() -> tuple[int, int]:
        now, peak = tracemalloc.get_traced_memory()
        return now - kept, peak - kept

    @contextmanager
    def forgotten() -> Iterator[None]:
        """Such as the modules that a first recording imports."""
        nonlocal kept
        before = read()[0]
        try:
            yield
        finally:
            kept += read()[0] - before

    tracemalloc.start()
    try:
        peak = _peak(observed_by(forgotten)(call), read, tracemalloc.reset_peak)
    finally:
        if not was_tracing:
            tracemalloc.stop()
    return 0 if peak < _MEBIBYTE else -(-peak // _MEBIBYTE) * _MEBIBYTE


@contextmanager
def _quiet_profile() -> Iterator[profile]:
    """The profiler would announce every start and stop on standard error."""
    name = "KINETO_LOG_LEVEL"
    with ExitStack() as stack:
        if name not in os.environ:
            os.environ[name] = "6"
            stack.callback(os.environ.pop, name, None)
        yield stack.enter_context(profile(profile_memory=True))


@contextmanager
def _recording_operations(enabled: bool) -> Iterator[None]:
    """Only allocations matter; an event for every operation would take far more memory."""
    torch.autograd._enable_record_function(enabled)
    try:
        yield
    finally:
        torch.autograd._enable_record_function(not enabled)


@contextmanager
def _marked() -> Iterator[None]:
    with _recording_operations(True), record_function(_OVERHEAD), _recording_operations(False):
        try:
            yield
        finally:
            gc.collect(1)  # or a recording's tensors could outlive it
