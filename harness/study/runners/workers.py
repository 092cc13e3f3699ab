"""Where runs are measured: long-lived processes, one for each core or GPU.

A loky worker is a fresh interpreter that never imports the user's script, so that needs no
`__main__` guard.
"""

import os
import signal
from concurrent.futures import BrokenExecutor, Future
from multiprocessing.connection import Connection, Pipe, wait
from threading import Thread
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext

if TYPE_CHECKING:
    from harness.records.run import Outcome
    from harness.study.measure.job import Job

_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # no file in the working folder hides a module of Python's
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a large run after a small one is no leak
}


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
    """A pool of one process, since a death breaks a whole pool and is to cost no other run."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self._environment = _ENVIRONMENT | dict.fromkeys(_THREAD_COUNTS, str(threads))
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, job: "Job") -> "Future[Outcome]":
        """Begin the job. If the process dies in it, the future raises `BrokenExecutor`."""
        if self._pool is None:
            self._lifeline = Pipe(duplex=False)
            self._pool = ProcessPoolExecutor(
                max_workers=1,
                context=LokyContext(),  # the default may be joblib's copy, or the caller's choice
                initializer=_prepare,
                initargs=self._lifeline[:1],
                env=self._environment,
            )
        try:
            return self._pool.submit(_measure, job, self.device)
        except BrokenExecutor:  # it died while idle
            self.close()
            return self.submit(job)

    def close(self) -> None:
        """End the process; the next job starts another."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None
            for end in self._lifeline:
                end.close()


def _prepare(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    os.dup2(2, 1)  # what users' code prints is not a result

    def end_with_parent() -> None:
        """The pipe closes when the parent ends, however it ends."""
        try:
            wait([lifeline])
        finally:
            os._exit(0)

    Thread(target=end_with_parent, daemon=True).start()


def _measure(job: "Job", device: str) -> "Outcome":
    # Imported late, so that a worker is prepared before it spends a second on loading torch.
    from harness.study.measure.one_run import measure

    return measure(job, device)
