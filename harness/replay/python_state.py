"""The Python state that a user's code can reach, which a tape has baked in.

The walk knows a short list of things. Anything else that the code names, such as a clock, a file
or NumPy's random numbers, could change unseen, and so keeps the function eager.
"""

import dis
import enum
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from operator import call, is_
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from weakref import ReferenceType

import numpy as np
import torch
from torch import Tensor, nn

from harness.replay.hazards import NotReplayableError
from harness.replay.signature import Signature

_CONSTANTS = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, type(...), enum.Enum),
    *(np.generic, np.ufunc, torch.dtype, torch.device, torch.layout, torch.memory_format),
    *(torch._ops.OpOverload, torch._ops.OpOverloadPacket),
)
_LIBRARIES = frozenset(
    [
        "abc",
        "builtins",
        "collections",
        "contextlib",
        "dataclasses",
        "functools",
        "harness",
        "itertools",
        "math",
        "operator",
        "_operator",
        "pydantic",
        "torch",
        "typing",
    ]
)
_EFFECTS = frozenset(
    ["print", "open", "input", "eval", "exec", "globals", "vars", "breakpoint", "__import__"]
)
_MOST_OBJECTS = 20_000


class PythonState(Signature):
    """A snapshot of every attribute, global variable and container that `roots` lead to."""

    def __init__(self, roots: Any) -> None:
        super().__init__()
        self._trace: list[Any] = []  # what the walk met, which copies of a module share
        self._views: list[Iterable[Any]] = []  # of containers, and so always up to date
        self._readers: list[Callable[[], Any]] = []
        self._undo: list[Callable[[], Any]] = []
        self._tensors: list[Tensor] = []
        self._seen: dict[int, tuple[Any, int, str | None]] = {}
        self._names: set[str] = set()  # that the user's code mentions
        self._doubts: dict[str, str] = {}  # attributes that matter only if they are mentioned
        hooks = [each for name, each in vars(nn.modules.module).items() if name.endswith("_hooks")]
        doubt = self._visit((roots, *hooks))
        named = self._doubts if "getattr" in self._names else self._names & self._doubts.keys()
        if doubt := doubt or min((self._doubts[name] for name in named), default=None):
            raise NotReplayableError(f"it uses {doubt}")
        self._objects, self._layouts = self._now()
        self._set_key(tuple(self._trace))

    def has_changed(self) -> bool:
        """Whether anything is now another object, or any tensor lies elsewhere."""
        objects, layouts = self._now()
        same = len(objects) == len(self._objects) and all(map(is_, objects, self._objects))
        return not (same and layouts == self._layouts)

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Changes are undone, since the call that was recorded is yet to be made."""
        try:
            yield
        finally:
            if has_changed := self.has_changed():
                for undo in self._undo:
                    undo()
        if has_changed:
            raise NotReplayableError("it changes Python objects as it runs")

    def _now(self) -> tuple[list[Any], list[Any]]:
        objects = [*chain.from_iterable(self._views), *map(call, self._readers)]
        return objects, [(each.data_ptr(), each.requires_grad) for each in self._tensors]

    def _visit(self, value: Any) -> str | None:
        """Watch `value`, and name anything in it that cannot be watched."""
        if isinstance(value, _CONSTANTS):
            # By their text, as -0.0 equals 0.0 and a slice has no hash.
            is_exact = isinstance(value, str | int | None)
            self._trace += type(value), value if is_exact else repr(value)
            return None
        if id(value) in self._seen:
            self._trace.append(self._seen[id(value)][1])
        elif (number := len(self._seen)) > _MOST_OBJECTS:
            return "too many Python objects"
        else:
            self._trace.append(type(value))
            self._seen[id(value)] = value, number, None
            self._seen[id(value)] = value, number, self._watch(value)
        return self._seen[id(value)][2]

    def _visit_all(self, values: Iterable[Any]) -> str | None:
        return min(filter(None, map(self._visit, list(values))), default=None)

    def _watch(self, value: Any) -> str | None:
        match value:
            case Tensor() if (
                type(value) in (Tensor, nn.Parameter) and value.layout is torch.strided
            ):
                self._tensors.append(value)
                self._trace += self._layout(value), value.requires_grad
                self._readers.append(partial(getattr, value, "_backward_hooks"))
                return self._visit(value._backward_hooks)
            case dict() | list() | set() | deque():
                self._watch_container(value)
                return self._visit_all(value.values() if isinstance(value, dict) else value)
            case tuple() | frozenset():
                self._trace.append(len(value))
                return self._visit_all([*value, type(value)])
            case FunctionType():
                return self._watch_function(value)
            case MethodType() | staticmethod() | classmethod():
                return self._visit_all([value.__func__, getattr(value, "__self__", None)])
            case property():
                return self._visit_all([value.fget, value.fset])
            case ReferenceType():
                return self._visit(value())
            case partial():
                return self._visit_all([value.func, value.args, value.keywords])
            case type():
                self._trace.append(value)
                return self._watch_class(value)
            case ModuleType():
                self._trace.append(value)
                return None if _is_library(value.__name__) else f"the module {value.__name__}"
            case BuiltinFunctionType() if _is_library(value.__module__):
                self._trace.append(value)
                return value.__name__ if value.__name__ in _EFFECTS else None
        if getattr(value, "__module__", None) == "numpy" and callable(value):
            self._trace.append(value)
            return None
        is_compiled = type(value).__module__.startswith(("torch.jit", "torch._dynamo"))
        if is_compiled or isinstance(value, Tensor) or not hasattr(value, "__dict__"):
            return getattr(value, "__qualname__", f"a {type(value).__name__}")
        return self._watch_instance(value)

    def _watch_container(self, container: Any) -> None:
        self._views.append(container)
        self._trace.append(tuple(container) if isinstance(container, dict) else len(container))
        if isinstance(container, dict) and container:
            self._views.append(container.values())
        self._undo.append(partial(_refill, container, container.copy()))

    def _watch_variable(self, read: Callable[[], Any], write: Callable[[Any], Any]) -> Any:
        self._readers.append(read)
        self._undo.append(partial(write, value := read()))
        return value

    def _watch_instance(self, instance: Any) -> str | None:
        self._watch_container(attributes := vars(instance))
        if _is_library(type(instance).__module__):
            return self._visit_all(attributes.values())
        return self._visit_attributes(attributes) or self._visit(type(instance))

    def _watch_class(self, kind: type) -> str | None:
        if _is_library(kind.__module__):
            return None
        members = {name: each for name, each in vars(kind).items() if name != "__init__"}
        for name, member in members.items():
            if not name.startswith("__"):
                self._watch_variable(partial(vars(kind).get, name), partial(setattr, kind, name))
            # Python calls special methods, and a library those that replace its own.
            is_method = isinstance(member, FunctionType | staticmethod | classmethod)
            if is_method and (
                name.startswith("__") or any(hasattr(b, name) for b in kind.__bases__)
            ):
                self._names.add(name)
        return self._visit_attributes(members) or self._visit_all(kind.__bases__)

    def _visit_attributes(self, attributes: dict[str, Any]) -> str | None:
        """torch's own code reads a module's private attributes, unmentioned."""
        doubts = {name: self._visit(value) for name, value in list(attributes.items())}
        self._doubts |= {name: doubt for name, doubt in doubts.items() if doubt}
        return min(filter(None, map(doubts.get, _module_attributes())), default=None)

    def _watch_function(self, function: FunctionType) -> str | None:
        self._trace.append(function.__code__)
        reached = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            read = partial(_contents, cell)
            reached.append(self._watch_variable(read, partial(setattr, cell, "cell_contents")))
        scope = function.__globals__
        if _is_library(scope.get("__name__")):
            return self._visit_all(reached)
        names, variables, effect = _names_in(function.__code__)
        self._names |= names
        reached += self._variables(scope, variables, names, set())
        return self._visit_all(reached) or effect

    def _variables(
        self, scope: dict[str, Any], wanted: Iterable[str], names: frozenset[str], met: set[str]
    ) -> Iterator[Any]:
        """The values of some global variables; of a module among them, the attributes named."""
        for name in sorted(scope.keys() & wanted):
            self._trace.append(name)
            value = self._watch_variable(partial(scope.get, name), partial(scope.__setitem__, name))
            if not isinstance(value, ModuleType) or _is_library(value.__name__):
                yield value
            elif value.__name__ not in met:
                met.add(value.__name__)
                yield from self._variables(vars(value), names, names, met)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _contents(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None


def _refill(container: Any, contents: Any) -> None:
    if container or contents:
        container.clear()
        (container.extend if isinstance(container, list | deque) else container.update)(contents)


@cache
def _module_attributes() -> tuple[str, ...]:
    return tuple(vars(nn.Module()))


@cache
def _names_in(code: CodeType) -> tuple[frozenset[str], frozenset[str], str | None]:
    """All the names in some code, the global ones, and any that has an effect of its own."""
    names = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    instructions = list(dis.get_instructions(code))
    variables = {each.argval for each in instructions if each.opname.endswith("_GLOBAL")}
    imports = {each.argval for each in instructions if each.opname == "IMPORT_NAME"}
    effects = (variables & _EFFECTS) | {name for name in imports if not _is_library(name)}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_names, inner_variables, effect = _names_in(inner)
            names, variables = names | inner_names, variables | inner_variables
            effects |= {effect} - {None}
    return frozenset(names), frozenset(variables), min(effects, default=None)
