"""Instructions for the few kinds of work that the interpreter does, on tensors of any strides."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.replay.native.instructions import Buffer, Instruction, Operand, Origin, Step, View
from harness.replay.native.interpreter import Kind
from harness.replay.native.intrinsics import WORD
from harness.replay.native.kernels import CODES, FLOATS
from harness.replay.native.routines import fortran_routine, ufunc_loop
from harness.replay.recording import Recording, storage_key

Input = Tensor | float
Axis = tuple[int, list[int]]  # a size, and each tensor's stride along it in bytes
_MOST_UNROLLED = 32


class UnsupportedError(Exception):
    """This call is left to torch."""


class Writer:
    """Appends to `steps`. Tensors only stand for their layouts, and are never read."""

    def __init__(self, recording: Recording) -> None:
        self.steps: list[Step] = []
        self.constants = bytearray()
        self._recording = recording
        self._buffers: dict[int, Buffer] = {}
        self._pool = Buffer(Origin.CONSTANTS)

    def buffers(self) -> list[Buffer]:
        """All that the steps use."""
        return [self._pool, *self._buffers.values()]

    def temporary(self, tensor: Tensor, origin: Origin = Origin.TEMPORARY) -> Tensor:
        """Give a new tensor a place on the tape."""
        self._recording.created[storage_key(tensor)] = tensor
        self._buffers[storage_key(tensor)] = Buffer(origin, tensor.untyped_storage().nbytes())
        return tensor

    def copied(self, tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """A contiguous copy."""
        copy = self.temporary(tensor.new_empty(tensor.shape, dtype=dtype))
        self.copy(copy, tensor)
        return copy

    def view(self, tensor: Tensor) -> View:
        """The tensor as torch is to be given it, which cannot follow a loop's slices."""
        if storage_key(tensor) in self._recording.slices:
            tensor = self.copied(tensor)
        layout = tensor.storage_offset(), tuple(tensor.shape), tensor.stride()
        return View(self._operand(tensor).buffer, tensor.dtype, *layout)  # type: ignore[arg-type]

    def copy(self, out: Tensor, source: Input) -> None:
        """`out.copy_(source)`."""
        if not isinstance(source, Tensor) or source.dtype != out.dtype:
            if _name(out) in FLOATS:
                return self.elementwise("copy", out, source)
            if isinstance(source, Tensor):
                raise UnsupportedError
        elif self._is_same(out, source):
            return None
        return self._move(out, source)

    def elementwise(self, name: str, out: Tensor, *inputs: Input, dtype: Any = None) -> None:
        """A vector kernel, computed in `dtype` or else the result's."""
        dtypes = [dtype or out.dtype] * len(inputs)
        if name in ("copy", "where") and isinstance(inputs[0], Tensor):
            dtypes[0] = inputs[0].dtype
        if (code := CODES.get((name, _name(out), *map(_name, dtypes)))) is None:
            raise UnsupportedError
        given = [self._prepared(out, *pair) for pair in zip(inputs, dtypes, strict=True)]
        axes = _axes([out, *given])
        if axes and axes[-1][1][0] != out.itemsize:
            axes.append((1, [0] * len(axes[-1][1])))
        elif axes:
            for place, (each, stride) in enumerate(zip(given, axes[-1][1][1:], strict=True)):
                if isinstance(each, Tensor) and stride not in (0, each.itemsize):
                    given[place] = self._laid_out_like(out, each)
            axes = _axes([out, *given])
        self._emit(Kind.KERNEL, code, axes, [out, *given], is_elementwise=True)

    def ufunc(self, function: np.ufunc, out: Tensor, *inputs: Input) -> None:
        """One of NumPy's loops."""
        if _name(out) not in (*FLOATS, "int64") or not (loop := ufunc_loop(function, _name(out))):
            raise UnsupportedError
        given = [out, *(self._prepared(out, each, out.dtype) for each in inputs)]
        given.append(self._constant(loop[1]))
        self._emit(Kind.UFUNC, loop[0], _axes(given), given, is_elementwise=True)

    def reduce(self, name: str, out: Tensor, left: Tensor, right: Input = 1.0) -> None:
        """Reduce `left * right` over the axes on which `out` has size one."""
        if _name(out) not in FLOATS or left.dtype != out.dtype:
            raise UnsupportedError
        left = self.copied(left) if self._overlaps(out, left) else left
        given = [out.expand(left.shape), left, self._prepared(left, right, out.dtype, out)]
        axes = _axes(given, leader=1)
        kept = [axis for axis in axes if axis[1][0]]
        if len(axes) == len(kept):
            return self.elementwise("mul", out, left, right)
        if len(axes) > len(kept) + 1:
            raise UnsupportedError
        reduced = next(axis for axis in axes if not axis[1][0])
        if {*reduced[1]} <= {0, out.itemsize}:
            axes, position = [*kept, reduced], "last"
        elif kept and {*kept[-1][1]} <= {0, out.itemsize}:
            axes, position = [*kept[:-1], reduced, kept[-1]], "middle"
        else:
            axes, position = [*kept, reduced, (1, [0, 0, 0])], "middle"
        code = CODES[f"{name} {position}", *[_name(out)] * 3]
        return self._emit(Kind.KERNEL, code, axes, given)

    def fortran(
        self, name: str, out: Tensor, arguments: Sequence[Any], stacked: bool = False
    ) -> None:
        """A routine that takes everything by address; if `stacked`, for each first index."""
        operands = []
        for each in arguments:
            if isinstance(each, Tensor):
                stride = each.stride(0) * each.itemsize if stacked else 0
                operands.append(self._operand(each)._replace(strides=(stride, 0, 0)))
            else:
                operands.append(self._constant(each, out.dtype if type(each) is float else None))
        routine, count = fortran_routine(name, _name(out)), len(out) if stacked else 1
        work = prod(each for each in arguments[:5] if type(each) is int)
        self.steps.append(Instruction(Kind.FORTRAN, routine, (count, 1, work), operands))

    def indexed(self, kind: Kind, out: Tensor, source: Tensor, axis: int, index: Tensor) -> None:
        """Gather from the source's `axis`, or scatter along the result's."""
        if out.dtype != source.dtype or out.itemsize % 4 or index.ndim > 1 or not out.ndim:
            raise UnsupportedError
        if index.dtype not in (torch.int32, torch.int64) or self._overlaps(out, index):
            raise UnsupportedError
        source = self.copied(source) if self._overlaps(out, source) else source
        listed, table = (out, source) if kind is Kind.GATHER else (source, out)
        first = [each.select(axis, 0) for each in (out, source)]
        if listed.shape[axis] != index.numel() or first[0].shape != first[1].shape:
            raise UnsupportedError
        axes, run = _axes(first), out.itemsize
        if axes and axes[-1][1] == [run, run]:
            run *= axes.pop()[0]
        if len(axes) > 1:
            raise UnsupportedError
        runs, between = axes[0] if axes else (1, [0, 0])
        operands = [
            self._operand(each)._replace(strides=(each.stride(axis) * each.itemsize, stride, 0))
            for each, stride in zip((out, source), between, strict=True)
        ]
        strides = index.stride(0) * index.itemsize if index.ndim else 0, 0, index.itemsize
        operands.append(self._operand(index)._replace(strides=strides))
        shape = index.numel(), runs, run
        self.steps.append(Instruction(kind, table.shape[axis], shape, operands))

    def apart_from(self, out: Tensor, tensor: Tensor) -> Tensor:
        """The tensor, or a copy if writing `out` could change it."""
        return self.copied(tensor) if self._overlaps(out, tensor) else tensor

    def _move(self, out: Tensor, source: Input) -> None:
        if out.itemsize not in (1, 4, 8) or out.is_complex():
            raise UnsupportedError
        given = [out, self._prepared(out, source, out.dtype)]
        axes = _axes(given)
        if _name(out) in FLOATS and (not axes or axes[-1][1][0] == out.itemsize):
            if not axes or axes[-1][1][1] in (0, out.itemsize):
                code = CODES["copy", _name(out), _name(out)]
                return self._emit(Kind.KERNEL, code, axes, given, is_elementwise=True)
            # A transposition goes faster with its long axis innermost.
            axes.sort(key=lambda axis: axis[0] >= 16)
        return self._emit(Kind.MOVE, out.itemsize, axes, given)

    def _prepared(
        self, like: Tensor, given: Input, dtype: torch.dtype, out: Tensor | None = None
    ) -> Tensor | Operand:
        """An input in `dtype` and the shape of `like`, which writing the result will not spoil."""
        if not isinstance(given, Tensor):
            return self._constant(given, dtype)
        if given.dtype != dtype:
            given = self.copied(given, dtype)
        try:
            spread = given.expand(like.shape)
        except RuntimeError:
            raise UnsupportedError from None
        if out is None and self._is_same(like, spread):
            return spread
        return self.apart_from(like if out is None else out, given).expand(like.shape)

    def _laid_out_like(self, out: Tensor, tensor: Tensor) -> Tensor:
        copy = self.temporary(torch.empty_like(out, dtype=tensor.dtype))
        self._move(copy, tensor)
        return copy

    def _emit(
        self,
        kind: Kind,
        code: int,
        axes: list[Axis],
        given: Sequence[Tensor | Operand],
        is_elementwise: bool = False,
    ) -> None:
        repeats_a_place = any(size > 1 and not strides[0] for size, strides in axes)
        if len(axes) > 4 or (repeats_a_place and (is_elementwise or kind is Kind.MOVE)):
            raise UnsupportedError
        # An instruction has three axes, so a fourth takes one for each of its indices.
        (count, steps), *axes = [(1, [0] * len(given))] * (4 - len(axes)) + axes
        if count > _MOST_UNROLLED:
            raise UnsupportedError
        shape, strides = zip(*axes, strict=True)
        operands = [
            self._operand(each)._replace(strides=own) if isinstance(each, Tensor) else each
            for each, own in zip(given, zip(*strides, strict=True), strict=True)
        ]
        for index in range(count):
            if index:
                pairs = zip(operands, steps, strict=True)
                operands = [each._replace(offset=each.offset + step) for each, step in pairs]
            self.steps.append(
                Instruction(kind, code, shape, operands, is_elementwise and count == 1)
            )

    def _operand(self, tensor: Tensor) -> Operand:
        key, offset = storage_key(tensor), int(tensor.storage_offset()) * tensor.itemsize
        if key in self._recording.slices:
            stack = self._recording.slices[key][1]
            start = self._operand(stack)
            return Operand(
                start.buffer, start.offset + offset, (0, 0, 0), stack.stride(0) * stack.itemsize
            )
        if key not in self._buffers:
            storage = tensor.untyped_storage()
            is_outside = key not in self._recording.created
            origin = Origin.OUTSIDE if is_outside else Origin.TEMPORARY
            self._buffers[key] = Buffer(origin, storage.nbytes(), storage if is_outside else None)
        return Operand(self._buffers[key], offset)

    def _constant(self, value: Any, dtype: torch.dtype | None = None) -> Operand:
        """A number in `dtype`; without one, a word that holds an integer or a letter."""
        if dtype is None:
            raw = value.encode() if isinstance(value, str) else value.to_bytes(WORD, "little")
        else:
            try:
                with np.errstate(over="ignore"):
                    raw = np.array(value, _name(dtype)).tobytes()
            except (TypeError, ValueError, OverflowError):
                raise UnsupportedError from None
        self.constants += raw.ljust(WORD, b"\0")
        return Operand(self._pool, len(self.constants) - WORD)

    def _is_same(self, a: Tensor, b: Tensor) -> bool:
        alike = a.dtype == b.dtype and a.shape == b.shape and self._operand(a) == self._operand(b)
        return alike and all(strides[0] == strides[1] for _, strides in _axes([a, b]))

    def _overlaps(self, a: Tensor, b: Tensor) -> bool:
        first, second = self._operand(a), self._operand(b)
        if first.buffer is not second.buffer:
            return False
        apart = first.offset + _span(a) <= second.offset or second.offset + _span(b) <= first.offset
        return bool(first.turn_stride or second.turn_stride) or not apart


def _axes(given: Sequence[Tensor | Operand], leader: int = 0) -> list[Axis]:
    """The axes of tensors of one shape, in the leader's order in memory, and merged if may be."""
    first = given[leader]
    assert isinstance(first, Tensor)
    columns = [
        [stride * each.itemsize for stride in each.stride()]
        if isinstance(each, Tensor)
        else [0] * first.ndim
        for each in given
    ]
    axes = [(size, [*own]) for size, *own in zip(first.shape, *columns, strict=True) if size > 1]
    merged: list[Axis] = []
    for size, strides in sorted(axes, key=lambda axis: -axis[1][leader]):
        if merged and merged[-1][1] == [size * stride for stride in strides]:
            size *= merged.pop()[0]
        merged.append((size, strides))
    return merged


def _span(tensor: Tensor) -> int:
    reach = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    return (reach + 1) * tensor.itemsize


def _name(typed: Tensor | torch.dtype) -> str:
    return str(typed.dtype if isinstance(typed, Tensor) else typed).removeprefix("torch.")
