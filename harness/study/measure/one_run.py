"""One run: tune, warm up, train against the clock, score, and train again for memory."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from itertools import product
from math import nan
from time import process_time
from typing import Any

import numpy as np
import torch

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build
from harness.common.deadline import Deadline
from harness.common.machine import processor_name
from harness.common.user_code import locate
from harness.model.outputs import weights_of
from harness.records.run import BUDGET, Outcome, Run, Status, tuned_text
from harness.replay.overhead import observed_by
from harness.settings.defaults import merged
from harness.settings.stop import Stop
from harness.study.measure.job import Job, Recipe, Terms
from harness.study.measure.peak_memory import peak_bytes
from harness.study.measure.trainer import Trainer
from harness.study.measure.trainers import trainer_for
from harness.study.measure.tuning import Search
from harness.training.capacity import TooLargeError
from harness.training.loop import Training
from harness.training.precision import full_precision
from harness.training.session import Callback
from harness.training.stopping import StopReason
from harness.training.stopwatch import Stopwatch

# Our algorithms have allocated all they ever will by the end of the second epoch.
_STEADY_EPOCHS = 2
_WARM_UP_ROWS = 4096
_HISTORY_POINTS = 64


def hardware_name(device: str, recipe: Recipe) -> str:
    """What a run's time depends on besides the run. Times that differ in it do not compare."""
    parts = [processor_name(), f"{recipe.threads} thread{'s' * (recipe.threads > 1)}"]
    if device != "cpu":
        parts.insert(0, torch.cuda.get_device_name(device))
    return ", ".join([*parts, recipe.engine, *_library_versions()])


@cache
def _library_versions() -> list[str]:
    return [f"{name} {version(name)}" for name in ("torch", "numpy", "scipy", "numba")]


def blank_run(
    key: tuple[int, str], recipe: Recipe, device: str | None, status: Status, message: str = ""
) -> Run:
    """The record of a repeat's run by an algorithm, before anything is measured."""
    return Run(
        key[1],
        key[0],
        status,
        hardware=hardware_name(device, recipe) if device else "",
        node=os.environ.get("SLURMD_NODENAME", ""),
        message=" ".join(message.split())[:500],
    )


def measure(job: Job, device: str) -> Outcome:
    """Do the job, unless it cannot fit in memory or time, or is bound to lose the race."""
    blank = partial(blank_run, (job.data.repeat, job.algorithm), job.recipe, device)
    stopwatch = Stopwatch(device == "cpu")
    with observed_by(stopwatch.paused), trainer_for(job, device) as trainer:
        algorithm = build(job.algorithm, job.recipe.definitions)
        referee = trainer.referee(algorithm, job.terms)
        if referee.why_behind:
            run = blank(Status.DROPPED, referee.why_behind)
            return Outcome.untrained(replace(run, work=referee.least_work))
        if referee.is_too_slow:
            return Outcome.untrained(
                blank(Status.SKIPPED, "its epochs are too long for the budget")
            )
        try:
            _warm_up(trainer, algorithm)
            return _measure(job, trainer, stopwatch, blank)
        except TooLargeError as error:
            return Outcome.untrained(blank(Status.SKIPPED, str(error)))


