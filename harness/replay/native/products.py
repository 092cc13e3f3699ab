"""Matrix products and factorizations, as calls of BLAS and LAPACK."""

from collections.abc import Sequence

import torch
from torch import Tensor

from harness.replay.native.writer import UnsupportedError, Writer

_LARGEST_SIZE = 2**31 - 1


def product(
    writer: Writer,
    out: Tensor,
    left: Tensor,
    right: Tensor,
    added: Tensor | None = None,
    beta: float = 1,
    alpha: float = 1,
) -> None:
    """`out = beta * added + alpha * left @ right`, for matrices or stacks of them."""
    fits = left.shape[-1] == right.shape[-2] and out.shape == (*left.shape[:-1], right.shape[-1])
    dtypes = {each.dtype for each in (out, left, right)}
    if not fits or not alpha or dtypes not in ({torch.float32}, {torch.float64}):
        raise UnsupportedError
    if max(*out.shape, *left.shape, *out.stride(), *left.stride(), *right.stride()) > _LARGEST_SIZE:
        raise UnsupportedError
    added = added if beta else None
    left, right = writer.apart_from(out, left), writer.apart_from(out, right)
    if left.shape[-1] == 1 and beta == 1:
        # An outer product, which BLAS is slow at.
        if added is None and alpha == 1:
            return writer.elementwise("mul", out, left, right)
        return writer.elementwise(
            "addcmul", out, 0.0 if added is None else added, left, right, alpha
        )
    if added is not None:
        writer.copy(out, added)
    scales = float(alpha), 0.0 if added is None else float(beta)
    if out.shape[-1] == 1:
        return _matrix_by_vector(writer, out, left, right, *scales)
    if out.shape[-2] == 1:
        return _matrix_by_vector(writer, out.mT, right.mT, left.mT, *scales)
    if _leading(out) is None:
        out, left, right = out.mT, right.mT, left.mT
    if (leading := _leading(out)) is None:
        raise UnsupportedError
    (left_way, *of_left), (right_way, *of_right) = (_by_columns(writer, m) for m in (left, right))
    sizes = *out.shape[-2:], left.shape[-1]
    arguments = left_way, right_way, *sizes, scales[0], *of_left, *of_right, scales[1], out, leading
    return writer.fortran("gemm", out, arguments, stacked=out.ndim == 3)


def cholesky(
    writer: Writer,
    out: Sequence[Tensor],
    matrix: Tensor,
    upper: bool = False,
    check_errors: bool = False,
) -> None:
    """The lower factor, and LAPACK's code for failure."""
    factor, code = out
    size, is_float = len(matrix), matrix.dtype in (torch.float32, torch.float64)
    if upper or check_errors or matrix.ndim != 2 or not is_float or _leading(factor) != size:
        raise UnsupportedError
    writer.copy(factor, matrix)
    writer.copy(code, 0)
    if size > 1:
        writer.fortran("laset", factor, ("U", size - 1, size - 1, 0.0, 0.0, factor[:, 1:], size))
    writer.fortran("potrf", factor, ("L", size, factor, size, code))


def solve_triangular(
    writer: Writer, out: Tensor, matrix: Tensor, right: Tensor, upper: bool, **others: bool
) -> None:
    """For one right-hand side."""
    is_float = matrix.dtype is out.dtype and out.dtype in (torch.float32, torch.float64)
    if others or not is_float or matrix.ndim != 2 or out.shape != (len(matrix), 1):
        raise UnsupportedError
    way, *stored = _by_columns(writer, writer.apart_from(out, matrix))
    writer.copy(out, right)
    triangle = "U" if upper == (way == "N") else "L"
    writer.fortran("trsv", out, (triangle, way, "N", len(out), *stored, out, max(1, out.stride(0))))


def _matrix_by_vector(
    writer: Writer, out: Tensor, matrix: Tensor, vector: Tensor, alpha: float, beta: float
) -> None:
    if not vector.stride(-2):
        vector = writer.copied(vector)
    if not out.stride(-2):
        raise UnsupportedError
    way, *of_matrix = _by_columns(writer, matrix)
    sizes = matrix.shape[-2:] if way == "N" else matrix.mT.shape[-2:]
    arguments = way, *sizes, alpha, *of_matrix, vector, vector.stride(-2), beta, out, out.stride(-2)
    writer.fortran("gemv", out, arguments, stacked=out.ndim == 3)


def _by_columns(writer: Writer, matrix: Tensor) -> tuple[str, Tensor, int]:
    """Whether Fortran must transpose the matrix, where it lies, and its leading dimension."""
    ways = [("N", matrix), ("T", matrix.mT)]
    # A single row is faster as a transposed column.
    for way, stored in ways[::-1] if matrix.shape[-2] == 1 else ways:
        if (leading := _leading(stored)) is not None:
            return way, matrix, leading
    return _by_columns(writer, writer.copied(matrix))


def _leading(matrix: Tensor) -> int | None:
    """The distance between columns, if each is contiguous and they do not overlap."""
    rows, columns = matrix.shape[-2:]
    leading = matrix.stride(-1) if columns > 1 else rows
    return leading if (rows == 1 or matrix.stride(-2) == 1) and leading >= rows else None
