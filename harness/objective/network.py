"""What an objective needs of a network, whichever way its derivatives are found."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import Enum, auto
from math import prod
from typing import Any, Protocol

import torch
from torch import Tensor

from harness.objective.chunks import Rows

# Writes the gradient, or with True adds to it, given the error's slope in the outputs.
Backward = Callable[[Tensor, bool], None]
# The error's curvature, given the outputs for some rows.
Curvature = Callable[[Tensor, Rows], Tensor]


class Mode(Enum):
    """How layers such as dropout and batch norm behave."""

    FULL_BATCH = auto()  # a fixed function of the weights: no dropout, the rows' own statistics
    MINI_BATCH = auto()  # PyTorch's training mode
    PREDICT = auto()  # PyTorch's evaluation mode


class Derivatives(Protocol):
    """A network's part of the recorded passes, as a tuple. Outputs are outputs x rows."""

    def outputs(self, x: Tensor) -> Tensor:
        """The outputs."""

    def outputs_and_backward(self, x: Tensor) -> tuple[Tensor, Backward]:
        """The outputs, and the way back from them to the gradient."""


class SecondOrder(Protocol):
    """What Levenberg-Marquardt needs besides, as a tuple. J is the outputs' Jacobian."""

    @property
    def vectorizes(self) -> bool:
        """Whether it takes many rows at once. A call for each row is too long to record."""

    def outputs_and_jacobian(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs, and J as outputs x rows x parameters."""

    def gauss_newton(self, rows: Rows, chunk_rows: int, curvature: Curvature, out: Tensor) -> None:
        """Write at least the upper triangle of J'CJ, summed over the rows."""


class Weights(ABC):
    """A module whose trainable weights are one flat vector until `release`."""

    kind: str
    parameters: Tensor
    gradient: Tensor
    normalizes_batches = False
    self_updating: str | None = None  # a buffer that only training on batches keeps up

    @abstractmethod
    def release(self) -> None:
        """Leave the module with the flat vector's weights, and otherwise as it was."""

    @abstractmethod
    def lent(self) -> AbstractContextManager[None]:
        """Meanwhile the module itself predicts with the flat vector's weights, or changes them."""

    def in_mode(self, mode: Mode, call: Callable[..., Any]) -> Callable[..., Any]:
        """`call`, made with the layers in `mode`."""
        return call

    def state(self) -> list[Tensor]:
        """Everything that training changes."""
        return [self.parameters]

    def typical_moves(self) -> Tensor:
        """How far each parameter can be expected to move; a network's weights share one unit."""
        return torch.ones_like(self.parameters)


class Network(Weights):
    """Such a module, from rows of inputs to rows of outputs."""

    derivatives: Derivatives
    output_shape: tuple[int, ...]  # of one row
    operations_per_row: int  # of a forward pass

    @property
    def output_count(self) -> int:
        return prod(self.output_shape)

    @abstractmethod
    def second_order(self, is_dual: bool) -> SecondOrder:
        """Set up the Jacobian if the system `is_dual`, and otherwise the Gauss-Newton matrix."""

    @abstractmethod
    def chunk_rows(self, for_matrix: bool) -> int:
        """How many rows to take at a time, whatever the algorithm, or for the matrix."""

    @abstractmethod
    def matrix_operations_per_row(self) -> int:
        """Floating-point operations that one row adds to the Gauss-Newton matrix."""


def curved(curvature: Tensor, jacobian: Tensor) -> Tensor:
    """CJ, row by row."""
    if len(curvature) == 1:
        return curvature[0, :, :, None] * jacobian
    return torch.einsum("jkr,krp->jrp", curvature, jacobian)


_GPU_ROOM = 1024
_BYTES_FOR_A_ROOM = 2**23  # eight times what the largest chunk takes at a room of one


def room_on(device: torch.device) -> int:
    """By how much to enlarge chunks: a GPU wants few large calls, and each core has its cache."""
    if device.type != "cuda":
        return torch.get_num_threads() if device.type == "cpu" else _GPU_ROOM
    # What torch has cached is as good as free. A power of two, so that it seldom changes.
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    room = (torch.cuda.mem_get_info(device)[0] + cached) // _BYTES_FOR_A_ROOM
    return min(_GPU_ROOM, 2 ** (max(1, room).bit_length() - 1))
