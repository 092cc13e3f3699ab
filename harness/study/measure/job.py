"""Everything that a worker needs for one run. Imports neither pandas nor the table's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from harness.common.deadline import NEVER, Deadline
from harness.records.work import Pace
from harness.settings.groups import ModelSettings, TuningSettings
from harness.settings.loss import Loss, Regularization
from harness.settings.stop import Stop
from harness.study.measure.scoring import Scorer

Stored = np.ndarray | Path  # a large array is a file, which all workers map instead of copying


class Part(NamedTuple):
    """Encoded inputs and targets of some rows."""

    x: Stored
    y: Stored

    def arrays(self) -> list[np.ndarray]:
        """Both, with any file mapped."""
        return [np.load(each, mmap_mode="c") if isinstance(each, Path) else each for each in self]


@dataclass(frozen=True)
class RepeatData:
    """One repeat's rows, the same for every algorithm."""

    repeat: int
    seed: int  # of the starting weights, the batches and any dropout
    training: Part
    selection: Part
    test: Part
    scorer: Scorer


@dataclass(frozen=True)
class Recipe:
    """How every run of a study trains."""

    model: ModelSettings
    loss: Loss
    regularization: Regularization
    stop: Stop
    definitions: dict[str, dict[str, Any]]
    tuning: TuningSettings
    measures: dict[str, Any]
    objective: Literal["auto", "autograd"]
    engine: Literal["replay", "eager"]
    dtype: str
    tf32: bool
    threads: int


class Terms(NamedTuple):
    """What may end a run before its stopping criteria do."""

    deadline: Deadline = NEVER
    paces: Sequence[Pace] = ()


class Job(NamedTuple):
    """One algorithm on one repeat, or on one fold."""

    algorithm: str
    problem: RepeatData
    recipe: Recipe
    terms: Terms = Terms()
