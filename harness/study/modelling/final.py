"""The saved model: networks that the pick trains on all the rows, a fold held out from each.

A network that stops on a small fold looks better on that fold than it is. So a second set is then
trained, on new folds, for about as many epochs as the first needed, and the card comes from those.
"""

import json
from dataclasses import replace
from hashlib import sha256
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from harness.common.deadline import Deadline
from harness.common.errors import InputError
from harness.common.files import CARD_FORMAT
from harness.common.user_code import plain
from harness.data.encode.encoder import Encoder
from harness.data.folds import folds_of
from harness.data.split import Split
from harness.model.architecture import build_network
from harness.model.average import averaged
from harness.model.outputs import set_weights
from harness.model.saved import Model, rebuilt
from harness.records.run import tuned_settings
from harness.settings.defaults import merged
from harness.settings.stop import Stop
from harness.study.measure.job import Job, Terms
from harness.study.measure.trainer import starting_network
from harness.study.measure.tuning import with_lower_rates
from harness.study.modelling.examining import ENOUGH_ROWS, Trial, examine
from harness.study.modelling.fitting import WATCHED_ROWS, Fitted, fit
from harness.study.modelling.workshop import Workshop
from harness.study.plan import Plan, Purpose, encoder_for, seed_of
from harness.study.workers.processes import Failure, Task
from harness.verdict.results import Results

_LATER = 1.25  # an average bears more fitting than one network, as its members' errors cancel
_MANY_ROWS = 10_000  # from here on, half the folds are trained
# A network has failed if its error on its own training rows is this many times a good run's EPR.
_MISFIT = 3
_EXAMINING_SHARE = 0.25  # of the time left


class Member(NamedTuple):
    """One trained network."""

    network: nn.Module
    fitted: Fitted
    split: Split


def stored_model(folder: Path, plan: Plan, study: Results) -> Model | None:
    """The model in `folder`, if it is the very one that the study would train."""
    try:
        model = rebuilt(
            folder, lambda _, encoder: build_network(plan.settings.model, *encoder.widths)
        )
    except (InputError, OSError):
        return None
    return model if model.card and model.origin.get("order") == _order_of(study) else None


