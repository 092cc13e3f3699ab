"""Doing a study's runs on this machine."""

from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from harness.common.filenames import SCRATCH_PREFIX
from harness.common.machine import usable_cores, usable_memory
from harness.records.ledger import Key, Ledger
from harness.records.run import Outcome, Status
from harness.study.measure.job import Job, RepeatData
from harness.study.measure.one_run import blank_run, hardware_name
from harness.study.plan import Plan
from harness.study.resolving import gpus_for
from harness.study.runners.workers import InProcess, Worker

_IDLE_WORKER_BYTES = 400 * 2**20
# Rows beyond this size are shared through files, and one repeat's are prepared at a time.
_LARGE_BYTES = 64 * 2**20


def devices_for(plan: Plan) -> list[str]:
    """A device for each run that can be timed at once without slowing another."""
    settings, cores = plan.settings, usable_cores()
    most = max(1, min(cores // settings.threads, settings.workers or cores))
    if _trains_in_process(plan):
        most = 1
    if settings.device != "cpu":
        gpus = gpus_for(settings.device)
        # Only GPUs of one model, because a repeat's runs are spread over them.
        names = [torch.cuda.get_device_name(gpu) for gpu in gpus]
        gpus = [gpu for gpu, name in zip(gpus, names, strict=True) if name == names[0]]
        return gpus[:most]
    room = usable_memory() - plan.problem_bytes
    largest = max((size for size in plan.state_bytes.values() if size <= room), default=0)
    return ["cpu"] * max(1, min(most, room // (_IDLE_WORKER_BYTES + largest)))


def _trains_in_process(plan: Plan) -> bool:
    # A worker of the caller's own multiprocessing pool may start no processes.
    return plan.settings.workers == 0 or current_process().daemon


class LocalRunner(ExitStack):
    """Keeps every worker busy with one run. Large rows go to a folder under `scratch`."""

    collects = False

    def __init__(self, plan: Plan, scratch: Path | None) -> None:
        super().__init__()
        self._plan, self._scratch = plan, scratch
        in_process = _trains_in_process(plan)
        self.workers = [
            InProcess(device) if in_process else Worker(device, plan.settings.threads)
            for device in devices_for(plan)
        ]
        self.hardware: str | None = hardware_name(self.workers[0].device, plan.recipe)
        self._large = plan.problem_bytes > _LARGE_BYTES
        self._through_files = self._large and not in_process
        self._files = self.enter_context(ExitStack())
        self._problem: RepeatData | None = None
        for worker in self.workers:
            self.callback(worker.close)

    def outcomes(self, keys: list[Key], ledger: Ledger) -> Iterator[Outcome]:
        """Do the runs, whose repeats must be in order, and yield each once it is stored."""
        waiting, idle = deque(keys), deque(self.workers)
        running: dict[Future[Outcome], tuple[InProcess | Worker, Job]] = {}
        deaths: Counter[Key] = Counter()
        while waiting or running:
            while waiting and idle and not (running and self._must_drain(waiting[0][0])):
                repeat, name = waiting.popleft()
                worker, job = idle.popleft(), Job(name, self._problem_of(repeat), self._plan.recipe)
                running[worker.submit(job)] = worker, job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, job = running.pop(future)
                key = job.problem.repeat, job.algorithm
                try:
                    outcome = future.result()
                except BrokenExecutor:
                    worker.close()
                    deaths[key] += 1
                    # Once may be a kill from outside; twice is the run's own doing.
                    if deaths[key] == 1:
                        running[worker.submit(job)] = worker, job
                        continue
                    cause = "its process died twice, by a crash or for lack of memory"
                    outcome = Outcome.untrained(blank_run(job, worker.device, Status.FAILED, cause))
                if outcome.run.status is Status.FAILED and worker.device != "cpu":
                    worker.close()  # a CUDA error spoils every later call in its process
                idle.appendleft(worker)
                del job  # or its rows would outlive their repeat
                ledger.add(outcome)
                yield outcome

    def _must_drain(self, repeat: int) -> bool:
        return self._large and self._problem is not None and self._problem.repeat != repeat

    def _problem_of(self, repeat: int) -> RepeatData:
        if self._problem is None or self._problem.repeat != repeat:
            self._problem, folder = None, None
            self._files.close()
            if self._through_files:
                scratch = TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=self._scratch)
                folder = Path(self._files.enter_context(scratch))
            self._problem = self._plan.problem(repeat, folder)
        return self._problem
