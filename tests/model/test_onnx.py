"""An exported model gives in onnxruntime what `predict` gives."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from harness.cli.main import main
from support import contestants
from support.studies import houses, quick

pytestmark = pytest.mark.slow


def awkward(rows=240, seed=0):
    """A column of every kind that the encoder treats in its own way."""
    frame, random = houses(rows, seed), np.random.default_rng(seed)
    frame.loc[::9, "age"], frame.loc[::11, "area"], frame.loc[::13, "town"] = np.nan, -999, None
    return frame.assign(
        sold=pd.Timestamp("2020") + pd.to_timedelta(random.uniform(0, 900, rows).round(2), "D"),
        garden=random.choice(["yes", None], rows),
        ticked=random.choice([1, np.nan], rows),
        lift=random.choice([True, False], rows),
        zone=random.choice([10, 20, 35], rows),
        depth=random.choice([1.5, 2.5, 3.5, 7], rows),
        **{"kind (a+b)": random.choice(["a+ b", "ñ.c"], rows)},
    )


def run_exported(folder, frame, *more):
    assert main(["export", str(folder), "--out", str(folder / "m.onnx"), *more]) == 0
    onnx.checker.check_model(folder / "m.onnx", full_check=True)
    session, feed = onnxruntime.InferenceSession(folder / "m.onnx"), {}
    for each in session.get_inputs():
        column = frame[each.name]
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        is_text = each.type == "tensor(string)"
        feed[each.name] = (
            column.fillna("").map(str).to_numpy(object) if is_text else column.to_numpy(float)
        )
    names = [each.name for each in session.get_outputs()]
    return pd.DataFrame(dict(zip(names, session.run(None, feed), strict=True)))


def banded(frame):
    grade = np.array(["low", "mid", "top"])[np.digitize(frame["price"], [1.5e5, 3.3e5])]
    return frame.assign(grade=grade, price=np.where(frame["price"] > 3e5, 4, 2))


@pytest.mark.parametrize(
    ("targets", "prepare", "settings"),
    [
        (["price"], lambda frame: frame, {"model": {"hidden": [5], "ramps": 4}}),
        (["price", "twice"], lambda f: f.assign(twice=-(f["price"] ** 2)), {"dtype": "float64"}),
        (["price", "grade"], banded, {"epr": "balanced", "activation": "gelu"}),
        (["price", "grade"], banded, {"loss": "mse", "final": "single"}),
    ],
)
def test_every_kind_of_column_and_target(targets, prepare, settings, tmp_path):
    data = {"categorical": ["zone"], "missing": [7]}
    study = quick(prepare(awkward()), target=targets, data=data, out=tmp_path, **settings)
    new = awkward(50, seed=1)
    new.loc[1:4, "town"], new.loc[5, "zone"] = ["NORTH", " east ", "west", "South."], 99
    new.loc[6, "sold"], new.loc[7, "area"], new.loc[8, "age"] = None, -500, np.inf
    expected = study.model.predict(new, probabilities=prepare is banded)
    found = run_exported(tmp_path, new)
    pd.testing.assert_frame_equal(
        found, expected, check_like=True, check_dtype=False, rtol=1e-4, atol=1e-5
    )
    assert len(run_exported(tmp_path, new[:1])) == 1


def test_a_network_of_the_users_own_and_files_that_must_stay(tmp_path, capsys):
    study = quick(model=contestants.Residual, out=tmp_path)
    found = run_exported(tmp_path, houses(9), "--model", "support.contestants.Residual")
    assert np.allclose(found, study.model.predict(houses(9)), rtol=1e-4)
    (tmp_path / "theirs.onnx").write_text("not ours")
    for name in ("theirs.onnx", "model.json"):
        before = (tmp_path / name).read_bytes()
        assert main(["export", str(tmp_path), "--out", str(tmp_path / name)]) == 2
        assert (tmp_path / name).read_bytes() == before
