"""Where tasks are done: long-lived processes, one for each core or GPU.

A loky worker is a fresh interpreter that never imports the user's script, so that needs no
`__main__` guard.
"""

import os
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from multiprocessing.connection import Connection, Pipe, wait
from threading import Thread
from typing import Any, NamedTuple

from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext

_THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "TORCH_CUBLAS_WORKSPACE_CACHE": "1",  # or torch after 2.14 adds cuBLAS's megabytes to every URV
    "PYTHONSAFEPATH": "1",  # no file in the working folder hides a module of Python's
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a large run after a small one is no leak
}


class Task(NamedTuple):
    """`function(job, device)`, under a name that progress shows and estimates times by."""

    name: str
    function: Callable[[Any, str], Any]
    job: Any


class Failure(NamedTuple):
    """What a task gives in place of a result, so that it costs no other task."""

    cause: str


class InProcess:
    """Works in the calling process, where a debugger can follow."""

    def __init__(self, device: str) -> None:
        self.device = device

    def submit(self, task: Task) -> Future[Any]:
        """Do the task now."""
        future: Future[Any] = Future()
        future.set_result(_attempt(task, self.device))
        return future

    def close(self) -> None:
        """There is nothing to end."""


class Worker:
    """A pool of one process, since a death breaks a whole pool and is to cost no other run."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self._environment = _ENVIRONMENT | dict.fromkeys(_THREAD_COUNTS, str(threads))
        self._pool: ProcessPoolExecutor | None = None

    def submit(self, task: Task) -> Future[Any]:
        """Begin the task. If the process dies in it, the future raises `BrokenExecutor`."""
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
            return self._pool.submit(_attempt, task, self.device)
        except BrokenExecutor:  # it died while idle
            self.close()
            return self.submit(task)

    def close(self) -> None:
        """End the process; the next task starts another."""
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


def _attempt(task: Task, device: str) -> Any:
    try:
        return task.function(task.job, device)
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}")
