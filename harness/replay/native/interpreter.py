"""The one compiled function, which walks through instructions given as integers.

Nothing here depends on a shape, so it is compiled once for a machine, and then cached.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba

from harness.replay.native.intrinsics import (
    HEADER,
    OPERAND,
    WORD,
    call,
    move_bytes,
    read,
    read_half,
    run_kernel,
    scratch,
    write,
)

_jit: Any = numba.njit
_compiled = _jit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Kind(IntEnum):
    """What an instruction does, and what its code then is."""

    KERNEL = 0  # one of the vector kernels, by its number
    UFUNC = 1  # NumPy's inner loop for a function of one or two inputs, by its address
    FORTRAN = 2  # a BLAS or LAPACK routine, by its address, once for each of the first size
    MOVE = 3  # a copy between any strides, of elements of so many bytes
    GATHER = 4  # a copy whose source's first index, below the code, is read from a third operand
    SCATTER = 5  # the same for the result's first index
    REPEAT = 6  # go back by the second size, until the loop of this depth has run the first


@_compiled
def _at(words: int, index: int) -> int:
    return read(words + WORD * index)


@_compiled
def _strides(instruction: int, operand: int) -> tuple[int, int, int]:
    start = instruction + WORD * (HEADER + OPERAND * operand)
    return _at(start, 1), _at(start, 2), _at(start, 3)


@_compiled
def _ufunc(instruction: int, addresses: int, operands: int) -> None:
    """NumPy's loops take the inputs first, and a pointer to their own data last."""
    pointers, strides, arguments = scratch(), scratch(), scratch()
    arrays = operands - 1
    write(arguments, pointers)
    write(arguments + WORD, instruction + 5 * WORD)
    write(arguments + 2 * WORD, strides)
    write(arguments + 3 * WORD, read(_at(addresses, arrays)))
    for i in range(_at(instruction, 3)):
        for j in range(_at(instruction, 4)):
            for operand in range(arrays):
                first, second, last = _strides(instruction, operand)
                place = WORD * (operand - 1 if operand else arrays - 1)
                write(pointers + place, _at(addresses, operand) + i * first + j * second)
                write(strides + place, last)
            call(_at(instruction, 2), arguments)


@_compiled
def _fortran(instruction: int, addresses: int, operands: int) -> None:
    for _ in range(_at(instruction, 3)):
        call(_at(instruction, 2), addresses)
        for operand in range(operands):
            following = _at(addresses, operand) + _strides(instruction, operand)[0]
            write(addresses + WORD * operand, following)


@_compiled
def _move(instruction: int, addresses: int) -> None:
    size, to, of = _at(instruction, 2), _strides(instruction, 0), _strides(instruction, 1)
    planes, lines, count = _at(instruction, 3), _at(instruction, 4), _at(instruction, 5)
    for i in range(planes):
        for j in range(lines):
            target = _at(addresses, 0) + i * to[0] + j * to[1]
            source = _at(addresses, 1) + i * of[0] + j * of[1]
            for k in range(count):
                if size == 4:
                    move_bytes(target + k * to[2], source + k * of[2], 4)
                elif size == 8:
                    move_bytes(target + k * to[2], source + k * of[2], 8)
                else:
                    move_bytes(target + k * to[2], source + k * of[2], 1)


@_compiled
def _move_run(target: int, source: int, size: int) -> None:
    """Copy at least eight bytes, in the largest pieces that fit; the last may overlap."""
    if size >= 32:
        for start in range(0, size - 32, 32):
            move_bytes(target + start, source + start, 32)
        move_bytes(target + size - 32, source + size - 32, 32)
    elif size >= 16:
        move_bytes(target, source, 16)
        move_bytes(target + size - 16, source + size - 16, 16)
    else:
        move_bytes(target, source, 8)
        move_bytes(target + size - 8, source + size - 8, 8)


@_compiled
def _move_indexed(instruction: int, addresses: int, gathers: bool) -> bool:
    """Here the last size is a run's bytes, and the indices' last stride is their width."""
    limit, to, of = _at(instruction, 2), _strides(instruction, 0), _strides(instruction, 1)
    count, runs, size = _at(instruction, 3), _at(instruction, 4), _at(instruction, 5)
    result, table, indices = _at(addresses, 0), _at(addresses, 1), _at(addresses, 2)
    stride, _, width = _strides(instruction, 2)
    for j in range(runs):
        for i in range(count):
            place = indices + i * stride
            index = read(place) if width == WORD else read_half(place)
            if index < 0 or index >= limit:
                return False
            target = result + (i if gathers else index) * to[0] + j * to[1]
            source = table + (index if gathers else i) * of[0] + j * of[1]
            if size == 4:
                move_bytes(target, source, 4)
            else:
                _move_run(target, source, size)
    return True


@cache
def interpreter() -> Callable[[int, int, int], bool]:
    """`run(start, end, turn)`: False if an index was out of range. `turn` is the outer loop's."""
    return _dispatcher().get_overload(_dispatcher().signatures[0])  # which checks no types


@cache
def _dispatcher() -> Any:
    # Numba's cache notices changes to this file and to `run`'s closure, but not to other files.
    folder = Path(__file__).parent
    sources = b"".join(
        (folder / name).read_bytes() for name in ("intrinsics.py", "kernels.py", "vectors.py")
    )
    version = sha256(sources).hexdigest()

    def run(instruction: int, end: int, turn: int) -> bool:
        addresses, tile = scratch(), 0
        while instruction < end:
            length, kind = _at(instruction, 0), _at(instruction, 1)
            operands = (length - HEADER) // OPERAND
            for operand in range(operands):
                start = instruction + WORD * (HEADER + OPERAND * operand)
                address = _at(start, 0) + turn * _at(start, 4) + tile * _at(start, 5)
                write(addresses + WORD * operand, address)
            if kind == Kind.KERNEL:
                run_kernel(instruction, addresses)
            elif kind == Kind.FORTRAN:
                _fortran(instruction, addresses, operands)
            elif kind == Kind.UFUNC:
                _ufunc(instruction, addresses, operands)
            elif kind == Kind.MOVE:
                _move(instruction, addresses)
            elif kind == Kind.REPEAT:
                is_inner = _at(instruction, 2) == 1
                done = (tile if is_inner else turn) + 1
                if done < _at(instruction, 3):
                    length = -_at(instruction, 4)
                else:
                    done = 0
                turn, tile = (turn, done) if is_inner else (done, tile)
            elif not _move_indexed(instruction, addresses, kind == Kind.GATHER):
                return False
            instruction += WORD * length
        return version is not None

    signature, options = (
        "boolean(int64, int64, int64)",
        {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True},
    )
    try:
        return _jit(signature, cache=True, **options)(run)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return _jit(signature, **options)(run)