def _measure(
    job: Job, trainer: Trainer, stopwatch: Stopwatch, blank: Callable[..., Run]
) -> Outcome:
    name, _, recipe, terms = job
    started, search = stopwatch.read()[1], Search(name, trainer, terms.deadline.part(0.5))
    tuned = search.best()
    tuning_seconds = stopwatch.read()[1] - started if tuned else 0.0
    algorithm = build(name, merged(recipe.definitions, tuned))

    referee = trainer.referee(algorithm, terms)
    network = trainer.network()
    with trainer.isolated():
        started = process_time()
        training = trainer.train(
            network, algorithm, recipe.stop, referee=referee, callback=_callback(job)
        )
        cpu_seconds = max(0.0, process_time() - started - training.recording_seconds)
    assert training.selection_error is not None
    counted: dict[str, Any] = {
        "epochs": training.epochs,
        "work": referee.work_of(training),
        "selection_error": training.selection_error,
    }
    if referee.why_behind:
        return Outcome.untrained(replace(blank(Status.DROPPED, referee.why_behind), **counted))

    with trainer.isolated(), full_precision(trainer.device, recipe.tf32):
        weights = weights_of(network)
        scores = trainer.scores(network)
    run = replace(
        blank(_status(training, recipe.stop)),
        **counted,
        stop_reason=BUDGET if referee.is_late or search.is_hurried else training.stop_reason.value,
        **scores._asdict(),
        atp=training.seconds,
        urv=_peak_memory(trainer, algorithm, training, terms.deadline),
        cpu_seconds=cpu_seconds,
        evaluations=training.evaluations,
        operations=nan if training.operations is None else training.operations,
        best_epoch=training.best_epoch,
        loss=training.loss,
        tuned=tuned_text(name, tuned),
        tuning_work=search.work,
        tuning_seconds=tuning_seconds,
        recording_seconds=stopwatch.overhead,
        objective=training.objective,
        eager_reason=(recipe.engine == "replay" and training.eager_reason) or "",
    )
    return Outcome(run, _thinned_history(training), weights)


def _callback(job: Job) -> Callback | None:
    """The user's, told which run it is watching."""
    if job.recipe.callback is None:
        return None
    callback = locate(job.recipe.callback, "callback")
    return lambda end: callback(end._replace(algorithm=job.algorithm, repeat=job.data.repeat))


def _warm_up(trainer: Trainer, algorithm: Algorithm) -> None:
    """Pay for first calls, such as loading kernels, outside the clock."""
    every = max(1, trainer.rows // _WARM_UP_ROWS)
    stop = Stop(max_epochs=_STEADY_EPOCHS)
    for stage, is_eager in product(algorithm.stages(), {False, trainer.device.type == "cuda"}):
        with trainer.isolated():
            trainer.train(trainer.network(), stage, stop, every, is_eager=is_eager)


def _peak_memory(
    trainer: Trainer, algorithm: Algorithm, training: Training, deadline: Deadline
) -> int:
    """The profiler slows a run, so memory is taken in a second one; only ours can be cut short."""
    ours = all(map(_is_ours, algorithm.stages()))
    is_steady = ours and algorithm.stages() == [algorithm]
    epochs = min(training.epochs, _STEADY_EPOCHS) if is_steady else training.epochs
    # An algorithm that ended by itself did so in an epoch that it never finished.
    epochs += training.stop_reason in (StopReason.CONVERGED, StopReason.STALLED)
    stop = trainer.recipe.stop.model_copy(update={"max_epochs": epochs, "max_seconds": None})
    deadline = min(deadline, Deadline.after(trainer.recipe.stop.max_seconds))
    referee = None if is_steady else trainer.referee(algorithm, Terms(deadline))
    # A CUDA graph holds the same tensors as the eager code, but the allocator does not count them.
    how: dict[str, Any] = {"referee": referee, "is_eager": trainer.device.type == "cuda"}
    again = partial(trainer.train, trainer.network(), algorithm, stop, **how)
    with trainer.isolated():
        return peak_bytes(again, trainer.device, count_arrays=not ours)


def _is_ours(algorithm: Algorithm) -> bool:
    packaged = type(algorithm).__module__.startswith("harness.algorithms.")
    return packaged and not algorithm.needs_autograd()


def _status(training: Training, stop: Stop) -> Status:
    assert training.selection_error is not None
    if stop.selection_goal is not None and not training.selection_error <= stop.selection_goal:
        return Status.MISSED
    return Status.DIVERGED if training.stop_reason is StopReason.DIVERGED else Status.OK


def _thinned_history(training: Training) -> np.ndarray:
    """Epochs spaced evenly on a log scale, with the first, the best and the last."""
    spaced = np.geomspace(1, training.epochs + 1, _HISTORY_POINTS).round().astype(int) - 1
    return np.array([training.history[epoch] for epoch in sorted({*spaced, training.best_epoch})])
