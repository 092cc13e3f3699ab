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


def locate(target: Any, key: str) -> Any:
    """What a dotted name stands for; a class or function stands for itself."""
    if isinstance(target, str):
        try:
            with working_folder_importable():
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
