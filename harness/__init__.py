"""Train small PyTorch networks with several algorithms, measure them and pick one."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.errors import InputError

__all__ = ["InputError"]

# Names load on first use, so that commands which need no torch do not wait for it.
_HOMES = {
    "InputError": "harness.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
