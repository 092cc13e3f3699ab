"""What an objective needs of a network, whichever way its derivatives are found."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto

import torch
from torch import Tensor

from harness.objective.program import Program


class Mode(Enum):
    """How layers such as dropout and batch norm behave."""

    FULL_BATCH = auto()  # a fixed function of the weights: no dropout, the rows' own statistics
    MINI_BATCH = auto()  # PyTorch's training mode
    PREDICT = auto()  # PyTorch's evaluation mode


class Pass(ABC):
    """A network's buffers for a fixed number of rows. Its methods add steps to a program."""

    inputs: Tensor  # rows x features: write the rows here
    outputs: Tensor  # outputs x rows

    @abstractmethod
    def forward(self, program: Program, mode: Mode, keep_graph: bool = False) -> None:
        """Compute `outputs`; `keep_graph` if `backward` follows."""

    @abstractmethod
    def backward(self, program: Program, slope: Tensor) -> None:
        """Write the network's gradient, given the error's by the outputs. May spoil `slope`."""

    @abstractmethod
    def gauss_newton(self, program: Program, curvature: Tensor, sums: list[Tensor]) -> None:
        """Add these rows' J'CJ to `sums`, with C = `curvature`, outputs x outputs x rows."""

    @abstractmethod
    def jacobian(self) -> Tensor:
        """The outputs' derivative by the parameters, outputs x rows x parameters."""


class Network(ABC):
    """A module whose trainable weights are one flat vector until `release`."""

    kind: str
    parameters: Tensor
    gradient: Tensor
    output_count: int
    operations_per_row: int  # of a forward pass
    use_numpy = False
    normalizes_batches = False
    self_updating: str | None = None  # a buffer that only training on batches keeps up

    def program(self) -> Program:
        """An empty program on this network's kernels."""
        return Program(self.use_numpy)

    @abstractmethod
    def new_pass(self, rows: int) -> Pass:
        """Allocate the buffers for `rows` rows."""

    @abstractmethod
    def chunk_rows(self, for_matrix: bool) -> int:
        """How many rows to take at a time, for a gradient or for the Gauss-Newton matrix."""

    @abstractmethod
    def matrix_sums(self, matrix: Tensor) -> tuple[list[Tensor], Callable[[], None]]:
        """The buffers that passes add their J'CJ to, and a call that turns them into `matrix`."""

    @abstractmethod
    def matrix_operations_per_row(self) -> int:
        """Floating-point operations that one row adds to the Gauss-Newton matrix."""

    @abstractmethod
    def release(self) -> None:
        """Leave the module with the flat vector's weights, and otherwise as it was."""

    def prepare_jacobian(self) -> None:  # noqa: B027
        """Do what all the passes' `jacobian` and `gauss_newton` share at these weights."""

    def state(self) -> list[Tensor]:
        """Everything that training changes."""
        return [self.parameters]

    def typical_moves(self) -> Tensor:
        """How far each parameter can be expected to move; a network's weights share one unit."""
        return torch.ones_like(self.parameters)

    def room(self) -> int:
        """By how much to enlarge chunks: a GPU wants few large calls, a CPU its cache."""
        return 1 if self.parameters.is_cpu else 256
