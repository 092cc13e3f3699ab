"""The user's own classes and functions, named by a `_target_`."""

import os
import sys
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from inspect import getclosurevars, getsource, isfunction
from pkgutil import resolve_name
from types import CodeType
from typing import Any

from harness.common.errors import InputError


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
    """A hash of a class's or function's own code and constants, to notice that it was edited."""
    return sha256(repr(_essence(target)).encode()).hexdigest()[:12]


def constants(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Those of the `values` that cannot change unnoticed: numbers, text and tuples of them."""

    def is_constant(value: Any) -> bool:
        if isinstance(value, tuple):
            return all(map(is_constant, value))
        return isinstance(value, int | float | str)

    return {name: value for name, value in sorted(values.items()) if is_constant(value)}


def _essence(target: Any) -> Any:
    if isinstance(target, partial):
        return plain(target), _essence(target.func)
    if isinstance(target, CodeType):
        parts = (_essence(each) for each in target.co_consts if isinstance(each, CodeType))
        return target.co_code, target.co_names, constants(dict(enumerate(target.co_consts))), *parts
    try:
        source: Any = getsource(target)
    except (OSError, TypeError):
        # Typed at a prompt, so only the compiled form is left.
        members = [target] if isfunction(target) else getattr(target, "__dict__", {}).values()
        source = plain(target), [_essence(each.__code__) for each in members if isfunction(each)]
    if not isfunction(target):
        return source
    outside = getclosurevars(target)
    return source, constants({**outside.globals, **outside.nonlocals, "": target.__defaults__})
