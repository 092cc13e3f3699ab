"""What each stopping rule costs every algorithm in test error, against a very generous rule.

python benchmarks/stopping.py [TABLE ...]    (each with its target in the last column)
"""

import sys

import numpy as np
import pandas as pd

from harness import compare

BUILT_IN = ("breast_cancer", "diabetes", "friedman", "friedman3")
GENEROUS = (5000, 500)
RULES = ((200, 20), (1000, 10), (1000, 20), (1000, 50), (1000, 100), (2000, 50), (2000, 100))


def means(problem: dict[str, str], rule: tuple[int, int], **settings: object) -> pd.DataFrame:
    stop = {"max_epochs": rule[0], "patience": rule[1]}
    runs = compare(**problem, stop=stop, repeats=6, progress=False, **settings).runs
    return runs.groupby("algorithm", sort=False)[["epr", "atp"]].mean()


def main() -> None:
    problems = [{"dataset": name} for name in BUILT_IN] + [{"table": path} for path in sys.argv[1:]]
    best = [means(problem, GENEROUS) for problem in problems]
    print("| max_epochs | patience |", " | ".join(best[0].index), "| time |")
    print("| --- " * (len(best[0]) + 3) + "|")
    for rule in RULES:
        logs = [np.log(means(each, rule) / base) for each, base in zip(problems, best, strict=True)]
        ratios = np.exp(sum(logs) / len(logs))
        errors = " | ".join(f"{ratio:.2f}" for ratio in ratios["epr"])
        time = np.exp(np.log(ratios["atp"]).mean())
        print(f"| {rule[0]} | {rule[1]} | {errors} | {time:.2f} |", flush=True)


if __name__ == "__main__":
    main()
