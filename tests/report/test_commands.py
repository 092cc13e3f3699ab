"""Every command and script that a report prints is run as printed, on real studies."""

import os
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pandas as pd
import pytest
import torch

from harness import InputError, compare, load_study
from harness.report.publish import write_reports
from support.studies import ENVIRONMENT, houses, quick, trainpick

pytestmark = pytest.mark.slow
SMALL = ["repeats=2", "stop.max_epochs=8", "folds=2", "workers=0"]
NETWORK = """
from torch import nn
class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 5), nn.Dropout(0.1), nn.Linear(5, outputs))
    def forward(self, x):
        return self.layers(x)
def problem():
    from dataclasses import replace
    from support.problems import decay
    return replace(decay(), model=lambda: Net(1, 1))
"""
STUDIES = {
    "numbers": ["my houses.csv", "--target", "price", "model.hidden=[4]", "model.ramps=3"],
    "classes, own code": ["my houses.csv", "--target", "town", "model._target_=nets.Net"],
    "nothing feasible": ["my houses.csv", "model.hidden=[4]", "decision.limits.urv=1kB"],
    "a mix": ["my houses.csv", "model.hidden=[30]", "decision=unknown"],
    "a problem": ["problem._target_=nets.problem"],
}


def blocks(folder, language):
    page = (folder / "report.html").read_text("utf-8")
    found = re.findall(rf'<pre class="{language}"><code>(.*?)</code>', page, re.S)
    assert all(
        unescape(each).strip() in (folder / "report.md").read_text("utf-8") for each in found
    )
    return [unescape(each).strip() for each in found]


def promised_error(folder):
    return float(re.search(r"prints its error of (\S+)\.", (folder / "report.md").read_text())[1])


@pytest.mark.parametrize("kind", STUDIES)
def test_every_command_and_script_runs_as_printed(kind, tmp_path):
    houses().to_csv(tmp_path / "my houses.csv", index=False)
    (tmp_path / "nets.py").write_text(NETWORK)
    algorithms = "algorithms=[adam]" if "own code" in kind else "algorithms=[lm,adam]"
    done = trainpick("run", *STUDIES[kind], *SMALL, algorithms, "--out", "study", cwd=tmp_path)
    assert done.returncode == 3 * (kind == "nothing feasible"), done.stderr
    folder = tmp_path / "study"
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    how = {"cwd": folder, "env": ENVIRONMENT | {"PATH": path}, "capture_output": True, "text": True}

    for script in blocks(folder, "python"):
        done = subprocess.run([sys.executable, "-c", script], **how)
        assert done.returncode == 0, done.stderr
    if kind != "nothing feasible":
        assert float(done.stdout) == pytest.approx(promised_error(folder), rel=1e-3)

    commands = blocks(folder, "sh")
    assert len(commands) >= 2
    assert "trainpick " not in re.sub(
        r"<pre.*?</pre>", "", (folder / "report.html").read_text("utf-8"), flags=re.S
    ).replace("trainpick report<", "").replace("trainpick 0", "")
    for command in commands:
        model = [each.read_bytes() for each in folder.glob("model.*")]
        done = subprocess.run(command, shell=True, **how)
        assert done.returncode == 0, (command, done.stderr)
        if "trainpick run ." not in command:  # which is there to take this study further
            assert [each.read_bytes() for each in folder.glob("model.*")] == model
    if any(" predict " in command for command in commands):
        assert len(pd.read_csv(folder / "predictions.csv")) == 150
    assert load_study(folder).pick is not None


DEFINITIONS = {
    "short": {"_target_": "lbfgs", "memory": 2},
    "staged": {"shares": {"adam": 0.5, "short": 0.5}, "period": 4},
    "foreign": {"_target_": "torch.optim.RMSprop", "alpha": 0.9},
}


def run_script(folder, monkeypatch, capsys, **names):
    monkeypatch.chdir(folder)
    exec(blocks(folder, "python")[-1], names)
    assert float(capsys.readouterr().out) == pytest.approx(promised_error(folder), rel=1e-3)
    return names


@pytest.mark.parametrize("name", ["adam", "adam_bfgs", *DEFINITIONS])
def test_the_script_repeats_the_studys_training(name, tmp_path, monkeypatch, capsys):
    table = houses().assign(trust=lambda t: t["age"] + 1)
    loss = (
        {"function": "torch.nn.HuberLoss"} if name == "short" else {"name": "minkowski", "p": 1.2}
    )
    settings = {"loss": loss, "regularization": ("l2", 0.01), "sample_weight": "trust"}
    settings |= {"target": "price", "algorithm": DEFINITIONS, "algorithms": [name]}
    study = quick(table, out=tmp_path / "study", **settings)
    names = run_script(study.folder, monkeypatch, capsys, data=table)
    predicted = names["repeat"].predict(names["network"], table)["prediction"]
    assert predicted.corr(table["price"]) > 0.9
    assert predicted.mean() == pytest.approx(table["price"].mean(), rel=0.1)

    write_reports(load_study(study.folder), tmp_path / "again")
    for page in ("report.html", "report.md"):
        assert (tmp_path / "again" / page).read_bytes() == (study.folder / page).read_bytes()


def test_the_script_for_tensors(tmp_path, monkeypatch, capsys):
    x = torch.randn(90, 4)
    settings = {
        "repeats": 1,
        "workers": 0,
        "progress": False,
        "algorithms": ["cg"],
        "out": tmp_path,
    }
    compare(x, x[:, 0] > 0, model={"_target_": "torch.nn.Linear"}, **settings)
    run_script(tmp_path, monkeypatch, capsys, data=(x, x[:, 0] > 0))


def test_a_repeat_needs_the_very_data():
    study = quick()
    with pytest.raises(InputError, match="give it again"):
        study.repeat(0)
    with pytest.raises(InputError, match="not the data"):
        study.repeat(0, houses(seed=1))
