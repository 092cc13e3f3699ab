"""What training and examining a model both need: workers, and rows prepared for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.common.deadline import Deadline
from harness.common.machine import usable_memory
from harness.study.plans.table import TablePlan
from harness.study.progress import Progress
from harness.study.workers.pool import Pool
from harness.study.workers.processes import Task

_COPIES = 4  # of a large table's encoded rows that memory must hold, for each task at once


@dataclass(frozen=True)
class Workshop:
    """Large rows go to a folder under `scratch`."""

    plan: TablePlan
    pool: Pool
    scratch: Path | None
    progress: Progress

    @property
    def width(self) -> int:
        """How many tasks run at once."""
        room = usable_memory() // (_COPIES * self.plan.repeat_bytes)
        return max(1, min(len(self.pool.workers), room))

    def do(
        self,
        title: str,
        names: Sequence[str],
        task_at: Callable[[int, Path | None], Task],
        deadline: Deadline,
    ) -> list[Any]:
        """The results of `task_at(place, folder for its rows)`, for each of the `names`."""
        results: list[Any] = []
        with self.progress.stage(title, names, deadline):
            while places := range(len(results), len(names))[: self._at_once(len(names))]:
                with self.pool.scratch_for(self.plan, self.scratch) as folder:
                    results += self.pool.in_order(task_at(place, folder) for place in places)
        return results

    def _at_once(self, tasks: int) -> int:
        return self.width if self.plan.is_large else tasks
