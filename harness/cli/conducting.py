"""One study from the command line: its folder, its progress and its printed verdict."""

import shlex
import sys
from datetime import datetime
from itertools import count
from math import inf
from pathlib import Path
from time import time
from typing import NamedTuple

from harness.cli.main import NONE_FEASIBLE
from harness.common.errors import SubmittedError
from harness.common.filenames import CONFIG, DESCRIPTION, HTML
from harness.common.user_code import working_folder_importable
from harness.settings.study import Settings

_RUNS = Path("results", "runs")


class Ending(NamedTuple):
    """How a study ended."""

    status: int  # for the exit
    line: str
    error: float = inf  # the pick's mean, for a sweeper to minimize


@working_folder_importable()
def run_study(settings: Settings, out: Path | None) -> Ending:
    """Conduct a study and print its verdict."""
    began = time()  # a budget pays for loading the libraries too
    from harness.report.formats.terminal import print_model, print_verdict
    from harness.report.wording.answer import headline
    from harness.report.wording.commands import Commands
    from harness.study.adopting import adopt, can_adopt
    from harness.study.conduct import conduct
    from harness.study.plans.planning import plan_of
    from harness.study.progress import Progress

    if out is not None and can_adopt(out, settings):
        study = adopt(out, settings)
    else:
        plan = plan_of(settings)
        name = settings.problem.name if settings.problem else settings.table or settings.dataset
        out = out or new_folder(Path(name or "").stem)
        resume = shlex.join(["trainpick", "run", str(out)])
        try:
            study = conduct(plan, out, Progress(shown=True), began)
        except SubmittedError as submitted:
            print(f"{submitted} To collect the results: {resume}")
            return Ending(0, str(submitted))
        except KeyboardInterrupt:
            if (out / CONFIG).exists():
                print(f"The finished runs are stored. To go on: {resume}", file=sys.stderr)
            raise
    print_verdict(study.verdict, Commands(study, out))
    print_model(study)
    if study.pick is None and (out / DESCRIPTION).exists():
        print("\nThe model of the earlier pick is kept. To lift a limit, set it to null.")
    if command := Commands(study, out).predict():
        print(f"\nTo predict, with your new rows in place of the study's own table:\n  {command}")
    print(f"\nStudy:  {out}\nReport: {out / HTML}", flush=True)
    if study.pick is None:
        return Ending(NONE_FEASIBLE, headline(study.verdict))
    error = study.runs["epr"][study.runs["algorithm"] == study.pick].mean()
    return Ending(0, headline(study.verdict), float(error))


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
