"""How studies scale: with workers, on a busy core, with stored runs, and with the table's size.

python benchmarks/scaling.py [workers] [busy] [storing] [rows] [memory]
"""

import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import psutil
import torch

from harness import Stop, compare, train
from harness.study.measure.peak_memory import peak_bytes
from harness.study.runners import local


def workers() -> None:
    """One worker against two, on a study of over a minute."""
    seconds, atp = {}, {}
    for count in (1, 2):
        started = perf_counter()
        runs = compare(dataset="friedman", repeats=400, workers=count, progress=False).runs
        seconds[count], atp[count] = (
            perf_counter() - started,
            runs.groupby("algorithm")["atp"].median(),
        )
    change = atp[2] / atp[1] - 1
    print(f"one worker {seconds[1]:.1f} s, two {seconds[2]:.1f} s: {seconds[1] / seconds[2]:.2f}x")
    print(f"median ATP moves by {change.min():+.1%} to {change.max():+.1%}, by algorithm")


def busy() -> None:
    """A study alone on its core, against one that shares it with three endless loops."""
    this = psutil.Process()
    cores, atp = this.cpu_affinity(), {}
    this.cpu_affinity(cores[-1:])  # which the loops inherit
    for count in (0, 3):
        loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
        try:
            runs = compare(dataset="friedman", workers=0, progress=False).runs
        finally:
            for loop in loops:
                loop.kill()
        atp[count] = runs.groupby("algorithm")["atp"].median()
    this.cpu_affinity(cores)
    change = atp[3] / atp[0] - 1
    print(f"on a busy core, median ATP moves by {change.min():+.1%} to {change.max():+.1%}")


def storing() -> None:
    """A study's cost with the training taken out: every run reuses one measured outcome."""
    real, outcomes = local.measure, []

    def reused(job, device):
        outcomes[:] = outcomes or [real(job, device)]
        run = replace(outcomes[0].run, algorithm=job.algorithm, repeat=job.data.repeat)
        return outcomes[0]._replace(run=run)

    names = {f"a{number}": "gd" for number in range(10)}
    for runs in (2500, 5000, 10_000):
        with TemporaryDirectory() as out, patch.object(local, "measure", reused):
            times = []
            for _ in ("store", "resume"):
                started = perf_counter()
                compare(algorithms=names, repeats=runs // 10, workers=0, out=out, progress=False)
                times.append(perf_counter() - started)
        print(f"{runs:,} runs: stored in {times[0]:.1f} s, resumed in {times[1]:.1f} s")


def rows() -> None:
    """Time and work space of two epochs on a 10-20-1 network."""
    torch.set_num_threads(1)
    for algorithm in ("adam", "lm"):
        for count in (10_000, 100_000, 1_000_000):
            x = torch.randn(count, 10)
            y = x[:, :1].sin()

            def fit(x=x, y=y, algorithm=algorithm):
                layers = torch.nn.Linear(10, 20), torch.nn.Tanh(), torch.nn.Linear(20, 1)
                return train(torch.nn.Sequential(*layers), x, y, algorithm, stop=Stop(max_epochs=2))

            space = peak_bytes(fit, x.device, count_arrays=False)
            per_row = 1e6 * fit().seconds / count
            print(f"{algorithm}, {count:,} rows: {per_row:.2f} us a row, {space / 1e6:.2f} MB")


def memory() -> None:
    """SGD and Adam on 1,000,000 x 1,000, which is 4 GB. Needs Linux, and about 10 GB."""
    words = "dataset=teacher data.rows=1000000 data.inputs=1000 algorithms=[sgd,adam] repeats=2"
    with TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("trainpick"), "run", *words.split(), "--out", out]
        started, total, largest = perf_counter(), 0, 0
        study = psutil.Popen([*command, "stop.max_epochs=3"], stderr=subprocess.DEVNULL)
        while study.poll() is None:
            try:
                uses = [each.memory_full_info() for each in (study, *study.children())]
            except psutil.Error:
                continue
            # The proportional size counts once the pages that the workers share.
            total = max(total, sum(use.pss for use in uses))
            largest = max(largest, *(use.rss for use in uses))
            time.sleep(0.5)
    print(f"exit status {study.returncode} after {perf_counter() - started:.0f} s")
    print(f"peak of all processes {total / 4e9:.2f}x the data; of the largest {largest / 4e9:.2f}x")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("workers", "busy", "storing", "rows", "memory"):
        globals()[part]()
