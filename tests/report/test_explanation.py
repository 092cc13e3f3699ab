"""What a user is told about a verdict."""

import re
import shlex
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from harness.report.formats.terminal import print_verdict
from harness.report.wording.commands import Commands
from harness.report.wording.explanation import explain
from support.verdicts import judged, runs_of, runs_with, usual_runs


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def output(verdict):
        print_verdict(verdict)
        return capsys.readouterr().out

    return output


def test_each_other_algorithm_has_its_reason():
    runs = runs_of(5, lm=(1, 1, 9e5), adam=(1, 1, 2e4), gd=(1, 1, 1e6), sgd=(1, 1, 1))
    runs = runs.assign(epr=[0.05, 0.2, 0.06, 0.01] * 5, atp=[0.2, 0.5, 10, 20.001] * 5)
    assert explain(judged(runs, limits={"atp": 20})).reasons == {
        "gd": "loses on error (0.06 against 0.05) and time (10 s against 200 ms)",
        "adam": "loses on error (0.2 against 0.05); better on memory",
        "sgd": "excluded: time reaches 20.001 s, over the limit of 20 s",
    }


@pytest.mark.parametrize("standardize", ["ratio", "max"])
def test_noise_is_no_reason(standardize):
    runs = runs_of(noise=0.3, a=(0.1, 1, 1), b=(0.1, 1, 1), c=(0.1, 1, 1)).assign(atp=1.0)
    assert set(explain(judged(runs, standardize=standardize)).reasons.values()) == {
        "not clearly behind"
    }


def test_the_least_mean_and_median_never_lose_on_error():
    runs = runs_with(lucky=[0.001] + [0.1] * 9, steady=[0.08] * 10)
    words = explain(judged(runs, standardize="max", interval="range"))
    assert words.reasons == {"steady": "not clearly behind"}


def test_a_small_clear_difference_is_not_blamed_for_a_large_unclear_one():
    runs = runs_with(steady=[1e-8] * 10, erratic=[5e-9, 2e-8] * 4 + [1, 1e-2])
    reason = explain(judged(runs.assign(urv=[1e4, 1e7] * 10, atp=1.0))).reasons["erratic"]
    assert not reason.startswith("loses on memory")


def test_identical_intervals_are_never_better():
    errors = np.linspace(0.1, 0.2, 10)
    runs = runs_with(quick=errors, slow=errors[::-1]).assign(
        atp=[1, 1e4] * 10, urv=[80_010, 80_000] * 10
    )
    assert "better" not in explain(judged(runs)).reasons["slow"]


def test_the_weights_are_told_as_exchange_rates():
    (weights,) = explain(judged(usual_runs(), weights={"epr": 0.8, "atp": 0.2, "urv": 0})).basis
    assert "ten times the time weighs as much as 78% more error." in weights  # 10 ** (1 / 4)


def test_a_useless_winner_is_the_first_thing_said(printed):
    runs = usual_runs()
    useless = printed(judged(runs_of(lm=(1.05, 1, 1), gd=(1.5, 1, 1))))
    assert useless.startswith("Warning: lm is no better than always predicting")
    assert "Warning" not in printed(judged(runs))


@pytest.mark.parametrize("weights", [{}, None])
def test_identical_algorithms_are_a_stated_tie(weights):
    runs = runs_of(a=(1, 1, 1), b=(1, 1, 1)).assign(epr=0.1, atp=lambda r: 1 + r["repeat"])
    words = explain(judged(runs, weights=weights))
    assert (words.headline, words.sureness[:13]) == ("Use a.", "b is as good.")
    assert "a and b are tied, and a is listed first." in words.basis


def test_identical_algorithms_in_a_game_are_named_as_tied_although_another_leads():
    runs = runs_of(lm=(1, 1, 1), one=(1, 1, 1), two=(1, 1, 1))
    verdict = judged(runs.assign(epr=[0.1, 0.4, 0.4] * 10, atp=[4, 1, 1] * 10), weights=None)
    assert verdict.decision.mix == pytest.approx({"lm": 0.5, "one": 0.25, "two": 0.25})
    assert verdict.to_dict()["ties"] == [["one", "two"]]
    assert "one and two are tied, so they split one share." in explain(verdict).basis


def test_the_verdict_says_what_to_do(study_of):
    assert explain(judged(usual_runs())).headline == "Use lm (Levenberg-Marquardt)."

    alike = judged(runs_of(a=(0.1, 1, 1), b=(0.1, 1, 1), far=(0.2, 1, 1)))
    found = re.fullmatch(
        r"\w is as good\. With 90% .* no other algorithm is more than (\d)% better, counting .*",
        explain(alike).sureness,
    )
    assert alike.regret <= 1 + int(found[1]) / 100 < alike.regret + 0.01

    noisy = judged(runs_of(noise=1, a=(0.1, 1, 1), b=(0.1, 1, 1), c=(0.1, 1, 1)))
    words = explain(noisy, Commands(study_of(), Path("my study")))
    assert words.headline.startswith("Not settled")
    assert words.advice[0].command == "trainpick run 'my study/config.yaml' repeats=50"
    assert "compare again with repeats=50" in explain(noisy).advice[0].sentence


