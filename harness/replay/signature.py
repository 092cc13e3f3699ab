"""When two calls can share a tape: the same code, on tensors that are laid out alike."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from operator import is_
from types import FunctionType, MethodType
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from harness.common.schema import Schema

_CONSTANTS = (type(None), int, float, str, Enum)


def are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two sequences hold the very same objects."""
    return len(first) == len(second) and all(map(is_, first, second))


class Signature:
    """A `key` for all that a tape has baked in, and the storages that it can be pointed to."""

    def __init__(self) -> None:
        self.key: Hashable = None
        self.storages: list[UntypedStorage] = []  # in order of first appearance
        self._places: dict[int, int] = {}

    def unchanged(self) -> AbstractContextManager[object]:
        """Around a recording, which is refused if it changes what the key stands for."""
        return nullcontext()

    def _set_key(self, description: Hashable) -> None:
        self.key = description, torch.get_num_threads(), torch.get_default_dtype()

    def _layout(self, tensor: Tensor) -> Hashable:
        storage = tensor.untyped_storage()
        place = self._places.setdefault(storage._cdata, len(self._places))
        if place == len(self.storages):
            self.storages.append(storage)
        return place, tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()


class ForeignError(Exception):
    """The user's code, or some changeable object, is involved."""


class OwnSignature(Signature):
    """Of trainpick's own functions, which depend on nothing but their arguments."""

    def __init__(self, *values: Any) -> None:
        super().__init__()
        self._set_key(self._describe(values))

    def _describe(self, value: Any) -> Hashable:
        if type(value) is Tensor:
            return self._layout(value)
        if isinstance(value, _CONSTANTS):
            return value
        if isinstance(value, tuple):
            return type(value), *map(self._describe, value)
        if isinstance(value, MethodType):
            return self._describe((value.__func__, value.__self__))
        if (getattr(value, "__module__", None) or "").startswith("harness."):
            if isinstance(value, FunctionType) and value.__closure__ is None:
                return value
            if isinstance(value, Schema):
                unrecorded = getattr(value, "unrecorded", ())
                fields = (each for name, each in vars(value).items() if name not in unrecorded)
                return type(value), *map(self._describe, fields)
        raise ForeignError
