"""What `trainpick predict` says, and where it refuses to write."""

from pathlib import Path

import pandas as pd
import pytest
import scipy.sparse

from harness import load_study
from harness.cli.main import main
from support.studies import houses, quick

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("predict")
    table, folder = root / "houses.csv", root / "sweep" / "job"
    houses().to_csv(table, index=False)
    quick = ["algorithms=[lm]", "repeats=2", "stop.max_epochs=3", "workers=0"]
    assert main(["run", str(table), "--out", str(folder), *quick]) == 0
    return folder


@pytest.fixture
def table(study):
    return str(study.parents[1] / "houses.csv")


def test_notes_go_to_standard_error(study, table, tmp_path, capsys):
    assert main(["predict", str(study), table]) == 0
    assert capsys.readouterr().err == ""
    (tmp_path / "new.csv").write_text("Title\n" + houses()[:3].assign(area=1e9).to_csv(index=False))
    assert main(["predict", str(study), str(tmp_path / "new.csv")]) == 0
    printed = capsys.readouterr()
    skipped, far = printed.err.splitlines()
    assert "'Title'" in skipped and "'area'" in far and len(printed.out.splitlines()) == 4


@pytest.mark.parametrize("name", ["runs.csv", "environment.json", "runs/0/lm.safetensors"])
def test_a_studys_files_are_not_overwritten(study, table, name, capsys):
    before = (study / name).read_bytes()
    assert main(["predict", str(study), table, "--out", str(study / name)]) == 2
    assert "study's own" in capsys.readouterr().err and (study / name).read_bytes() == before
    assert main(["predict", str(study), table, "--out", str(study / "predicted.csv")]) == 0


@pytest.mark.parametrize("name", ["o.xlsx", "o.XLS", "o.ods", "o.parquet"])
def test_csv_is_not_written_under_another_formats_name(study, table, tmp_path, name, capsys):
    assert main(["predict", str(study), table, "--out", str(tmp_path / name)]) == 2
    assert "output is CSV" in capsys.readouterr().err and not (tmp_path / name).exists()


def test_a_sweeps_folder_points_to_its_jobs(study, table, capsys):
    assert main(["predict", str(study.parent), table]) == 2
    assert str(study) in capsys.readouterr().err


def test_a_record_is_predicted_like_its_row(study):
    model, frame = load_study(study).model, houses()
    expected = model.predict(frame)["prediction"][5]
    assert model.predict(frame.iloc[5])["prediction"].to_dict() == {5: pytest.approx(expected)}
    assert model.predict(frame.iloc[5].to_dict())["prediction"][0] == pytest.approx(expected)


def test_only_earlier_predictions_are_replaced(study, table, tmp_path, capsys):
    new, link, out = (tmp_path / name for name in ("new.csv", "link.csv", "out.csv"))
    houses()[:3].to_csv(new, index=False)
    link.symlink_to(table)
    (tmp_path / "notes.txt").write_text("prediction, and what I think of it\n")
    for own in (Path(table), link, tmp_path / "notes.txt", new):
        before = own.read_bytes()
        assert main(["predict", str(study), str(new), "--out", str(own)]) == 2
        assert "would overwrite" in capsys.readouterr().err and own.read_bytes() == before
    out.touch()
    for rows in (table, new):
        assert main(["predict", str(study), str(rows), "--out", str(out)]) == 0
        assert len(pd.read_csv(out)) == len(pd.read_csv(rows))


def test_a_sparse_matrix_trains_and_predicts_as_its_dense_twin():
    dense = scipy.sparse.random(60, 4, density=0.5, random_state=0).toarray()
    targets = dense.sum(axis=1).tolist()
    sparse = scipy.sparse.csr_matrix(dense)
    expected = quick(dense, target=targets, algorithms=["lm"]).model.predict(dense)
    assert quick(sparse, target=targets, algorithms=["lm"]).model.predict(sparse).equals(expected)
