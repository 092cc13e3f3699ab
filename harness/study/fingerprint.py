"""Noticing that the user's own code was edited."""

import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dis import Instruction, get_instructions
from functools import partial
from hashlib import sha256
from inspect import getsource, isclass, isfunction, ismethod, ismodule
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from torch import nn

from harness.common.user_code import plain

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


def fingerprint(target: Any) -> str:
    """A hash of a class's or function's code and constants, and of the user's code that it uses."""
    found, essences = [target], []
    for each in found:
        essences.append(_essence(each))
        for part in _parts(each):
            if callable(part) and is_users(part) and not any(part is known for known in found):
                found.append(part)
    return sha256(repr(essences).encode()).hexdigest()[:12]


def constants(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """Those of the `values` that cannot change unnoticed: numbers, text and tuples of them."""

    def is_constant(value: Any) -> bool:
        if isinstance(value, tuple):
            return all(map(is_constant, value))
        return isinstance(value, int | float | str)

    return {name: value for name, value in sorted(values.items()) if is_constant(value)}


def _essence(target: Any) -> Any:
    if isinstance(target, CodeType):
        inner = (_essence(each) for each in target.co_consts if isinstance(each, CodeType))
        return target.co_code, target.co_names, constants(dict(enumerate(target.co_consts))), *inner
    try:
        source: Any = getsource(target.func if isinstance(target, partial) else target)
    except (OSError, TypeError):
        # Typed at a prompt, so only the compiled form is left.
        source = _essence(target.__code__) if isfunction(target) else plain(target)
    if isinstance(target, partial):
        return source, constants(dict(enumerate(target.args))), constants(target.keywords)
    if isinstance(target, nn.Module):  # a loss, whose settings are its attributes
        tensors = {name: each.tolist() for name, each in target.state_dict().items()}
        return source, constants(vars(target)), tensors
    if not isfunction(target):
        return source
    return source, constants(_references(target) | {"": target.__defaults__})


def _parts(target: Any) -> list[Any]:
    """Whatever a function refers to, or a class is made of."""
    if isinstance(target, partial):
        return [target.func, *target.args, *target.keywords.values()]
    if isfunction(target):
        return list(_references(target).values())
    if ismethod(target):
        return [target.__func__, type(target.__self__)]
    if isclass(target):
        members = [
            each.__func__ if isinstance(each, staticmethod | classmethod) else each
            for each in vars(target).values()
        ]
        return [*target.__bases__, *filter(isfunction, members)]
    return [getattr(target, "__wrapped__", type(target))]


def _references(function: FunctionType) -> dict[str, Any]:
    """The values of the outside names in a function, those in the user's modules included."""
    steps = list(_instructions(function.__code__))
    names = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"} - {"__file__"})
    values = {name: function.__globals__[name] for name in names if name in function.__globals__}
    attributes = sorted({step.argval for step in steps if step.opname in _ATTRIBUTE_LOADS})
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            values[name] = cell.cell_contents
    for prefix, module in list(values.items()):
        if ismodule(module) and is_users(module):
            values |= {f"{prefix}.{n}": vars(module)[n] for n in attributes if n in vars(module)}
    return values


def _instructions(code: CodeType) -> Iterator[Instruction]:
    yield from get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def is_users(code: Any) -> bool:
    """Whether this is a module, function or class that is neither installed nor trainpick's."""
    name = code.__name__ if ismodule(code) else str(getattr(code, "__module__", ""))
    file = getattr(sys.modules.get(name), "__file__", None)
    if file is None or name.partition(".")[0] == "harness":
        return name == "__main__"
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_installed and not Path(file).is_relative_to(sysconfig.get_path("stdlib"))
