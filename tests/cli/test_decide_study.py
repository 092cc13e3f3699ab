"""`trainpick decide` on a study that was really trained."""

import json
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from harness.cli.main import main
from support.studies import COMMAND
from support.verdicts import decided

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("again") / "study"
    overrides = ["algorithms=[lbfgs,lm]", "repeats=3", "workers=1", "stop.max_epochs=5"]
    decision = ["decision=speed", "decision.limits.urv=1GB"]
    subprocess.run([*COMMAND, "run", "--out", folder, *overrides, *decision], check=True)
    return folder


def test_with_no_flags_the_stored_decision_comes_back(study):
    assert decided(str(study)) == json.loads((study / "decision.json").read_text())


def test_flags_change_the_decision_but_not_the_study(study):
    before = {path: path.read_bytes() for path in study.rglob("*") if path.is_file()}
    result = decided(str(study), "--weight", "urv=1", "--limit", "atp=1h")
    assert (result["winners"], result["limits"]) == (["lbfgs"], {"urv": 1e9, "atp": 3600})
    assert decided(str(study), "--limit", "urv=none")["limits"] == {}
    assert decided(str(study), "--limit", "urv=1B", status=3)["pick"] is None
    assert {path: path.read_bytes() for path in study.rglob("*") if path.is_file()} == before


def test_another_criterion_and_interval(study):
    flags = ["--criteria", "CPU_seconds", "--interval", "range", "--preset", "paper"]
    times = pd.read_csv(study / "runs.csv").groupby("algorithm")["cpu_seconds"]
    points = (times.min() * times.max()) ** 0.5
    assert decided(str(study), *flags)["scores"] == pytest.approx(dict(points / points.max()))


def test_a_new_criterion_asks_for_weights(study, capsys):
    assert main(["decide", str(study), "--criteria", "epr,atp,urv,operations"]) == 2
    assert "--weight" in capsys.readouterr().err


def test_a_folder_that_is_no_study_is_refused(tmp_path, capsys):
    assert main(["decide", str(tmp_path)]) == 2
    assert "not a study" in capsys.readouterr().err


def test_neither_torch_nor_hydra_is_imported(study):
    code = "import sys; from harness.cli.main import main; main(); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, "decide", study], text=True)
    assert set(output.split()) & {"pandas", "torch", "hydra", "sklearn"} == {"pandas"}


def test_a_new_pick_comes_with_the_command_that_adopts_it(study, tmp_path, capsys):
    copy = shutil.copytree(study, tmp_path / "a study")
    saved = json.loads((copy / "decision.json").read_text())["pick"]
    assert main(["decide", str(copy)]) == 0
    assert capsys.readouterr().err == ""
    runs = pd.read_csv(copy / "runs.csv")
    # Whichever was saved, one of the two directions picks the other.
    flags = ["--criteria", "memory", "--limit", "memory=none", "--weight", "memory=0.5:1"]
    flags += ["--larger-is-better", "memory=reciprocal"] if saved == "lbfgs" else []
    assert main(["decide", str(copy), *flags]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert f"still {saved}'s" in line
    subprocess.run([*COMMAND, *shlex.split(line.partition(": trainpick ")[2])], check=True)
    adopted = json.loads((copy / "model.json").read_text())["origin"]["algorithm"]
    assert {saved, adopted} == {"lbfgs", "lm"}
    assert sorted(pd.read_csv(copy / "runs.csv")["atp"]) == pytest.approx(sorted(runs["atp"]))


def test_the_command_of_an_unsettled_verdict_adds_repeats_under_its_settings(
    study, tmp_path, capsys
):
    copy = shutil.copytree(study, tmp_path / "a study")
    assert main(["decide", str(copy), "--preset", "accuracy"]) == 0
    output = capsys.readouterr().out
    assert "Not settled" in output
    (command,) = (line for line in output.splitlines() if line.startswith("  trainpick run"))
    subprocess.run([*COMMAND, *shlex.split(command)[1:]], check=True)
    after = json.loads((copy / "decision.json").read_text())
    assert (after["repeats"], after["weights"]["epr"]) == (10, pytest.approx(0.995))
