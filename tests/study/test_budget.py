"""A budget, on a clock that only training moves, and what progress says meanwhile."""

import pytest

from harness import InputError, load_study
from harness.common.deadline import NEVER
from harness.study import progress
from support import contestants
from support.studies import quick, repeatable


class Clock:
    now = 1e9

    @classmethod
    def read(cls):
        return cls.now


class Slow(contestants.Plain):
    """An epoch takes a second."""

    def epochs(self, objective):
        for loss in super().epochs(objective):
            Clock.now += 1
            yield loss


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    for module in ("api", "common.deadline"):
        monkeypatch.setattr(f"harness.{module}.time", Clock.read)
    monkeypatch.setattr(progress, "monotonic", Clock.read)


def timed(**settings):
    searched = {"_target_": Slow, "search": {"rate": [0.03, 0.1]}}
    started = Clock.now
    study = quick(algorithms={"plain": Slow, "searched": searched}, **settings)
    return study, Clock.now - started


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["1min", 300, "0.25h"])
def test_a_budget_holds_and_still_gives_a_pick_and_a_model(budget):
    study, seconds = timed(budget=budget, repeats=10, stop={"max_epochs": 50})
    assert 0.5 * study.settings.budget < seconds < 1.25 * study.settings.budget
    assert study.pick and study.card["targets"]["price"]["rmse"] > 0
    assert "unfinished" in repr(study)


@pytest.mark.slow
def test_running_again_goes_on_to_the_study_that_no_budget_gives(tmp_path):
    settings = {"repeats": 3, "stop": {"max_epochs": 30}, "weights": {"epr": 1}}
    first, _ = timed(budget=100, out=tmp_path, **settings)
    assert "budget" in set(first.runs["stop_reason"]) and "cut short" in repr(first)
    assert load_study(tmp_path).pick == first.pick
    counts = [len(timed(budget=600, out=tmp_path, **settings)[0].runs) for _ in range(3)]
    assert len(first.runs) <= counts[0] < counts[-1] == 6
    whole, resumed = timed(**settings)[0], timed(out=tmp_path, **settings)[0]
    assert repeatable(resumed.runs) == repeatable(whole.runs) and resumed.card == whole.card


def test_max_seconds_bounds_the_search_and_the_measuring_of_memory():
    searched = {"_target_": Slow, "search": {"rate": [0.01, 0.03, 0.1]}}
    started = Clock.now
    # The training itself goes by the real clock, so here it has all its 100 epochs.
    quick(
        algorithms={"slow": searched},
        repeats=1,
        limits={"urv": 1},
        stop={"max_epochs": 100, "max_seconds": 6},
    )
    assert Clock.now - started < 100 + 20


def test_a_budget_must_be_a_time():
    with pytest.raises(InputError, match="budget"):
        quick(budget="5MB")


def test_a_log_names_what_is_running_and_the_time_left(capsys):
    log = progress.Progress(shown=True)
    with log.stage("comparing", ["lm", "gd"] * 3, NEVER, done=4):
        for name, seconds in (("lm", 20), ("gd", 1)):
            log.began(name)
            Clock.now += seconds
            log.ended(name)
        log.began("lm")
        Clock.now += 6
        log.draw()
    last = capsys.readouterr().err.splitlines()[-1]
    assert last == "Comparing: 6 of 10 runs done; running lm; about 36 s left"
