"""Progress and messages, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from harness.common.text import one_line
from harness.records.run import Run

_LOG_SECONDS = 5


class Progress:
    """A bar in a terminal, and a line every few seconds in a log. Silent unless `shown`."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._console = Console(file=sys.stderr, force_jupyter=False)
        # Drawn only between runs: a thread that redraws would take time from a core.
        columns = "training", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self._bar = Bar(
            *columns,
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._bar.add_task("")
        self._said: set[str] = set()
        self._drawn = monotonic()

    def say(self, message: str) -> None:
        """Print a message, once however often it comes."""
        if self._shown and message not in self._said:
            self._said.add(message)
            self._console.out(one_line(message), highlight=False)

    @contextmanager
    def counting(self, done: int, total: int) -> Iterator[None]:
        """Count runs from `done` to `total`."""
        self._bar.update(self._task, completed=done, total=total)
        with self._bar:
            yield

    def finished(self, run: Run) -> None:
        """Count a run, and tell at once if it went wrong."""
        if run.message:
            self.say(f"{run.algorithm} {run.status.value}: {run.message}")
        if run.eager_reason:
            self.say(f"The network trains at PyTorch's usual speed, because {run.eager_reason}.")
        self._bar.advance(self._task)
        task, logging = self._bar.tasks[0], self._bar.disable
        if task.finished or monotonic() - self._drawn > (_LOG_SECONDS if logging else 0.2):
            self._drawn = monotonic()
            self._bar.refresh()
            if logging:
                self.say(f"{task.completed:.0f} of {task.total:.0f} runs done")
