"""The activations that have a closed form here, each with its derivative."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

aten = torch.ops.aten
# Each takes the inputs x and the activation's settings. Its derivative takes the slope above, x,
# the outputs y and the settings.
_FORMULAS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "Identity": (lambda x: x, lambda slope, x, y: slope),
    "Tanh": (torch.tanh, lambda slope, x, y: aten.tanh_backward(slope, y)),
    "Sigmoid": (torch.sigmoid, lambda slope, x, y: aten.sigmoid_backward(slope, y)),
    "ReLU": (torch.relu, lambda slope, x, y: aten.threshold_backward(slope, y, 0)),
    "LeakyReLU": (
        functional.leaky_relu,
        lambda slope, x, y, leak: aten.leaky_relu_backward(slope, x, leak, False),
    ),
    "ELU": (functional.elu, lambda slope, x, y: slope * (y.clamp_max(0) + 1)),
    "Softsign": (functional.softsign, lambda slope, x, y: slope / (1 + x.abs()).square()),
    "Softplus": (
        functional.softplus,
        lambda slope, x, y, *shape: aten.softplus_backward(slope, x, *shape),
    ),
    "SiLU": (functional.silu, lambda slope, x, y: aten.silu_backward(slope, x)),
    "GELU": (functional.gelu, lambda slope, x, y: aten.gelu_backward(slope, x)),
}


class Activation(NamedTuple):
    """The name of its class in `torch.nn`, and its settings."""

    name: str = "Identity"
    settings: tuple[float, ...] = ()

    def __call__(self, sums: Tensor) -> Tensor:
        return _FORMULAS[self.name][0](sums, *self.settings)

    def backward(self, slope: Tensor, sums: Tensor, outputs: Tensor) -> Tensor:
        """A slope in the outputs as one in the sums."""
        return _FORMULAS[self.name][1](slope, sums, outputs, *self.settings)


IDENTITY = Activation()


def closed_form_of(module: nn.Module) -> Activation | None:
    """The closed form of an activation module, if there is one. A subclass may do anything."""
    name = type(module).__name__
    if name not in _FORMULAS or type(module) is not getattr(nn, name):
        return None
    match module:
        case nn.LeakyReLU():
            return Activation(name, (module.negative_slope,))
        case nn.Softplus():
            return Activation(name, (module.beta, module.threshold))
        case nn.ELU() if module.alpha != 1:
            return None
        case nn.GELU() if module.approximate != "none":
            return None
    return Activation(name)
