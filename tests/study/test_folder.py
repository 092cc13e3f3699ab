"""A study touches nothing of the user's, and survives being moved or damaged."""

import json
import shutil

import pandas as pd
import pytest

from harness import InputError, load_model, load_study
from harness.cli.main import main
from support.studies import contents, houses, quick

RUN = ["run", "houses.csv", "algorithms=[gd]", "repeats=1", "stop.max_epochs=2", "workers=0"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses().to_csv("houses.csv", index=False)


def users_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return contents(folder)


@pytest.mark.parametrize("sweep", [[], ["-m"]])
@pytest.mark.slow
def test_the_users_files_beside_a_study_stay(sweep, tmp_path):
    names = [".scratch-notes/a", ".scratch-b", ".lock", ".reports-x/0.json", "notes.txt"]
    names += [f"study/{name}" for name in names]
    before = users_files(tmp_path / "out", dict.fromkeys(names, "mine"))
    for _ in range(2):
        assert main([*RUN, *sweep, "--out", "out"]) == 0
        assert before.items() <= contents(tmp_path / "out").items()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"environment.json": '{"name": "mine"}', "config.yaml": "a: 1"}, []),
        ({"environment.json": '{"format": 1}', "config.yaml": "a: 1"}, []),
        ({"environment.json": '{"format": "json"}'}, []),
        ({"environment.json": "[]"}, []),
        ({"config.yaml": "repeats: 1"}, []),
        ({"runs/0/gd.safetensors": "mine"}, []),
        ({"cluster/job.json": "{}"}, []),
        ({"model.json": "{}"}, []),
        ({"multirun.yaml": "hydra: {job: {name: mine}}"}, ["-m"]),
        ({"study/report.md": "mine"}, ["-m"]),
    ],
)
@pytest.mark.slow
def test_a_file_that_would_be_overwritten_is_named_and_kept(files, words, tmp_path, capsys):
    before = users_files(tmp_path / "out", files)
    assert main([*RUN, *words, "--out", "out"]) == 2
    assert next(iter(files)).removeprefix("study/").split("/")[0] in capsys.readouterr().err
    after = contents(tmp_path / "out")
    assert before.items() <= after.items() if words else before == after


@pytest.mark.parametrize("moved", ["both", "study"])
@pytest.mark.slow
def test_a_moved_study_resumes(moved, tmp_path):
    (tmp_path / "project/data").mkdir(parents=True)
    shutil.move("houses.csv", "project/data")
    assert main(["run", "project/data/houses.csv", *RUN[2:], "--out", "project/out/study"]) == 0
    first = load_study("project/out/study").runs
    if moved == "both":
        study = shutil.move("project", "elsewhere") + "/out/study"
    else:
        study = shutil.move("project/out/study", "alone")
    assert main(["run", f"{study}/config.yaml", "--out", "again"]) == 0
    assert main(["run", study, "repeats=2"]) == 0
    grown = load_study(study).runs
    assert (len(grown), grown["atp"][0]) == (2, first["atp"][0])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    quick(out=folder, repeats=5)
    return quick(out=folder, repeats=4).folder  # the fifth repeat stays in runs/, unasked for


@pytest.mark.parametrize(
    "files",
    [
        {"model.safetensors": "mine", "config.json": "{}"},
        {"model.json": '{"format": "layers-model"}'},
        {"model.json": '{"format": 1}', "model.safetensors": "mine"},
    ],
)
def test_a_model_replaces_only_a_model_of_trainpicks(files, whole, tmp_path):
    model, before = load_model(whole), users_files(tmp_path / "theirs", files)
    with pytest.raises(InputError, match=f"{next(iter(files))} is .*not trainpick's"):
        model.save("theirs")
    assert contents(tmp_path / "theirs") == before
    for _ in range(2):
        model.save("ours")
    assert load_model("ours").predict(houses()).equals(model.predict(houses()))


def test_a_study_killed_between_its_models_two_files_resumes(whole, tmp_path):
    folder = shutil.copytree(whole, tmp_path / "study")
    (folder / "model.json").unlink()
    assert quick(out=folder, repeats=4).pick == load_model(folder).origin["algorithm"]


CUTS = {
    "in half": lambda content: content[: len(content) // 2],
    "at a repeat's end": lambda content: b"".join(content.splitlines(keepends=True)[:5]),
    "in the last line": lambda content: content[:-3],
    "in the header": lambda content: content[:20],
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.slow
def test_tables_cut_short_are_mended_from_the_runs_files(cut, whole, tmp_path, capsys):
    folder = shutil.copytree(whole, tmp_path / "study")
    for path in (folder / "runs.csv", folder / "history.csv"):
        path.write_bytes(CUTS[cut](path.read_bytes()))
    pd.testing.assert_frame_equal(load_study(folder).runs, load_study(whole).runs)
    pd.testing.assert_frame_equal(load_study(folder).history, load_study(whole).history)
    assert main(["decide", "study", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == json.loads((whole / "decision.json").read_text())
    assert main(["report", "study"]) == 0
    assert (folder / "report.md").read_text() == (whole / "report.md").read_text()


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_that_cannot_be_mended_is_named(cut, whole, tmp_path, capsys):
    folder = shutil.copytree(whole, tmp_path / "study", ignore=shutil.ignore_patterns("runs"))
    (folder / "runs.csv").write_bytes(CUTS[cut]((folder / "runs.csv").read_bytes()))
    with pytest.raises(InputError, match=r"runs\.csv is cut short: it has \d of the study's 8"):
        load_study(folder)
    for command in ("decide", "report"):
        assert main([command, "study"]) == 2
        assert "runs.csv is cut short" in capsys.readouterr().err
