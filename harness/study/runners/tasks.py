"""What a cluster's nodes do. Requeued, a task starts again and skips what is stored."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
from submitit.helpers import Checkpointable

from harness.common.deadline import NEVER
from harness.common.filenames import CLUSTER, CLUSTER_MODEL, CLUSTER_PLAN
from harness.records.ledger import Ledger, history_frame, runs_frame
from harness.study.measure.job import Terms
from harness.study.plans.base import Plan
from harness.study.progress import Progress
from harness.study.runners.local import LocalRunner
from harness.study.workers.pool import Pool
from harness.verdict.results import Results


class Repeats(Checkpointable):
    """Does some whole repeats."""

    def __call__(self, folder: Path, repeats: list[int]) -> None:
        plan, _ = _unpacked(folder)
        ledger, progress = Ledger(folder, plan.settings.algorithms, plan.objective), Progress(False)
        ledger.load(repeats, with_failed=False)
        with Pool(plan, progress) as pool:
            runner = LocalRunner(plan, pool, None, progress)
            keys = ledger.outstanding(repeats, runner.hardware)
            for outcome in runner.outcomes(keys, ledger, lambda key: Terms()):
                print(outcome.run.repeat, outcome.run.algorithm, outcome.run.status, flush=True)


class FinalModel(Checkpointable):
    """Decides as the collecting process will, and leaves the pick's model for it."""

    def __call__(self, folder: Path, count: int) -> None:
        plan, environment = _unpacked(folder)
        settings, repeats, progress = plan.settings, range(count), Progress(True)
        ledger = Ledger(folder, settings.algorithms, plan.objective)
        ledger.load(repeats, with_failed=True)
        if ledger.outstanding(repeats, None):
            return
        outcomes = ledger.outcomes(repeats)
        runs = runs_frame(outcomes, settings.measures)
        study = Results(settings, environment, runs, lambda: history_frame(outcomes), None)
        if study.pick is not None:
            with Pool(plan, progress) as pool:
                model = LocalRunner(plan, pool, None, progress).model(study, NEVER)
            model.save(folder / CLUSTER / CLUSTER_MODEL)


def _unpacked(folder: Path) -> tuple[Plan, dict[str, Any]]:
    with (folder / CLUSTER / CLUSTER_PLAN).open("rb") as file:
        plan, environment = cloudpickle.load(file)
    # Slurm numbers a job's GPUs from 0, whichever of the node's they are.
    settings = plan.settings.changed(workers=1, device=plan.settings.device.partition(":")[0])
    return replace(plan, settings=settings), environment
