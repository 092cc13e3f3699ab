"""Choosing a table's network by cross-validation, before any algorithm is compared on it."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from hashlib import sha256
from itertools import product
from math import ceil, inf
from typing import Any

import numpy as np

from harness.common.deadline import Deadline
from harness.common.errors import InputError
from harness.data.folds import at_most, folds_of
from harness.data.split import Split
from harness.settings.defaults import network_search
from harness.settings.stop import Stop
from harness.study.measure.job import Job, RepeatData, Terms
from harness.study.modelling.fitting import Fitted, fit_on_cpu
from harness.study.networks import network_of, parameter_count
from harness.study.plans.base import Purpose, seed_of
from harness.study.plans.table import TablePlan, encoder_for
from harness.study.progress import Progress
from harness.study.workers.pool import Pool
from harness.study.workers.processes import Failure, Task

_ENOUGH_ROWS = 1000  # held out in all; once there are so many, the other folds are not trained
_MOST_CELLS, _LEAST_ROWS = 4 * 10**6, 2000  # of a wide table's sample


def question_of(plan: TablePlan) -> str:
    """A hash of all that a choice depends on, so that a stored one is reused only if it holds."""
    given = plan.settings.plain()
    asked = [given[key] for key in ("split", "loss", "seed", "dtype")]
    asked += [plan.table.digest, [network_of(each) for each in plan.candidates]]
    return sha256(json.dumps(asked).encode()).hexdigest()[:12]


def choose(plan: TablePlan, pool: Pool, progress: Progress, deadline: Deadline) -> dict[str, Any]:
    """Try every candidate. The result is the `choice` of environment.json."""
    search, candidates = network_search(), plan.candidates
    folds, trainers = _folds(plan, search), search["trainers"]
    limit = plan.settings.stop.max_seconds
    stop = Stop(max_epochs=search["max_epochs"], patience="auto", max_seconds=limit)
    recipe = replace(plan.recipe, stop=stop, definitions=trainers, measures={})
    recipe = replace(recipe, objective="auto", engine="replay")

    @cache
    def data(ramps: int, fold: int) -> RepeatData:
        settings = next(each for each in candidates if each.model.ramps == ramps)
        encoder = encoder_for(settings, plan.table, folds[fold].training)
        return plan.encoded(folds[fold], encoder, fold, seed_of(settings, fold, Purpose.CHOICE))

    def size(place: int) -> int:
        model = candidates[place].model
        inputs, outputs = (each.shape[1] for each in data(model.ramps, 0).training.arrays())
        return parameter_count(model, inputs, outputs)

    trials = list(product(range(len(candidates)), trainers, range(len(folds))))
    costs = [size(place) for place, _, _ in trials]

    def tasks() -> Iterator[Task]:
        for done, (place, trainer, fold) in enumerate(trials):
            model, penalty = candidates[place].model, candidates[place].regularization
            own = replace(recipe, model=model, regularization=penalty)
            # Time in proportion to size, so that a deadline leaves all about as many epochs.
            terms = Terms(
                deadline.part(min(1, len(pool.workers) * costs[done] / sum(costs[done:])))
            )
            yield Task(trainer, fit_on_cpu, Job(trainer, data(model.ramps, fold), own, terms))

    with progress.stage("choosing the network", [name for _, name, _ in trials], deadline):
        results = pool.in_order(tasks())
    sizes = [len(fold.selection) for fold in folds]
    starts = range(0, len(results), len(folds))
    errors = [_least_error(results[start : start + len(folds)], sizes) for start in starts]
    errors = (np.reshape(errors, (-1, len(trainers))).prod(1) ** (1 / len(trainers))).tolist()
    if min(errors) == inf:
        cause = next(
            (each.cause for each in results if isinstance(each, Failure)), "no finite loss"
        )
        raise InputError(f"no network could be trained on this table: {cause}")

    close = [
        n for n, error in enumerate(errors) if error <= min(errors) * (1 + search["tolerance"])
    ]
    return {
        "question": question_of(plan),
        "chosen": min(close, key=size),
        "rows": sum(sizes),
        "candidates": [
            network_of(each) | {"error": error if error < inf else None}
            for each, error in zip(candidates, errors, strict=True)
        ],
    }


def _folds(plan: TablePlan, search: dict[str, Any]) -> list[Split]:
    """Where the test rows are the same in every repeat, the choice does not see them."""
    settings, rows = plan.settings, np.arange(plan.table.rows)
    seed = seed_of(settings, 0, Purpose.CHOICE)
    if settings.split.has_fixed_test_rows:
        rows = np.setdiff1d(rows, plan.split(0).test)
    most = min(search["most_rows"], max(_LEAST_ROWS, _MOST_CELLS // sum(plan.widths)))
    rows = at_most(most, rows, seed)
    folds = folds_of(plan.table, rows, settings.split, search["folds"], seed)
    return folds[-ceil(len(folds) * _ENOUGH_ROWS / len(rows)) :]


def _least_error(fits: list[Fitted | Failure], sizes: list[int]) -> float:
    """At the epoch that is best for all folds together; each one's own best would flatter it."""
    curves = [each.selection_errors for each in fits if isinstance(each, Fitted)]
    if len(curves) < len(fits):
        return inf
    epochs = max(map(len, curves))
    padded = [np.pad(curve, (0, epochs - len(curve)), "edge") for curve in curves]
    return float(np.nan_to_num(np.average(padded, 0, sizes), nan=inf, posinf=inf).min())
