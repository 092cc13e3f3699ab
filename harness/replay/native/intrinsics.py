"""What Numba lacks for an interpreter: raw memory, foreign calls and the vector kernels.

An instruction is a header and then its operands, the result first, with all strides in bytes:

    header     length, kind, code, three sizes
    operand    address, a stride for each size, a stride for each of the two loops around it
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from harness.replay.native.kernels import CODES, KERNELS, Site

WORD, HEADER, OPERAND = 8, 6, 6  # in bytes, words and words
MOST_OPERANDS = 13  # of BLAS's matrix product
_INT64 = ir.IntType(64)
_intrinsic: Any = intrinsic(prefer_literal=True)


@_intrinsic
def read(_: Any, address: Any) -> Any:
    """The word at an address."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> Any:
        return _word(builder, arguments[0], 0)

    return types.int64(types.int64), build


@_intrinsic
def read_half(_: Any, address: Any) -> Any:
    """The 32-bit integer at an address."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> Any:
        pointer = builder.inttoptr(arguments[0], ir.IntType(32).as_pointer())
        return builder.sext(builder.load(pointer), _INT64)

    return types.int64(types.int64), build


@_intrinsic
def write(_: Any, address: Any, value: Any) -> Any:
    """Store a word."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> None:
        builder.store(arguments[1], builder.inttoptr(arguments[0], _INT64.as_pointer()))

    return types.void(types.int64, types.int64), build


@_intrinsic
def move_bytes(_: Any, target: Any, source: Any, size: Any) -> Any:
    """Copy a constant number of bytes."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> None:
        kind = ir.IntType(8 * size.literal_value).as_pointer()
        target, source = (builder.inttoptr(address, kind) for address in arguments[:2])
        builder.store(builder.load(source, align=1), target, align=1)

    return types.void(types.int64, types.int64, size), build


@_intrinsic
def scratch(_: Any) -> Any:
    """The address of some words on the stack."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> Any:
        return builder.ptrtoint(cgutils.alloca_once(builder, _INT64, MOST_OPERANDS), _INT64)

    return types.int64(), build


@_intrinsic
def call(_: Any, function: Any, pointers: Any) -> Any:
    """Call a C function with the words at `pointers`; it ignores those that it does not take."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_INT64] * MOST_OPERANDS).as_pointer()
        words = [_word(builder, arguments[1], index) for index in range(MOST_OPERANDS)]
        builder.call(builder.inttoptr(arguments[0], kind), words)

    return types.void(types.int64, types.int64), build


@_intrinsic
def run_kernel(_: Any, instruction: Any, addresses: Any) -> Any:
    """The vector kernel that the instruction names; all of them are built into this call."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[Any]) -> None:
        instruction, addresses = arguments
        # Unrolling these loops would double the time to compile them, and gain nothing.
        builder.function.attributes.add("optsize")
        end = builder.append_basic_block()
        switch = builder.switch(_word(builder, instruction, 2), end)
        for key, emit in KERNELS.items():
            builder.position_at_end(block := builder.append_basic_block())
            switch.add_case(CODES[key], block)
            shape = [_word(builder, instruction, 3 + axis) for axis in range(3)]
            operands = range(len(key) - 1)
            starts = [_word(builder, addresses, index) for index in operands]
            strides = [
                [_word(builder, instruction, HEADER + OPERAND * index + axis) for axis in (1, 2, 3)]
                for index in operands
            ]
            emit(Site(builder, shape, starts, strides, key[1:]))
            builder.branch(end)
        builder.position_at_end(end)

    return types.void(types.int64, types.int64), build


def _word(builder: ir.IRBuilder, address: Any, index: int) -> Any:
    address = builder.add(address, _INT64(WORD * index))
    return builder.load(builder.inttoptr(address, _INT64.as_pointer()))
