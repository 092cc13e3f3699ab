"""What each stopping rule and learning-rate schedule costs in test error and in time.

python benchmarks/stopping.py [TABLE ...]    (each with its target in the last column)
"""

import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd

from harness import compare

NOISY = ("breast_cancer", "wine", "diabetes", "friedman", "friedman2", "friedman3")
SMOOTH = [
    {"dataset": "sine"},
    {"dataset": "rosenbrock", "data": {"rows": 1000, "inputs": 3}},
    {"dataset": "rosenbrock", "data": {"rows": 600, "inputs": 2}},
]
RULES = ("auto", 100, 20)


def typical(problems: list[dict], **settings: object) -> pd.DataFrame:
    """For each algorithm, geometric means over the problems of its mean error and time."""
    logs = []
    for problem in problems:
        runs = compare(**problem, race=False, folds=2, progress=False, **settings).runs
        runs = runs.assign(waited=runs["epochs"] - runs["best_epoch"] + 1)
        logs.append(np.log(runs.groupby("algorithm", sort=False)[["epr", "atp", "waited"]].mean()))
    return np.exp(sum(logs) / len(logs))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def cells(ratios: pd.DataFrame) -> Iterable[str]:
    return (f"{each.epr:.2f}, {each.atp:.2f}" for each in ratios.itertuples())


def main() -> None:
    tables = [{"table": path, "hidden": [20]} for path in sys.argv[1:]]
    groups = {"noisy": [{"dataset": name} for name in NOISY] + tables, "smooth": SMOOTH}
    for group, problems in groups.items():
        found = {rule: typical(problems, stop={"patience": rule}) for rule in RULES}
        head(f"{group}: patience", *found[100].index)
        for rule in ("auto", 20):
            row(rule, *cells(found[rule] / found[100]))
        row("epochs that auto waits", *(f"{each - 1:.0f}" for each in found["auto"]["waited"]))

    head("schedule", *(f"{group}: {name}" for group in groups for name in ("sgd", "adam")))
    base = None
    for schedule, patience in (
        ("constant", "auto"),
        ("plateau", "auto"),
        ("cosine", "auto"),
        ("cosine", None),
    ):
        settings = {"algorithms": {name: {"schedule": schedule} for name in ("sgd", "adam")}}
        found = pd.concat(
            [typical(each, stop={"patience": patience}, **settings) for each in groups.values()]
        )
        base = found if base is None else base
        row(schedule + ", no patience" * (patience is None), *cells(found / base))


if __name__ == "__main__":
    main()
