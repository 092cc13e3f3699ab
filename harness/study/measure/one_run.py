"""One run: tune, warm up, train against the clock, score, and train again for memory."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from time import process_time
from typing import Any

import numpy as np
import torch

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build
from harness.algorithms.staged import Staged
from harness.common.machine import processor_name
from harness.common.user_code import locate
from harness.model.outputs import outputs_of, weights_of
from harness.records.run import Outcome, Run, Status
from harness.replay.overhead import observed_by
from harness.settings.defaults import merged
from harness.settings.stop import Stop
from harness.study.measure.job import Job, Recipe
from harness.study.measure.peak_memory import peak_bytes
from harness.study.measure.trainer import Trainer
from harness.study.measure.tuning import tune
from harness.training.capacity import TooLargeError
from harness.training.loop import Training
from harness.training.precision import full_precision
from harness.training.seeding import seeded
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


def blank_run(job: Job, device: str, status: Status, message: str = "") -> Run:
    """A job's record before anything is measured."""
    return Run(
        job.algorithm,
        job.problem.repeat,
        status,
        hardware=hardware_name(device, job.recipe),
        node=os.environ.get("SLURMD_NODENAME", ""),
        message=" ".join(message.split())[:500],
    )


def measure(job: Job, device: str) -> Outcome:
    """Do the job. Whatever goes wrong in it is its outcome, and costs no other run."""
    try:
        stopwatch = Stopwatch(device == "cpu")
        alone = seeded(job.problem.seed, torch.device(device))
        with alone, _threads(job.recipe.threads), observed_by(stopwatch.paused):
            return _measure(job, device, stopwatch)
    except TooLargeError as error:
        return Outcome.untrained(blank_run(job, device, Status.SKIPPED, str(error)))
    except (Exception, SystemExit) as error:
        message = f"{type(error).__name__}: {error}"
        return Outcome.untrained(blank_run(job, device, Status.FAILED, message))


def _measure(job: Job, device: str, stopwatch: Stopwatch) -> Outcome:
    name, problem, recipe = job
    trainer = Trainer(problem, recipe, torch.device(device))
    _warm_up(trainer, build(name, recipe.definitions))
    started = stopwatch.read()[1]
    tuned = tune(name, trainer)
    tuning_seconds = stopwatch.read()[1] - started if tuned else 0.0
    algorithm = build(name, merged(recipe.definitions, tuned))

    network = trainer.network()
    with trainer.isolated():
        started = process_time()
        training = trainer.train(network, algorithm, recipe.stop)
        cpu_seconds = max(0.0, process_time() - started - training.recording_seconds)

    test_x, test_y = trainer.test
    targets = test_y.cpu().numpy()
    with trainer.isolated(), full_precision(trainer.device, recipe.tf32):
        epr = problem.scorer.epr(outputs_of(network, test_x), targets)
        weights = weights_of(network)
        measures = {
            key: float(locate(function, f"measures.{key}")(network, test_x.clone(), test_y.clone()))
            for key, function in recipe.measures.items()
        }
    assert training.selection_error is not None
    run = replace(
        blank_run(job, device, _status(training, recipe.stop)),
        stop_reason=training.stop_reason.value,
        epochs=training.epochs,
        epr=epr,
        atp=training.seconds,
        urv=_peak_memory(trainer, algorithm, training),
        cpu_seconds=cpu_seconds,
        evaluations=training.evaluations,
        operations=training.operations,
        best_epoch=training.best_epoch,
        loss=training.loss,
        selection_error=training.selection_error,
        baseline_epr=problem.scorer.baseline(trainer.training[1].cpu().numpy(), targets),
        tuned=_tuned_text(name, tuned),
        tuning_seconds=tuning_seconds,
        recording_seconds=stopwatch.overhead,
        objective=training.objective,
        eager_reason=(recipe.engine == "replay" and training.eager_reason) or "",
        measures=measures,
    )
    return Outcome(run, _thinned_history(training), weights)


def _warm_up(trainer: Trainer, algorithm: Algorithm) -> None:
    """Pay for first calls, such as loading kernels, outside the clock."""
    every = max(1, len(trainer.training[0]) // _WARM_UP_ROWS)
    for stage in _stages(algorithm):
        with trainer.isolated():
            trainer.train(trainer.network(), stage, Stop(max_epochs=_STEADY_EPOCHS), every)


def _peak_memory(trainer: Trainer, algorithm: Algorithm, training: Training) -> int:
    """The profiler slows a run, so memory is taken in a second one; only ours can be cut short."""
    ours = all(map(_is_ours, _stages(algorithm)))
    is_steady = ours and not isinstance(algorithm, Staged)
    epochs = min(training.epochs, _STEADY_EPOCHS) if is_steady else training.epochs
    # An algorithm that ended by itself did so in an epoch that it never finished.
    epochs += training.stop_reason in (StopReason.CONVERGED, StopReason.STALLED)
    stop = trainer.recipe.stop.model_copy(update={"max_epochs": epochs, "max_seconds": None})
    again = partial(trainer.train, trainer.network(), algorithm, stop)
    with trainer.isolated():
        return peak_bytes(again, trainer.device, count_arrays=not ours)


def _is_ours(algorithm: Algorithm) -> bool:
    packaged = type(algorithm).__module__.startswith("harness.algorithms.")
    return packaged and not algorithm.needs_autograd()


def _stages(algorithm: Algorithm) -> list[Algorithm]:
    return list(algorithm.members.values()) if isinstance(algorithm, Staged) else [algorithm]


def _status(training: Training, stop: Stop) -> Status:
    assert training.selection_error is not None
    if stop.selection_goal is not None and not training.selection_error <= stop.selection_goal:
        return Status.MISSED
    return Status.DIVERGED if training.stop_reason is StopReason.DIVERGED else Status.OK


def _tuned_text(name: str, tuned: dict[str, dict[str, Any]]) -> str:
    return " ".join(
        f"{setting}={value}" if owner == name else f"{owner}.{setting}={value}"
        for owner, settings in tuned.items()
        for setting, value in settings.items()
    )


def _thinned_history(training: Training) -> np.ndarray:
    """Epochs spaced evenly on a log scale, with the first, the best and the last."""
    spaced = np.geomspace(1, training.epochs + 1, _HISTORY_POINTS).round().astype(int) - 1
    return np.array([training.history[epoch] for epoch in sorted({*spaced, training.best_epoch})])


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
