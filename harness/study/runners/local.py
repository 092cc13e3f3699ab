"""Doing a study's work on this machine."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from harness.common.deadline import Deadline
from harness.model.saved import Model
from harness.records.ledger import Key, Ledger
from harness.records.run import BUDGET, Outcome, Status
from harness.study.measure.job import Job, Terms
from harness.study.measure.one_run import blank_run, hardware_name, measure
from harness.study.modelling.final import final_model
from harness.study.modelling.workshop import Workshop
from harness.study.plans.base import Plan
from harness.study.plans.table import TablePlan
from harness.study.progress import Progress
from harness.study.workers.pool import Pool
from harness.study.workers.processes import Failure, Task
from harness.verdict.results import Results


class LocalRunner:
    """Large rows go to a folder under `scratch`, one repeat's at a time."""

    collects = False

    def __init__(self, plan: Plan, pool: Pool, scratch: Path | None, progress: Progress) -> None:
        self._plan, self._pool, self._scratch, self._progress = plan, pool, scratch, progress
        self._device, self.width = pool.workers[0].device, len(pool.workers)
        self.hardware: str | None = hardware_name(self._device, plan.recipe)

    def outcomes(
        self, keys: list[Key], ledger: Ledger, terms: Callable[[Key], Terms | None]
    ) -> Iterator[Outcome]:
        """Do the runs, whose repeats must be in order, except those that get no terms."""
        by_repeat = (list(group) for _, group in groupby(keys, itemgetter(0)))
        for group in by_repeat if self._plan.is_large else [keys]:
            with self._pool.scratch_for(self._plan, self._scratch) as folder:
                for task, result in self._pool.results(self._tasks(group, terms, folder)):
                    key = task.job.data.repeat, task.name
                    outcome = self._failed(key, result) if isinstance(result, Failure) else result
                    # A hurried run is better than none only in the first repeat.
                    if outcome.run.stop_reason != BUDGET or not outcome.run.repeat:
                        ledger.add(outcome)
                        yield outcome

    def model(self, study: Results, deadline: Deadline) -> Model:
        """Train the pick's model."""
        assert isinstance(self._plan, TablePlan)
        workshop = Workshop(self._plan, self._pool, self._scratch, self._progress)
        return final_model(workshop, study, deadline)

    def _tasks(
        self, keys: list[Key], terms: Callable[[Key], Terms | None], folder: Path | None
    ) -> Iterator[Task]:
        data_of = lru_cache(1)(partial(self._plan.repeat, folder=folder))
        for repeat, name in keys:
            if (given := terms((repeat, name))) is not None:
                yield Task(name, measure, Job(name, data_of(repeat), self._plan.recipe, given))

    def _failed(self, key: Key, failure: Failure) -> Outcome:
        recipe = self._plan.recipe
        return Outcome.untrained(blank_run(key, recipe, self._device, Status.FAILED, failure.cause))
