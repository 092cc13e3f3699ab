"""What a study measured, and the verdict that follows from it."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from decision import Decision
from harness.common.files import read_card
from harness.settings.decision import DecisionSettings
from harness.settings.migration import FORMAT
from harness.settings.study import Settings
from harness.verdict.judge import judge
from harness.verdict.scoring import Scoring
from harness.verdict.verdict import Verdict


def is_of_this_release(environment: dict[str, Any]) -> bool:
    """Whether a study was trained by this very code, so that more runs would compare with its."""
    trained_by = environment["format"], environment["versions"]["trainpick"]
    return trained_by == (FORMAT, version("trainpick"))


class Results:
    """`runs` has a row per run, `matrix` the intervals, and `decision` the choice."""

    def __init__(
        self,
        settings: Settings,
        environment: dict[str, Any],
        runs: pd.DataFrame,
        history: Callable[[], pd.DataFrame],
        folder: Path | None,
    ) -> None:
        self.settings, self.environment, self.runs = settings, environment, runs
        self.folder, self._history = folder, history

    @cached_property
    def history(self) -> pd.DataFrame:
        """Loss and selection error against epochs and seconds, at up to 65 epochs of each run."""
        return self._history()

    @cached_property
    def card(self) -> dict[str, Any] | None:
        """How good the saved model is, as in card.json; None if there is no such model."""
        has_model = self.pick and self.settings.final != "none"
        return read_card(self.folder) if self.folder and has_model else None

    def commonest_tuning(self, algorithm: str) -> tuple[str, int]:
        """What the search chose most often, and in how many repeats; empty if there was none."""
        tuned = self.runs.loc[self.runs["algorithm"] == algorithm, "tuned"]
        return next(iter(Counter(filter(None, tuned)).most_common(1)), ("", 0))

    @property
    def scoring(self) -> Scoring:
        """What the errors were measured on."""
        return Scoring.of(self.settings, self.environment)

    @cached_property
    def verdict(self) -> Verdict:
        """The decision, with what it may give away, its confidence and its sensitivity."""
        return self.judged(self.settings.decision)

    def judged(self, settings: DecisionSettings) -> Verdict:
        """The verdict on the same runs under other decision settings."""
        return judge(self.runs, settings, self.scoring, self.settings.repeats == "auto")

    @property
    def matrix(self) -> pd.DataFrame:
        """The intervals, as in matrix.csv."""
        return self.verdict.matrix

    @property
    def decision(self) -> Decision:
        """The outcome of the decision rules."""
        return self.verdict.decision

    @property
    def pick(self) -> str | None:
        """The algorithm to use; None if none meets the limits."""
        return self.verdict.pick
