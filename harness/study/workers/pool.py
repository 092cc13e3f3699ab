"""This machine's workers, each kept busy with one task."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from harness.common.filenames import SCRATCH_PREFIX
from harness.common.machine import usable_cores, usable_memory
from harness.study.plans.base import Plan
from harness.study.progress import Progress
from harness.study.resolving import gpus_for
from harness.study.workers.processes import Failure, InProcess, Task, Worker

_IDLE_WORKER_BYTES = 400 * 2**20
_DIED = Failure("its process died twice, by a crash or for lack of memory")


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
    room = usable_memory() - plan.repeat_bytes
    largest = max((size for size in plan.state_bytes.values() if size <= room), default=0)
    return ["cpu"] * max(1, min(most, room // (_IDLE_WORKER_BYTES + largest)))


def _trains_in_process(plan: Plan) -> bool:
    # A callback given in Python is there to fill the caller's own lists or logs.
    if callable(plan.settings.callback) and plan.settings.workers is None:
        return True
    # A worker of the caller's own multiprocessing pool may start no processes.
    return plan.settings.workers == 0 or current_process().daemon


class Pool(ExitStack):
    """A worker's process starts with its first task, and ends with the pool."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        super().__init__()
        self.is_in_process, self._progress = _trains_in_process(plan), progress
        self.workers = [
            InProcess(device) if self.is_in_process else Worker(device, plan.settings.threads)
            for device in devices_for(plan)
        ]
        for worker in self.workers:
            self.callback(worker.close)

    def shrink_for(self, plan: Plan) -> None:
        """Keep only as many workers as there is memory for, now that the network is known."""
        most = len(devices_for(plan))
        for worker in self.workers[most:]:
            worker.close()
        del self.workers[most:]

    @contextmanager
    def scratch_for(self, plan: Plan, parent: Path | None) -> Iterator[Path | None]:
        """A folder for rows that are too large to be sent to the workers; None if they are not."""
        if plan.is_large and not self.is_in_process:
            with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=parent) as folder:
                yield Path(folder)
        else:
            yield None

    def results(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Any]]:
        """Each task with its result or `Failure`, as it ends. Tasks are taken one by one."""
        waiting, idle = iter(tasks), deque(self.workers)
        running: dict[Future[Any], tuple[InProcess | Worker, Task, bool]] = {}
        while True:
            while idle and (task := next(waiting, None)):
                self._progress.began(task.name)
                worker = idle.popleft()
                running[worker.submit(task)] = worker, task, False
            if not running:
                return
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                worker, task, has_died = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    worker.close()
                    # Once may be a kill from outside; twice is the task's own doing.
                    if not has_died:
                        running[worker.submit(task)] = worker, task, True
                        continue
                    result = _DIED
                if isinstance(result, Failure) and worker.device != "cpu":
                    worker.close()  # a CUDA error spoils every later call in its process
                idle.appendleft(worker)
                self._progress.ended(task.name)
                yield task, result
            self._progress.draw()

    def in_order(self, tasks: Iterable[Task]) -> list[Any]:
        """The results in the order of the tasks, whichever ends first."""
        places: dict[int, int] = {}
        results: list[Any] = []

        def noted() -> Iterator[Task]:
            for task in tasks:
                places[id(task)] = len(results)
                results.append(None)
                yield task

        for task, result in self.results(noted()):
            results[places.pop(id(task))] = result
        return results
