"""The addresses of compiled routines in SciPy and NumPy."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from threadpoolctl import ThreadpoolController


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, from NumPy's C interface."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


@cache
def ufunc_loop(function: np.ufunc, dtype: str) -> tuple[int, int] | None:
    """NumPy's inner loop for operands of one dtype, and the data to pass it."""
    letter = np.dtype(dtype).char
    signature = f"{letter * function.nin}->{letter}"
    fields = _Ufunc.from_address(id(function))
    if signature not in function.types or fields.counts[:2] != [function.nin, 1]:
        return None
    index = function.types.index(signature)
    return (address := fields.functions[index]) and (address, fields.data[index] or 0)


@cache
def fortran_routine(name: str, dtype: str) -> int:
    """A routine such as gemm, in single or double precision."""
    library = "lapack" if name in ("laset", "potrf") else "blas"
    prefix = "s" if dtype == "float32" else "d"
    return get_cython_function_address(f"scipy.linalg.cython_{library}", prefix + name)


class _OneThread:
    """OpenBLAS's thread count belongs to the process, so the last thread to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            self._limit = self._limit if self._holders else blas_libraries().limit(limits=1)
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


one_blas_thread = _OneThread()


@cache
def blas_libraries() -> ThreadpoolController:
    """Those that keep threads of their own, which this loads."""
    fortran_routine("gemm", "float32")
    # Only the wheels' own builds: limiting MKL would limit torch too.
    return ThreadpoolController().select(internal_api=["openblas", "blis"])
