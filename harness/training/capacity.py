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


def state_bytes(
    algorithm: Algorithm, weights: list[Tensor], residuals: int, has_rows: bool = True
) -> int:
    """About how much memory the algorithm needs. Without rows, a Jacobian is held whole."""
    size = sum(weight.numel() for weight in weights)
    jacobian = residuals * size if algorithm.needs_curvature() and not has_rows else 0
    return (algorithm.state_size(size, residuals) + jacobian) * weights[0].element_size()


def require_room(needed: int, weights: list[Tensor]) -> None:
    """Refuse a state of so many bytes if it cannot fit on the weights' device."""
    device = weights[0].device
    if needed > _SURELY_FITS:
        on_gpu = device.type == "cuda"
        room = torch.cuda.get_device_properties(device).total_memory if on_gpu else usable_memory()
        if 2 * needed > room:  # the rest is for the rows, the other runs and the user's own work
            raise TooLargeError(
                f"it would need about {format_quantity(needed, 'urv')} for"
                f" {sum(weight.numel() for weight in weights):,} parameters,"
                f" which is over half of the {format_quantity(room, 'urv')} available"
            )
