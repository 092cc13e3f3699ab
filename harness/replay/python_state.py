"""The Python state that a user's code can reach, which a tape has baked in.

The walk knows a short list of things. Anything else that the code names, such as a clock, a file
or NumPy's random numbers, could change unseen, and so keeps the function eager.
"""

import enum
from collections import defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from operator import call
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple, NoReturn
from weakref import ReferenceType

import numpy as np
import torch
from torch import Tensor, nn

from harness.replay.hazards import NotReplayableError, check_tensor
from harness.replay.mentions import (
    BY_ANY_NAME,
    CONSTRUCTORS,
    EFFECTS,
    implied_names,
    is_library,
    mentions_of,
)
from harness.replay.signature import Signature, are_same

_CONSTANTS = (
    *(type(None), bool, int, float, complex, str, bytes, range, slice, type(...), enum.Enum),
    *(np.generic, np.ufunc, torch.dtype, torch.device, torch.layout, torch.memory_format),
    *(torch._ops.OpOverload, torch._ops.OpOverloadPacket),
    *(MemberDescriptorType, type(vars(namedtuple("Fields", "first"))["first"])),
)
_MOST_OBJECTS = 20_000


class _Name(NamedTuple):
    text: str
    is_global: bool = False


class PythonState(Signature):
    """A snapshot of every attribute, global variable and container that `roots` lead to.

    An attribute of the user's object, class or module is followed once some code mentions it.
    """

    def __init__(self, roots: Any) -> None:
        super().__init__()
        self._trace: list[Any] = []  # what the walk met, which copies of a module share
        self._views: list[Iterable[Any]] = []  # of containers, and so always up to date
        self._readers: list[Callable[[], Any]] = []
        self._undo: list[Callable[[], Any]] = []
        self._tensors: list[Tensor] = []
        self._seen: dict[int, tuple[Any, int]] = {}
        self._classes: set[type] = set()
        self._mentioned: set[str] = set()  # by the user's code
        self._implied: set[str] = set()  # by the libraries', which reads no module of the user's
        self._waiting: defaultdict[_Name, list[Callable[[], Any]]] = defaultdict(list)
        hooks = [each for name, each in vars(nn.modules.module).items() if name.endswith("_hooks")]
        self._visit((roots, *hooks))
        while due := sorted(filter(self._is_mentioned, self._waiting)):
            for name in due:
                for follow in self._waiting.pop(name):
                    follow()
        self._objects, self._layouts = self._now()
        self._set_key(tuple(self._trace))

    def has_changed(self) -> bool:
        """Whether anything is now another object, or any tensor lies elsewhere."""
        objects, layouts = self._now()
        return not (are_same(objects, self._objects) and layouts == self._layouts)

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

    def _is_mentioned(self, name: _Name) -> bool:
        if name.text in self._mentioned or (name.text in self._implied and not name.is_global):
            return True
        return not (name.text.startswith("__") or BY_ANY_NAME.isdisjoint(self._mentioned))

    def _visit(self, *values: Any) -> None:
        for value in values:
            if isinstance(value, _CONSTANTS):
                # By their text, as -0.0 equals 0.0 and a slice has no hash.
                is_exact = isinstance(value, str | int | None)
                self._trace += type(value), value if is_exact else repr(value)
                if isinstance(value, enum.Enum):
                    self._watch_class(type(value))
            elif id(value) in self._seen:
                self._trace.append(self._seen[id(value)][1])
            elif len(self._seen) > _MOST_OBJECTS:
                _refuse("too many Python objects")
            else:
                self._trace.append(type(value))
                self._seen[id(value)] = value, len(self._seen)
                self._watch(value)

    def _watch(self, value: Any) -> None:
        match value:
            case Tensor():
                self._watch_tensor(value)
            case dict() | list() | set() | deque() | tuple() | frozenset():
                self._watch_collection(value)
            case _ if _is_pure_routine(value):
                self._trace.append(value)
            case FunctionType():
                self._watch_function(value)
            case MethodType() | staticmethod() | classmethod():
                self._visit(value.__func__, getattr(value, "__self__", None))
            case property():
                self._visit(value.fget, value.fset)
            case ReferenceType():
                self._visit(value())
            case partial():
                self._visit(value.func, value.args, value.keywords)
            case ModuleType():
                self._trace.append(value)
                if not is_library(value.__name__):
                    self._watch_namespace(value)
            case type():  # at hand as a value, so it may be called
                self._watch_class(value)
                for kind in value.__mro__:
                    if not is_library(kind.__module__):
                        self._visit(*map(vars(kind).get, CONSTRUCTORS))
            case _ if _hides_state(value):
                _refuse(getattr(value, "__qualname__", f"a {type(value).__name__}"))
            case _:
                self._watch_instance(value)

    def _watch_tensor(self, tensor: Tensor) -> None:
        check_tensor(tensor)
        self._tensors.append(tensor)
        self._trace += self._layout(tensor), tensor.requires_grad
        self._readers.append(partial(getattr, tensor, "_backward_hooks"))
        self._visit(tensor._backward_hooks)
        self._watch_attributes(vars(tensor))
        if tensor.is_leaf:
            read, write = partial(getattr, tensor, "grad"), partial(setattr, tensor, "grad")
            self._once_mentioned(_Name("grad"), self._watch_variable, read, write)

    def _watch_collection(self, collection: Any) -> None:
        if isinstance(collection, tuple | frozenset):
            self._trace.append(len(collection))
        else:
            self._watch_container(collection)
        self._visit(*collection, *(collection.values() if isinstance(collection, dict) else ()))
        if not is_library(type(collection).__module__):
            self._watch_instance(collection)

    def _watch_container(self, container: Any) -> None:
        self._views.append(container)
        self._trace.append(len(container))
        contents = dict(container) if isinstance(container, dict) else list(container)
        if isinstance(container, dict) and container:
            self._views.append(container.values())
        self._undo.append(partial(_refill, container, contents))

    def _watch_variable(self, read: Callable[[], Any], write: Callable[[Any], Any]) -> None:
        self._readers.append(read)
        value = read()
        self._undo.append(lambda: read() is value or write(value))
        self._visit(value)

    def _once_mentioned(self, name: _Name, follow: Callable[..., None], *arguments: Any) -> None:
        def trace_and_follow() -> None:
            self._trace += name, place
            follow(*arguments)

        place = len(self._trace)  # tells whose attribute it is
        self._waiting[name].append(trace_and_follow)

    def _watch_instance(self, instance: Any) -> None:
        kind = type(instance)
        self._watch_class(kind)
        self._watch_attributes(getattr(instance, "__dict__", {}), is_library(kind.__module__))
        for slot in _slots(kind):
            read = partial(_unless_empty, slot.__get__, instance)
            self._watch_variable(read, partial(slot.__set__, instance))

    def _watch_attributes(self, attributes: dict[str, Any], are_all_used: bool = False) -> None:
        self._watch_container(attributes)
        self._trace.append(tuple(attributes))
        for name, value in list(attributes.items()):
            if are_all_used or name in self._implied or isinstance(value, _CONSTANTS):
                self._trace.append(name)
                self._visit(value)
            else:
                self._once_mentioned(_Name(name), self._visit, value)

    def _watch_class(self, kind: type) -> None:
        self._trace.append(kind)
        if kind not in self._classes:
            self._classes.add(kind)
            self._implied |= implied_names(kind)
            if not is_library(kind.__module__):
                self._watch_namespace(kind)
                for base in kind.__bases__:
                    self._watch_class(base)

    def _watch_namespace(self, owner: type | ModuleType) -> None:
        members, is_module = vars(owner), isinstance(owner, ModuleType)
        for name in members.keys() - CONSTRUCTORS:
            read, write = partial(members.get, name), partial(setattr, owner, name)
            self._once_mentioned(_Name(name, is_module), self._watch_variable, read, write)

    def _watch_function(self, function: FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        self._trace.append(code)
        self._visit(function.__defaults__, function.__kwdefaults__, vars(function))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":  # which only serves `super`
                read = partial(_unless_empty, getattr, cell, "cell_contents")
                self._watch_variable(read, partial(setattr, cell, "cell_contents"))
        if is_library(scope.get("__name__")):
            return
        mentions = mentions_of(code)
        if mentions.effects:
            _refuse(min(mentions.effects))
        self._mentioned |= mentions.names
        for name in sorted(scope.keys() & mentions.variables):
            self._trace.append(name)
            self._watch_variable(partial(scope.get, name), partial(scope.__setitem__, name))


def _refuse(what: str) -> NoReturn:
    raise NotReplayableError(f"it uses {what}")


def _is_pure_routine(value: Any) -> bool:
    if isinstance(value, MethodDescriptorType | WrapperDescriptorType):
        return is_library(value.__objclass__.__module__)
    if isinstance(value, BuiltinFunctionType) and is_library(value.__module__):
        return value.__name__ not in EFFECTS
    if value is tuple.__new__ or value is object.__new__:
        return True
    return getattr(value, "__module__", None) == "numpy" and callable(value)


def _hides_state(value: Any) -> bool:
    kind = type(value)
    if kind.__module__.startswith(("torch.jit", "torch._dynamo")) or hasattr(kind, "cache_info"):
        return True
    return not (hasattr(value, "__dict__") or _slots(kind))


def _slots(kind: type) -> list[MemberDescriptorType]:
    members = (vars(each).values() for each in kind.__mro__ if vars(each).get("__slots__"))
    return [each for each in chain(*members) if isinstance(each, MemberDescriptorType)]


def _unless_empty(read: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return read(*arguments)
    except (AttributeError, ValueError):  # a slot or a cell that is not assigned yet
        return None


def _refill(container: Any, contents: Any) -> None:
    now, before = (
        [*each, *each.values()] if isinstance(each, dict) else [*each]
        for each in (container, contents)
    )
    if not are_same(now, before):
        container.clear()
        (container.extend if isinstance(container, list | deque) else container.update)(contents)
