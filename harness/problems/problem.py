"""A problem of the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.common.errors import InputError
from harness.common.user_code import plain

if TYPE_CHECKING:
    from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True, repr=False)
class Problem:
    """`model()` builds a network, anew for each repeat. The other three are functions of it.

    It is trained on `loss` or on `residuals`, as `minimize` takes them, and then judged by `error`,
    a number from zero up that becomes the study's EPR.
    """

    model: Callable[[], "nn.Module"]
    error: Callable[[Any], Any]
    loss: Callable[[Any], "Tensor"] | None = None
    residuals: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if (self.loss is None) == (self.residuals is None):
            raise InputError("a Problem needs either loss or residuals")
        if hasattr(self.model, "state_dict") and not isinstance(self.model, type):
            raise InputError("model must be a function that builds the module anew for each repeat")
        for name, function in self.functions().items():
            if not callable(function):
                raise InputError(f"a Problem's {name} must be a function, not {function!r}")

    def functions(self) -> dict[str, Any]:
        """The three that are given, by name."""
        unused = "loss" if self.loss is None else "residuals"
        return {name: function for name, function in vars(self).items() if name != unused}

    def __repr__(self) -> str:
        names = {key: plain(getattr(f, "func", f)) for key, f in self.functions().items()}
        return f"Problem({', '.join(f'{key}={name}' for key, name in names.items())})"
