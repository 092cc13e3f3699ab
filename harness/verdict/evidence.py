"""What a study's runs say: paired samples under the rules for failures, and the counts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from decision import Samples
from harness.common.errors import InputError, unknown
from harness.records.run import BUDGET, COLUMNS, Status
from harness.settings.decision import FAILURE_RATE, DecisionSettings
from harness.verdict.race import Race, dropped_from, in_doubt
from harness.verdict.scoring import Scoring

# A diverged run is scored with its best finite weights, so these measures of it stand.
_QUALITIES = ("epr", "loss", "selection_error", FAILURE_RATE)
_SCORED = (Status.OK, Status.DIVERGED)
_HEALTHY = (Status.OK, Status.DROPPED)
_NEARLY_EXACT = 1e-4


@dataclass(frozen=True)
class Tally:
    """How one algorithm's runs ended."""

    statuses: dict[str, int]  # every status, zeros included
    messages: dict[str, int]  # each distinct error message, and how often it came

    @property
    def runs(self) -> int:
        return sum(self.statuses.values())

    @property
    def troubles(self) -> dict[str, int]:
        """The counts that are neither zero nor of healthy runs, nor the race's doing."""
        return {status: n for status, n in self.statuses.items() if n and status not in _HEALTHY}


@dataclass(frozen=True)
class Dropped:
    """An algorithm that left the race."""

    why: str
    measured: dict[str, float]  # the means of its complete runs, if it had any
    is_in_doubt: bool  # whether the present preferences would have kept it


@dataclass(frozen=True, eq=False)
class Evidence:
    """Only the repeats that every algorithm has are sampled, but every run is tallied."""

    samples: Samples
    scoring: Scoring | None  # None unless it is known and the error itself is a criterion
    tallies: dict[str, Tally]  # in order of first appearance
    unpaired_runs: int
    baseline_epr: float | None
    median_epr: dict[str, float]
    stopped_by_rounding: str | None  # the most accurate algorithm, if float32 is what limits it
    dropped: dict[str, Dropped]  # which count as excluded
    hurried: list[str]  # the algorithms that have a run cut short by the study's budget


def gather(runs: pd.DataFrame, settings: DecisionSettings, scoring: Scoring | None) -> Evidence:
    """Sort the rows of runs.csv into evidence."""
    settings.require_measures(name for name in runs.columns if name not in COLUMNS)
    runs = runs.astype({"algorithm": str, "status": str}).reset_index(drop=True)
    _refuse_faulty(runs)
    algorithms = runs["algorithm"].unique().tolist()
    paired = runs[runs.groupby("repeat")["algorithm"].transform("size") == len(algorithms)]
    if paired.empty:
        raise InputError("no repeat has been run by every algorithm yet: resume the study")
    cells = pd.MultiIndex.from_product([algorithms, sorted(paired["repeat"].unique())])
    dropped = _dropped(runs, settings, scoring)
    status = paired["status"].mask(paired["algorithm"].isin(list(dropped)), Status.DROPPED)
    ordered = paired.assign(status=status).set_index(["algorithm", "repeat"]).loc[cells]
    scored = paired[paired["status"].isin(_SCORED)].reindex(columns=COLUMNS)
    baseline = scored["baseline_epr"].astype(float).median() if len(scored) else np.nan
    median_epr = scored["epr"].astype(float).groupby(scored["algorithm"]).median().to_dict()
    if "epr" not in settings.criteria or "epr" in settings.larger_is_better:
        scoring = None
    return Evidence(
        samples=_samples(ordered, len(algorithms), settings, scoring),
        scoring=scoring,
        tallies={name: _tally(own) for name, own in runs.groupby("algorithm", sort=False)},
        unpaired_runs=int((runs["status"].drop(paired.index) != Status.DROPPED).sum()),
        baseline_epr=float(baseline) if np.isfinite(baseline) else None,
        median_epr=median_epr,
        stopped_by_rounding=_stopped_by_rounding(scored, median_epr, scoring),
        dropped=dropped,
        hurried=scored["algorithm"][scored["stop_reason"] == BUDGET].unique().tolist(),
    )


