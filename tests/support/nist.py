"""NIST's certified nonlinear regressions, read from their own headers."""

import re
from dataclasses import dataclass

import numpy as np
import torch

_FUNCTIONS = {"exp": torch.exp, "cos": torch.cos, "sin": torch.sin, "arctan": torch.atan}


class Formula(torch.nn.Module):
    """A curve whose parameters b1, b2, ... are its only weights."""

    def __init__(self, text, start):
        super().__init__()
        self.code = compile(text, "<model>", "eval")
        self.b = torch.nn.Parameter(torch.tensor(start, dtype=torch.float64, device="cpu"))

    def forward(self, x):
        names = {f"b{index + 1}": value for index, value in enumerate(self.b)}
        inputs = {"x": x[:, 0], "x1": x[:, 0], "x2": x[:, -1]}
        return eval(self.code, {"pi": torch.pi, **_FUNCTIONS, **names, **inputs})


@dataclass
class Problem:
    text: str
    starts: np.ndarray
    certified: np.ndarray
    residual: float
    x: torch.Tensor
    y: torch.Tensor

    def model(self, start):
        return Formula(self.text, self.starts[start])


def read(path):
    content = path.read_text()
    side, text = re.search(r"^ +(y|log\[y\]) +=(.*?)\+ +e\s*$", content, re.M | re.S).groups()
    text = " ".join(text.split()).replace("[", "(").replace("]", ")")
    table = np.array(re.findall(r"^ +b\d+ += +(\S+) +(\S+) +(\S+) +\S+\s*$", content, re.M), float)
    residual = float(re.search(r"Residual Sum of Squares: +(\S+)", content)[1])
    data = torch.from_numpy(np.loadtxt(path, skiprows=60))
    y = data[:, 0] if side == "y" else data[:, 0].log()
    return Problem(text, table[:, :2].T, table[:, 2], residual, data[:, 1:], y)
