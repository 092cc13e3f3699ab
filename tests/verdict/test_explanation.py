"""What a user is told about a verdict."""

import shlex

import pytest

from harness.report.formats.terminal import print_verdict
from harness.report.wording.explanation import explain


@pytest.fixture
def printed(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def output(verdict):
        print_verdict(verdict)
        return capsys.readouterr().out

    return output


def test_each_other_algorithm_has_its_reason(runs_of, judged):
    runs = runs_of(1, lm=(1, 1, 9e5), adam=(1, 1, 2e4), gd=(1, 1, 1e6), sgd=(1, 1, 1))
    runs = runs.assign(epr=[0.05, 0.2, 0.1, 0.01], atp=[0.2, 0.5, 0.4, 2.0001])
    assert explain(judged(runs, limits={"atp": 2})).reasons == {
        "gd": "loses on error (0.1 against 0.05) and time (400 ms against 200 ms); "
        "better on nothing",
        "adam": "loses on error (0.2 against 0.05); better on memory",
        "sgd": "excluded: time reaches 2.0001 s, over the limit of 2 s",
    }


def test_a_useless_winner_is_the_first_thing_said(runs, runs_of, judged, printed):
    useless = printed(judged(runs_of(lm=(1.05, 1, 1), gd=(1.5, 1, 1))))
    assert useless.startswith("Warning: lm is no better than always predicting")
    assert "Warning" not in printed(judged(runs))


@pytest.mark.parametrize("weights", [{}, None])
def test_identical_algorithms_are_a_stated_tie(runs_of, judged, weights):
    runs = runs_of(a=(1, 1, 1), b=(1, 1, 1)).assign(epr=0.1, atp=lambda r: 1 + r["repeat"])
    words = explain(judged(runs, weights=weights))
    assert words.headline.startswith("Pick: a, in a tie with b")
    assert words.sureness.startswith("Too close to call")


def test_sureness_follows_the_evidence(runs, runs_of, judged):
    assert explain(judged(runs)).sureness.startswith("Confident: lm wins 100%")
    assert explain(judged(runs.iloc[:9])).sureness.startswith("Too few repeats")
    close = explain(judged(runs_of(a=(0.1, 1, 1), b=(0.1, 1, 1))))
    assert close.sureness.startswith("Too close to call")


def test_one_repeat_is_not_an_interval(runs, judged, printed):
    verdict = judged(runs.iloc[:3])
    table = printed(verdict).split("\n\n")[0]
    assert verdict.confidence is None
    assert table.startswith("One repeat")
    assert " to " not in table


def test_nearest_misses_come_first(runs, judged):
    words = explain(judged(runs.iloc[::-1], limits={"atp": "10ms"}))
    assert words.headline == "No algorithm meets the limits."
    assert list(words.reasons) == ["lm", "adam", "gd"]


def test_every_distinct_error_is_shown_as_text(runs, judged, printed):
    runs.loc[[2, 5, 8], "status"] = "failed"
    runs.loc[[2, 5, 8], "message"] = ["[/bold] :smile:", "[/bold] :smile:", "\x1b[2Jout of memory"]
    output = printed(judged(runs.replace({"algorithm": {"adam": "[red]x"}})))
    for expected in ("of 10 runs, 3 failed", "2 runs: [/bold] :smile:", "out of memory", "[red]x"):
        assert expected in output
    assert "\x1b" not in output


def test_a_mix_comes_with_the_overrides_that_stage_it(runs, judged):
    verdict = judged(runs, weights=None)
    shares, algorithms = shlex.split(explain(verdict).advice[-1].split("`")[1])
    mix = verdict.decision.mix
    assert shares == f"algorithm.staged.shares={{adam:{mix['adam']:.2g},lm:{mix['lm']:.2g}}}"
    assert algorithms == "algorithms=[adam,lm,staged]"
    assert explain(judged(runs)).advice == []


def test_many_criteria_fit_eighty_columns_uncut(runs, judged, printed):
    extra = {f"measure_number_{n}": runs["epr"] * n for n in range(1, 7)}
    output = printed(judged(runs.assign(**extra), criteria=["epr", *extra], weights={"epr": 0.4}))
    assert max(map(len, output.splitlines())) <= 80
    assert all(name in output.split("Pick")[0] for name in extra)
