"""A study from its plan to its conclusions, going on from whatever its folder already holds."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from math import inf
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from harness.common.deadline import Deadline
from harness.common.errors import InputError
from harness.common.units import format_quantity
from harness.model.saved import Model
from harness.records.ledger import Key, Ledger, history_frame, runs_frame
from harness.records.run import Outcome
from harness.report.wording.network import opening_lines
from harness.settings.groups import Slurm
from harness.study.folder import Folder, environment_of
from harness.study.measure.job import Terms
from harness.study.modelling.best_run import best_run_model
from harness.study.modelling.choice import choose, question_of
from harness.study.modelling.final import stored_model
from harness.study.modelling.fitting import get_ready
from harness.study.plans.base import Plan
from harness.study.plans.table import TablePlan
from harness.study.progress import Progress
from harness.study.runners.local import LocalRunner
from harness.study.schedule import Schedule, race_of
from harness.study.stored import Study
from harness.study.workers.pool import Pool
from harness.study.workers.processes import Task
from harness.verdict.judge import is_settled
from harness.verdict.results import Results
from harness.verdict.scoring import Scoring

_AUTO_STEP = 5
_HEAVY_BYTES = 10**8
# Of what is left of a budget: for choosing the network, then for the runs, and then for the model.
_CHOICE_SHARE, _RUNS_SHARE, _MODEL_SHARE = 0.25, 0.6, 0.95


class Runner(Protocol):
    """Where runs are done."""

    hardware: str | None  # None if each repeat may land on other hardware
    collects: bool  # whether failed runs on disk are news, rather than due for another try
    width: int  # how many runs go at once

    def outcomes(
        self, keys: list[Key], ledger: Ledger, terms: Callable[[Key], Terms | None]
    ) -> Iterator[Outcome]:
        """Do the runs, and yield each once it is in the ledger."""

    def model(self, study: Results, deadline: Deadline) -> Model:
        """Train the pick's model."""


def conduct(plan: Plan, out: Path | None, progress: Progress, began: float | None = None) -> Study:
    """Do the runs that `out` lacks, decide, and train the model. Without `out`, nothing is written.

    A budget counts from `began`, a reading of `time.time`.
    """
    deadline = Deadline.after(plan.settings.budget, began)
    cluster = plan.settings.cluster
    if isinstance(cluster, Slurm) and out is None:
        raise InputError("cluster=slurm needs a folder that the nodes can reach: give out=")
    with ExitStack() as stack:
        folder = stack.enter_context(Folder.claimed(out)) if out else None
        pool = stack.enter_context(Pool(_as_done_here(plan), progress))
        for note in plan.notes:
            progress.say(note)
        if plan.settings.budget:  # or the first tasks would spend their share on starting up
            pool.in_order(Task("start", get_ready, None) for _ in pool.workers)
        plan, choice = _with_network(plan, folder, pool, progress, deadline.part(_CHOICE_SHARE))
        environment = environment_of(plan, choice)
        if folder:
            folder.begin(plan, environment)
        for line in opening_lines(plan.settings, environment):
            progress.say(line)
        _tell_of_costs(plan, progress)

        runner: Runner
        if out and isinstance(cluster, Slurm):
            from harness.study.runners.slurm import SlurmRunner

            runner = stack.enter_context(SlurmRunner(plan, cluster, environment, out, progress))
        else:
            runner = LocalRunner(plan, pool, out, progress)
        ledger = Ledger(out, plan.settings.algorithms, plan.objective)
        share = deadline.part(_RUNS_SHARE if isinstance(plan, TablePlan) else _MODEL_SHARE)
        study = _measured(plan, environment, runner, ledger, folder, progress, share)
        study.card = None
        try:
            if study.pick is not None and plan.settings.final != "none":
                if isinstance(plan, TablePlan):
                    stored = stored_model(out, plan, study) if out else None
                    study.model = stored or runner.model(study, deadline.part(_MODEL_SHARE))
                else:
                    study.model = best_run_model(plan, study, ledger)
                study.card = study.model.card
        finally:
            if folder:  # the decision stands even if there is no model
                folder.conclude(study)
    return study


