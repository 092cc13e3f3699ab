"""The problems: a random teacher network with noise, learnt by a student of the given shape."""

from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    rows: int
    widths: tuple[int, ...]
    activation: str = "tanh"
    loss: str = "mse"
    general: bool = False  # a module with a skip connection, which has no closed form

    def __str__(self) -> str:
        words = [f"{self.rows:,} x {'-'.join(map(str, self.widths))}", self.activation]
        return ", ".join(words + ["cross-entropy"] * (self.loss != "mse") + ["skip"] * self.general)


class Skipping(nn.Module):
    def __init__(self, body: nn.Module, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body, self.skip = body, nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


def perceptron(widths: tuple[int, ...], activation: str) -> nn.Sequential:
    layers: list[nn.Module] = []
    for shape in pairwise(widths):
        layers += [nn.Linear(*shape), nn.Tanh() if activation == "tanh" else nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Case:
    """A shape's data and starting weights for one seed."""

    def __init__(self, shape: Shape, seed: int, dtype: torch.dtype = torch.float32) -> None:
        torch.manual_seed(seed)
        inputs, outputs = shape.widths[0], shape.widths[-1]
        self.shape, self.x = shape, torch.randn(shape.rows, inputs, dtype=dtype)
        with torch.no_grad():
            scores = perceptron((inputs, 30, outputs), "tanh").to(dtype)(3 * self.x)
        scores = (scores - scores.mean(0)) / scores.std(0) + 0.1 * torch.randn_like(scores)
        self.y = scores if shape.loss == "mse" else scores.argmax(1)
        self.criterion = functional.mse_loss if shape.loss == "mse" else functional.cross_entropy
        start: nn.Module = perceptron(shape.widths, shape.activation)
        self._start = (Skipping(start, inputs, outputs) if shape.general else start).to(dtype)

    def model(self) -> nn.Module:
        return deepcopy(self._start)

    @torch.no_grad()
    def loss_of(self, model: nn.Module) -> float:
        return self.criterion(model(self.x), self.y).item()
