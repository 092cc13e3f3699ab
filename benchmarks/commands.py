"""Wall time of each command as a user runs it, on a small and on a large input.

python benchmarks/commands.py [--rows 1000000]
"""

import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from reading import write_table

TRAINPICK = Path(sys.executable).with_name("trainpick")
QUICK = "algorithms=[lbfgs,adam] repeats=1 stop.max_epochs=1"


def seconds(command: str, folder: str) -> float:
    started = perf_counter()
    subprocess.run([TRAINPICK, *command.split()], cwd=folder, check=True, capture_output=True)
    return perf_counter() - started


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as folder:
        for name, count in (("small", 1000), ("large", rows)):
            write_table(Path(folder, f"{name}.csv"), count, 20, mixed=True)
        for command in ("--out ten", "repeats=100 --out hundred", f"small.csv {QUICK} --out model"):
            seconds(f"run {command}", folder)
        print("| command | seconds |\n| --- | --- |")
        for command in (
            "--help",
            "run --help",
            "run",
            "inspect small.csv",
            "inspect large.csv",
            "decide ten/matrix.csv",
            "decide ten",
            "decide ten --unknown-weights",
            "decide hundred",
            "report ten",
            "report hundred",
            "predict model small.csv",
            "predict model large.csv",
        ):
            print(f"| `{command}` | {median(seconds(command, folder) for _ in range(3)):.2f} |")
        size = Path(folder, "hundred", "report.html").stat().st_size
        print(f"\nreport.html with 100 repeats: {size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
