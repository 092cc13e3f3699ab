"""Doing a study's runs as a Slurm job array, a repeat a task.

Tasks store their runs straight into the study's folder, so the submitting process need not stay:
whoever runs the study again finds the jobs, or their results.
"""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import cloudpickle
import submitit

from harness.common.errors import InputError, SubmittedError
from harness.common.filenames import CLUSTER, CLUSTER_JOB, CLUSTER_PLAN
from harness.common.files import write_whole
from harness.records.ledger import Key, Ledger
from harness.records.run import Outcome
from harness.settings.groups import Slurm
from harness.study.plan import Plan
from harness.study.progress import Progress
from harness.study.runners.local import LocalRunner

_MOST_TASKS = 1000  # Slurm's default MaxArraySize allows no more
_SIGNAL_SECONDS = 120
_POLL_SECONDS = 2, 30  # at first, and at most, so as to spare a shared scheduler


class Task(submitit.helpers.Checkpointable):
    """What a node does. Requeued, it starts again and skips the runs that are stored."""

    def __call__(self, folder: Path, repeats: list[int]) -> None:
        with (folder / CLUSTER / CLUSTER_PLAN).open("rb") as file:
            plan: Plan = cloudpickle.load(file)
        plan = replace(plan, settings=plan.settings.changed(workers=1))
        ledger = Ledger(folder, plan.settings.algorithms, plan.objective)
        ledger.load(repeats, with_failed=False)
        with LocalRunner(plan, None) as runner:
            for outcome in runner.outcomes(ledger.outstanding(repeats, runner.hardware), ledger):
                print(outcome.run.repeat, outcome.run.algorithm, outcome.run.status, flush=True)


class SlurmRunner(ExitStack):
    """Submits what is outstanding, unless an earlier submission is still at it."""

    hardware: str | None = None

    def __init__(self, plan: Plan, settings: Slurm, out: Path | None, progress: Progress) -> None:
        super().__init__()
        if out is None:
            raise InputError("cluster=slurm needs a folder that the nodes can reach: give out=")
        self._plan, self._settings, self._progress = plan, settings, progress
        self._out = out.resolve()
        self._folder = self._out / CLUSTER
        self._record = self._folder / CLUSTER_JOB
        self.collects = self._record.exists()
        self.push(self._tidy)

    def outcomes(self, keys: list[Key], ledger: Ledger) -> Iterator[Outcome]:
        """Wait for the runs, and yield each repeat's once it is complete."""
        asked, waiting = set(keys), {repeat for repeat, _ in keys}
        job = json.loads(self._record.read_text())["id"] if self._record.exists() else None
        submitted = False
        pause = _POLL_SECONDS[0]
        while waiting:
            # Asked before looking at the files, so that a job cannot end unseen in between.
            queued = job is not None and _is_queued(job)
            ledger.forget(ledger.keys(waiting))
            ledger.load(waiting, with_failed=job is not None)
            unfinished = {repeat for repeat, _ in ledger.outstanding(waiting, None)}
            finished = ledger.outcomes(sorted(waiting - unfinished))
            yield from (each for each in finished if (each.run.repeat, each.run.algorithm) in asked)
            waiting = unfinished
            if waiting and not queued:
                if submitted:
                    raise InputError(
                        f"Slurm job {job} ended with {len(waiting)} repeats unfinished; see its"
                        f" logs in {self._folder}, then run the study again to go on"
                    )
                ledger.discard_failed(waiting)
                job, submitted = self._submit(sorted(waiting)), True
            if waiting and not self._settings.wait:
                raise SubmittedError(f"Slurm job {job} has {len(waiting)} repeats to do.")
            if waiting:
                time.sleep(pause)
                pause = min(pause + 1, _POLL_SECONDS[1])

    def _submit(self, repeats: list[int]) -> str:
        settings, study = self._settings, self._plan.settings
        self._folder.mkdir(exist_ok=True)
        # The table travels with the job, so that editing its file meanwhile changes nothing.
        with (self._folder / CLUSTER_PLAN).open("wb") as file:
            cloudpickle.dump(self._plan, file, protocol=5)
        gpus = int(study.device != "cpu") if settings.gpus is None else settings.gpus
        executor = submitit.SlurmExecutor(self._folder, max_num_timeout=settings.max_requeues)
        executor.update_parameters(
            job_name="trainpick",
            partition=settings.partition,
            account=settings.account,
            cpus_per_task=study.threads,
            gpus_per_node=gpus or None,
            mem=f"{round(settings.memory_gb * 1024)}M",
            time=settings.minutes,
            signal_delay_s=_SIGNAL_SECONDS,
            array_parallelism=settings.max_parallel,
            # A timed run should not share its core with another job's hyperthread.
            additional_parameters={"requeue": True, "hint": "nomultithread", **settings.sbatch},
        )
        shares = [repeats[first::_MOST_TASKS] for first in range(min(len(repeats), _MOST_TASKS))]
        try:
            jobs = executor.map_array(Task(), [self._out] * len(shares), shares)
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
        job = jobs[0].job_id.partition("_")[0]
        write_whole(self._record, json.dumps({"id": job}))
        self._progress.say(f"Submitted Slurm job {job}, with {len(shares)} tasks.")
        return job

    def _tidy(self, error: type[BaseException] | None, *_: object) -> None:
        """Once the study is complete, only the logs are worth keeping."""
        if error is None:
            for name in (CLUSTER_JOB, CLUSTER_PLAN):
                (self._folder / name).unlink(missing_ok=True)


def _is_queued(job: str) -> bool:
    """submitit would ask sacct, which a cluster without accounting does not answer."""
    answer = subprocess.run(["squeue", "-h", "-j", job], capture_output=True, text=True)
    if answer.returncode:
        # A scheduler that cannot be reached for a moment has not lost the job.
        return "Invalid job id" not in answer.stderr
    return bool(answer.stdout.strip())
