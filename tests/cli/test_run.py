"""`trainpick run` and `trainpick predict`, as users type them."""

import io
import json
import re

import pandas as pd
import pytest
from hydra._internal.hydra import Hydra

from harness import load_study
from harness.cli.main import main
from harness.settings.decision import preset
from support.studies import houses, repeatable, trainpick

QUICK = ["repeats=2", "stop.max_epochs=10", "folds=2", "workers=0"]
FILES = "config.yaml environment.json runs.csv matrix.csv decision.json report.html report.md"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)


def run(*words):
    return main(["run", *QUICK, *words])


@pytest.mark.slow
def test_the_default_study(tmp_path):
    done = trainpick("run", cwd=tmp_path)
    (folder,) = (tmp_path / "results/runs").iterdir()
    assert done.returncode == 0
    assert {*FILES.split(), "model.json", "model.safetensors"} <= {p.name for p in folder.iterdir()}
    runs = pd.read_csv(folder / "runs.csv")
    assert len(runs) == 70
    assert (runs["epr"] < 0.1).all()
    pick = json.loads((folder / "decision.json").read_text())["pick"]
    assert re.search(rf"(Use|take|Not settled:)\s{pick}\b", done.stdout)
    assert "Classification of target on 569 rows" in done.stderr
    assert "gradient boosting" in done.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"houses.csv", "results"}


@pytest.mark.slow
def test_awkward_paths_and_names_in_any_order_and_a_rerun_from_the_config(tmp_path):
    name, target = "prix d'été [2], a=b ${x}.csv", "Prix (€), ${net}"
    houses().rename(columns={"price": target, "age": "âge (ans)"}).to_csv(name, index=False)
    words = ["algorithms=[lm,adam]", "--target", target.upper(), "data.ignore=âge (ans)", name]
    assert run(*words, "--out", "a b,c=${d}", "algorithm.adam.batch_size=8") == 0
    first = load_study("a b,c=${d}")
    assert first.environment["network"]["inputs"] == 4
    assert main(["run", "a b,c=${d}/config.yaml", "--out", "again"]) == 0
    assert main(["run", "--config-path", "again", "--config-name", "config", "--out", "third"]) == 0
    for folder in ("again", "third"):
        assert repeatable(load_study(folder).runs) == repeatable(first.runs)
    assert main(["run", "again", "repeats=3", "decision=speed"]) == 0
    assert len(load_study("again").runs) == 6
    assert load_study("again").settings.decision.weights == preset("speed")["weights"]


@pytest.mark.slow
def test_groups_and_their_keys():
    words = ["loss=minkowski", "loss.p=1.2", "regularization=l1", "regularization.weight=0.01"]
    words += ["decision.weights.epr=[0.6,0.9]", "decision.limits.atp=5s", "model.hidden=[3,2]"]
    assert run("houses.csv", *words, "algorithms=[scg,rprop]", "hydra.run.dir=study") == 0
    settings = load_study("study").settings
    assert (settings.loss.p, settings.regularization.weight) == (1.2, 0.01)
    assert settings.decision.full_weights()["atp"] == pytest.approx((0.05, 0.2))
    assert settings.decision.limit_values() == {"atp": 5}


