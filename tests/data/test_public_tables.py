"""Real files, read with nothing but their target."""

import numpy as np
import pandas as pd
import pytest

from harness.data.encode.encoder import Encoder
from harness.data.table import load_table
from harness.settings.data import DataOptions
from support import public_data
from support.frames import read_frame


def load(name, *target, **options):
    return load_table(public_data(f"tables/{name}"), target, options=DataOptions(**options))


@pytest.mark.parametrize(
    ("name", "target", "rows", "width", "task", "ignored"),
    [
        ("airfoil_self_noise.csv", [], 1503, 6, "regression", []),
        ("concrete.csv", [], 1030, 9, "regression", []),
        ("Concrete_Data.xls", [], 1030, 9, "regression", []),
        ("concrete_slump.csv", ["slump(cm)", "FLOW(cm)"], 103, 10, "regression", []),
        ("yacht_hydrodynamics.data", [], 308, 7, "regression", []),
        ("winequality-red.csv", ["quality"], 1599, 12, "regression", []),
        ("breast-cancer-wisconsin.data", [], 699, 11, "classification", ["1"]),
        ("bank-additional.csv", ["y"], 4119, 21, "classification", []),
        ("heart.csv", ["target"], 303, 14, "classification", []),
        ("letterdata.csv", ["letter"], 20000, 17, "classification", []),
        ("AirQualityUCI.csv", ["C6H6(GT)"], 8991, 15, "regression", []),
        ("penguins.csv", ["species"], 344, 8, "classification", []),
        ("titanic.csv", ["Survived"], 891, 12, "classification", "PassengerId Name Ticket Cabin"),
    ],
)
@pytest.mark.slow
def test_public_tables(name, target, rows, width, task, ignored):
    table = load(name, *target)
    assert (table.rows, len(table.entries), table.task) == (rows, width, task)
    left_out = [entry.name for entry in table.entries if entry.role == "ignored"]
    assert left_out == (ignored.split() if isinstance(ignored, str) else ignored)
    assert all(repr(name) in " ".join(table.notes) for name in left_out)

    encoder = Encoder.fit(table, np.arange(0, rows, 2))
    inputs = encoder.inputs(table, slice(None), np.float32)
    assert np.isfinite(inputs).all()
    again = encoder.read_inputs(public_data(f"tables/{name}"), np.float32)
    np.testing.assert_array_equal(again[table.block.in_source(np.arange(rows))], inputs)


@pytest.mark.slow
def test_air_quality_matches_a_reader_that_is_told_everything(columns):
    path = public_data("tables/AirQualityUCI.csv")
    told = pd.read_csv(path, sep=";", decimal=",").iloc[:9357, 2:15]
    pd.testing.assert_frame_equal(read_frame(path).iloc[:, 2:], told)
    table = load("AirQualityUCI.csv", "C6H6(GT)", missing=[-200])
    assert table.rows == (told["C6H6(GT)"] != -200).sum()
    first = {name: values[0] for name, values in columns(table).items()}
    assert first["CO(GT)"] == 2.6
    assert first["Date"] + first["Time"] == pd.Timestamp("2004-03-10 18:00").timestamp()


def test_question_marks_are_missing_numbers():
    table = load("breast-cancer-wisconsin.data")
    assert (table.entries[6].role, table.entries[6].missing) == ("numeric", 16)
    assert table.target_columns[0].form.labels == (2, 4)
