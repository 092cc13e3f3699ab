"""The arithmetic that runs in vectors: each formula, and the loops that carry it over a tensor.

A kernel covers three axes. Along the last, each operand is contiguous or a single number.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

from harness.replay.native.vectors import (
    BYTES,
    ELEMENTS,
    LANES,
    Vector,
    first_lanes,
    load,
    splat,
    where,
)

Formula = Callable[..., Vector]
FLOATS = ("float32", "float64")
_INT64 = ir.IntType(64)


def _maximum(a: Vector, b: Vector) -> Vector:
    return where(a > b, a, where(a.compared("!=", a), a, b))


def _minimum(a: Vector, b: Vector) -> Vector:
    return where(a < b, a, where(a.compared("!=", a), a, b))


def _lerp(start: Vector, end: Vector, weight: Vector) -> Vector:
    """From the nearer end, so that weights of 0 and 1 are exact."""
    is_near = abs(weight) < 0.5
    return where(is_near, start, end) + where(is_near, weight, weight - 1) * (end - start)


ARITHMETIC: dict[str, Formula] = {
    "add": lambda a, b, alpha: a + alpha * b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "addcmul": lambda a, b, c, value: a + value * b * c,
    "addcdiv": lambda a, b, c, value: a + value * b / c,
    "lerp": _lerp,
    "abs": lambda a: abs(a),
    "sqrt": lambda a: a.through("sqrt"),
    "sign": lambda a: where(a > 0, 1, where(a < 0, -1, a.like(0))),
    "maximum": _maximum,
    "minimum": _minimum,
    "tanh_backward": lambda slope, y: slope * (1 - y * y),
    "sigmoid_backward": lambda slope, y: slope * (1 - y) * y,
    "threshold_backward": lambda slope, x, threshold: where(x <= threshold, 0, slope),
}
RELATIONS = ("<", "<=", "==", "!=")


class Reduction(NamedTuple):
    """Combines the products of two operands, starting from a value that changes nothing."""

    start: float
    combine: Formula


REDUCTIONS = {"sum": Reduction(0, lambda a, b: a + b), "max": Reduction(-inf, _maximum)}


class Site(NamedTuple):
    """Where a kernel's code goes, and its instruction's values there. The result comes first."""

    builder: ir.IRBuilder
    shape: list[Any]
    addresses: list[Any]
    strides: list[list[Any]]
    dtypes: tuple[str, ...]

    def moved(self, axis: int, index: Any) -> "Site":
        """The site at one index of an axis."""
        addresses = [
            self.builder.add(address, self.builder.mul(index, strides[axis]))
            for address, strides in zip(self.addresses, self.strides, strict=True)
        ]
        return self._replace(addresses=addresses)

    @contextmanager
    def along(self, axis: int) -> Iterator["Site"]:
        """A loop over one of the first two axes."""
        with cgutils.for_range(self.builder, self.shape[axis]) as loop:
            yield self.moved(axis, loop.index)

    def in_vectors(self, body: Callable[["Site", Vector | None], None]) -> None:
        """A loop over the last axis: whole vectors, and then the rest under a mask."""
        builder, lanes = self.builder, _INT64(LANES)
        rest = builder.urem(self.shape[2], lanes)
        whole = builder.sub(self.shape[2], rest)
        with cgutils.for_range_slice(builder, _INT64(0), whole, lanes) as (index, _):
            body(self.moved(2, index), None)
        with builder.if_then(builder.icmp_unsigned("!=", rest, _INT64(0))):
            body(self.moved(2, whole), first_lanes(builder, rest))

    def with_numbers_spread(self) -> "Site":
        """Inputs that are one number along the last axis now point at a whole vector of it."""
        builder, addresses = self.builder, self.addresses[:1]
        for address, strides, dtype in list(zip(*self[2:], strict=True))[1:]:
            number = builder.load(builder.inttoptr(address, ELEMENTS[dtype].as_pointer()), align=1)
            spread = splat(builder, number)
            slot = cgutils.alloca_once(builder, spread.type)
            builder.store(spread, slot)
            is_number = builder.icmp_signed("==", strides[2], _INT64(0))
            addresses.append(builder.select(is_number, builder.ptrtoint(slot, _INT64), address))
        return self._replace(addresses=addresses)

    def inputs(self, mask: Vector | None) -> list[Vector]:
        """A vector of each input."""
        pairs = zip(self.addresses[1:], self.dtypes[1:], strict=True)
        return [load(self.builder, address, dtype, mask) for address, dtype in pairs]


class _Total:
    """A running reduction in each lane."""

    def __init__(self, site: Site, reduction: Reduction) -> None:
        kind = ir.VectorType(ELEMENTS[site.dtypes[0]], LANES)
        self._builder, self._reduction = site.builder, reduction
        self._slot = cgutils.alloca_once(site.builder, kind)
        site.builder.store(ir.Constant(kind, [float(reduction.start)] * LANES), self._slot)

    def include(self, site: Site, mask: Vector | None) -> None:
        left, right = site.inputs(mask)
        total = self._reduction.combine(self.lanes(), left * right)
        total = total if mask is None else where(mask, total, self.lanes())
        self._builder.store(total.value, self._slot)

    def lanes(self) -> Vector:
        return Vector(self._builder, self._builder.load(self._slot))


def _elementwise(formula: Formula, site: Site) -> None:
    def body(here: Site, mask: Vector | None) -> None:
        formula(*here.inputs(mask)).store(here.addresses[0], here.dtypes[0], mask)

    with site.along(0) as plane, plane.along(1) as line:
        line.with_numbers_spread().in_vectors(body)


def _reduce_last(reduction: Reduction, site: Site) -> None:
    with site.along(0) as plane, plane.along(1) as line:
        total = _Total(line, reduction)
        line.with_numbers_spread().in_vectors(total.include)
        lanes = total.lanes()
        for half in (8, 4, 2, 1):
            lanes = reduction.combine(lanes, lanes.shifted(half))
        result = lanes.first()
        site.builder.store(
            result, site.builder.inttoptr(line.addresses[0], result.type.as_pointer())
        )


def _reduce_middle(reduction: Reduction, site: Site) -> None:
    def body(columns: Site, mask: Vector | None) -> None:
        total = _Total(columns, reduction)
        with columns.along(1) as here:
            total.include(here.with_numbers_spread(), mask)
        total.lanes().store(columns.addresses[0], columns.dtypes[0], mask)

    with site.along(0) as plane:
        plane.in_vectors(body)


def _kernels() -> Iterator[tuple[tuple[str, ...], Callable[[Site], None]]]:
    for dtype in FLOATS:
        for name, formula in ARITHMETIC.items():
            operands = 1 + formula.__code__.co_argcount
            yield (name, *[dtype] * operands), partial(_elementwise, formula)
        for relation in RELATIONS:
            compare = partial(lambda relation, a, b: a.compared(relation, b), relation)
            yield (relation, "bool", dtype, dtype), partial(_elementwise, compare)
        for source in BYTES:
            yield ("copy", dtype, source), partial(_elementwise, lambda a: a)
        yield ("where", dtype, "bool", dtype, dtype), partial(_elementwise, where)
        for name, reduction in REDUCTIONS.items():
            yield (f"{name} last", *[dtype] * 3), partial(_reduce_last, reduction)
            yield (f"{name} middle", *[dtype] * 3), partial(_reduce_middle, reduction)


# By name, then the dtypes of the result and of each input.
KERNELS = dict(_kernels())
CODES = {key: code for code, key in enumerate(KERNELS)}