def _dropped(
    runs: pd.DataFrame, settings: DecisionSettings, scoring: Scoring | None
) -> dict[str, Dropped]:
    if not (reasons := dropped_from(runs)):
        return {}
    doubtful = in_doubt(runs, Race.of(settings, scoring))
    complete = runs[runs["status"] == Status.OK].set_index("algorithm")
    means = complete.reindex(columns=settings.criteria).astype(float).groupby(level=0).mean()
    return {
        name: Dropped(why, means.reindex([name]).iloc[0].dropna().to_dict(), name in doubtful)
        for name, why in reasons.items()
    }


def _stopped_by_rounding(
    runs: pd.DataFrame, median_epr: dict[str, float], scoring: Scoring | None
) -> str | None:
    """On an all but exact fit, runs that can lower their loss no further have met the rounding."""
    if not (median_epr and scoring) or scoring.counts_mistakes or scoring.dtype != "float32":
        return None
    best = min(median_epr, key=median_epr.__getitem__)
    ended_by_itself = runs["stop_reason"][runs["algorithm"] == best].isin(["converged", "stalled"])
    return best if median_epr[best] < _NEARLY_EXACT and ended_by_itself.mean() >= 0.5 else None


def _refuse_faulty(runs: pd.DataFrame) -> None:
    if runs.empty:
        raise InputError("the study has no finished runs to decide on")
    for status in set(runs["status"]) - set(Status):
        raise unknown("run status", str(status), map(str, Status))
    for run in runs[runs.duplicated(["algorithm", "repeat"])].itertuples():
        raise InputError(f"repeat {run.repeat} of {run.algorithm!r} is recorded more than once")


def _samples(
    ordered: pd.DataFrame, algorithms: int, settings: DecisionSettings, scoring: Scoring | None
) -> Samples:
    """`ordered` holds every repeat of the first algorithm, then of the second, and so on."""
    criteria = settings.criteria
    values = np.array([_costs(ordered, criterion, settings) for criterion in criteria])
    diverged = (ordered["status"] == Status.DIVERGED).to_numpy()
    cut_short = np.outer([criterion not in _QUALITIES for criterion in criteria], diverged)
    values[np.isnan(values) & ~cut_short] = np.inf
    if (values < 0).any():
        criterion = criteria[(values < 0).any(axis=1).argmax()]
        raise InputError(f"{criterion!r} has negative values, so it cannot be a criterion")

    def by_algorithm(cells: np.ndarray) -> np.ndarray:
        return cells.reshape(len(criteria), algorithms, -1).swapaxes(0, 1)

    rates = (criteria.index(FAILURE_RATE),) if FAILURE_RATE in criteria else ()
    counts = {}
    if scoring and scoring.counts_mistakes:
        counts = {criteria.index("epr"): 1 / scoring.test_rows}
    values, cut_short = by_algorithm(values), by_algorithm(cut_short)
    return Samples(values, settings.interval, settings.coverage, cut_short, rates, counts)


def _costs(runs: pd.DataFrame, criterion: str, settings: DecisionSettings) -> np.ndarray:
    """One criterion of every run, smaller being better; NaN if the run was not scored."""
    if criterion == FAILURE_RATE:
        return (runs["status"] != Status.OK).to_numpy(dtype=float)
    try:
        values = runs[criterion].where(runs["status"].isin(_SCORED)).astype(float).to_numpy()
    except (KeyError, TypeError, ValueError):
        raise InputError(f"the runs have no numeric column {criterion!r}") from None
    conversion = settings.conversions().get(criterion)
    return conversion.to_cost(values) if conversion else values


def _tally(runs: pd.DataFrame) -> Tally:
    counts = runs["status"].value_counts()
    troubled = runs[~runs["status"].isin(_HEALTHY)]
    messages = troubled.get("message", pd.Series()).dropna().astype(str)
    return Tally(
        statuses={str(status): int(counts.get(status, 0)) for status in Status},
        messages=messages[messages != ""].value_counts(sort=False).to_dict(),
    )
