"""A user's own algorithms, modules and measures, which worker processes can import too."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from harness import Algorithm


class Plain(Algorithm):
    """Gradient descent at a fixed rate."""

    rate: float = 0.1

    def epochs(self, objective):
        objective.evaluate()
        while True:
            objective.parameters.sub_(objective.gradient, alpha=self.rate)
            yield objective.evaluate()


class Hoarder(Plain):
    """Fills and frees 50 MB once, late in its training."""

    numpy: bool = False

    def epochs(self, objective):
        for epoch, loss in enumerate(super().epochs(objective)):
            if epoch == 7:
                (np if self.numpy else torch).ones(
                    50_000_000, dtype="uint8" if self.numpy else torch.uint8
                )
            yield loss


class Raising(Algorithm):
    text: str

    def epochs(self, objective):
        raise RuntimeError(self.text)


class Dying(Plain):
    """Kills its own process: always, or only while the file `once` is missing."""

    once: str | None = None

    def epochs(self, objective):
        if self.once is None or not Path(self.once).exists():
            Path(self.once or os.devnull).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().epochs(objective)


class Waiting(Plain):
    """Writes its parent's id to `gate`.reached, and waits until the file `gate` exists."""

    gate: str

    def epochs(self, objective):
        Path(f"{self.gate}.reached").write_text(str(os.getppid()))
        while not Path(self.gate).exists():
            time.sleep(0.1)
        return super().epochs(objective)


class Residual(nn.Module):
    def __init__(self, inputs, outputs, width=6):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(0.1), nn.Tanh())
        self.head, self.skip = nn.Linear(width, outputs), nn.Linear(inputs, outputs)
        self.unsaved = torch.randn(outputs)

    def forward(self, x):
        return self.head(self.body(x)) + self.skip(x) + self.unsaved


def normalized(inputs, outputs):
    layers = nn.Linear(inputs, 6), nn.BatchNorm1d(6), nn.GELU(), nn.Linear(6, outputs, bias=False)
    return nn.Sequential(*layers)


def convolutional(inputs, outputs):
    layers = nn.Unflatten(1, (1, inputs)), nn.Conv1d(1, 3, 3, padding="same"), nn.MaxPool1d(1)
    return nn.Sequential(*layers, nn.Flatten(), nn.LayerNorm(3 * inputs), nn.LazyLinear(outputs))


def largest_weight(network, x, y):
    return max(weight.abs().max().item() for weight in network.parameters())


def inherited(network, x, y):
    """How many of the outer job's requests, in the test of Slurm, this job has in its variables."""
    return ("SLURM_MEM_PER_NODE" in os.environ) + (
        "map_cpu" in os.environ.get("SLURM_CPU_BIND", "")
    )
