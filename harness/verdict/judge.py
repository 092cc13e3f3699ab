"""From runs, or from a bare matrix, to a verdict."""

import numpy as np
import pandas as pd

from decision import (
    Decision,
)
from decision.matrix import Matrix
from harness.settings.decision import DecisionSettings
from harness.verdict.evidence import gather
from harness.verdict.scoring import Scoring
from harness.verdict.verdict import Verdict, as_input_errors


def judge(
    runs: pd.DataFrame,
    settings: DecisionSettings,
    scoring: Scoring | None = None,
    is_sequential: bool = False,
) -> Verdict:
    """Decide on the rows of runs.csv. The same rows always give the same verdict."""
    with as_input_errors():
        evidence = gather(runs, settings, scoring)
        matrix = Matrix(tuple(evidence.tallies), settings.criteria, *evidence.samples.cells())
        decision = Decision.of(matrix, settings.preferences())
    return Verdict(decision, settings, evidence, is_sequential)


def is_settled(
    runs: pd.DataFrame, settings: DecisionSettings, scoring: Scoring | None = None
) -> bool:
    """Whether `repeats=auto` may stop, allowing for up to ten such looks."""
    return judge(runs, settings, scoring, is_sequential=True).ends_the_search


def judge_matrix(low: pd.DataFrame, high: pd.DataFrame, settings: DecisionSettings) -> Verdict:
    """Decide on intervals measured elsewhere: a row per algorithm, a column per criterion."""
    criteria = list(settings.criteria)
    low, high = low[criteria], high[criteria]
    with as_input_errors():
        for name, conversion in settings.conversions().items():
            worst, best = conversion.to_cost(np.array([low[name], high[name]]))
            low, high = low.assign(**{name: best}), high.assign(**{name: worst})
        return Verdict(Decision.of(Matrix.from_frames(low, high), settings.preferences()), settings)
