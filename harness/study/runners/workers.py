"""Where runs are measured: long-lived processes, one for each core or GPU.

A worker is a fresh interpreter that never imports the user's script, so that needs no `__main__`
guard. It shares only two pipes with its parent, so nothing is left behind if either is killed.
"""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

import cloudpickle

if TYPE_CHECKING:
    from harness.records.run import Outcome
    from harness.study.measure.job import Job

_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerDiedError(Exception):
    """A worker's process ended in the middle of a job."""


class InProcess:
    """Measures in the calling process, where a debugger can follow."""

    def __init__(self, device: str) -> None:
        self.device = device

    def submit(self, job: "Job") -> "Future[Outcome]":
        """Do the job now."""
        from harness.study.measure.one_run import measure

        future: Future[Outcome] = Future()
        future.set_result(measure(job, self.device))
        return future

    def close(self) -> None:
        """There is nothing to end."""


class Worker:
    """One process of its own, so that its death costs no other worker's run."""

    def __init__(self, device: str, threads: int) -> None:
        self.device = device
        self._environment = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))
        self._environment["OPENBLAS_NUM_THREADS"] = "1"
        self._process: subprocess.Popen[bytes] | None = None
        self._courier = ThreadPoolExecutor(1)

    def submit(self, job: "Job") -> "Future[Outcome]":
        """Begin the job, first starting the process if there is none."""
        message = cloudpickle.dumps((job, self.device))
        if self._process is None:
            command, pipe = [sys.executable, "-c", _SERVE, *sys.path], subprocess.PIPE
            environment = os.environ | self._environment
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
        return self._courier.submit(_exchange, self._process, message)

    def close(self) -> None:
        """End the process; the next job starts another."""
        if self._process is not None:
            process, self._process = self._process, None
            process.kill()
            self._courier.submit(int).result()  # wait until the pipes are out of use
            with suppress(BrokenPipeError), process:
                pass


def _exchange(process: subprocess.Popen[bytes], message: bytes) -> "Outcome":
    assert process.stdin is not None and process.stdout is not None
    try:
        pickle.dump(message, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        raise WorkerDiedError from None


def serve() -> None:
    """A worker's life: measure each job that arrives on standard input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what users' code prints is not an answer
    messages: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        """The pipe closes when the parent ends, however it ends, and then so does this process."""
        with suppress(EOFError, pickle.UnpicklingError), os.fdopen(os.dup(0), "rb") as pipe:
            while True:
                messages.put(pickle.load(pipe))
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    from harness.study.measure.one_run import measure

    while True:
        pickle.dump(measure(*pickle.loads(messages.get())), answers)
        answers.flush()
