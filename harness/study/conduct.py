"""A study from its plan to its conclusions, going on from whatever its folder already holds."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Protocol

from harness.common.units import format_quantity
from harness.common.user_code import plain
from harness.model.outputs import set_weights
from harness.model.saved import Model
from harness.records.ledger import Key, Ledger, history_frame, runs_frame
from harness.records.run import Outcome, Status
from harness.settings.groups import Slurm
from harness.study.folder import Folder, environment_of
from harness.study.measure.trainer import starting_network
from harness.study.plan import Plan, seed_of
from harness.study.progress import Progress
from harness.study.recall import recall_lines, recall_of
from harness.study.runners.local import LocalRunner
from harness.study.stored import Study
from harness.verdict.evidence import Scoring
from harness.verdict.judge import is_settled

_AUTO_STEP = 5
_HEAVY_BYTES = 10**8


class Runner(Protocol):
    """Where runs are done."""

    hardware: str | None  # None if each repeat may land on other hardware
    collects: bool  # whether failed runs on disk are news, rather than due for another try

    def outcomes(self, keys: list[Key], ledger: Ledger) -> Iterator[Outcome]:
        """Do the runs, and yield each once it is in the ledger."""


def conduct(plan: Plan, out: Path | None, progress: Progress) -> Study:
    """Do the runs that `out` lacks, and decide. Without `out`, nothing is written."""
    settings, environment = plan.settings, environment_of(plan)
    ledger = Ledger(out, settings.algorithms, plan.objective)
    with ExitStack() as stack:
        runner = _runner(plan, out, progress, stack)
        folder = stack.enter_context(Folder.claimed(out, plan, environment)) if out else None
        _introduce(plan, progress)
        started = monotonic()
        for total in _repeat_counts(plan):
            repeats = range(total)
            _complete(repeats, runner, ledger, folder, progress)
            outcomes = ledger.outcomes(repeats)
            runs = runs_frame(outcomes, settings.measures)
            budget = settings.auto_repeats.max_seconds
            scoring = Scoring.of(settings, environment)
            if settings.repeats != "auto" or is_settled(runs, settings.decision, scoring):
                break
            if budget is not None and monotonic() - started >= budget:
                break
        study = Study(settings, environment, runs, lambda: history_frame(outcomes), out)
        if study.pick is not None:
            study.model = _winner(plan, study, ledger)
            for line in recall_lines(study.model.origin["recall"], settings.epr.kind == "balanced"):
                progress.say(line)
        if folder:
            folder.conclude(study)
    return study


def _runner(plan: Plan, out: Path | None, progress: Progress, stack: ExitStack) -> Runner:
    if isinstance(plan.settings.cluster, Slurm):
        from harness.study.runners.slurm import SlurmRunner

        return stack.enter_context(SlurmRunner(plan, plan.settings.cluster, out, progress))
    return stack.enter_context(LocalRunner(plan, out))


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
    repeats: range, runner: Runner, ledger: Ledger, folder: Folder | None, progress: Progress
) -> None:
    ledger.load(repeats, with_failed=runner.collects)
    keys = ledger.outstanding(repeats, runner.hardware)
    ledger.forget(keys)
    done = ledger.outcomes(repeats)
    if folder:
        folder.withdraw_conclusions()
        folder.write_runs(done)
    if not keys:
        return
    try:
        with progress.counting(len(done), len(done) + len(keys)):
            for outcome in runner.outcomes(keys, ledger):
                if folder:
                    folder.append_run(outcome)
                progress.finished(outcome.run)
    finally:
        if folder:
            folder.write_runs(ledger.outcomes(repeats))


def _introduce(plan: Plan, progress: Progress) -> None:
    table, model = plan.table, plan.settings.model
    for note in table.notes + plan.notes:
        progress.say(note)
    shape = "-".join(map(str, [plan.widths[0], *(model.hidden or ()), plan.widths[1]]))
    network = plain(model.builder) if model.builder else f"a {shape} {model.activation} network"
    progress.say(
        f"{table.task.capitalize()} of {', '.join(table.targets)} on {table.rows:,} rows,"
        f" with {network} and the {plan.settings.loss.name} loss."
    )
    for name, size in plan.state_bytes.items():
        if size > _HEAVY_BYTES:
            progress.say(
                f"{name} needs about {format_quantity(size, 'urv')} for this network and will be"
                " slow; algorithms=[...] leaves it out, and stop.max_seconds bounds a run."
            )
    if plan.recipe.objective != plan.settings.objective:
        progress.say(
            "Every algorithm runs on autograd, as one of them must, so that times compare."
        )


def _winner(plan: Plan, study: Study, ledger: Ledger) -> Model:
    """The pick's network from the repeat with the least selection error; test rows have no say."""
    runs = study.runs[study.runs["algorithm"] == study.pick]
    runs = runs.assign(troubled=runs["status"] != Status.OK)
    best = runs.sort_values(["troubled", "selection_error"], kind="stable").iloc[0]
    repeat, model = int(best["repeat"]), plan.settings.model
    (split, encoder), seed = plan.fitted(repeat), seed_of(plan.settings, repeat)
    network = starting_network(plan.recipe, seed, *encoder.widths)
    set_weights(network, ledger.weights((repeat, best["algorithm"])))
    origin = {
        "algorithm": best["algorithm"],
        "settings": study.environment["identity"]["algorithm"][best["algorithm"]],
        "tuned": best["tuned"],
        "repeat": repeat,
        "seed": seed,
        "selection_error": float(best["selection_error"]),
        "epr": float(best["epr"]),
        "recall": recall_of(plan, network, encoder, split.test),
        "loss": plan.settings.loss.name,
        "dtype": plan.settings.dtype,
        "builder": plain(model.builder),
        "builder_arguments": plain(model.arguments()) if model.builder else {},
    }
    return Model(network.eval(), encoder, origin)
