"""The search for settings such as a learning rate, on one repeat's selection rows."""

from itertools import product
from math import inf
from typing import Any

from harness.algorithms.catalog import Definitions, build, members_of, search_of
from harness.settings.defaults import merged
from harness.settings.stop import StopReason
from harness.study.measure.trainer import Trainer


def candidates(name: str, definitions: Definitions) -> list[dict[str, Any]]:
    """Every combination of the values to try; none if there is nothing to search."""
    search = search_of(name, definitions)
    values = product(*search.values()) if search else ()
    return [dict(zip(search, combination, strict=True)) for combination in values]


def tune(name: str, trainer: Trainer) -> dict[str, dict[str, Any]]:
    """The best settings for the algorithm, or for each stage of a staged one, by name."""
    definitions = trainer.recipe.definitions
    return {
        each: min(choices, key=lambda choice: _trial(each, choice, trainer))
        for each in members_of(name, definitions) or [name]
        if (choices := candidates(each, definitions))
    }


def _trial(name: str, settings: dict[str, Any], trainer: Trainer) -> tuple[bool, float, float]:
    """A short training's merit: not diverging, then reaching any target soon, then its error."""
    recipe = trainer.recipe
    affordable = max(1, recipe.tuning.max_rows // len(trainer.training[0]))
    limits = (recipe.stop.max_epochs, recipe.tuning.max_epochs, affordable)
    epochs = min(limit for limit in limits if limit is not None)
    # The clock has no say, so that a seed repeats.
    stop = recipe.stop.model_copy(update={"max_epochs": epochs, "max_seconds": None})
    algorithm = build(name, merged(recipe.definitions, {name: settings}))
    with trainer.isolated():
        result = trainer.train(trainer.network(), algorithm, stop)
    assert result.selection_error is not None
    epochs_to_target = result.epochs if result.stop_reason is StopReason.SELECTION_GOAL else inf
    return result.stop_reason is StopReason.DIVERGED, epochs_to_target, result.selection_error
