"""Arithmetic in the model's own dtype, whatever the caller has switched on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def full_precision(device: torch.device, tf32: bool) -> Iterator[None]:
    """No autocast, and on a GPU no TF32 unless asked. Waits for the GPU's earlier work."""
    with ExitStack() as stack:
        if device.type == "cuda":
            torch.cuda.synchronize(device)
            stack.enter_context(tf32_switched(tf32))
        stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


@contextmanager
def tf32_switched(is_on: bool) -> Iterator[None]:
    """torch has an old and a new set of switches, and raises an error where they disagree."""
    backends: Any = torch.backends
    new = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    before = [(each, each.fp32_precision) for each in (*new, backends.mkldnn.matmul)]
    matmul = _old_switch(torch.get_float32_matmul_precision, "highest")
    cudnn = _old_switch(lambda: backends.cudnn.allow_tf32, True)
    try:
        torch.set_float32_matmul_precision("high" if is_on else "highest")
        backends.cudnn.allow_tf32 = is_on
        for each in new:
            each.fp32_precision = "tf32" if is_on else "ieee"
        yield
    finally:
        torch.set_float32_matmul_precision(matmul)
        backends.cudnn.allow_tf32 = cudnn
        for each, precision in before:
            each.fp32_precision = precision


def _old_switch(read: Callable[[], Any], default: Any) -> Any:
    try:
        return read()
    except RuntimeError:  # the caller uses the new switches, and has left this one alone
        return default
