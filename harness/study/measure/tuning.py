"""The search for settings such as a learning rate, on one repeat's selection rows."""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import inf
from operator import itemgetter
from typing import Any

from harness.algorithms.catalog import Definitions, build, members_of, search_of
from harness.common.deadline import Deadline
from harness.settings.defaults import merged
from harness.study.measure.job import Terms
from harness.study.measure.trainer import Trainer
from harness.training.stopping import StopReason

_RATES = {"learning_rate", "lr"}
_RATE_FACTOR = 10**0.5
_MOST_FURTHER_RATES = 6


def candidates(name: str, definitions: Definitions) -> list[dict[str, Any]]:
    """Every combination of the values to try; none if there is nothing to search."""
    search = search_of(name, definitions)
    values = product(*search.values()) if search else ()
    return [dict(zip(search, combination, strict=True)) for combination in values]


class Search:
    """Tunes one algorithm, or each stage of a staged one, within a deadline."""

    def __init__(self, name: str, trainer: Trainer, deadline: Deadline) -> None:
        self._trainer, self._deadline = trainer, deadline
        self._definitions = definitions = trainer.recipe.definitions
        self._choices = {
            each: choices
            for each in members_of(name, definitions) or [name]
            if (choices := candidates(each, definitions))
        }
        self._trials_left = sum(map(len, self._choices.values()))
        # The whole search gets as long as one training.
        self._own_deadline = Deadline.after(trainer.recipe.stop.max_seconds)
        self.work, self.is_hurried = 0.0, False

    def best(self) -> dict[str, dict[str, Any]]:
        """The best settings, by the name of the algorithm or stage."""
        return {
            name: _best(choices, partial(self._trial, name))
            for name, choices in self._choices.items()
        }

    def _trial(self, name: str, settings: dict[str, Any]) -> tuple[bool, float, float]:
        """A short training's merit: not diverging, then reaching any goal soon, then its error."""
        trainer, recipe = self._trainer, self._trainer.recipe
        affordable = max(1, recipe.tuning.max_rows // trainer.rows)
        limits = (recipe.stop.max_epochs, recipe.tuning.max_epochs, affordable)
        epochs = min(limit for limit in limits if limit is not None)
        stop = recipe.stop.model_copy(update={"max_epochs": epochs, "max_seconds": None})
        algorithm = build(name, merged(self._definitions, {name: settings}))
        deadline = min(self._deadline, self._own_deadline).turn(self._trials_left, 1)
        referee = trainer.referee(algorithm, Terms(deadline))
        with trainer.isolated():
            result = trainer.train(trainer.network(), algorithm, stop, referee=referee)
        self._trials_left -= 1
        self.work += referee.work_of(result)
        self.is_hurried |= referee.is_late and self._deadline < self._own_deadline
        assert result.selection_error is not None
        epochs_to_goal = result.epochs if result.stop_reason is StopReason.SELECTION_GOAL else inf
        return result.stop_reason is StopReason.DIVERGED, epochs_to_goal, result.selection_error


def with_lower_rates(tuned: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The settings that a search chose, with each learning rate one step lower."""
    return {
        name: own | {key: own[key] / _RATE_FACTOR for key in own.keys() & _RATES}
        for name, own in tuned.items()
    }


def _best(
    choices: list[dict[str, Any]], merit_of: Callable[[dict[str, Any]], Any]
) -> dict[str, Any]:
    """The choice of least merit. A learning rate that wins at an end of its list goes further."""
    merit, best = min(((merit_of(each), each) for each in choices), key=itemgetter(0))
    for key in best.keys() & _RATES:
        rates = sorted({choice[key] for choice in choices})
        if len(rates) < 2 or best[key] not in (rates[0], rates[-1]) or not rates[0] > 0:
            continue
        factor = _RATE_FACTOR if best[key] == rates[-1] else 1 / _RATE_FACTOR
        for _ in range(_MOST_FURTHER_RATES):
            further = best | {key: float(f"{best[key] * factor:.1g}")}
            if not (further_merit := merit_of(further)) <= merit:
                break
            merit, best = further_merit, further
    return best
