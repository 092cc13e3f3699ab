"""Reading and typing a CSV file, against `pandas.read_csv` on the same file.

Both use every core that they can, so run it on an idle machine.

python benchmarks/reading.py [--rows 250000 500000 1000000] [--columns 20] [--rounds 3]
"""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harness.data.table import load_table


def write_table(path: Path, rows: int, columns: int, mixed: bool) -> None:
    """Numbers of six decimals; if `mixed`, also categories, dates and blanks."""
    random = np.random.default_rng(0)
    table = {f"x{n}": random.standard_normal(rows).round(6) for n in range(columns)}
    if mixed:
        table["x0"] = random.choice(["north", "south", "east", "west"], rows)
        table["x1"] = random.choice([f"shop {n}" for n in range(40)], rows)
        table["x2"] = np.datetime64("2020-01-01") + random.integers(0, 1500, rows)
        table["x3"] = pa.array(table["x3"], mask=random.random(rows) < 0.05)
    pyarrow.csv.write_csv(pa.table(table), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = perf_counter()
    read(path)
    return perf_counter() - start


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[250_000, 500_000, 1_000_000])
    parser.add_argument("--columns", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    print("| table | rows | pandas, s | trainpick, s | ratio | trainpick, s per million rows |")
    print("|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind in ("numbers", "mixed"):
            for rows in given.rows:
                write_table(path, rows, given.columns, mixed=kind == "mixed")
                rounds = [
                    (seconds(pd.read_csv, path), seconds(load_table, path))
                    for _ in range(given.rounds)
                ]
                theirs, ours = np.min(rounds, axis=0)
                print(
                    f"| {kind} | {rows:,} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} "
                    f"| {ours / rows * 1e6:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