def test_a_few_repeats_settle_nothing():
    words = explain(judged(usual_runs().iloc[:9]))
    assert words.headline == "Not settled: lm (Levenberg-Marquardt) leads."
    assert words.sureness.startswith("Too few repeats")


def test_the_papers_rules_are_as_sure_as_their_resamples():
    clear, close = usual_runs(), runs_of(a=(0.1, 1, 1), b=(0.1, 1, 1))
    assert explain(judged(clear, standardize="max")).sureness.startswith("Confident: lm wins 100%")
    assert explain(judged(close, standardize="max")).sureness.startswith("Too close to call")


def test_a_command_is_offered_only_where_it_can_work(study_of):
    study, folder = study_of(), Path("here")
    assert Commands(study, folder).resume() == "trainpick run here/config.yaml"  # another release's
    study.environment["versions"]["trainpick"] = version("trainpick")
    assert Commands(study, folder).resume() == "trainpick run here"
    assert Commands(study, None).resume() == ""
    assert Commands(study_of(dataset=None), folder).resume() == ""
    assert Commands(study_of(model={"_target_": lambda *widths: None}), folder).resume() == ""


def test_one_repeat_is_not_an_interval(printed):
    runs = usual_runs()
    verdict = judged(runs.iloc[:3])
    table = printed(verdict).split("\n\n")[0]
    assert verdict.confidence is None
    assert table.startswith("One repeat")
    assert " to " not in table


def test_nearest_misses_come_first():
    runs = usual_runs()
    words = explain(judged(runs.iloc[::-1], limits={"atp": "10ms"}))
    assert words.headline == "No algorithm meets the limits."
    assert list(words.reasons) == ["lm", "adam", "gd"]


@pytest.mark.parametrize(
    "settings",
    [
        {"limits": {"atp": "10ms", "epr": 0.001}},
        {"limits": {"urv": 1}},
        {"limits": {"epr": 0.9}, "larger_is_better": {"epr": 1}},
    ],
)
def test_the_limit_that_is_offered_works_and_is_near_the_least(settings):
    runs = usual_runs()
    sentence = explain(judged(runs, **settings)).advice[0].sentence
    names = {"time": "atp", "error": "epr", "memory": "urv"}
    offers = re.findall(r"([\d.]+) ?(\w*) on (\w+)", sentence)

    def pick(factor):
        limits = {names[name]: f"{float(n) * factor}{unit}" for n, unit, name in offers}
        return judged(runs, **settings | {"limits": settings["limits"] | limits}).pick

    assert sentence.endswith(f"would let in {pick(1)}.")
    assert pick(1.11 if "larger_is_better" in settings else 0.9) is None


def test_every_distinct_error_is_shown_as_text(printed):
    runs = usual_runs()
    runs.loc[[2, 5, 8], "status"] = "failed"
    runs.loc[[2, 5, 8], "message"] = ["[/bold] :smile:", "[/bold] :smile:", "\x1b[2Jout of memory"]
    output = printed(judged(runs.replace({"algorithm": {"adam": "[red]x"}})))
    for expected in ("of 10 runs, 3 failed", "2 runs: [/bold] :smile:", "out of memory", "[red]x"):
        assert expected in output
    assert "\x1b" not in output


def test_a_mix_comes_with_a_new_study_that_stages_it(study_of):
    runs = usual_runs()
    verdict = judged(runs, weights=None)
    command = explain(verdict, Commands(study_of(), Path())).advice[-1].command
    *_, source, shares, algorithms = shlex.split(command)
    assert source == "config.yaml"
    mix = verdict.decision.mix
    assert shares == f"algorithm.staged.shares={{adam:{mix['adam']:.2g},lm:{mix['lm']:.2g}}}"
    assert algorithms == "algorithms=[adam,lm,staged]"
    assert explain(judged(runs)).advice == []


def test_many_criteria_fit_eighty_columns_uncut(printed):
    runs = usual_runs()
    extra = {f"measure_number_{n}": runs["epr"] * n for n in range(1, 7)}
    output = printed(judged(runs.assign(**extra), criteria=["epr", *extra], weights={"epr": 0.4}))
    assert max(map(len, output.splitlines())) <= 80
    assert all(name in output.split("Use lm")[0] for name in extra)
