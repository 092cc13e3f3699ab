"""Doing a study's runs as a Slurm job array, a repeat a task, and its model as one more job.

Tasks store their results straight into the study's folder, so the submitting process need not stay:
whoever runs the study again finds the jobs, or their results.
"""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from harness.common.deadline import Deadline
from harness.common.errors import InputError, SubmittedError
from harness.common.filenames import CLUSTER, CLUSTER_JOB, CLUSTER_MODEL, CLUSTER_PLAN
from harness.common.files import write_whole
from harness.model.saved import Model
from harness.records.ledger import Key, Ledger
from harness.records.run import Outcome
from harness.settings.groups import Slurm
from harness.study.measure.job import Terms
from harness.study.modelling.final import stored_model
from harness.study.plans.base import Plan
from harness.study.plans.table import TablePlan
from harness.study.progress import Progress
from harness.study.runners.sbatch import is_queued, sbatch_options, submit
from harness.study.runners.tasks import FinalModel, Repeats
from harness.verdict.results import Results

_POLL_SECONDS = 2, 30  # at first, and at most, so as to spare a shared scheduler
_NFS_SECONDS = 65  # for which a network file system may hide what another machine wrote


class SlurmRunner(ExitStack):
    """Submits what is outstanding, unless an earlier submission is still at it."""

    hardware: str | None = None
    width = 1

    def __init__(
        self, plan: Plan, cluster: Slurm, environment: dict[str, Any], out: Path, progress: Progress
    ) -> None:
        super().__init__()
        self._plan, self._cluster, self._environment = plan, cluster, environment
        self._out, self._progress = out.resolve(), progress
        self._folder = self._out / CLUSTER
        self._record = self._folder / CLUSTER_JOB
        self._options = sbatch_options(plan.settings, cluster)
        self.collects = self._record.exists()
        self._jobs: dict[str, str] = json.loads(self._record.read_text()) if self.collects else {}
        self.push(self._tidy)

    def outcomes(
        self, keys: list[Key], ledger: Ledger, terms: Callable[[Key], Terms | None]
    ) -> Iterator[Outcome]:
        """Wait for the runs, and yield each repeat's once it is complete."""
        asked, waiting = set(keys), {repeat for repeat, _ in keys}

        def start() -> None:
            ledger.discard_failed(waiting)
            self._submit_repeats(sorted(waiting))

        for _ in self._looks("runs", start, lambda: f"{len(waiting)} repeats"):
            ledger.forget(ledger.keys(waiting))
            ledger.load(waiting, with_failed="runs" in self._jobs)
            unfinished = {repeat for repeat, _ in ledger.outstanding(waiting, None)}
            for outcome in ledger.outcomes(sorted(waiting - unfinished)):
                if (outcome.run.repeat, outcome.run.algorithm) in asked:
                    self._progress.strike(outcome.run.algorithm)
                    yield outcome
            if not (waiting := unfinished):
                return

    def model(self, study: Results, deadline: Deadline) -> Model:
        """Wait for the pick's model."""
        repeats, folder = study.runs["repeat"].nunique(), self._folder / CLUSTER_MODEL
        looks = self._looks("model", lambda: self._submit_model(repeats), lambda: "the model")
        return next(filter(None, (stored_model(folder, self._plan, study) for _ in looks)))

    def _looks(
        self, kind: str, start: Callable[[], None], left: Callable[[], str]
    ) -> Iterator[None]:
        """Pause between looks for a job's results, which go on until the caller has them all."""
        pause, has_submitted, last_seen = _POLL_SECONDS[0], False, None
        while True:
            # Asked before the caller looks, so that a job cannot end unseen in between.
            if kind in self._jobs and is_queued(self._jobs[kind], self._options):
                last_seen = time.monotonic()
            is_awaited = last_seen is not None and time.monotonic() - last_seen < _NFS_SECONDS
            yield
            if not is_awaited:
                if has_submitted:
                    raise InputError(
                        f"Slurm job {self._jobs[kind]} ended with {left()} unfinished; see its logs"
                        f" in {self._folder}, then run the study again to go on"
                    )
                start()
                has_submitted, last_seen = True, time.monotonic()
            if not self._cluster.wait:
                raise SubmittedError(f"Slurm job {self._jobs[kind]} has {left()} to do.")
            time.sleep(pause)
            pause = min(pause + 1, _POLL_SECONDS[1])

    def _submit_repeats(self, repeats: list[int]) -> None:
        count = min(len(repeats), self._cluster.max_tasks)
        job = self._submit("runs", Repeats(), [repeats[first::count] for first in range(count)], {})
        self._progress.say(f"Submitted Slurm job {job}, with {count} tasks.")
        has_model = isinstance(self._plan, TablePlan) and self._plan.settings.final != "none"
        is_ahead = has_model and not self._cluster.wait
        if is_ahead and isinstance(total := self._plan.settings.repeats, int):
            # If a limit on jobs refuses this one now, it is submitted when the runs are collected.
            with suppress(InputError):
                self._submit_model(total, after=job)

    def _submit_model(self, repeats: int, after: str | None = None) -> None:
        options = {"dependency": f"afterany:{after}"} if after else {}
        job = self._submit("model", FinalModel(), [repeats], options)
        self._progress.say(f"Submitted Slurm job {job}, to train the model.")

    def _submit(
        self, kind: str, task: Callable[..., None], shares: Sequence[Any], options: dict[str, Any]
    ) -> str:
        self._folder.mkdir(exist_ok=True)
        if "dependency" not in options:
            # The table travels with the job, so that editing its file meanwhile changes nothing.
            with (self._folder / CLUSTER_PLAN).open("wb") as file:
                cloudpickle.dump((self._plan, self._environment), file, protocol=5)
        calls = [(self._out, share) for share in shares]
        self._jobs[kind] = submit(self._folder, self._cluster, self._options | options, task, calls)
        write_whole(self._record, json.dumps(self._jobs))
        return self._jobs[kind]

    def _tidy(self, error: type[BaseException] | None, *_: object) -> None:
        """Once the study is complete, only the logs are worth keeping."""
        if error is None:
            for name in (CLUSTER_JOB, CLUSTER_PLAN):
                (self._folder / name).unlink(missing_ok=True)
            shutil.rmtree(self._folder / CLUSTER_MODEL, ignore_errors=True)
