"""Operations that are recorded as simpler ones, for which there are rules."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from harness.replay.native.lowering import suits_threads

aten = torch.ops.aten


def decomposition_of(operation: OpOverload, arguments: Sequence[Any]) -> Callable[..., Any] | None:
    """What to record in the operation's place, if anything."""
    if (decomposition := _DECOMPOSITIONS.get(operation)) is None:
        return None
    first = arguments[0]
    is_native = first.dtype in (torch.float32, torch.float64) and first.ndim and first.numel()
    return decomposition if is_native and not suits_threads(first.numel()) else None


def _sigmoid(x: Tensor) -> Tensor:
    return x.neg().exp_().add_(1).reciprocal_()


def _silu_backward(slope: Tensor, x: Tensor) -> Tensor:
    gate = _sigmoid(x)
    return slope * gate * (1 + x * (1 - gate))


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    scaled = x * beta
    return torch.where(scaled > threshold, x, scaled.exp().log1p_().div_(beta))


def _softplus_backward(slope: Tensor, x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return torch.where(scaled > threshold, slope, slope * _sigmoid(scaled))


def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    return torch.where(x > 0, x * scale, (x * input_scale).expm1_().mul_(alpha * scale))


def _elu_backward(
    slope: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    below = x + alpha * scale if is_result else (x * input_scale).exp_().mul_(alpha * scale)
    return slope * torch.where(x <= 0, below * input_scale, scale)


def _softmax(x: Tensor, dim: int, _: bool) -> Tensor:
    powers = (x - x.amax(dim, keepdim=True)).exp_()
    return (powers / powers.sum(dim, keepdim=True)).contiguous()


def _log_softmax(x: Tensor, dim: int, _: bool) -> Tensor:
    shifted = x - x.amax(dim, keepdim=True)
    return (shifted - shifted.exp().sum(dim, keepdim=True).log_()).contiguous()


def _softmax_backward(slope: Tensor, y: Tensor, dim: int, _: torch.dtype) -> Tensor:
    return (y * (slope - (slope * y).sum(dim, keepdim=True))).contiguous()


def _log_softmax_backward(slope: Tensor, y: Tensor, dim: int, _: torch.dtype) -> Tensor:
    return (slope - y.exp() * slope.sum(dim, keepdim=True)).contiguous()


def _select_backward(slope: Tensor, shape: Sequence[int], dim: int, index: int) -> Tensor:
    whole = slope.new_zeros(shape)
    whole.select(dim, index).copy_(slope)
    return whole


def _slice_backward(slope: Tensor, shape: Sequence[int], *where: int) -> Tensor:
    whole = slope.new_zeros(shape)
    aten.slice(whole, *where).copy_(slope)
    return whole


_DECOMPOSITIONS: dict[OpOverload, Callable[..., Tensor]] = {
    aten.sigmoid.default: _sigmoid,
    aten.silu.default: lambda x: x / x.neg().exp_().add_(1),
    aten.silu_backward.default: _silu_backward,
    aten.softplus.default: _softplus,
    aten.softplus_backward.default: _softplus_backward,
    aten.elu.default: _elu,
    aten.elu_backward.default: _elu_backward,
    aten.leaky_relu.default: lambda x, leak=0.01: torch.where(x > 0, x, x * leak),
    aten.leaky_relu_backward.default: lambda slope, x, leak, _: torch.where(
        x > 0, slope, slope * leak
    ),
    aten._softmax.default: _softmax,
    aten._log_softmax.default: _log_softmax,
    aten._softmax_backward_data.default: _softmax_backward,
    aten._log_softmax_backward_data.default: _log_softmax_backward,
    aten.select_backward.default: _select_backward,
    aten.slice_backward.default: _slice_backward,
}
