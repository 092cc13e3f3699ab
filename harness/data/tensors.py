"""Tensors, or a `Dataset`, that a study takes as they are: neither typed, scaled nor encoded."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from harness.common.errors import InputError
from harness.data.columns.column import Column, Form
from harness.data.columns.targets import Task
from harness.data.row_weights import checked_weights

_MOST_BYTES = 2**35
_MOST_CLASSES = 10**6


def are_tensors(source: Any, has_own_model: bool) -> bool:
    """With a model of the user's own, torch's tensors are; what no table can hold always is."""

    def is_of_torch(value: Any, name: str) -> bool:
        kinds = type(value).__mro__
        return any(k.__name__ == name and k.__module__.startswith("torch") for k in kinds)

    x = source[0] if isinstance(source, tuple) and source else source
    is_tensor = has_own_model and is_of_torch(x, "Tensor")
    return is_tensor or is_of_torch(x, "Dataset") or getattr(x, "ndim", 0) > 2


@dataclass(frozen=True, repr=False, eq=False)
class Tensors:
    """For classification, `y` holds class numbers."""

    x: np.ndarray
    y: np.ndarray
    task: Task
    weights: np.ndarray | None
    originals = None  # copies are not looked for

    @classmethod
    def of(cls, source: Any, task: Task | None, weights: Any, has_own_loss: bool) -> Self:
        """From a pair `(x, y)`, or a `Dataset` of pairs.

        By default integers are classes. So are floats that are all 0 or 1, if a row has just one or
        the loss is the user's, since torch's losses for two classes want floats.
        """
        if hasattr(source, "ndim"):
            raise InputError("tensors need their targets too: compare(x, y, model=...)")
        x, y = map(_array, source) if isinstance(source, tuple) else _stacked(source)
        for name, values in (("x", x), ("y", y)):
            if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
                raise InputError(f"{name} must hold numbers, with a row for each example")
            if not np.isfinite([values.min(), values.max()]).all():
                raise InputError(f"{name} holds NaN or infinite values")
        if len(x) != len(y):
            raise InputError(f"x has {len(x):,} rows but y has {len(y):,}")
        are_flags = (y[0].size == 1 or has_own_loss) and ((y == 0) | (y == 1)).all()
        task = task or ("regression" if y.dtype.kind == "f" and not are_flags else "classification")
        y = _class_numbers(y, has_own_loss) if task == "classification" else y
        if weights is None:
            return cls(x, y, task, None)
        weights = checked_weights(weights, len(x))
        kept = slice(None) if weights.all() else weights > 0
        return cls(x[kept], y[kept], task, weights[kept])

    @property
    def rows(self) -> int:
        return len(self.x)

    @property
    def target_columns(self) -> list[Column]:
        """The classes that a split keeps in proportion, if each row has one."""
        if self.task == "regression" or self.y.ndim > 1:
            return []
        labels, places = np.unique(self.y, return_inverse=True)
        return [Column(Form("y", "categorical", tuple(labels.tolist())), places)]

    def reserved_column(self, name: str) -> Column:
        raise InputError("tensors have no columns to split by; use split=random or split=time")

    @cached_property
    def digest(self) -> str:
        """A hash of all that a study learns from."""
        arrays = [each for each in (self.x, self.y, self.weights) if each is not None]
        digest = hashlib.sha256(repr([self.task, *((a.shape, a.dtype) for a in arrays)]).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def _array(values: Any) -> np.ndarray:
    if not hasattr(values, "detach"):
        return np.asarray(values)
    values = values.detach().cpu()
    return (
        values.float() if values.is_floating_point() and values.itemsize < 4 else values
    ).numpy()


def _stacked(dataset: Any) -> list[np.ndarray]:
    """Each example is read once, so a random transform is drawn once."""
    is_indexed = hasattr(dataset, "__len__") and not hasattr(dataset, "__iter__")
    examples, size = [], 0
    for example in map(dataset.__getitem__, range(len(dataset))) if is_indexed else dataset:
        if not isinstance(example, tuple | list) or len(example) != 2:
            raise InputError("each example of a Dataset must be a pair of input and target")
        examples.append([_array(part).copy() for part in example])
        if (size := size + sum(part.nbytes + 200 for part in examples[-1])) > _MOST_BYTES:
            raise InputError("this Dataset is over the limit of 32 GiB, or has no end")
    if len({(x.shape, y.shape) for x, y in examples}) != 1:
        raise InputError("a Dataset needs examples, all of one shape; pad sequences to one length")
    x, y = map(np.stack, zip(*examples, strict=True))
    # Python's floats would be doubles, and make the whole study so.
    return [x, y.astype(np.float32) if y.dtype.kind == "f" and x.dtype != np.float64 else y]


def _class_numbers(y: np.ndarray, has_own_loss: bool) -> np.ndarray:
    if y.min() < 0 or y.max() >= _MOST_CLASSES or (y != y.round()).any():
        raise InputError("classes must be numbered from 0 up; for numbers, give task='regression'")
    y = y.astype(np.int64)
    if not has_own_loss and y.ndim == 2 and y.shape[1] > 1 and (y.sum(1) == 1).all():
        return y.argmax(1)
    return y.ravel() if y[0].size == 1 else y
