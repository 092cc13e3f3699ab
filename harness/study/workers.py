"""Where runs are measured: long-lived processes, one for each core or GPU."""

import os
import signal
import threading
import time
from concurrent.futures import Future
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor

if TYPE_CHECKING:
    from harness.study.job import Job
    from harness.study.records import Outcome

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")


class InProcess:
    """Measures in the calling process, where a debugger can follow."""

    def __init__(self, device: str) -> None:
        self.device = device

    def submit(self, job: "Job") -> "Future[Outcome]":
        """Do the job now."""
        future: Future[Outcome] = Future()
        future.set_result(_measure(job, self.device))
        return future

    def close(self) -> None:
        """There is nothing to end."""


class Worker:
    """One process of its own, so that its death costs no other worker's run."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self._environment = dict.fromkeys(_THREAD_VARIABLES, str(threads))
        self._environment["OPENBLAS_NUM_THREADS"] = "1"
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, job: "Job") -> "Future[Outcome]":
        """Begin the job, first starting the process if there is none."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                1, env=self._environment, initializer=_serve, initargs=(os.getpid(),)
            )
        return self._pool.submit(_measure, job, self.device)

    def close(self) -> None:
        """End the process; the next job starts another."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what users' code prints is not a result

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _measure(job: "Job", device: str) -> "Outcome":
    from harness.study.measure import measure

    return measure(job, device)
