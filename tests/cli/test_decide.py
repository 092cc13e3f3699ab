"""`trainpick decide`, as a user runs it."""

import subprocess
import sys
from math import log
from pathlib import Path

import pytest

from harness.cli.main import main
from harness.common.files import csv_text
from support.verdicts import decided, judged, usual_runs

MATRICES = Path(__file__).with_name("matrices")
MATRIX = """\
algorithm,epr_low,epr_high,atp_low,atp_high,urv
lm,0.04,0.09,0.1,0.4,900000
adam,0.1,0.4,0.4,0.9,20000
broken,0.01,inf,0.1,,10
"""


@pytest.fixture
def matrix(tmp_path):
    def write(text=MATRIX):
        (tmp_path / "matrix.csv").write_text(text)
        return str(tmp_path / "matrix.csv")

    return write


def test_a_matrix_is_decided_on_ratios_of_its_middles(matrix):
    result = decided(matrix())
    assert (result["feasible"], result["as_good"], result["regret"]) == (
        ["lm", "adam"],
        ["lm"],
        None,
    )
    adam = 0.95 * log(0.25 / 0.065) + 0.04 * log(0.65 / 0.25)
    assert result["scores"] == pytest.approx({"lm": 0.01 * log(45), "adam": adam})


@pytest.mark.parametrize("flags", ["--preset paper", "--standardize max"])
def test_the_papers_rules_come_with_their_ranges(matrix, flags):
    result = decided(matrix(), *flags.split())
    assert result["given_weights"] == {"epr": [0.5, 0.8], "atp": [0.1, 0.4], "urv": [0.05, 0.2]}
    assert result["route"][:3] == ["27", "28", "4"]


def test_a_loser_has_no_say(matrix, capsys):
    path = MATRICES / "matrix_loser.csv"
    without = matrix(
        "".join(line for line in path.read_text().splitlines(True) if "bad" not in line)
    )
    assert decided(path)["pick"] == decided(without)["pick"] == "good"
    assert decided(path)["paper_pick"] == decided(path, "--preset", "paper")["pick"] == "fast"
    main(["decide", str(path)])
    assert "(decision=paper) would pick fast" in capsys.readouterr().out


def test_one_lucky_run_wins_nothing():
    assert decided(MATRICES / "matrix_lucky.csv")["pick"] == "steady"


@pytest.mark.parametrize(
    ("preset", "pick"),
    [
        ("accuracy", "exact"),
        ("default", "good"),
        ("speed", "quick"),
    ],
)
def test_presets_keep_their_promises(matrix, preset, pick):
    rows = "exact,0.1,100,1\ngood,0.104,10,1\nquick,0.13,1,1\nsloppy,0.5,0.05,1\n"
    assert decided(matrix(f"algorithm,epr,atp,urv\n{rows}"), "--preset", preset)["pick"] == pick


def test_weights_and_limits_from_flags(matrix):
    scores = decided(matrix(), "--weight", " EPR =0.8", "--standardize", "max")["scores"]
    assert scores["lm"] == pytest.approx(0.8 * 0.06 / 0.2 + 0.1 * 0.2 / 0.6 + 0.1)
    assert decided(matrix(), "--weight", "urv=0.8:0.9")["winners"] == ["adam"]
    assert decided(matrix(), "--limit", "urv=64kB")["status"] == "single_feasible"
    assert decided(matrix(), "--limit", "atp=400ms")["feasible"] == ["lm"]
    assert decided(matrix(), "--limit", "atp=399ms", status=3)["winners"] == []
    assert decided(matrix(), "--criteria", "URV")["winners"] == ["broken"]


def test_a_spreadsheets_matrix_reads_like_a_plain_one(matrix):
    plain = decided(matrix())["scores"]
    typed = (
        "Method; EPR Low ;epr high;ATP_LOW;ATP_HIGH;Urv;Notes\n"
        "lm;0,04;0,09;100 ms;400 ms;0.9 MB;good\n"
        "adam;0,1;0,4;400 ms;0.9 s;20 kB;\n"
    )
    assert decided(matrix(typed))["scores"] == pytest.approx(plain)


def test_a_studys_own_matrix_gives_the_papers_decision(matrix):
    runs = usual_runs()
    runs.loc[2, "status"] = "failed"
    verdict = judged(runs, standardize="max")
    again = decided(matrix(csv_text(verdict.matrix.reset_index())), "--preset", "paper")
    assert again["scores"] == pytest.approx(verdict.decision.scores)