def _as_done_here(plan: Plan) -> Plan:
    """A cluster's login node only chooses the network, and on one core."""
    if plan.settings.cluster.name == "local":
        return plan
    return replace(plan, settings=plan.settings.changed(workers=0, device="cpu"))


def _with_network(
    plan: Plan, folder: Folder | None, pool: Pool, progress: Progress, deadline: Deadline
) -> tuple[Plan, dict[str, Any] | None]:
    """The plan with its network, and any record of how that was chosen, now or earlier."""
    choice = folder.choice() if folder else None
    if isinstance(plan, TablePlan) and len(plan.candidates) > 1:
        if choice is None or choice["question"] != question_of(plan):
            choice = choose(plan, pool, progress, deadline)
        plan = plan.with_candidate(choice["chosen"])
        pool.shrink_for(_as_done_here(plan))
    return plan, choice


def _tell_of_costs(plan: Plan, progress: Progress) -> None:
    if not race_of(plan):
        for name, size in plan.state_bytes.items():
            if size > _HEAVY_BYTES:
                progress.say(
                    f"{name} needs about {format_quantity(size, 'urv')} for this network and will"
                    " be slow; algorithms=[...] leaves it out, and budget= bounds the study."
                )
    if plan.recipe.objective != plan.settings.objective:
        progress.say(
            "Every algorithm runs on autograd, as one of them must, so that times compare."
        )


def _measured(
    plan: Plan,
    environment: dict[str, Any],
    runner: Runner,
    ledger: Ledger,
    folder: Folder | None,
    progress: Progress,
    deadline: Deadline,
) -> Study:
    settings, out = plan.settings, folder.path if folder else None
    scoring = Scoring.of(settings, environment)
    schedule, started = Schedule(plan, ledger, deadline, runner.width), monotonic()
    for total in _repeat_counts(plan):
        repeats = range(total)
        ledger.load(repeats, with_failed=runner.collects)
        schedule.readmit(repeats)
        _complete(repeats, runner, schedule, ledger, folder, progress)
        outcomes = ledger.outcomes(repeats)
        runs = runs_frame(outcomes, settings.measures)
        if settings.repeats != "auto" or deadline.has_passed:
            break
        is_overdue = monotonic() - started >= (settings.auto_repeats.max_seconds or inf)
        if is_overdue or is_settled(runs, settings.decision, scoring):
            break
    return Study(settings, environment, runs, lambda: history_frame(outcomes), out)


def _repeat_counts(plan: Plan) -> Iterator[int]:
    """The numbers of repeats after which to look at the results."""
    settings = plan.settings
    if settings.repeats != "auto":
        yield settings.repeats
        return
    # The test for a settled pick allows for ten looks.
    most = settings.auto_repeats.max
    step = max(_AUTO_STEP, -(-most // 10))
    yield from range(step, most, step)
    yield most


def _complete(
    repeats: range,
    runner: Runner,
    schedule: Schedule,
    ledger: Ledger,
    folder: Folder | None,
    progress: Progress,
) -> None:
    keys = ledger.outstanding(repeats, runner.hardware)
    ledger.forget(keys)
    done = ledger.outcomes(repeats)
    if folder:
        folder.withdraw_conclusions()
        folder.write_runs(done)
    if not keys:
        return
    try:
        with progress.stage("comparing", [name for _, name in keys], schedule.deadline, len(done)):
            for needless, stage in schedule.stages(keys, repeats):
                for outcome in needless:
                    ledger.add(outcome)
                    progress.strike(outcome.run.algorithm)
                for outcome in chain(needless, runner.outcomes(stage, ledger, schedule.terms)):
                    if folder:
                        folder.append_run(outcome)
                    progress.finished(outcome.run)
    finally:
        if folder:
            folder.write_runs(ledger.outcomes(repeats))
