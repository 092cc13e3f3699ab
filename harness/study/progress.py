"""Progress and messages, on standard error."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar

from harness.common.deadline import NEVER, Deadline
from harness.common.text import one_line
from harness.common.units import format_quantity
from harness.records.run import Run

_LOG_SECONDS, _BAR_SECONDS = 5, 0.2


class Stage:
    """Some named tasks. One that is still to do is expected to take as long as its namesakes."""

    def __init__(self, title: str, names: Sequence[str], deadline: Deadline, done: int) -> None:
        self.title, self.total, self._deadline = title, done + len(names), deadline
        self._waiting = Counter(names)
        self._running: list[tuple[str, float]] = []
        self._seconds: defaultdict[str, list[float]] = defaultdict(list)
        self._width = 1

    @property
    def done(self) -> int:
        return self.total - self._waiting.total() - len(self._running)

    def strike(self, name: str) -> None:
        """One such task will not be done here."""
        self._waiting[name] -= 1

    def begin(self, name: str) -> None:
        self._waiting[name] -= 1
        self._running.append((name, monotonic()))
        self._width = max(self._width, len(self._running))

    def end(self, name: str) -> None:
        entry = next(each for each in self._running if each[0] == name)
        self._running.remove(entry)
        self._seconds[name].append(monotonic() - entry[1])

    def status(self) -> str:
        """What is running, and about how long the rest will take."""
        names = list(dict.fromkeys(name for name, _ in self._running))
        parts = [f"running {', '.join(names)}"] if names else []
        if self._seconds and self.done < self.total:
            parts.append(f"about {format_quantity(max(1, self._seconds_left()), 'atp', 2)} left")
        return "; ".join(parts)

    def _seconds_left(self) -> float:
        usual = {name: fmean(seconds) for name, seconds in self._seconds.items()}
        unknown, now = fmean(usual.values()), monotonic()
        waiting = sum(count * usual.get(name, unknown) for name, count in self._waiting.items())
        running = sum(max(0, usual.get(name, unknown) - now + at) for name, at in self._running)
        return min((waiting + running) / self._width, self._deadline.left)


class Progress:
    """A bar in a terminal, and a line every few seconds in a log. Silent unless `shown`."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._console = Console(file=sys.stderr, force_jupyter=False)
        # Drawn only when asked: a thread that redraws would take time from a core.
        columns = "{task.description}", BarColumn(20), MofNCompleteColumn()
        self._bar = Bar(
            *columns,
            TextColumn("{task.fields[status]}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._bar.add_task("", status="")
        self._stage = Stage("", (), NEVER, 0)
        self._said: set[str] = set()
        self._drawn = monotonic()

    def say(self, message: str) -> None:
        """Print a message, once however often it comes."""
        if self._shown and message not in self._said:
            self._said.add(message)
            self._console.out(one_line(message), highlight=False)

    @contextmanager
    def stage(
        self, title: str, names: Sequence[str], deadline: Deadline, done: int = 0
    ) -> Iterator[None]:
        """Count the tasks that have these names, after so many that are `done`."""
        self._stage = Stage(title, names, deadline, done)
        self._bar.update(self._task, description=title, completed=done, total=self._stage.total)
        with self._bar:
            yield

    def began(self, name: str) -> None:
        """A worker has taken a task."""
        self._stage.begin(name)
        self.draw()

    def ended(self, name: str) -> None:
        """A worker has finished one."""
        self._stage.end(name)

    def finished(self, run: Run) -> None:
        """Tell at once if a run went wrong."""
        if run.message:
            self.say(f"{run.algorithm} {run.status.value}: {run.message}")
        if run.eager_reason:
            self.say(f"The network trains at PyTorch's usual speed, because {run.eager_reason}.")

    def strike(self, name: str) -> None:
        """Count a task that no worker here does."""
        self._stage.strike(name)
        self.draw()

    def draw(self) -> None:
        """Show the present state, unless that has just been done."""
        stage, is_log = self._stage, self._bar.disable
        if self._shown and monotonic() - self._drawn > (_LOG_SECONDS if is_log else _BAR_SECONDS):
            self._drawn, status = monotonic(), stage.status()
            self._bar.update(self._task, completed=stage.done, status=status, refresh=True)
            if is_log:
                count = f"{stage.title.capitalize()}: {stage.done} of {stage.total} runs done"
                self.say("; ".join(filter(None, [count, status])))
