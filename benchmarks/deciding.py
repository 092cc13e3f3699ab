"""How long deciding takes: the command from start to exit, and the functions alone.

    python benchmarks/deciding.py [--study STUDY_DIR]

Without a study, one of seven algorithms and ten repeats is trained first.
"""

import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

from decision import decide
from harness.settings.decision import DecisionSettings
from harness.study.stored import load_study
from harness.verdict.judge import judge


def trainpick(*arguments: object) -> None:
    command = [Path(sys.executable).with_name("trainpick"), *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def report(task: str, weights: str, action: Callable[[], object]) -> None:
    action()  # fills the caches of files and imports
    print(f"| {task} | {weights} | {median(repeat(action, number=1, repeat=5)):.3f} |", flush=True)


def time_study(study: Path) -> None:
    runs = load_study(study).runs
    for weights, flags, settings in (
        ("default", [], {}),
        ("unknown", ["--unknown-weights"], {"weights": None}),
    ):
        for task, source in (("a matrix", study / "matrix.csv"), ("a study", study)):
            report(
                f"`trainpick decide` on {task}",
                weights,
                partial(trainpick, "decide", source, *flags),
            )
        report(
            "`judge`, 1,000 resamples",
            weights,
            partial(judge, runs, DecisionSettings.checked(settings)),
        )


def time_large_matrix() -> None:
    low = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (200, 20))).add_prefix("c")
    for name, weight in (("numbers", 1), ("ranges", (0.01, 0.2)), ("unknown", None)):
        weights = weight and dict.fromkeys(low, weight)
        report("`decide`, 200 x 20", name, partial(decide, low, 1.2 * low, weights=weights))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--study", type=Path)
    study = parser.parse_args().study
    print("| task | weights | seconds, median of 5 |\n|---|---|---|")
    time_large_matrix()
    with TemporaryDirectory() as scratch:
        if study is None:
            study = Path(scratch) / "study"
            trainpick("run", "--out", study, "repeats=10")
        time_study(study)


if __name__ == "__main__":
    main()
