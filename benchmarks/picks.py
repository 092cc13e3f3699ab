"""How good are picks from ten repeats, when they are judged on fifty?

    python benchmarks/picks.py FOLDER [PROBLEM ...] [--draws N] [--workers N]

A problem is the name of a built-in one, a table, or TABLE::TARGET. Each is trained once, in
FOLDER/NAME. Every study in FOLDER is then judged, so deciding again needs no problems and no
training. The best error and the least time are the typical values over all of a study's repeats.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd

from harness.settings.decision import DecisionSettings, preset
from harness.study.stored import Study, load_study
from harness.verdict.judge import judge

REPEATS, DRAWN = 50, 10
RULES = {
    "default": {},
    "`decision=paper`": preset("paper"),
    "`decision=accuracy`": preset("accuracy"),
    "`decision=speed`": preset("speed"),
    "weights 0.9, 0.07, 0.03": {"weights": {"epr": 0.9, "atp": 0.07, "urv": 0.03}},
    "error alone": {"weights": {"epr": 1}},
}


def train(problem: str, folder: Path, workers: int | None) -> None:
    from harness import compare

    source, _, target = problem.partition("::")
    data = {"table": source, "target": target or None}
    if not Path(source).is_file():
        data = {"dataset": source}
    compare(**data, repeats=REPEATS, race=False, workers=workers, out=folder / Path(source).stem)


def outcomes(study: Study, settings: DecisionSettings, draws: int) -> pd.DataFrame:
    """A row for each draw of repeats: how its pick fares on all of them."""
    runs, rng = study.runs, np.random.default_rng(0)
    whole = judge(runs, settings.model_copy(update={"standardize": "ratio"}), study.scoring)
    matrix, scores = whole.decision.matrix, whole.decision.scores
    typical = pd.DataFrame(matrix.typical, matrix.algorithms, matrix.criteria)
    over_best = typical / typical.loc[whole.decision.feasible].min()
    rows = []
    for _ in range(draws):
        drawn = runs["repeat"].isin(rng.choice(runs["repeat"].unique(), DRAWN, replace=False))
        verdict = judge(runs[drawn], settings, study.scoring)
        holds = np.nan
        if verdict.regret is not None:
            behind = scores.get(verdict.pick, np.inf) - min(scores.values())
            holds = behind / whole.decision.weights["epr"] <= np.log(verdict.regret) + 1e-9
        error, time = over_best.loc[verdict.pick, ["epr", "atp"]]
        rows.append((error, time, verdict.is_settled, holds, verdict.regret))
    return pd.DataFrame(rows, columns=["error", "time", "settled", "holds", "regret"], dtype=float)


def print_row(name: str, by_problem: list[pd.DataFrame]) -> None:
    means = pd.DataFrame([each.mean() for each in by_problem])
    draws = pd.concat(by_problem)
    holds = draws.loc[draws["settled"] == 1, "holds"].mean()
    cells = [
        *(f"{value:,.3f}" for value in (means["error"].mean(), means["error"].max())),
        f"{draws['error'].quantile(0.95):,.2f}",
        f"{np.exp(np.log(draws['time']).mean()):.2f}",
        f"{draws['settled'].mean():.0%}",
        *(["", ""] if np.isnan(holds) else [f"{holds:.0%}", f"{draws['regret'].median():.2f}"]),
    ]
    print("|", " | ".join([name, *cells]), "|", flush=True)


def print_head(first: str) -> None:
    errors = [f"error over the best: {each}" for each in ("mean", "worst problem", "95% of draws")]
    rest = ["time over the fastest", "settled", "regret holds when settled", "median regret"]
    print("\n|", " | ".join([first, *errors, *rest]), "|\n|" + "---|" * 8)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problems", nargs="*")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for problem in options.problems:
        train(problem, options.folder, options.workers)
    paths = sorted(options.folder.glob("*/runs.csv"))
    studies = {path.parent.name: load_study(path.parent) for path in paths}
    if not studies:
        parser.error(f"{options.folder} holds no study yet: name some problems")

    print_head("rule")
    found = {}
    for rule, given in RULES.items():
        settings = DecisionSettings.checked(given)
        found[rule] = [outcomes(study, settings, options.draws) for study in studies.values()]
        print_row(rule, found[rule])
    print_head("problem, by the default rule")
    for name, draws in zip(studies, found["default"], strict=True):
        print_row(name, [draws])


if __name__ == "__main__":
    main()
