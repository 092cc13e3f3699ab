"""A model's networks, which the pick trains with a fold of the rows held out from each.

A network that stops on a small fold looks better on that fold than it is. So a second set is then
trained, on new folds, for about as many epochs as the first needed, and the card comes from those.
"""

from dataclasses import replace
from itertools import count
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from harness.common.deadline import Deadline
from harness.common.errors import InputError
from harness.data.encode.encoder import Encoder
from harness.data.folds import folds_of
from harness.data.split import Split
from harness.model.average import averaged
from harness.model.outputs import set_weights
from harness.records.run import tuned_settings
from harness.settings.defaults import merged
from harness.settings.stop import Stop
from harness.study.measure.job import Job, Terms
from harness.study.measure.trainer import starting_network
from harness.study.measure.tuning import with_lower_rates
from harness.study.modelling.examining import ENOUGH_ROWS, Trial
from harness.study.modelling.fitting import WATCHED_ROWS, Fitted, fit
from harness.study.modelling.workshop import Workshop
from harness.study.plans.base import Purpose, seed_of
from harness.study.plans.table import encoder_for
from harness.study.workers.processes import Failure, Task
from harness.verdict.results import Results

_LATER = 1.25  # an average bears more fitting than one network, as its members' errors cancel
_MANY_ROWS = 10_000  # from here on, half the folds are trained
# A network has failed if its error on its own training rows is this many times a good run's EPR.
_MISFIT = 3


class Member(NamedTuple):
    """One trained network."""

    network: nn.Module
    fitted: Fitted
    split: Split

    def trial(self) -> Trial:
        """On its test rows, or for want of those on the rows that stopped it."""
        split = self.split
        return Trial(
            self.network, split.training, split.test if len(split.test) else split.selection
        )


class Ensemble(NamedTuple):
    """The networks of a model, and networks that can be tried on some of the same rows."""

    encoder: Encoder
    members: list[Member]
    trials: list[Trial]

    def network(self) -> nn.Module:
        return averaged([each.network for each in self.members])


class MemberTraining:
    """Trains with a study's pick, under the settings that its tuning chose most often."""

    def __init__(self, workshop: Workshop, study: Results, pick: str) -> None:
        self._workshop, self._plan, self._pick = workshop, workshop.plan, pick
        self._tuned = tuned_settings(pick, study.commonest_tuning(pick)[0])
        runs = study.runs[study.runs["algorithm"] == pick]
        one_mistake = study.scoring.counts_mistakes / study.scoring.test_rows
        self._worst_fit = _MISFIT * (runs["epr"].quantile(0.25) + one_mistake)
        self._seconds_a_row = runs["atp"].median() / self._plan.sizes[0]
        self._numbers = count()
        self.is_hurried = False  # whether a deadline has cost epochs or networks

    def ensemble(self, rows: np.ndarray, deadline: Deadline, needs_trials: bool) -> Ensemble:
        """Networks that between them have learnt from all of `rows`."""
        settings = self._plan.settings
        encoder = encoder_for(settings, self._plan.table, rows)
        has_second_set = needs_trials and len(rows) < ENOUGH_ROWS
        is_single = settings.final == "single"

        share = deadline.part(1 / (1 + has_second_set + is_single))
        members = tried = self._train(self._folds(rows, share), encoder, settings.stop, share)
        stop = _fixed_epochs(members, settings.stop)
        if has_second_set:
            share = deadline.part(1 / (1 + is_single))
            folds = [_unstopped(each.training, each.selection) for each in self._folds(rows, share)]
            tried = self._train(folds, encoder, stop, share)
            members = members + tried
        if is_single:
            members = self._train([_unstopped(rows, rows[:0])], encoder, stop, deadline)
        return Ensemble(encoder, members, [each.trial() for each in tried])

    def _folds(self, rows: np.ndarray, deadline: Deadline) -> list[Split]:
        """New folds, and only as many as the rows need and the time allows."""
        settings = self._plan.settings
        folds = folds_of(self._plan.table, rows, settings.split, settings.folds, self._new_seed())
        if len(rows) >= _MANY_ROWS and len(folds) > 3:
            folds = folds[1::2]
        seconds, left = self._seconds_a_row * len(rows), deadline.left
        turns = len(folds) if seconds * len(folds) <= left else max(1, int(left / seconds))
        affordable = turns * self._workshop.width
        self.is_hurried |= affordable < len(folds)
        return folds[-affordable:]

    def _train(
        self, splits: list[Split], encoder: Encoder, stop: Stop, deadline: Deadline
    ) -> list[Member]:
        """A network for each split. One that fails to fit gets a second try, or is left out."""
        members = self._attempt(splits, encoder, stop, self._tuned, deadline)
        misfits = [each.split for each in members if not self._fits(each)]
        if misfits and not deadline.has_passed:
            gentler = with_lower_rates(self._tuned)
            members += self._attempt(misfits, encoder, stop, gentler, deadline)
        least_bad = sorted(members, key=lambda each: each.fitted.training_epr)[: len(splits)]
        return list(filter(self._fits, members)) or least_bad

    def _fits(self, member: Member) -> bool:
        return member.fitted.training_epr <= self._worst_fit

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
            data = plan.encoded(split, encoder, place, self._new_seed(), folder)
            terms = Terms(deadline.turn(len(splits) - place, width))
            return Task(pick, fit, Job(pick, data, recipe, terms))

        results = self._workshop.do("training the model", [pick] * len(splits), task_at, deadline)
        members = []
        for split, result in zip(splits, results, strict=True):
            if isinstance(result, Failure):
                self._workshop.progress.say(f"A network of the model failed: {result.cause}")
                continue
            network = starting_network(recipe, result.seed, *encoder.widths)
            set_weights(network, result.weights)
            members.append(Member(network, result._replace(weights={}), split))
            self.is_hurried |= result.is_late
        if not members:
            raise InputError(
                f"{pick} is the pick, but it could not train the model: {result.cause}"
            )
        return members

    def _new_seed(self) -> int:
        return seed_of(self._plan.settings, next(self._numbers), Purpose.MODEL)


def _fixed_epochs(stopped: list[Member], stop: Stop) -> Stop:
    epochs = ceil(_LATER * np.median([each.fitted.best_epoch for each in stopped]))
    most = epochs if stop.max_epochs is None else stop.max_epochs
    return Stop(max_epochs=min(epochs, most), max_seconds=stop.max_seconds)


def _unstopped(training: np.ndarray, held_out: np.ndarray) -> Split:
    """Training rows stand in as selection rows, so that a noisy last step is not what is kept."""
    return Split(training, training[:: ceil(len(training) / WATCHED_ROWS)], held_out)