@pytest.mark.slow
def test_no_algorithm_within_the_limits_is_status_3_and_can_be_relaxed(capsys):
    assert run("houses.csv", "decision.limits.urv=1", "--out", "study") == 3
    assert "Nearest misses" in capsys.readouterr().out
    assert main(["predict", "study", "houses.csv"]) == 2
    assert run("houses.csv", "decision.weights=null", "--out", "study") == 0
    assert run("houses.csv", "decision.limits.urv=1", "--out", "study") == 3
    output = capsys.readouterr().out
    assert "earlier pick is kept" in output
    assert "  trainpick run study repeats=10\n" in output  # the mix rested on too few repeats
    assert main(["predict", "study", "houses.csv"]) == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere.csv"], "nowhere.csv"),
        (["houses.csv", "--target", "prise"], "price"),
        (["houses.csv", "dataset=wine"], "not both"),
        (["houses.csv", "other.csv"], "unexpected argument 'other.csv'"),
        (["--target", "price"], "no table is given"),
        (["--traget", "price"], "did you mean '--target'"),
        (["--repeats", "3"], "write repeats=VALUE"),
        (["dataset=wien"], "did you mean 'wine'"),
        (["repeets=3"], "did you mean 'repeats'"),
        (["stop.patiense=3"], "did you mean 'patience'"),
        (["model.hiden=[3]"], "did you mean 'hidden'"),
        (["algorithm.adam.momentum=0.5"], "unknown setting 'momentum'"),
        (["algorithms=[lm,adm]"], "did you mean 'adam'"),
        (["algorithms=lm,adam"], "write a list as [a,b]"),
        (["model.hidden=[3"], "cannot read 'model.hidden=[3'"),
        (["model.hidden=[0]"], "model.hidden: should be greater than 0"),
        (["loss=mes"], "did you mean 'mse'"),
        (["loss.p=1.2"], "minkowski"),
        (["seed=${nothing}"], "nothing"),
        (["dtype=half"], "float32"),
        (["device=cuda:99"], "device=cuda:99, but"),
        (["cluster.partition=gpu"], "cluster=slurm"),
        (["decision.limits.speed=3"], "unknown criterion 'speed'"),
        (["--out", "houses.csv"], "is a file"),
        (["--config-dir", "nowhere"], "not a folder"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_line_and_leaves_nothing(words, message, capsys, tmp_path):
    assert run(*words) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["houses.csv"]


@pytest.mark.slow
def test_the_users_own_files(tmp_path, capsys):
    (tmp_path / "own_network.py").write_text(
        "from torch import nn\n"
        "def build(inputs, outputs, width):\n"
        "    return nn.Sequential(nn.Linear(inputs, width), nn.ELU(), nn.Linear(width, outputs))\n"
    )
    for name, text in {
        "algorithm/decayed.yaml": "_target_: torch.optim.AdamW\nweight_decay: 0.1\n",
        "experiment/mine.yaml": "# @package _global_\ndefaults: [override /loss: sse]\n"
        "dataset: iris\nalgorithms: [decayed, lm]\n"
        "model: {_target_: own_network.build, width: 3}\n",
    }.items():
        (tmp_path / "own" / name).parent.mkdir(parents=True)
        (tmp_path / "own" / name).write_text(text)
    words = ["run", "--config-dir", "own", "+experiment=mine", "repeats=1", "--out", "study"]
    assert (done := trainpick(*words, "stop.max_epochs=5", cwd=tmp_path)).returncode == 0, (
        done.stderr
    )
    study = load_study("study")
    assert study.runs["status"].tolist() == ["ok", "ok"]
    assert (study.settings.loss.name, study.environment["network"]["parameters"]) == ("sse", 27)
    assert study.environment["identity"]["algorithm"]["decayed"]["weight_decay"] == 0.1
    (tmp_path / "own/algorithm/adam.yaml").write_text("batch_size: 8\n")
    assert main(words) == 2
    assert "has the name of a packaged file" in capsys.readouterr().err


@pytest.mark.parametrize("launcher", ["basic", "submitit_local"])
@pytest.mark.slow
def test_a_sweep_gives_each_job_a_folder_and_a_failure_hides_no_other(launcher, tmp_path):
    words = ["run", "-m", "dataset=sine,iris", "loss=cross_entropy,mse", "algorithms=[lm,gd]"]
    done = trainpick(*words, *QUICK, f"hydra/launcher={launcher}", "--out", "sweep", cwd=tmp_path)
    assert done.returncode == 2, done.stderr
    assert "dataset=sine,loss=cross_entropy: failed: loss=cross_entropy is for" in done.stderr
    assert done.stderr.count(": Use ") + done.stderr.count(": Not settled: ") == 3
    assert "Traceback" not in done.stderr
    studies = [load_study(path.parent) for path in sorted(tmp_path.glob("sweep/*/decision.json"))]
    assert [study.folder.name for study in studies] == [
        "dataset=iris,loss=cross_entropy",
        "dataset=iris,loss=mse",
        "dataset=sine,loss=mse",
    ]


@pytest.mark.slow
def test_predict_writes_a_row_for_each_row_and_no_formula(tmp_path, capsys):
    table = houses()
    table["town"] = pd.cut(table["price"], 3, labels=["=low()", "-1", "high"])
    table.to_csv("houses.csv", index=False)
    assert run("houses.csv", "--target", "town", "algorithms=[lm]", "--out", "study") == 0
    capsys.readouterr()
    table.drop(columns="town").rename(columns=str.upper).to_csv(
        "new.csv", sep=";", decimal=",", index=False
    )
    assert main(["predict", "study", "new.csv"]) == 0
    printed = capsys.readouterr().out
    expected = table["town"].astype(str).replace("=low()", "'=low()")
    assert (pd.read_csv(io.StringIO(printed), dtype=str)["prediction"] == expected).mean() > 0.9
    assert main(["predict", "study", "new.csv", "--out", "predicted.csv"]) == 0
    assert (tmp_path / "predicted.csv").read_text() == printed

    table.drop(columns="area").to_csv("short.csv", index=False)
    for words, message in [(["short.csv"], "area"), (["new.csv", "--out", "new.csv"], "overwrite")]:
        assert main(["predict", "study", *words]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pre", "predict"),
        ("run a.csv --out x stop.pat", "stop.patience="),
        ("run decision=pa", "decision=paper"),
        ("predict x", ""),
    ],
)
def test_tab_completion(line, offered, monkeypatch, capsys):
    monkeypatch.setenv("COMP_LINE", f"trainpick {line}")
    assert main(["-sc", "query=bash"]) == 0
    assert capsys.readouterr().out.strip() == offered


@pytest.mark.slow
@pytest.mark.parametrize("more", [[], ["-m"], ["experiment=suite"]])
def test_showing_the_settings_leaves_no_folder(more, tmp_path):
    assert main(["run", "--cfg", "hydra", *more]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["houses.csv"]


@pytest.mark.slow
def test_a_job_gives_a_sweeper_its_error(monkeypatch):
    swept, multirun = [], Hydra.multirun
    monkeypatch.setattr(Hydra, "multirun", lambda *given: swept.extend(multirun(*given)[0]))
    run("-m", "dataset=wine", "algorithms=[gd]", "decision.limits.urv=1,null", "--out", "sweep")
    runs = load_study("sweep/decision.limits.urv=null").runs
    assert [job.return_value for job in swept] == [float("inf"), pytest.approx(runs["epr"].mean())]


@pytest.mark.slow
def test_redirected_predictions_are_utf8_whatever_the_code_page(tmp_path, monkeypatch):
    houses().assign(price=lambda frame: frame["town"].map({"north": "北"}).fillna("юг")).drop(
        columns="town"
    ).to_csv("t.csv", index=False)
    assert run("t.csv", "model.hidden=[2]", "algorithms=[gd]", "--out", "study") == 0
    monkeypatch.setattr(
        "sys.stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252", write_through=True)
    )
    assert main(["predict", "study", "t.csv"]) == 0
    assert "юг" in file.getvalue().decode()
