"""The user's own classes and functions, named by a `_target_`."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from harness.common.errors import InputError

_PATH_LOCK = Lock()


@contextmanager
def working_folder_importable() -> Iterator[None]:
    """Meanwhile modules in the working folder are found, though never before an installed one."""
    with _PATH_LOCK:
        sys.path.append(here := os.getcwd())  # noqa: PTH109, as `is` needs a new string
    try:
        yield
    finally:
        with _PATH_LOCK:
            sys.path[:] = [entry for entry in sys.path if entry is not here]


def imported(target: Any, key: str) -> Any:
    """What a dotted name stands for; anything else stands for itself."""
    try:
        with working_folder_importable():
            return resolve_name(target) if isinstance(target, str) else target
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}: cannot import {target!r}: {error}") from None


def locate(target: Any, key: str) -> Any:
    """A class or function, which may be given by its dotted name."""
    if not callable(target := imported(target, key)):
        raise InputError(f"{key}: this {type(target).__name__} object is not a class or a function")
    return target


def instantiate(value: Any, key: str) -> Any:
    """Build nested `_target_`s as Hydra does, in workers that do not import it."""
    if isinstance(value, list | tuple):
        return type(value)(instantiate(each, key) for each in value)
    if not (isinstance(value, Mapping) and "_target_" in value):
        return value
    keywords = {name: instantiate(each, key) for name, each in value.items()}
    return locate(keywords.pop("_target_"), key)(*keywords.pop("_args_", ()), **keywords)


def plain(value: Any) -> Any:
    """Settings as data for YAML and JSON, with classes and functions as their dotted names."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, partial):
        return f"<a partial of {plain(value.func)}: {plain(value.args)}, {plain(value.keywords)}>"
    if callable(value):
        if not hasattr(value, "__qualname__"):
            return f"<an instance of {plain(type(value))}>"
        return f"{value.__module__}.{value.__qualname__}"
    if hasattr(value, "tolist"):
        return value.tolist()
    return value if value is None or isinstance(value, str | int | float) else repr(value)
