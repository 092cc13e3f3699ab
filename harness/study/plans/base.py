"""What every study has, whatever it trains on. Nothing that passes into a plan is refused later."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from harness.algorithms.base import Algorithm
from harness.settings.study import Settings
from harness.study.measure.job import Recipe, Repeat
from harness.training.capacity import state_bytes
from harness.training.checks import check_model

_LARGE_BYTES = 2**26


@dataclass(frozen=True)
class Plan(ABC):
    """The resolved settings, and all from which any repeat follows."""

    settings: Settings
    recipe: Recipe
    algorithms: dict[str, Algorithm]
    network: nn.Module  # as repeat 0 starts
    widths: tuple[int, int]  # its inputs and outputs; for a problem, zero and one
    sizes: tuple[int, ...]  # training, selection and test rows; for a problem, its residuals
    objective: str
    notes: list[str]  # for the user

    @abstractmethod
    def repeat(self, number: int, folder: Path | None = None) -> Repeat:
        """What all algorithms share in that repeat. Large rows go to files in `folder`."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The `data` of environment.json, with a `hash` of all that is learnt from."""

    @property
    @abstractmethod
    def repeat_bytes(self) -> int:
        """The size of one repeat's rows."""

    def users_code(self) -> dict[str, Any]:
        """The functions and classes that its runs depend on, beside the algorithms."""
        settings = self.settings
        loss = settings.loss.function and settings.loss.criterion()
        named = {"model": settings.model.builder, "loss": loss, "callback": settings.callback}
        return {key: each for key, each in (settings.measures | named).items() if each is not None}

    @property
    def is_large(self) -> bool:
        """Whether rows are better shared through files, and prepared only when needed."""
        return self.repeat_bytes > _LARGE_BYTES

    @cached_property
    def state_bytes(self) -> dict[str, int]:
        """About how much memory each algorithm needs."""
        weights, residuals = check_model(self.network), self.sizes[0] * self.widths[1]
        return {
            name: state_bytes(each, weights, residuals, has_rows=self.settings.problem is None)
            for name, each in self.algorithms.items()
        }


def recipe_of(
    settings: Settings, algorithms: dict[str, Algorithm], heads: list[int] | None
) -> Recipe:
    """One algorithm that needs autograd puts all on it, and eager, so that their times compare."""
    autograd = any(algorithm.needs_autograd() for algorithm in algorithms.values())
    is_eager = settings.engine == "eager" or (
        settings.engine == "auto" and settings.device != "cpu"
    )
    return Recipe(
        problem=settings.problem,
        model=settings.model,
        loss=settings.loss.model_copy(update={"heads": heads}),
        regularization=settings.regularization,
        stop=settings.stop,
        definitions=settings.algorithm,
        tuning=settings.tuning,
        measures=settings.measures,
        callback=settings.callback,
        objective="autograd" if autograd else settings.objective,
        engine="eager" if autograd or is_eager else "replay",
        dtype=settings.dtype,
        tf32=settings.tf32,
        threads=settings.threads,
    )


class Purpose(IntEnum):
    """Keeps one use of the study's seed apart from another, and from the splits'."""

    REPEAT, CHOICE, MODEL, PROBLEM = 1, 2, 3, 4


def seed_of(settings: Settings, number: int, purpose: Purpose = Purpose.REPEAT) -> int:
    """The seed of one training's starting weights, batches and dropout."""
    return int(np.random.SeedSequence([settings.seed, number, purpose]).generate_state(1)[0])
