"""The user's own classes and functions, named by a `_target_`."""

import os
import sys
from pkgutil import resolve_name
from typing import Any

from harness.errors import InputError


def locate(target: Any, key: str) -> Any:
    """What a dotted name stands for; a class or function stands for itself.

    Modules in the working folder are found too, though never in place of an installed one.
    """
    if isinstance(target, str):
        if (here := os.getcwd()) not in sys.path:  # noqa: PTH109
            sys.path.append(here)
        try:
            target = resolve_name(target)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{key}: cannot import {target!r}: {error}") from None
    if not callable(target):
        raise InputError(f"{key}: {target!r} is not a class or a function")
    return target
