"""Switching a module's layers between the ways in which they train and predict."""

from contextlib import AbstractContextManager
from typing import TypeGuard

import torch
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm, _NormBase

from harness.objective.network import Mode


class Modes:
    """Parts that the user froze with `eval()` inside a training model stay frozen."""

    def __init__(self, model: nn.Module) -> None:
        self._was_training = {part: part.training for part in model.modules()}
        self._switched = [part for part in model.modules() if part.training or not model.training]
        self._momenta = {part: part.momentum for part in self._switched if _keeps_statistics(part)}
        self.norms = list(self._momenta)
        self._mode: Mode | None = None

    def enter(self, mode: Mode) -> None:
        """Put the layers in `mode`."""
        if mode is self._mode:
            return
        self._mode = mode
        for part in self._switched:
            if part.training != (trains := mode is Mode.MINI_BATCH):
                part.training = trains
        for norm, momentum in self._momenta.items():
            norm.training = mode is not Mode.PREDICT
            # The running statistics are then those of the latest full batch, not a blend with
            # whatever points a line search tried.
            norm.momentum = 1.0 if mode is Mode.FULL_BATCH else momentum

    def restore(self) -> None:
        """Leave the layers as they were found."""
        self._mode = None
        for part, training in self._was_training.items():
            part.training = training
        for norm, momentum in self._momenta.items():
            norm.momentum = momentum

    def plain_batch_norms(self) -> list[nn.Module]:
        """The norms whose statistics a Jacobian can follow."""
        return [norm for norm in self.norms if type(norm).forward is _BatchNorm.forward]


def forked_random(device: torch.device) -> AbstractContextManager[object]:
    """Inside, every pass draws the same numbers."""
    return torch.random.fork_rng([device] if device.type == "cuda" else [])


def _keeps_statistics(part: nn.Module) -> TypeGuard[_NormBase]:
    return isinstance(part, _BatchNorm) or (
        isinstance(part, _NormBase) and part.track_running_stats
    )
