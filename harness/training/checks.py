"""The checks on what `train` is given."""

from collections.abc import Iterable
from math import isfinite

import torch
from torch import Tensor, nn

from harness.common.errors import InputError


def check_model(model: nn.Module) -> list[Tensor]:
    """The model's trainable parameters, which must share a dtype and a device."""
    if not isinstance(model, nn.Module):
        raise InputError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
    return check_parameters(model.parameters())


def check_parameters(parameters: Iterable[Tensor]) -> list[Tensor]:
    """The trainable ones among them."""
    weights = [weight for weight in parameters if weight.requires_grad]
    if not weights:
        raise InputError("the model has no trainable parameters")
    if any(nn.parameter.is_lazy(weight) for weight in weights):
        raise InputError("the model has lazy layers: call it once on some rows first")
    if len({(weight.dtype, weight.device) for weight in weights}) > 1:
        raise InputError("the model's parameters must all have one dtype and one device")
    if weights[0].dtype not in (torch.float32, torch.float64):
        raise InputError(f"the model must be float32 or float64, not {weights[0].dtype}")
    return weights


def check_rows(x: Tensor, y: Tensor, weight: Tensor, role: str, like: Tensor | None = None) -> None:
    """Refuse rows that do not suit each other, the model's `weight` or the training inputs."""
    for name, tensor in ((f"{role}x", x), (f"{role}y", y)):
        if not isinstance(tensor, Tensor):
            raise InputError(f"{name} must be a torch.Tensor, not {type(tensor).__name__}")
        if tensor.ndim == 0 or tensor.numel() == 0:
            raise InputError(f"{name} has no rows")
        if tensor.device != weight.device:
            raise InputError(f"{name} is on {tensor.device}, but the model on {weight.device}")
        if not _is_finite(tensor):
            raise InputError(f"{name} holds NaN or infinite values")
    if len(x) != len(y):
        raise InputError(f"{role}x has {len(x)} rows, but {role}y has {len(y)}")
    if x.is_floating_point() and x.dtype != weight.dtype:
        raise InputError(f"{role}x is {x.dtype}, but the model is {weight.dtype}")
    if like is not None and x.shape[1:] != like.shape[1:]:
        shapes = f"{tuple(x.shape[1:])}, but x has {tuple(like.shape[1:])}"
        raise InputError(f"{role}x has rows of shape {shapes}")


def _is_finite(tensor: Tensor) -> bool:
    # The extremes show any NaN or infinity, and need no copy of the data.
    return not tensor.is_floating_point() or all(isfinite(end) for end in tensor.detach().aminmax())
