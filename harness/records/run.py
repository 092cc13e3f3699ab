"""What is recorded of one run: a row of runs.csv."""

from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from math import nan
from typing import Any, NamedTuple

import numpy as np


class Status(StrEnum):
    """How a run ended."""

    OK = "ok"
    DIVERGED = "diverged"  # scored with its best finite weights
    MISSED = "missed"  # never reached stop.selection_goal
    FAILED = "failed"  # raised an error, or its process died
    SKIPPED = "skipped"  # would not fit in memory, so never started


@dataclass(frozen=True)
class Run:
    """One algorithm trained once. A measure that was not taken is NaN."""

    algorithm: str
    repeat: int
    status: Status
    stop_reason: str = ""
    epochs: int = 0
    epr: float = nan
    atp: float = nan  # seconds
    urv: float = nan  # bytes
    cpu_seconds: float = nan
    evaluations: float = nan  # passes over the training rows, with or without a gradient
    operations: float = nan  # floating-point operations, the same on every machine
    best_epoch: int = 0
    loss: float = nan
    selection_error: float = nan
    baseline_epr: float = nan  # of predicting the training mean or commonest class
    tuned: str = ""  # the settings that the search chose, as name=value pairs
    tuning_seconds: float = 0.0
    recording_seconds: float = 0.0  # of compiling and recording, which no other time includes
    objective: str = ""  # closed_form or autograd
    eager_reason: str = ""  # why the network could not be replayed
    hardware: str = ""
    node: str = ""  # on a cluster
    message: str = ""  # why it failed or was skipped
    measures: dict[str, float] = field(default_factory=dict)  # the user's own, a column each

    @property
    def has_trained(self) -> bool:
        """Whether the run left weights; otherwise it is tried again when the study resumes."""
        return self.status not in (Status.FAILED, Status.SKIPPED)

    def row(self) -> dict[str, Any]:
        """The run as the columns of runs.csv."""
        return {name: getattr(self, name) for name in COLUMNS} | self.measures


class Outcome(NamedTuple):
    """All that a run leaves."""

    run: Run
    history: np.ndarray  # some epochs x (epoch, seconds, loss, selection error)
    weights: dict[str, np.ndarray]

    @classmethod
    def untrained(cls, run: Run) -> "Outcome":
        """The outcome of a run that failed or never started."""
        return cls(run, np.empty((0, 4)), {})


COLUMNS = tuple(column.name for column in fields(Run) if column.name != "measures")
TEXT_COLUMNS = tuple(column.name for column in fields(Run) if column.type in (str, Status))
# What a column holds in a study that was stored before it existed.
DEFAULTS = {each.name: each.default for each in fields(Run) if each.default is not MISSING}
HISTORY_COLUMNS = ("algorithm", "repeat", "epoch", "seconds", "loss", "selection_error")
