"""What a model may predict, and what it says of rows unlike those that it learnt from."""

import json

import numpy as np
import pandas as pd
import pytest

from harness import load_model
from harness.data.encode.encoder import Encoder
from harness.data.table import load_table
from support import ROOT

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RANDOM.normal(50, 5, 200),
        "gappy": np.where(np.arange(200) % 10, RANDOM.random(200), np.nan),
        "town": RANDOM.choice(["north", "south"], 200),
        "tick": RANDOM.choice(["x", None], 200),
        "y": RANDOM.normal(size=200),
    }
)


def fitted(frame, **options):
    table = load_table(frame)
    encoder = Encoder.fit(table, np.arange(table.rows), **options)
    return Encoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({}, None),
        ({"a": 65}, None),
        ({"tick": None}, None),
        ({"a": [50] * 19 + [100]}, "'a', row 20 has '100', far outside"),
        ({"gappy": -3}, "'gappy', row 1 has '-3', far outside"),
        ({"a": [50, None] * 10}, "'a', row 2 is blank, but the column was never blank"),
        ({"town": None}, "'town', row 1 is blank, but the column was never blank"),
        ({"gappy": None}, "'gappy', row 1 is blank, but the column was seldom blank"),
    ],
)
def test_far_values_and_new_blanks_are_named(changes, note):
    _, notes = fitted(TABLE).read_with_notes(TABLE[:20].assign(**changes), float)
    assert [note in each for each in notes] == [True] if note else notes == []


@pytest.mark.parametrize(
    ("mark", "other"),
    [("Yes", "No"), (1, 0), (True, False), (0.1, 0), ("2024-03-01", "2023-01-01")],
)
def test_a_tick_box_of_any_type_is_one_input_of_two_values(mark, other):
    encoder = fitted(pd.DataFrame({"tick": [mark, None, mark, None], "y": [1.5, 2, 3, 4]}))
    new = pd.DataFrame({"tick": [mark, None, other]})
    assert encoder.read_inputs(new, float).tolist() == [[1], [-1], [-1]]


@pytest.mark.parametrize(("mark", "labels"), [("Yes", ("", "Yes")), (1, (0, 1))])
def test_a_tick_box_can_be_the_target(mark, labels):
    table = load_table(pd.DataFrame({"x": [0.5, 2, 1, 7], "y": [mark, None, None, mark]}))
    [target] = table.target_columns
    assert (target.form.labels, target.values.tolist()) == (labels, [1, 0, 0, 1])


@pytest.mark.parametrize(
    ("y", "least", "greatest"),
    [
        (RANDOM.lognormal(size=200), 0, None),
        (-RANDOM.lognormal(size=200), None, 0),
        (RANDOM.normal(0.5, 0.4, 200).clip(0, 1), 0, 1),
        (RANDOM.normal(80, 20, 200).clip(0, 100), 0, 100),
        (RANDOM.lognormal(sigma=0.5, size=200), 0, None),
        (np.linspace(-10, 70, 200).clip(0), 0, None),
        (np.linspace(1, 100, 200), 0, None),
        (np.linspace(90, 99.5, 200), 0, None),
        (np.linspace(-12, -2.5, 200), None, 0),
        (RANDOM.normal(size=200), None, None),
    ],
)
def test_predictions_keep_to_a_sign_or_a_share_and_are_otherwise_free(y, least, greatest):
    predicted = fitted(TABLE.assign(y=y)).decode([[-50], [50]])["prediction"]
    free = y.mean() + np.array([-50, 50]) * y.std()
    assert predicted[0] == pytest.approx(free[0] if least is None else least)
    assert predicted[1] == pytest.approx(free[1] if greatest is None else greatest)


def test_balanced_predictions_weigh_classes_alike_and_leave_probabilities_alone():
    frame = TABLE.assign(y=np.repeat(["a", "b", "c"], [160, 30, 10]))
    chances = [[0.9, 0.08, 0.02], [0.7, 0.25, 0.05], [0.7, 0.15, 0.15]]
    assert fitted(frame).decode(chances)["prediction"].tolist() == ["a"] * 3
    balanced = fitted(frame, balance=True).decode(chances, probabilities=True)
    assert balanced.pop("prediction").tolist() == ["a", "b", "c"]
    assert balanced.to_numpy().tolist() == chances


def test_a_model_of_format_1_gains_no_bound_and_no_note_even_when_saved_again(tmp_path):
    folder = ROOT / "tests/study/released/format-1"
    stored = json.loads((folder / "model.json").read_text())["preprocessing"]
    [area, *_], [price] = stored["inputs"], stored["targets"]
    new = pd.read_csv(ROOT / "datasets/examples/new_houses.csv")
    new = new[:3].assign(area_m2=area["mean"] + area["deviation"] * np.array([19, np.nan, 21]))
    load_model(folder).save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["format"] == 2
    before, after = load_model(folder), load_model(tmp_path)
    pd.testing.assert_frame_equal(before.predict(new), after.predict(new))
    for model in (before, after):
        [note] = [note for note in model.predict(new).attrs["notes"] if "area_m2" in note]
        assert "row 3" in note and "(1 row)" in note
        lowest = model.encoder.decode([[-50]])["prediction"][0]
        assert lowest == price["mean"] - 50 * price["deviation"] < 0
