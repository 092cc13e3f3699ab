"""Whether an algorithm's state fits in memory, known before anything is allocated."""

import torch
from torch import Tensor

from harness.algorithms.base import Algorithm
from harness.common.errors import InputError
from harness.common.machine import usable_memory
from harness.common.units import format_quantity

# Below this, asking the system would cost more than some trainings.
_SURELY_FITS = 2**26


class TooLargeError(InputError):
    """The algorithm would need more memory than there is."""


def state_bytes(algorithm: Algorithm, weights: list[Tensor], residuals: int) -> int:
    """About how much memory the algorithm needs to train these weights."""
    size = sum(weight.numel() for weight in weights)
    return algorithm.state_size(size, residuals) * weights[0].element_size()


def require_room(algorithm: Algorithm, weights: list[Tensor], residuals: int) -> None:
    """Refuse an algorithm that cannot fit on the weights' device."""
    needed, device = state_bytes(algorithm, weights, residuals), weights[0].device
    if needed > _SURELY_FITS:
        on_gpu = device.type == "cuda"
        room = torch.cuda.get_device_properties(device).total_memory if on_gpu else usable_memory()
        if 2 * needed > room:  # the rest is for the rows, the other runs and the user's own work
            raise TooLargeError(
                f"it would need about {format_quantity(needed, 'urv')} for"
                f" {sum(weight.numel() for weight in weights):,} parameters,"
                f" which is over half of the {format_quantity(room, 'urv')} available"
            )
