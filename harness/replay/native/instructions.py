"""Instructions for the interpreter, while their memory has no addresses yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import torch
from torch import UntypedStorage
from torch._ops import OpOverload

from harness.replay.native.interpreter import Kind


class Origin(Enum):
    """Whose memory a buffer is."""

    TEMPORARY = auto()  # part of the work space
    OUTSIDE = auto()  # an argument's, or that of a tensor which the function reached by itself
    CONSTANTS = auto()
    RESULT = auto()


@dataclass(eq=False)
class Buffer:
    """A storage."""

    origin: Origin
    size: int = 0
    storage: UntypedStorage | None = None  # if it is outside


class Operand(NamedTuple):
    """A place in a buffer, and how it moves, all in bytes."""

    buffer: Buffer
    offset: int
    strides: tuple[int, ...] = (0, 0, 0)
    turn_stride: int = 0  # with each turn of the recorded loop
    tile_stride: int = 0  # with each tile of a long vector


class Instruction(NamedTuple):
    """The first operand is the result."""

    kind: Kind
    code: int
    shape: tuple[int, ...]
    operands: Sequence[Operand]
    is_elementwise: bool = False  # so that the result may take an input's place


class View(NamedTuple):
    """A tensor in a buffer, for a call that is left to torch."""

    buffer: Buffer
    dtype: torch.dtype
    offset: int  # like the strides, in elements
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class TorchCall(NamedTuple):
    """An operation on views. `results` are copied out, unless None."""

    operation: OpOverload
    arguments: Sequence[Any]
    keywords: Mapping[str, Any]
    results: Sequence[View | None]


class Repeat(NamedTuple):
    """A recorded loop, or with `is_tiled` a loop over the tiles of long vectors."""

    turns: int
    body: list["Step"]
    is_tiled: bool = False


Step = Instruction | TorchCall | Repeat


def buffers_of(value: Any) -> Iterator[Buffer]:
    """The buffers that some steps use, each as often as it is used."""
    if isinstance(value, Operand | View):
        yield value.buffer
    elif isinstance(value, Instruction):
        yield from (operand.buffer for operand in value.operands)
    elif isinstance(value, tuple | list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from buffers_of(each)
