"""The order of a study's runs, and the terms of each, under its race and its budget."""

from collections.abc import Iterator

import pandas as pd

from harness.common.deadline import Deadline
from harness.records.ledger import Key, Ledger, runs_frame
from harness.records.run import Outcome, Status
from harness.records.work import NOTICEABLE, Pace
from harness.study.measure.job import Terms
from harness.study.measure.one_run import blank_run
from harness.study.plans.base import Plan
from harness.verdict.race import Race, dropped_from, in_doubt
from harness.verdict.scoring import Scoring

# These go first, as one or the other is quick and good on nearly any table.
_PACE_SETTERS = ("lbfgs", "adam")
_COSTLY_SHARE = 0.25


def race_of(plan: Plan) -> Race | None:
    """The study's race. On a cluster all repeats go at once, so none can learn from another."""
    settings = plan.settings
    if not settings.race or settings.cluster.name != "local":
        return None
    return Race.of(
        settings.decision, Scoring.for_task(settings, plan.describe()["task"], plan.sizes[2])
    )


class Schedule:
    """Runs go in stages, and what one stage may do follows from whole earlier stages alone."""

    def __init__(self, plan: Plan, ledger: Ledger, deadline: Deadline, width: int) -> None:
        self._plan, self._ledger, self._race = plan, ledger, race_of(plan)
        self.deadline, self._width = deadline, width
        self._paces: list[Pace] = []
        self._first_runs_left = 0

    def readmit(self, repeats: range) -> None:
        """Put back in the race whoever left it on grounds that no longer hold."""
        runs = self._runs(repeats)
        doubtful = runs["algorithm"].isin(in_doubt(runs, self._race))
        gone = runs[doubtful & (runs["status"] == Status.DROPPED)]
        self._ledger.discard(zip(gone["repeat"], gone["algorithm"], strict=True))

    def stages(self, keys: list[Key], repeats: range) -> Iterator[tuple[list[Outcome], list[Key]]]:
        """For each stage, records of the runs that the race spares, and the runs to do."""
        self._first_runs_left = sum(repeat == 0 for repeat, _ in keys)
        if self._race is None:
            yield [], keys
            return
        names, sizes = self._plan.settings.algorithms, self._plan.state_bytes
        lightest = min(sizes, key=sizes.__getitem__)
        setters = [name for name in names if name in _PACE_SETTERS] or [lightest]
        yield [], [key for key in keys if key[0] == 0 and key[1] in setters]
        keys = [key for key in keys if key[0] > 0 or key[1] not in setters]
        runs = self._runs(range(1))
        self._paces = self._race.paces(runs[runs["algorithm"].isin(setters)])
        for done, end in _looks():
            if not keys:
                return
            runs = self._runs(repeats)
            out = dropped_from(runs)
            costly = _costly(runs[runs["repeat"] < done]) - out.keys()
            # One that already has a run of the next repeat was not dropped here the last time.
            for name in (name for name in names if name in costly and (done, name) in keys):
                if why := self._race.why_lost(runs[runs["repeat"] < done], name):
                    out[name] = why
            needless = [self._dropped(key, out[key[1]]) for key in keys if key[1] in out]
            keys = [key for key in keys if key[1] not in out]
            yield needless, [key for key in keys if key[0] < end]
            keys = [key for key in keys if key[0] >= end]

    def terms(self, key: Key) -> Terms | None:
        """For a run that is about to begin; None if it is too late. The first repeat never is."""
        if key[0]:
            return None if self.deadline.has_passed else Terms(self.deadline)
        self._first_runs_left -= 1
        return Terms(self.deadline.turn(self._first_runs_left + 1, self._width), self._paces or ())

    def _runs(self, repeats: range) -> pd.DataFrame:
        return runs_frame(self._ledger.outcomes(repeats), ())

    def _dropped(self, key: Key, why: str) -> Outcome:
        return Outcome.untrained(blank_run(key, self._plan.recipe, None, Status.DROPPED, why))


def _looks() -> Iterator[tuple[int, int]]:
    """How many repeats are done at each look, and at the next: 0, 1, 2, 3, 5, 8, 12 and so on."""
    done = 0
    while True:
        yield done, (done := max(done + 1, -(-3 * done // 2)))


def _costly(runs: pd.DataFrame) -> set[str]:
    """The algorithms that are worth dropping: none, if a whole repeat is soon done."""
    work = (runs["work"] + runs["tuning_work"]).astype(float).groupby(runs["algorithm"]).mean()
    if work.sum() < NOTICEABLE:
        return set()
    return set(work.index[work >= _COSTLY_SHARE * NOTICEABLE])
