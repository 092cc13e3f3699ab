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
    module: str = ""  # skip, or gates and a skip; neither has a closed form

    def __str__(self) -> str:
        words = [f"{self.rows:,} x {'-'.join(map(str, self.widths))}", self.activation]
        return ", ".join(
            filter(None, [*words, "cross-entropy" * (self.loss != "mse"), self.module])
        )


class Skipping(nn.Module):
    def __init__(self, body: nn.Module, inputs: int, outputs: int) -> None:
        super().__init__()
        self.body, self.skip = body, nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + self.skip(x)


class Gated(nn.Module):
    def __init__(self, inputs: int, units: int, outputs: int) -> None:
        super().__init__()
        self.values, self.gates = nn.Linear(inputs, units), nn.Linear(inputs, units)
        self.head = nn.Linear(units, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(torch.tanh(self.values(x)) * torch.sigmoid(self.gates(x)))


def perceptron(widths: tuple[int, ...], activation: str) -> nn.Sequential:
    layers: list[nn.Module] = []
    for shape in pairwise(widths):
        layers += [nn.Linear(*shape), nn.Tanh() if activation == "tanh" else nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Case:
    """A shape's data and starting weights for one seed."""

    def __init__(
        self, shape: Shape, seed: int, dtype: torch.dtype = torch.float32, device: str = "cpu"
    ) -> None:
        torch.manual_seed(seed)
        inputs, outputs = shape.widths[0], shape.widths[-1]
        self.shape, self.x = shape, torch.randn(shape.rows, inputs, dtype=dtype)
        with torch.no_grad():
            scores = perceptron((inputs, 30, outputs), "tanh").to(dtype)(3 * self.x)
        scores = (scores - scores.mean(0)) / scores.std(0) + 0.1 * torch.randn_like(scores)
        self.y = scores if shape.loss == "mse" else scores.argmax(1)
        self.criterion = functional.mse_loss if shape.loss == "mse" else functional.cross_entropy
        is_gated = "gates" in shape.module
        start = Gated(*shape.widths) if is_gated else perceptron(shape.widths, shape.activation)
        self._start = (Skipping(start, inputs, outputs) if shape.module else start).to(
            device, dtype
        )
        self.x, self.y = self.x.to(device), self.y.to(device)

    def model(self) -> nn.Module:
        return deepcopy(self._start)

    @torch.no_grad()
    def loss_of(self, model: nn.Module) -> float:
        return self.criterion(model(self.x), self.y).item()
