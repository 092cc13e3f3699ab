"""Sixteen numbers at a time, as LLVM code that is written with Python's operators.

Explicit vectors stay fast where Numba's own loops give up: in place, on short rows, and in sums.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

LANES = 16
ELEMENTS = {"float32": ir.FloatType(), "float64": ir.DoubleType(), "bool": ir.IntType(8)}
BYTES = {"float32": 4, "float64": 8, "bool": 1}
_SUFFIXES = {"float": "f32", "double": "f64", "i8": "i8"}
_INT32 = ir.IntType(32)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)


class Vector:
    """A value in the code being built. A product may fuse with a sum, as in torch's kernels."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder, self.value = builder, value

    def __add__(self, other: "Vector | float") -> "Vector":
        return self._arithmetic(self.builder.fadd, other)

    def __sub__(self, other: "Vector | float") -> "Vector":
        return self._arithmetic(self.builder.fsub, other)

    def __rsub__(self, other: float) -> "Vector":
        return self.like(other) - self

    def __mul__(self, other: "Vector | float") -> "Vector":
        return self._arithmetic(self.builder.fmul, other)

    def __truediv__(self, other: "Vector | float") -> "Vector":
        return self._arithmetic(self.builder.fdiv, other)

    def __lt__(self, other: "Vector | float") -> "Vector":
        return self.compared("<", other)

    def __le__(self, other: "Vector | float") -> "Vector":
        return self.compared("<=", other)

    def __gt__(self, other: "Vector | float") -> "Vector":
        return self.compared(">", other)

    def __abs__(self) -> "Vector":
        return self.through("fabs")

    def compared(self, relation: str, other: "Vector | float") -> "Vector":
        """Flags that are false where either side is NaN, except for `!=`."""
        compare = self.builder.fcmp_unordered if relation == "!=" else self.builder.fcmp_ordered
        return Vector(self.builder, compare(relation, self.value, self.like(other).value))

    def through(self, function: str) -> "Vector":
        """One of LLVM's own functions, such as sqrt."""
        kind = self.value.type
        return Vector(self.builder, _call(self.builder, function, kind, kind, [self.value]))

    def like(self, other: "Vector | float") -> "Vector":
        """`other` as a vector of this one's type."""
        if isinstance(other, Vector):
            return other
        return Vector(self.builder, ir.Constant(self.value.type, [float(other)] * LANES))

    def shifted(self, lanes: int) -> "Vector":
        """Each lane with the value that stood so many lanes further on, wrapping around."""
        order = _integers([(lane + lanes) % LANES for lane in range(LANES)])
        return Vector(self.builder, self.builder.shuffle_vector(self.value, self.value, order))

    def first(self) -> Any:
        """The number in the first lane."""
        return self.builder.extract_element(self.value, _INT32(0))

    def store(self, address: Any, dtype: str, mask: "Vector | None") -> None:
        """Write the lanes, or those that `mask` chooses, converted to `dtype`."""
        builder, value, kind = self.builder, self.value, ir.VectorType(ELEMENTS[dtype], LANES)
        if value.type == _FLAGS:
            value = (builder.zext if dtype == "bool" else builder.uitofp)(value, kind)
        elif value.type != kind:
            value = (builder.fpext if dtype == "float64" else builder.fptrunc)(value, kind)
        pointer = builder.inttoptr(address, kind.as_pointer())
        if mask is None:
            builder.store(value, pointer, align=1)
        else:
            arguments = [value, pointer, _INT32(1), mask.value]
            _call(builder, "masked.store", kind, ir.VoidType(), arguments, ".p0")

    def _arithmetic(self, operation: Any, other: "Vector | float") -> "Vector":
        value = operation(self.value, self.like(other).value, flags=("contract",))
        return Vector(self.builder, value)


def where(flags: Vector, chosen: Vector | float, otherwise: Vector) -> Vector:
    """`chosen` in the lanes whose flag is set."""
    builder = flags.builder
    return Vector(
        builder, builder.select(flags.value, otherwise.like(chosen).value, otherwise.value)
    )


def load(builder: ir.IRBuilder, address: Any, dtype: str, mask: Vector | None) -> Vector:
    """The numbers at an address; the lanes that `mask` leaves out are not touched."""
    kind = ir.VectorType(ELEMENTS[dtype], LANES)
    pointer, zeros = builder.inttoptr(address, kind.as_pointer()), ir.Constant(kind, None)
    if mask is None:
        value = builder.load(pointer, align=1)
    else:
        arguments = [pointer, _INT32(1), mask.value, zeros]
        value = _call(builder, "masked.load", kind, kind, arguments, ".p0")
    return Vector(builder, builder.icmp_unsigned("!=", value, zeros) if dtype == "bool" else value)


def splat(builder: ir.IRBuilder, number: Any) -> Any:
    """One number in every lane."""
    empty = ir.Constant(ir.VectorType(number.type, LANES), None)
    first = builder.insert_element(empty, number, _INT32(0))
    return builder.shuffle_vector(first, empty, _integers([0] * LANES))


def first_lanes(builder: ir.IRBuilder, count: Any) -> Vector:
    """The mask of the first `count` lanes."""
    counts = splat(builder, builder.trunc(count, _INT32))
    return Vector(builder, builder.icmp_signed("<", _integers(list(range(LANES))), counts))


def _integers(values: list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(_INT32, LANES), values)


def _call(
    builder: ir.IRBuilder, name: str, kind: Any, result: Any, arguments: list[Any], ending: str = ""
) -> Any:
    full_name = f"llvm.{name}.v{LANES}{_SUFFIXES[str(kind.element)]}{ending}"
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), arguments
    )
