"""What a study measured, and the verdict that follows from it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from decision import Decision
from harness.settings.study import Settings
from harness.verdict.judge import Verdict, judge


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
    def verdict(self) -> Verdict:
        """The decision with its confidence and sensitivity."""
        return judge(self.runs, self.settings.decision)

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
