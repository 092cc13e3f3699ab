"""Counting the floating-point operations of code that is not ours."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from harness.replay.hazards import tensors_in
from harness.replay.recording import QuickDispatchMode

aten = torch.ops.aten
_PRODUCTS = (aten.mm, aten.addmm, aten.bmm, aten.baddbmm, aten.mv, aten.addmv)


def counted_operations(function: Callable[[], Tensor]) -> tuple[Tensor, int]:
    """The function's result, and its operations: one for each number, but for sums of products."""
    with _Counter() as counter:
        return function(), counter.operations


class _Counter(QuickDispatchMode):
    operations = 0

    def __torch_dispatch__(
        self, operation: Any, _: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        result = operation(*arguments, **(keywords or {}))
        if isinstance(result, Tensor) and not operation.is_view:
            sizes = (tensor.numel() for tensor in tensors_in([result, arguments]))
            count = max(sizes)
            if operation.overloadpacket in _PRODUCTS:
                count = 2 * arguments[-2].shape[-1] * result.numel()
            elif operation.overloadpacket is aten.convolution:
                count = 2 * arguments[1].shape[1:].numel() * result.numel()
            self.operations += count
        return result