def test_larger_is_better(matrix):
    path = matrix("name,acc_low,acc_high,cost\na,0.96,0.99,2\nb,0.84,0.96,1\nc,0.5,0.9,1\n")
    flags = ["--larger-is-better", "acc=1", "--weight", "acc=0.5", "--limit", "acc=0.84"]
    assert decided(path, *flags)["scores"] == pytest.approx({"a": log(2) / 2, "b": log(4) / 2})


def test_schedule_and_working(matrix, capsys):
    flags = [matrix(), "--unknown-weights", "--schedule", "100", "--working"]
    result = decided(*flags)
    assert result["schedule"].count("lm") == round(100 * result["mix"]["lm"])
    assert result["working"][1]["table"]["lm"]["epr"] == pytest.approx(0.065)
    main(["decide", *flags])
    output = capsys.readouterr().out
    assert "Play the game (13), (17)" in output
    assert "Schedule for 100 trainings" in output


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("algorithm,x,y\na,1,2\nb,2,1\n", "", "--unknown-weights"),
        ("algorithm,epr_low\na,1\nb,2\n", "", "epr_high"),
        ("algorithm,epr,EPR_low\na,1,1\nb,2,2\n", "", "more than one column gives 'epr'"),
        ("algorithm,epr\na,1\na,2\n", "", "'a' appears more than once"),
        ("algorithm,epr\na,1\nb,-2\n", "", "'epr' of 'b' is negative"),
        ("algorithm,epr\na,1\nb,2 apples\n", "", "epr of 'b' is not a number"),
        ("algorithm,epr,atp\na,1,5 ms\nb,2,7\n", "", "atp of 'b' has no unit"),
        ("algorithm,epr,atp\na,1,5 days\nb,2,7 days\n", "", "unknown unit"),
        ("algorithm,epr,atp\na,1,5 MB\nb,2,7 MB\n", "", "does not fit atp"),
        ('algorithm,epr\na,"1,234"\nb,2\n', "", "decimal or a thousands comma"),
        ("algorithm,epr\n" + "a,1\n" * 1001, "", "at most 1000 rows"),
        ("epr,atp\n1,2\n2,1\n", "", "column of names"),
        (MATRIX, "--weight epr", "NAME=VALUE"),
        (MATRIX, "--weight epr=x", "must be a number"),
        (MATRIX, "--weight epr=0.5 --weight EPR=0.6", "twice"),
        (MATRIX, "--weight epr=1 --unknown-weights", "not allowed with"),
        (MATRIX, "--limit atq=1", "did you mean 'atp'"),
        (MATRIX, "--criteria operations", "unknown criterion 'operations'"),
        (MATRIX, "--interval mean", "needs a study's runs"),
        (MATRIX, "--larger-is-better urv=1", "negative"),
        (MATRIX, "--preset papre", "did you mean 'paper'"),
        (MATRIX, "--schedule 0", "1 to 100,000"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_input_gets_one_line(matrix, capsys, text, flags, cause):
    assert main(["decide", matrix(text), *flags.split()]) == 2
    output, error = capsys.readouterr()
    assert (output, error.count("\n")) == ("", 1)
    assert cause in error


@pytest.mark.slow
def test_nothing_heavy_is_imported(matrix):
    def imported(*arguments):
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-c",
            "from harness.cli.main import *; main()",
        ]
        log = subprocess.run([*command, "decide", *arguments], capture_output=True, text=True)
        assert log.stdout
        return {line.split("|")[-1].strip() for line in log.stderr.splitlines()}

    assert not {"pandas", "numpy"} & imported("--help")
    assert imported(matrix()) & {"pandas", "torch", "hydra", "sklearn"} == {"pandas"}


def test_criteria_go_by_their_plain_names_unless_a_column_has_one(matrix):
    plain = decided(matrix(), "--weight", "Error=0.9", "--limit", "time=1s")
    assert plain == decided(matrix(), "--weight", "epr=0.9", "--limit", "atp=1s")
    both = matrix("algorithm,epr,error\na,1,2\nb,2,1\n")
    assert decided(both, "--weight", "error=1")["winners"] == ["b"]
