"""Everything that a worker needs for one run. Imports neither pandas nor the table's code."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from harness.common.deadline import NEVER, Deadline
from harness.records.work import Pace
from harness.settings.groups import ModelSettings, ProblemSettings, TuningSettings
from harness.settings.loss import Loss, Regularization
from harness.settings.stop import Stop
from harness.study.measure.scoring import Scorer, TensorScorer

Stored = np.ndarray | Path  # a large array is a file, which all workers map instead of copying


class Part(NamedTuple):
    """Inputs, targets and any weights of some rows, as the network takes them."""

    x: Stored
    y: Stored
    weights: np.ndarray | None = None

    def arrays(self) -> list[np.ndarray]:
        """`x` and `y`, with any file mapped."""
        return [np.load(a, mmap_mode="c") if isinstance(a, Path) else a for a in (self.x, self.y)]

    @staticmethod
    def some(weights: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
        """The weights of these rows, if there are any."""
        return None if weights is None else weights[rows]


@dataclass(frozen=True)
class RepeatData:
    """One repeat's rows, the same for every algorithm."""

    repeat: int
    seed: int  # of the starting weights, the batches and any dropout
    training: Part
    selection: Part
    test: Part
    scorer: Scorer | TensorScorer
    widths: tuple[int, int]  # the inputs and outputs that a network is built for


class ProblemRepeat(NamedTuple):
    """One repeat of a problem, whose own random draws are the same in every repeat."""

    repeat: int
    seed: int
    problem_seed: int


Repeat = RepeatData | ProblemRepeat


@dataclass(frozen=True)
class Recipe:
    """How every run of a study trains."""

    problem: ProblemSettings | None
    model: ModelSettings
    loss: Loss
    regularization: Regularization
    stop: Stop
    definitions: dict[str, dict[str, Any]]
    tuning: TuningSettings
    measures: dict[str, Any]
    callback: Any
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
    data: Repeat
    recipe: Recipe
    terms: Terms = Terms()
