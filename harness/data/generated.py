"""Problems made from a formula and a fixed seed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_SEED, _CHUNK_CELLS, _TEACHER_UNITS = 20_240_229, 2**20, 8


@dataclass(frozen=True)
class Formula:
    """A target as a function of inputs that are uniform between `low` and `high`."""

    target: Callable[[np.ndarray], np.ndarray]
    low: float | tuple[float, ...] = 0.0
    high: float | tuple[float, ...] = 1.0
    noise: float = 0.0  # the standard deviation of the normal noise on the target
    min_inputs: int = 1
    max_inputs: int | None = None
    has_bits: bool = False


def generate(formula: Formula, rows: int, inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """Inputs in float32 and their targets. More rows extend the same sequence."""
    input_random, noise_random = np.random.default_rng(_SEED).spawn(2)
    x, y = np.empty((rows, inputs), np.float32), np.empty(rows, np.float32)
    low, high = np.asarray(formula.low, np.float32), np.asarray(formula.high, np.float32)
    step = max(1, _CHUNK_CELLS // inputs)
    for start in range(0, rows, step):
        chunk = input_random.random(dtype=np.float32, out=x[start : start + step])
        chunk *= high - low
        chunk += low
        if formula.has_bits:
            np.rint(chunk, out=chunk)
        noise = formula.noise * noise_random.standard_normal(len(chunk))
        y[start : start + step] = formula.target(chunk) + noise
    return x, y


def _friedman(x: np.ndarray) -> np.ndarray:
    a, b, c, d, e = x.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def _impedance(x: np.ndarray) -> np.ndarray:
    """Of a resistor, a coil and a capacitor in series."""
    resistance, frequency, inductance, capacitance = x.T
    return resistance + 1j * (frequency * inductance - 1 / (frequency * capacitance))


def _rosenbrock(x: np.ndarray) -> np.ndarray:
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def _teacher(x: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(_SEED + 1)
    biases = random.uniform(-1, 1, _TEACHER_UNITS)
    signs = random.choice([-1, 1], _TEACHER_UNITS)
    weights = random.standard_normal((x.shape[1], _TEACHER_UNITS), np.float32)
    # However many inputs there are, each unit's sum has the same spread and bends its tanh.
    weights *= 2.5 / np.linalg.norm(weights, axis=0)
    return np.tanh(x @ weights + biases) @ signs / np.sqrt(_TEACHER_UNITS)


_CIRCUIT_LOW, _CIRCUIT_HIGH = (0, 40 * np.pi, 0, 1), (100, 560 * np.pi, 1, 11)

FORMULAS = {
    "sine": Formula(lambda x: np.sin(x[:, 0]), high=2 * np.pi, max_inputs=1),
    "parity": Formula(lambda x: x.sum(axis=1) % 2, min_inputs=2, has_bits=True),
    "friedman": Formula(_friedman, noise=1, min_inputs=5),
    # Friedman's noise for these two is about a third of the signal's deviation.
    "friedman2": Formula(lambda x: abs(_impedance(x)), _CIRCUIT_LOW, _CIRCUIT_HIGH, 125, 4, 4),
    "friedman3": Formula(lambda x: np.angle(_impedance(x)), _CIRCUIT_LOW, _CIRCUIT_HIGH, 0.1, 4, 4),
    "rosenbrock": Formula(_rosenbrock, low=-1, min_inputs=2),
    "teacher": Formula(_teacher, low=-1, noise=0.05),
}