class FinalTraining:
    """Makes one study's model."""

    def __init__(self, workshop: Workshop, study: Results, deadline: Deadline) -> None:
        assert study.pick is not None
        self._workshop, self._plan, self._study = workshop, workshop.plan, study
        self._pick, self._deadline = study.pick, deadline
        self._tuned = study.commonest_tuning(study.pick)[0]
        self._runs = study.runs[study.runs["algorithm"] == study.pick]
        self._numbers, self._is_hurried = count(), False

    def model(self) -> Model:
        """Train it and examine it."""
        settings, rows = self._plan.settings, np.arange(self._plan.table.rows)
        deadline, method = self._deadline.part(1 - _EXAMINING_SHARE), settings.split.method
        if settings.split.has_fixed_test_rows:
            # Folds would show neither a forecast's error nor that on the user's own test rows.
            test = self._plan.fitted(0)[0].test
            earlier, share = np.setdiff1d(rows, test), 1 if method == "given" else 0.5
            encoder, members, _ = self._members(earlier, deadline.part(share), with_trials=False)
            trials = [Trial(averaged([each.network for each in members]), earlier, test)]
            examined = encoder
            if method != "given":
                encoder, members, _ = self._members(rows, deadline, with_trials=False)
        else:
            encoder, members, trials = self._members(rows, deadline, with_trials=True)
            examined = encoder
        figures, spreads, lacks_baselines = examine(
            self._workshop, examined, trials, self._deadline
        )
        self._is_hurried |= lacks_baselines
        card = {
            "format": CARD_FORMAT,
            "algorithm": self._pick,
            "networks": len(members),
            "held_out": {"time": "latest", "given": "given"}.get(method, "folds"),
            "hurried": self._is_hurried,
        }
        network = averaged([each.network for each in members])
        return Model(network, encoder, self._origin(members), card | figures, spreads)

    def _members(
        self, rows: np.ndarray, deadline: Deadline, with_trials: bool
    ) -> tuple[Encoder, list[Member], list[Trial]]:
        """The model's networks for these rows, and networks that can be tried on some of them."""
        settings = self._plan.settings
        encoder, is_single = (
            encoder_for(settings, self._plan.table, rows),
            settings.final == "single",
        )
        needs_second_set = with_trials and len(rows) < ENOUGH_ROWS
        sets = 1 + needs_second_set + is_single
        first = deadline.part(1 / sets)
        members = tried = self._train(self._folds(rows, first), encoder, settings.stop, first)

        epochs = ceil(_LATER * np.median([each.fitted.best_epoch for each in members]))
        most = epochs if settings.stop.max_epochs is None else settings.stop.max_epochs
        stop = Stop(max_epochs=min(epochs, most), max_seconds=settings.stop.max_seconds)
        if needs_second_set:
            second = deadline.part(1 / (sets - 1))
            folds = [
                _unstopped(each.training, each.selection) for each in self._folds(rows, second)
            ]
            tried = self._train(folds, encoder, stop, second)
            members = members + tried
        if is_single:
            members = self._train([_unstopped(rows, rows[:0])], encoder, stop, deadline)
        return (
            encoder,
            members,
            [
                Trial(network, split.training, split.test if needs_second_set else split.selection)
                for network, _, split in tried
            ],
        )

    def _folds(self, rows: np.ndarray, deadline: Deadline) -> list[Split]:
        """New folds, and only as many as the rows need and the time allows."""
        plan, settings = self._plan, self._plan.settings
        folds = folds_of(plan.table, rows, settings.split, settings.folds, self._new_seed())
        if len(rows) >= _MANY_ROWS and len(folds) > 3:
            folds = folds[1::2]
        seconds = self._runs["atp"].median() * len(rows) / plan.sizes[0]
        turns = min(len(folds), max(1, deadline.left / seconds))
        affordable = int(turns) * self._workshop.width
        self._is_hurried |= affordable < len(folds)
        return folds[-affordable:]

    def _train(
        self, splits: list[Split], encoder: Encoder, stop: Stop, deadline: Deadline
    ) -> list[Member]:
        """A network for each split. One that fails to fit gets a second try, or is left out."""
        tuned, runs = tuned_settings(self._pick, self._tuned), self._runs
        usual = (
            runs["epr"].quantile(0.25) + self._study.scoring.counts_mistakes / self._plan.sizes[2]
        )
        members = self._attempt(splits, encoder, stop, tuned, deadline)
        misfits = [
            each.split for each in members if not each.fitted.training_epr <= _MISFIT * usual
        ]
        if misfits and not deadline.has_passed:
            members += self._attempt(misfits, encoder, stop, with_lower_rates(tuned), deadline)
        sound = [each for each in members if each.fitted.training_epr <= _MISFIT * usual]
        return sound or sorted(members, key=lambda each: each.fitted.training_epr)[: len(splits)]

    def _attempt(
        self,
        splits: list[Split],
        encoder: Encoder,
        stop: Stop,
        tuned: dict[str, dict[str, Any]],
        deadline: Deadline,
    ) -> list[Member]:
        plan, pick, width = self._plan, self._pick, self._workshop.width
        recipe = replace(plan.recipe, stop=stop, definitions=merged(plan.recipe.definitions, tuned))

        def task_at(place: int, folder: Path | None) -> Task:
            split = replace(splits[place], test=splits[place].test[:0])
            problem = plan.encoded(split, encoder, place, self._new_seed(), folder)
            terms = Terms(deadline.turn(len(splits) - place, width))
            return Task(pick, fit, Job(pick, problem, recipe, terms))

        results = self._workshop.do("training the model", [pick] * len(splits), task_at, deadline)
        members = []
        for split, result in zip(splits, results, strict=True):
            if isinstance(result, Failure):
                self._workshop.progress.say(f"A network of the model failed: {result.cause}")
                continue
            network = starting_network(recipe, result.seed, *encoder.widths)
            set_weights(network, result.weights)
            members.append(Member(network, result._replace(weights={}), split))
            self._is_hurried |= result.is_late
        if not members:
            raise InputError(
                f"{pick} is the pick, but it could not train the model: {result.cause}"
            )
        return members

    def _new_seed(self) -> int:
        return seed_of(self._plan.settings, next(self._numbers), Purpose.MODEL)

    def _origin(self, members: list[Member]) -> dict[str, Any]:
        settings, model = self._plan.settings, self._plan.settings.model
        return {
            "algorithm": self._pick,
            "settings": self._study.environment["identity"]["algorithm"][self._pick],
            "tuned": self._tuned,
            "order": None if self._is_hurried else _order_of(self._study),
            "seeds": [each.fitted.seed for each in members],
            "loss": settings.loss.name,
            "dtype": settings.dtype,
            "builder": plain(model.builder),
            "builder_arguments": plain(model.arguments()) if model.builder else {},
        }


def _unstopped(training: np.ndarray, held_out: np.ndarray) -> Split:
    """Training rows stand in as selection rows, so that a noisy last step is not what is kept."""
    return Split(training, training[:: ceil(len(training) / WATCHED_ROWS)], held_out)


def _order_of(study: Results) -> str:
    """A hash of all that determines the model."""
    assert study.pick is not None
    identity, settings = study.environment["identity"], study.settings
    own = identity | {"algorithm": [study.pick, identity["algorithm"][study.pick]]}
    order = [own, study.commonest_tuning(study.pick)[0], settings.final, settings.folds]
    return sha256(json.dumps(order, sort_keys=True).encode()).hexdigest()[:12]
