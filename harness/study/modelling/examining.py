"""A model's card and its intervals, from networks beside rows that they did not train on."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from harness.common.deadline import Deadline
from harness.data.encode.encoder import Encoder
from harness.data.folds import at_most
from harness.data.split import Split
from harness.data.values.durations import DURATION_UNITS
from harness.model.card import Scored, card_of
from harness.model.importance import rises_in_error
from harness.model.intervals import Spread
from harness.model.metrics import Numbers, by_target
from harness.model.outputs import values_of
from harness.study.measure.job import Part
from harness.study.modelling.baselines import BaselineJob, baseline_values, usual_seconds
from harness.study.modelling.workshop import Workshop
from harness.study.workers.processes import Failure, Task
from harness.training.seeding import seeded

ENOUGH_ROWS = 4000  # for a card; once there are so many, further folds are not examined
_CONVERTED = {"%": "fraction"} | dict.fromkeys(DURATION_UNITS, "seconds")
_MOST_ROWS = 20_000
_IMPORT_SECONDS = 1  # of scikit-learn


class Trial(NamedTuple):
    """A network, the rows that it learnt from, and rows to try it on."""

    network: nn.Module
    training: np.ndarray
    held_out: np.ndarray


def examine(
    workshop: Workshop, encoder: Encoder, trials: Sequence[Trial], deadline: Deadline
) -> tuple[dict[str, Any], list[Spread], bool]:
    """The card, each regression target's spread, and whether the deadline cost a baseline."""
    settings, table = workshop.plan.settings, workshop.plan.table
    before = np.cumsum([0, *(len(trial.held_out) for trial in trials)])
    trials = [
        trial._replace(held_out=at_most(_MOST_ROWS, trial.held_out))
        for trial, rows in zip(trials, before, strict=False)
        if rows < ENOUGH_ROWS
    ]
    rows = np.concatenate([trial.held_out for trial in trials])
    x, y = encoder.inputs(table, rows, settings.dtype), encoder.outputs(table, rows, float)
    ends = np.cumsum([len(trial.held_out) for trial in trials])[:-1]
    columns, values, rises = encoder.inputs_by_column(), [], []
    with seeded(0, torch.device("cpu")):
        for trial, own_x, own_y in zip(trials, np.split(x, ends), np.split(y, ends), strict=True):
            predict = partial(
                values_of, trial.network, heads=encoder.heads, loss=settings.loss.kind
            )
            values.append(predict(own_x))
            rises.append(len(own_x) * rises_in_error(predict, own_x, own_y, x, columns))
    shares = np.nan_to_num(np.sum(rises, axis=0)).clip(0)
    importance = dict(zip(columns, (shares / (shares.sum() or 1)).tolist(), strict=True))

    scored = by_target(
        encoder,
        y,
        np.vstack(values),
        settings.epr.kind == "balanced",
        Part.some(table.weights, rows),
    )
    baselines, is_hurried = _baselines(workshop, trials, deadline)
    spreads = [Spread.fit(*each[:2]) for each in scored.values() if isinstance(each, Numbers)]
    card = card_of(scored, baselines, importance)
    for form in (target.form for target in encoder.targets):
        if form.unit in _CONVERTED:
            card["targets"][form.name]["unit"] = _CONVERTED[form.unit]
    return card, spreads, is_hurried


def _baselines(
    workshop: Workshop, trials: Sequence[Trial], deadline: Deadline
) -> tuple[dict[str, Scored], bool]:
    """Each simple model on the same rows, with the table's columns encoded plainly."""
    plan, rows = workshop.plan, np.concatenate([trial.held_out for trial in trials])
    is_balanced = plan.settings.epr.kind == "balanced"
    encoder = Encoder.fit(plan.table, trials[0].training, is_balanced)
    seconds = usual_seconds(len(trials[0].training), *encoder.widths)
    turns = -(-len(trials) // workshop.width)
    kinds = [kind for kind in seconds if _IMPORT_SECONDS + turns * seconds[kind] < deadline.left]
    names = [kind for kind in kinds for _ in trials]

    def task_at(place: int, folder: Path | None) -> Task:
        _, training, held_out = trials[place % len(trials)]
        data = plan.encoded(Split(training, training[:0], held_out), encoder, place, 0, folder)
        return Task(names[place], baseline_values, BaselineJob(names[place], data, encoder.heads))

    results = iter(workshop.do("fitting simple models", names, task_at, deadline))
    targets, weights = encoder.outputs(plan.table, rows, float), Part.some(plan.table.weights, rows)
    baselines: dict[str, Scored] = {}
    for kind in kinds:
        values = [next(results) for _ in trials]
        if failures := [each for each in values if isinstance(each, Failure)]:
            workshop.progress.say(f"The card has no {kind} model: {failures[0].cause}")
        else:
            baselines[kind] = by_target(encoder, targets, np.vstack(values), is_balanced, weights)
    return baselines, len(kinds) < len(seconds)
