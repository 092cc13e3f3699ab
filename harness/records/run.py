"""What is recorded of one run: a row of runs.csv."""

import re
from ast import literal_eval
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields
from enum import StrEnum
from math import nan
from typing import Any, NamedTuple

import numpy as np

BUDGET = "budget"  # the `stop_reason` of a run that the study's budget ended or hurried


class Status(StrEnum):
    """How a run ended."""

    OK = "ok"
    DIVERGED = "diverged"  # scored with its best finite weights
    MISSED = "missed"  # never reached stop.selection_goal
    FAILED = "failed"  # raised an error, or its process died
    SKIPPED = "skipped"  # would not fit in memory, so never started
    DROPPED = "dropped"  # cut short or never started, as the algorithm had lost the race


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
    work: float = nan  # the operations, weighted to follow the time that they take
    best_epoch: int = 0
    loss: float = nan
    selection_error: float = nan
    baseline_epr: float = nan  # of predicting the training mean or commonest class
    tuned: str = ""  # the settings that the search chose, as name=value pairs
    tuning_seconds: float = 0.0
    tuning_work: float = 0.0
    recording_seconds: float = 0.0  # of compiling and recording, which no other time includes
    objective: str = ""  # closed_form or autograd
    eager_reason: str = ""  # why the network could not be replayed
    hardware: str = ""
    node: str = ""  # on a cluster
    message: str = ""  # why it failed, or was skipped or dropped
    measures: dict[str, float] = field(default_factory=dict)  # the user's own, a column each

    @property
    def has_trained(self) -> bool:
        """Whether the run left weights."""
        return self.status not in (Status.FAILED, Status.SKIPPED, Status.DROPPED)

    @property
    def is_final(self) -> bool:
        """Whether the run stands when the study resumes, or is tried again."""
        return self.status is Status.DROPPED or (self.has_trained and self.stop_reason != BUDGET)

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


def tuned_text(algorithm: str, tuned: dict[str, dict[str, Any]]) -> str:
    """The column `tuned`, from the settings chosen for an algorithm or for its stages."""
    return " ".join(
        f"{setting}={value}" if owner == algorithm else f"{owner}.{setting}={value}"
        for owner, settings in tuned.items()
        for setting, value in settings.items()
    )


def tuned_settings(algorithm: str, text: str) -> dict[str, dict[str, Any]]:
    """What `tuned_text` was given."""
    tuned: dict[str, dict[str, Any]] = {}
    for owner, setting, value in re.findall(r"(?:([\w-]+)\.)?(\w+)=(.*?)(?= [\w.-]+=|$)", text):
        with suppress(ValueError, SyntaxError):
            value = literal_eval(value)
        tuned.setdefault(owner or algorithm, {})[setting] = value
    return tuned


COLUMNS = tuple(column.name for column in fields(Run) if column.name != "measures")
TEXT_COLUMNS = tuple(column.name for column in fields(Run) if column.type in (str, Status))
# What a column holds in a study that was stored before it existed.
DEFAULTS = {each.name: each.default for each in fields(Run) if each.default is not MISSING}
HISTORY_COLUMNS = ("algorithm", "repeat", "epoch", "seconds", "loss", "selection_error")
