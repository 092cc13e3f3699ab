"""Counting the floating-point operations of code that is not ours."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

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
            each = 1
            if operation.overloadpacket in _PRODUCTS:
                each = 2 * arguments[-2].shape[-1]
            elif operation.overloadpacket is aten.convolution:
                each = 2 * arguments[1].shape[1:].numel()
            self.operations += each * result.numel()
        return result
