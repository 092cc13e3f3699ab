"""How many of NIST's nonlinear regressions are solved, from both starts, in float64.

python benchmarks/certified.py FOLDER    (which holds NIST's StRD .dat files)
"""

import sys
from pathlib import Path

from harness import Stop, train

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import nist


def main() -> None:
    problems = {path.stem: nist.read(path) for path in sorted(Path(sys.argv[1]).glob("*.dat"))}
    for algorithm in ("lm", "bfgs"):
        misses = []
        for name, problem in problems.items():
            for start in (0, 1):
                rows, stop = (problem.x, problem.y), Stop(max_epochs=2000)
                loss = train(problem.model(start), *rows, algorithm, loss="sse", stop=stop).loss
                if not abs(loss / problem.residual - 1) <= 1e-6:
                    misses.append(
                        f"{name} start {start + 1}: {loss:.4g} for {problem.residual:.4g}"
                    )
        starts = 2 * len(problems)
        print(f"{algorithm}: {starts - len(misses)} of {starts}", *misses, sep="\n  ")


if __name__ == "__main__":
    main()
