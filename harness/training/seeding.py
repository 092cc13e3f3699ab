"""torch's global state as a study needs it, whatever the caller's is, and then put back."""

import random
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

# The generators, the default dtype and the profiler belong to the process, so threads take turns.
_TURN = threading.RLock()


@contextmanager
def seeded(seed: int, device: torch.device, dtype: torch.dtype = torch.float32) -> Iterator[None]:
    """Seed every global generator that a user's code may draw from, under torch's defaults."""
    on_gpu = device.type == "cuda"
    with _TURN, ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.autocast(device.type, enabled=False))
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(dtype)

        stack.enter_context(torch.random.fork_rng([device] if on_gpu else []))
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield
