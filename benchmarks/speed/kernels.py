"""How much of each algorithm's time is spent in the interpreter, and what starting it costs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

from cases import Case
from trainings import GATED, PLAIN

from harness import Stop, train
from harness.replay.native import backend

ALGORITHMS = ("gd", "cg", "bfgs", "lbfgs", "lm", "sgd", "adam", "scg", "rprop")
_START = """
import torch, time, harness.training.train
from harness import train
x = torch.randn(1000, 10)
network = torch.nn.Sequential(torch.nn.Linear(10, 20), torch.nn.Tanh(), torch.nn.Linear(20, 1))
print(train(network, x, x[:, :1], "lbfgs").recording_seconds)
"""


def kernel_share(case: Case, algorithm: str) -> tuple[float, float]:
    """The seconds of an epoch with its selection check, and the share of them in the kernels."""
    run, inside = backend.interpreter(), [0.0]

    def clocked(*arguments: int) -> bool:
        started = perf_counter()
        result = run(*arguments)
        inside[0] += perf_counter() - started
        return result

    def trained() -> tuple[float, int]:
        stop, selection = (
            Stop(max_epochs=30 if algorithm == "lm" else 200),
            (case.x[:300], case.y[:300]),
        )
        training = train(
            case.model(), case.x, case.y, algorithm, stop=stop, selection=selection, seed=0
        )
        return training.seconds, training.epochs

    seconds, epochs = sorted(trained() for _ in range(7))[3]
    with patch.object(backend, "interpreter", lambda: clocked):
        kernels = []
        for _ in range(7):
            inside[0] = 0.0
            trained()
            kernels.append(inside[0])
    return seconds / epochs, median(kernels) / seconds


def shares() -> Iterator[tuple[object, list[tuple[float, float]]]]:
    for shape in (PLAIN[0], GATED):
        yield shape, [kernel_share(Case(shape, 0), name) for name in ALGORITHMS]


def start_up() -> list[float]:
    """The overhead of a process's first training: with an empty cache, and then with a full one."""
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        command = [sys.executable, "-c", _START]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]
