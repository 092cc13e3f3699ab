"""How each ATen operation becomes instructions.

A rule takes the writer, the result (a list, if there are several) and the operation's own
arguments. It serves the in-place and `out=` forms too.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.replay.native.interpreter import Kind
from harness.replay.native.products import cholesky, product, solve_triangular
from harness.replay.native.writer import Input, UnsupportedError, Writer

Rule = Callable[..., None]


def _kernel(name: str, writer: Writer, out: Tensor, *inputs: Input) -> None:
    writer.elementwise(name, out, *inputs)


def _ufunc(function: np.ufunc, writer: Writer, out: Tensor, *inputs: Input) -> None:
    writer.ufunc(function, out, *inputs)


def _add(writer: Writer, out: Tensor, a: Input, b: Input, alpha: float = 1) -> None:
    if out.dtype is torch.int64 and alpha == 1:
        writer.ufunc(np.add, out, a, b)
    else:
        writer.elementwise("add", out, a, b, alpha)


def _divide(writer: Writer, out: Tensor, a: Input, b: Input, rounding_mode: Any = None) -> None:
    if rounding_mode is not None:
        raise UnsupportedError
    writer.elementwise("div", out, a, b)


def _remainder(writer: Writer, out: Tensor, a: Input, b: Input) -> None:
    if out.dtype is not torch.int64 or isinstance(b, Tensor) or b <= 0:
        raise UnsupportedError
    writer.ufunc(np.remainder, out, a, b)


def _power(writer: Writer, out: Tensor, base: Input, exponent: Input) -> None:
    """With the same short cuts as torch, which differ from `pow` at zero and infinity."""
    if not out.is_floating_point():
        raise UnsupportedError
    match None if isinstance(exponent, Tensor) else exponent:
        case 1:
            writer.copy(out, base)
        case 2 | -2:
            writer.elementwise("mul", out, base, base)
        case 3:
            writer.elementwise("addcmul", out, -0.0, base, base, base)
        case 0.5 | -0.5:
            writer.elementwise("sqrt", out, base)
        case -1:
            writer.copy(out, base)
        case _:
            return writer.ufunc(np.power, out, base, exponent)
    if not isinstance(exponent, Tensor) and exponent < 0:
        writer.elementwise("div", out, 1.0, out)
    return None


def _clamp(
    writer: Writer, out: Tensor, x: Tensor, min: Input | None = None, max: Input | None = None
) -> None:
    if isinstance(max, Tensor):
        max = writer.apart_from(out, max)
    if min is not None:
        writer.elementwise("maximum", out, x, min)
    if max is not None:
        writer.elementwise("minimum", out, x if min is None else out, max)


def _compare(relation: str, writer: Writer, out: Tensor, a: Tensor, b: Input) -> None:
    inputs = (b, a) if relation.startswith(">") else (a, b)
    writer.elementwise(relation.replace(">", "<"), out, *inputs, dtype=torch.result_type(a, b))


def _join(writer: Writer, out: Tensor, parts: Sequence[Tensor], dim: int = 0) -> None:
    """`cat` and `stack`."""
    parts = [part if part.ndim == out.ndim else part.unsqueeze(dim) for part in parts]
    sizes = [part.shape[dim] for part in parts]
    if sum(sizes) != out.shape[dim]:
        raise UnsupportedError
    for place, part in zip(out.split(sizes, dim), parts, strict=True):
        writer.copy(place, part)


def _reduce(
    name: str,
    writer: Writer,
    out: Tensor,
    x: Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: Any = None,
) -> None:
    axes = sorted(axis % x.ndim for axis in dim or range(x.ndim)) if x.ndim else []
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    if out.numel() != prod(kept):
        raise UnsupportedError
    writer.reduce("sum" if name == "mean" else name, out.view(kept), x)
    if name == "mean":
        writer.elementwise("div", out, out, x.numel() // out.numel())


def _dot(writer: Writer, out: Tensor, a: Tensor, b: Tensor) -> None:
    writer.reduce("sum", out.view(1), a, b)


def _add_product(
    writer: Writer, out: Tensor, added: Tensor, a: Tensor, b: Tensor, **scales: float
) -> None:
    if b.ndim == 1:
        out, added, b = out[:, None], added.unsqueeze(-1), b[:, None]
    product(writer, out, a, b, added, **scales)


def _scatter(
    writer: Writer, out: Tensor, x: Tensor, dim: int, index: Tensor, source: Tensor
) -> None:
    if source.ndim != out.ndim:
        raise UnsupportedError
    writer.copy(out, x)
    writer.indexed(Kind.SCATTER, out, source, dim, index)


def _embed(writer: Writer, out: Tensor, table: Tensor, index: Tensor, *_: Any) -> None:
    index = index if index.is_contiguous() else writer.copied(index)
    writer.indexed(Kind.GATHER, out.view(-1, table.shape[1]), table, 0, index.view(-1))


def _filled(value: float) -> Rule:
    return lambda writer, out, *_, **__: writer.copy(out, value)


_KERNELS = ["mul", "lerp", "abs", "sqrt", "sign", "maximum", "minimum", "where"]
_KERNELS += ["tanh_backward", "sigmoid_backward", "threshold_backward"]
_UFUNCS = {"atan": np.arctan} | {
    name: getattr(np, name) for name in ["tanh", "exp", "expm1", "log", "log1p", "sin", "cos"]
}
_RELATIONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}

RULES: dict[str, Rule] = {
    **{name: partial(_kernel, name) for name in _KERNELS},
    **{name: partial(_ufunc, function) for name, function in _UFUNCS.items()},
    **{name: partial(_compare, relation) for name, relation in _RELATIONS.items()},
    "add": _add,
    "sub": lambda writer, out, a, b, alpha=1: _add(writer, out, a, b, -alpha),
    "rsub": lambda writer, out, a, b, alpha=1: _add(writer, out, b, a, -alpha),
    "neg": lambda writer, out, x: writer.elementwise("mul", out, x, -1.0),
    "div": _divide,
    "remainder": _remainder,
    "pow": _power,
    "reciprocal": partial(_power, exponent=-1),
    "rsqrt": partial(_power, exponent=-0.5),
    "sgn": partial(_kernel, "sign"),
    "addcmul": lambda writer, out, *abc, value=1: writer.elementwise("addcmul", out, *abc, value),
    "addcdiv": lambda writer, out, *abc, value=1: writer.elementwise("addcdiv", out, *abc, value),
    "relu": partial(_clamp, min=0.0),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda writer, out, x, max: _clamp(writer, out, x, max=max),
    "hardtanh": lambda writer, out, x, min=-1, max=1: _clamp(writer, out, x, min, max),
    "masked_fill": lambda writer, out, x, mask, value: writer.elementwise(
        "where", out, mask, value, x
    ),
    "copy": lambda writer, out, _, source, non_blocking=False: writer.copy(out, source),
    **dict.fromkeys(("clone", "_to_copy"), lambda writer, out, x, **_: writer.copy(out, x)),
    **dict.fromkeys(("empty", "empty_like", "empty_strided", "new_empty"), lambda *_, **__: None),
    **dict.fromkeys(("zero", "zeros", "zeros_like", "new_zeros"), _filled(0)),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), _filled(1)),
    **dict.fromkeys(
        ("fill", "full", "full_like", "new_full", "scalar_tensor"),
        lambda writer, out, *given, **_: writer.copy(out, given[-1]),
    ),
    "cat": _join,
    "stack": _join,
    "sum": partial(_reduce, "sum"),
    "mean": partial(_reduce, "mean"),
    "amax": partial(_reduce, "max"),
    "dot": _dot,
    "linalg_cholesky_ex": cholesky,
    "linalg_solve_triangular": solve_triangular,
    "mm": product,
    "bmm": product,
    "mv": lambda writer, out, a, b: product(writer, out[:, None], a, b[:, None]),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _add_product),
    "index_select": lambda writer, out, x, dim, index: writer.indexed(
        Kind.GATHER, out, x, dim, index
    ),
    "index_copy": _scatter,
    "embedding": _embed,
}
