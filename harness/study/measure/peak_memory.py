"""URV: the peak bytes of live tensors that a call allocates."""

import os
import tracemalloc
from collections.abc import Callable
from itertools import accumulate

import torch
from torch.autograd.profiler import profile

# The profiler would announce every start and stop on standard error.
os.environ.setdefault("KINETO_LOG_LEVEL", "6")

_MEBIBYTE = 2**20


def peak_bytes(call: Callable[[], object], device: torch.device, count_arrays: bool) -> int:
    """With `count_arrays`, NumPy's and Python's own peak is added, in whole mebibytes.

    That peak wavers by a few objects from call to call, so less than a mebibyte counts as none.
    """
    if device.type == "cuda":
        torch.cuda.synchronize(device)
        torch.cuda.reset_peak_memory_stats(device)
        # Requested bytes, because the blocks that serve them depend on what ran before.
        before = torch.cuda.memory_stats(device)["requested_bytes.all.current"]
        call()
        return torch.cuda.memory_stats(device)["requested_bytes.all.peak"] - before
    with profile(profile_memory=True) as profiler:
        # Only allocations matter; recording every operation would take far more memory.
        torch.autograd._enable_record_function(False)
        try:
            arrays = _traced_peak(call) if count_arrays else (call(), 0)[1]
        finally:
            torch.autograd._enable_record_function(True)
    assert profiler.kineto_results is not None
    events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate((event.nbytes() for event in events), initial=0)) + arrays


def _traced_peak(call: Callable[[], object]) -> int:
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    try:
        call()
        peak = tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()
    return 0 if peak < _MEBIBYTE else -(-peak // _MEBIBYTE) * _MEBIBYTE
