"""Tensor operations bound to their buffers once, then replayed many times.

On a small network an operation takes less time than calling it. So the hot paths are written as
torch operations with an `out` buffer and recorded in a `Program`, which binds each to the
cheapest kernel for its operands. On the CPU that is usually NumPy's, working on the tensors' own
memory: a call costs 0.2 us against torch's 0.6, and its tanh is ten times as fast. Anything
else, and everything on a GPU, runs as the torch operation that was written.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

_NUMPY_TWINS: dict[Callable[..., Any], np.ufunc] = {
    torch.abs: np.absolute,
    torch.add: np.add,
    torch.div: np.divide,
    torch.exp: np.exp,
    torch.log1p: np.log1p,
    torch.mul: np.multiply,
    torch.neg: np.negative,
    torch.pow: np.power,
    torch.sqrt: np.sqrt,
    torch.sub: np.subtract,
    torch.tanh: np.tanh,
}
# NumPy runs on one thread here. From these sizes on, torch's threads repay waking them.
_THREADED_ELEMENTS = 2**17
_THREADED_MULTIPLICATIONS = 2**22
# `ndarray.dot` is the cheaper call, but clears its output first.
_SMALL_OUTPUT = 2**12


class Scalar:
    """A number that a program reads anew on every replay."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.tensor = torch.zeros((), dtype=dtype, device="cpu")
        self.set: Callable[[float], None] = self.tensor.numpy().fill


class Program:
    """A fixed list of calls; calling the program runs them in order."""

    def __init__(self, use_numpy: bool) -> None:
        self._use_numpy = use_numpy
        self._threaded = torch.get_num_threads() > 1
        self._calls: list[Callable[[], object]] = []

    def __call__(self) -> None:
        for call in self._calls:
            call()

    def then(self, call: Callable[[], object]) -> None:
        """Add any call, such as another program."""
        self._calls.append(call)

    def include(self, other: "Program") -> None:
        """Add another program's calls one by one, which saves a call on each replay."""
        self._calls += other._calls

    def emit(self, operation: Callable[..., Any], *operands: Tensor | float, out: Tensor) -> None:
        """Add the element-wise `operation(*operands, out=out)`."""
        twin = _NUMPY_TWINS.get(operation)
        # One thread of NumPy's tanh is faster than several of torch's.
        large = operation is not torch.tanh and out.numel() >= _THREADED_ELEMENTS
        if twin is not None and self._suits_numpy(large):
            result = out.numpy()
            # In place, the very same array object spares NumPy its check for overlap.
            arrays = [result if each is out else _as_array(each, result) for each in operands]
            self.then(partial(twin, *arrays, result))
        else:
            tensors = [
                each if isinstance(each, Tensor) else out.new_full((), each) for each in operands
            ]
            self.then(partial(operation, *tensors, out=out))

    def copy(self, source: Tensor, out: Tensor) -> None:
        """Add `out[...] = source`."""
        if self._suits_numpy(out.numel() >= _THREADED_ELEMENTS):
            self.then(partial(out.numpy().__setitem__, ..., source.numpy()))
        else:
            self.then(partial(out.copy_, source))

    def matmul(self, left: Tensor, right: Tensor, out: Tensor) -> None:
        """Add `out = left @ right`, for matrices or stacks of them."""
        inner, size = left.shape[-1], out.numel()
        small = out.ndim == 2 and size <= _SMALL_OUTPUT
        if inner == 1 and not small:
            # An outer product, which BLAS is slow at.
            self.then(partial(torch.mul, left, right, out=out))
        elif self._suits_numpy(inner * size >= _THREADED_MULTIPLICATIONS):
            a, b, c = left.numpy(), right.numpy(), out.numpy()
            dense = a.flags.forc and b.flags.forc and c.flags.c_contiguous
            self.then(partial(a.dot, b, c) if small and dense else partial(np.matmul, a, b, c))
        else:
            self.then(partial(torch.matmul, left, right, out=out))

    def dot(self, left: Tensor, right: Tensor, out: Tensor) -> None:
        """Add `out = sum(left * right)`, for contiguous tensors and a 1 x 1 `out`."""
        self.matmul(left.view(1, -1), right.view(-1, 1), out)

    def gather(self, source: Tensor, rows: Tensor, out: Tensor) -> None:
        """Add `out = source[rows]`."""
        # NumPy would first copy the whole of a source that is not contiguous.
        if source.is_contiguous() and self._suits_numpy(out.numel() >= _THREADED_ELEMENTS):
            self.then(partial(source.numpy().take, rows.numpy(), 0, out.numpy(), "clip"))
        else:
            self.then(partial(torch.index_select, source, 0, rows, out=out))

    def for_each(
        self, tables: Sequence[Tensor], buffers: Sequence[Tensor], body: "Program"
    ) -> None:
        """Add a loop that copies each table's next slice into its buffer, and runs `body`."""
        sources, targets = (
            [each.numpy() if self._use_numpy else each for each in tensors]
            for tensors in (tables, buffers)
        )
        pairs: list[tuple[Any, Any]] = list(zip(sources, targets, strict=True))

        def loop() -> None:
            for index in range(len(tables[0])):
                for source, target in pairs:
                    target[...] = source[index]
                body()

        self.then(loop)

    def _suits_numpy(self, large: bool) -> bool:
        return self._use_numpy and not (large and self._threaded)


def _as_array(operand: Tensor | float, like: np.ndarray) -> np.ndarray:
    return operand.numpy() if isinstance(operand, Tensor) else np.array(operand, like.dtype)


@contextmanager
def numpy_like_torch() -> Iterator[None]:
    """While programs run, NumPy overflows silently and starts no threads of its own."""
    with np.errstate(all="ignore"), _blas().limit(limits=1):
        yield


@cache
def _blas() -> ThreadpoolController:
    # Only NumPy's own builds: limiting MKL would limit torch too.
    return ThreadpoolController().select(internal_api=["openblas", "blis"])
