"""Arithmetic in the model's own dtype, whatever the caller has switched on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def full_precision(device: torch.device, tf32: bool) -> Iterator[None]:
    """No autocast, and on a GPU no TF32 unless asked. Waits for the GPU's earlier work."""
    backends = []
    if device.type == "cuda":
        cudnn: Any = torch.backends.cudnn
        backends = [torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn]
        torch.cuda.synchronize(device)
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "tf32" if tf32 else "ieee"
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision
