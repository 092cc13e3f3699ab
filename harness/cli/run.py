"""`trainpick run`: the command's own arguments, then Hydra, then the study."""

import shlex
import sys
from collections.abc import Mapping
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from harness.cli.arguments import Parser
from harness.cli.main import NONE_FEASIBLE
from harness.common.errors import SubmittedError
from harness.common.filenames import DESCRIPTION, HTML

_EPILOG = """\
examples:
  trainpick run                              the default study, on built-in data
  trainpick run houses.csv --target price repeats=20 decision.limits.atp=2
  trainpick run dataset=digits 'model.hidden=[32,16]' 'algorithms=[lm,lbfgs,adam]'
  trainpick run -m dataset=wine,digits loss=mse,cross_entropy
  trainpick run STUDY_DIR repeats=20         go on with a study
  trainpick run STUDY_DIR/config.yaml        do a study again, in a new folder

`trainpick run --cfg job` lists every setting. Hydra's other flags work too: see --hydra-help.
"""
_RUNS = Path("results", "runs")


def main(arguments: list[str]) -> int:
    """Run one study, or a sweep of them."""
    options, hydra_flags = _parser().parse_known_intermixed_args(arguments)
    from harness.cli.composing import compose_and_run

    return compose_and_run(options, hydra_flags)


def run_study(given: Mapping[str, Any], out: Path | None) -> tuple[int, str]:
    """Conduct a study and print its verdict; returns the exit status and the outcome in brief."""
    from harness.settings.study import Settings

    settings = Settings.of(given)
    from harness.report.formats.terminal import print_verdict
    from harness.report.wording.explanation import explain
    from harness.study.conduct import conduct
    from harness.study.plan import Plan
    from harness.study.progress import Progress

    plan = Plan.of(settings)
    folder = out or new_folder(Path(settings.table or settings.dataset or "").stem)
    resume = shlex.join(["trainpick", "run", str(folder)])
    try:
        study = conduct(plan, folder, Progress(shown=True))
    except SubmittedError as submitted:
        print(f"{submitted} To collect the results: {resume}")
        return 0, str(submitted)
    except KeyboardInterrupt:
        print(f"The finished runs are stored. To go on: {resume}", file=sys.stderr)
        raise
    print_verdict(study.verdict)
    if study.pick is None and (folder / DESCRIPTION).exists():
        print("\nThe model of the earlier pick is kept. To lift a limit, set it to null.")
    print(f"\nStudy:  {folder}\nReport: {folder / HTML}", flush=True)
    return NONE_FEASIBLE if study.pick is None else 0, explain(study.verdict).headline


def new_folder(name: str) -> Path:
    """A folder under results/runs that no other process can have taken."""
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{name[:60]}"
    _RUNS.mkdir(parents=True, exist_ok=True)
    for attempt in count(1):
        folder = _RUNS / (stem if attempt == 1 else f"{stem}_{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _parser() -> Parser:
    parser = Parser("run", _EPILOG)
    add = parser.add_argument
    add("words", nargs="*", metavar="TABLE | KEY=VALUE", help="your table, and Hydra overrides")
    add("--target", action="append", metavar="COLUMN", help="what to predict (default: the last)")
    add("--out", type=Path, metavar="DIR", help="the study's folder; one that exists is resumed")
    add("-m", "--multirun", action="store_true", help="a study for each combination of A,B values")
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="your own configuration folder")
    add("-cp", "--config-path", type=Path, dest="config_dir", metavar="DIR", help="the same")
    add("-cn", "--config-name", metavar="NAME", help="a primary configuration in that folder")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="show the settings, and do not run")
    add("-p", "--package", metavar="KEY", help="with --cfg, show only this part")
    add("-i", "--info", nargs="?", const="all", metavar="PART", help="show how Hydra composes them")
    return parser
