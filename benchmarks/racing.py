"""Default studies of larger tables: with and without the race, and under a budget.

    python benchmarks/racing.py DATA [race] [sizes] [budget]

DATA holds the public tables. Every study uses all cores, so run it on an idle machine.
"""

import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from public_tables import load
from sklearn.neural_network import MLPRegressor

from harness import load_study

TRAINPICK = Path(sys.executable).with_name("trainpick")
PUBLIC = ("concrete", "airfoil", "red_wine", "bank")


def generated(rows: int, numbers: int, categories: int) -> pd.DataFrame:
    """A curved function of ten of the numbers, an effect of each category, and noise."""
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, numbers))
    frame = pd.DataFrame(x).add_prefix("x")
    y = np.tanh(x[:, 0] * x[:, 1]) + np.cos(2 * x[:, 2]) + x[:, 3:10].clip(0).sum(1) / 2
    for place in range(categories):
        codes = random.integers(3 + place, size=rows)
        frame[f"kind{place}"] = np.array([f"type {code}" for code in range(20)])[codes]
        y += random.normal(size=20)[codes] / 3
    return frame.assign(y=y + random.normal(size=rows) / 2).round(4)


def many_classes(rows: int = 9000, classes: int = 300) -> pd.DataFrame:
    random = np.random.default_rng(0)
    codes = random.integers(classes, size=rows)
    x = random.normal(size=(classes, 20))[codes] + random.normal(size=(rows, 20))
    return pd.DataFrame(x).add_prefix("x").round(4).assign(y=[f"class {code}" for code in codes])


def timed(table: pd.DataFrame, folder: str, *words: str) -> float:
    """The command's wall time, for the study in `folder`/study."""
    table.to_csv(Path(folder, "table.csv"), index=False)
    command, started = [TRAINPICK, "run", "table.csv", "--out", "study", *words], perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return perf_counter() - started


def print_race(name: str, table: pd.DataFrame, *words: str) -> None:
    """The runs that the race spared are then added, and the raced pick is judged on them all."""
    with TemporaryDirectory() as folder:
        first, raced = timed(table, folder, *words), load_study(Path(folder, "study"))
        pick, dropped = raced.pick, ", ".join(raced.verdict.dropped)
        rest = timed(table, folder, *words, "race=false")
        gap = load_study(Path(folder, "study")).decision.gaps[pick] - 1
    print(f"| {name} | {first:.0f} | {rest:.0f} | {dropped} | {gap:.1%} |", flush=True)


def race(data: Path) -> None:
    print("| table | raced, s | adding the rest, s | dropped | the pick is behind by |")
    print("|---" * 5 + "|")
    for name in PUBLIC:
        print_race(name, pd.concat(load(name, data)[:2], axis=1))
    print_race("20,000 x 30", large := generated(20_000, 24, 6))
    print_race("the same, with 64 hidden units", large, "model.hidden=[64]")
    x, started = pd.get_dummies(large.drop(columns="y")).to_numpy(float), perf_counter()
    with warnings.catch_warnings(action="ignore"):
        for seed in range(5):
            MLPRegressor(n_iter_no_change=200, random_state=seed).fit(x, large["y"])
    print(f"\nFive 200-epoch fits of scikit-learn's MLP: {perf_counter() - started:.0f} s")


def sizes(data: Path) -> None:
    tables = {"100,000 x 20": generated(100_000, 20, 0), "9,000 x 20, 300 classes": many_classes()}
    for name, table in tables.items():
        with TemporaryDirectory() as folder:
            print(f"{name}: {timed(table, folder):.0f} s", flush=True)


def budget(data: Path) -> None:
    table = pd.concat(load("letter", data)[:2], axis=1)
    for seconds in (10, 30, 60):
        with TemporaryDirectory() as folder:
            took, study = (
                timed(table, folder, f"budget={seconds}"),
                load_study(Path(folder, "study")),
            )
            error, repeats = study.card["targets"]["letter"]["error_rate"], study.verdict.repeats
        print(f"budget={seconds}s: {took:.1f} s, {repeats} repeats, error {error:.1%}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[2:] or ("race", "sizes", "budget"):
        globals()[part](Path(sys.argv[1]))
