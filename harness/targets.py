"""The user's own classes and functions, named by a `_target_`."""

import os
import sys
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from inspect import getsource, isfunction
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


def plain(value: Any) -> Any:
    """Settings as data for YAML and JSON, with classes and functions as their dotted names."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, partial):
        return f"{plain(value.func)} with {plain(value.args)} and {plain(value.keywords)}"
    if callable(value):
        named = value if hasattr(value, "__qualname__") else type(value)
        return f"{named.__module__}.{named.__qualname__}"
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def fingerprint(target: Any) -> str:
    """A hash of a class's or function's own code, to notice that it was edited."""
    try:
        code = getsource(target)
    except (OSError, TypeError):
        # Typed at a prompt, so only the compiled form is left.
        code = repr(target.__code__.co_code) if isfunction(target) else plain(target)
    return sha256(code.encode()).hexdigest()[:12]
