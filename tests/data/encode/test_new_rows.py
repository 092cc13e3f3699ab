"""New rows that are written otherwise than the training table."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.data.encode.encoder import Encoder
from harness.data.table import load_table
from harness.settings.data import DataOptions

# Each input has mean 0 and deviation 1, so it is encoded as it is read.
PLAIN = pd.DataFrame({"a": [-1, 1] * 2, "b": [-1, 1] * 2, "y": [1, 2, 3, 4]})
GERMAN = "a;b;y\n-1,0;-1;1,5\n1,0;1;2,5\n-1,0;-1;3,5\n1,0;1;4,5\n"


def read(training, new, **options):
    table = load_table(training)
    encoder = Encoder.from_dict(Encoder.fit(table, np.arange(table.rows)).to_dict())
    inputs, notes = encoder.read_with_notes(new, float, DataOptions(**options))
    return inputs.tolist(), notes


@pytest.mark.parametrize(
    ("new", "value"),
    [("a,b\n10.125,1\n", 10.125), ("a;b\n10.125;1\n", 10125), ("a\tb\n10.125\t1.0\n", 10.125)],
)
def test_the_new_files_form_decides_the_decimal_mark(saved, new, value):
    assert read(saved(GERMAN), saved(new, "new.csv"))[0] == [[value, 1]]


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (GERMAN, "a\tb\n10.125\t1\n"),
        (GERMAN, 'a,b\n"10,125",1\n'),
        (PLAIN.to_csv(index=False), "a;b\n10.125;1\n"),
    ],
)
def test_an_unsettled_decimal_mark_stops_the_reading(saved, training, new):
    with pytest.raises(InputError, match=r"data\.decimal"):
        read(saved(training), saved(new, "new.csv"))


@pytest.mark.parametrize("pairs", [1, 500])
def test_a_last_row_called_total_is_kept_unless_it_adds_up(saved, pairs):
    content = "co,a,b\n" + "Shell,1,1\nBP,2,1\n" * pairs
    rows, notes = read(PLAIN, saved(content + "Total,1.5,1\n"))
    assert (len(rows), rows[-1], notes) == (2 * pairs + 1, [1.5, 1], [])
    rows, notes = read(PLAIN, saved(content + f"Total,{3 * pairs},\n"))
    assert len(rows) == 2 * pairs and "'Total'" in notes[0]


def test_unseen_categories_and_far_values_get_a_note_each():
    new = {"a": [1, 900, -900], "b": [0, 2, 1], "c": ["p", "moon", None]}
    unseen, far = read(PLAIN.assign(c=list("pqpq"))[list("abcy")], new)[1]
    assert "'c', row 2 has 'moon'" in unseen and "(1 row)" in unseen
    assert "'a', row 2 has '900'" in far and "(2 rows)" in far


@pytest.mark.parametrize("label", ["None", "NA"])
def test_a_label_that_pandas_reads_as_missing_is_restored(saved, label):
    content = f"c,y\n{label},1\nEU,2\nAS,3\nAS,4\n"
    path, new = saved(content), saved(f"c,y\n{label},1\n", "new.csv")
    assert read(path, pd.read_csv(path)) == read(path, path)
    assert read(path, pd.read_csv(new))[0] == [[0, 0, 1]]
    assert read(saved(content + ",5\n"), pd.read_csv(new))[0] == [[0, 0, 0]]


def test_a_percentage_is_a_fraction_where_the_column_held_fractions(saved):
    new = saved("a,b\n15.0%,1\n0.5,1\n")
    assert read(PLAIN, new)[0] == [[0.15, 1], [0.5, 1]]
    with pytest.raises(InputError, match=r"15\.0%"):
        read(PLAIN.assign(a=[10, 20, 30, 40]), new)


@pytest.mark.parametrize(
    "record",
    [
        pd.Series({"b": 3, "a": 2, "name": "x"}),
        {"b": 3, "a": 2},
        [{"b": 3, "a": 2}],
        [2, 3],
        np.array([2.0, 3]),
    ],
)
def test_a_single_record_is_one_row(record):
    assert read(PLAIN, record)[0] == [[2, 3]]


def test_a_series_is_a_column_for_a_model_of_one_input():
    assert read(PLAIN[["a", "y"]], pd.Series([2, 3], name="a"))[0] == [[2], [3]]
    assert read(PLAIN[["a", "y"]], pd.Series({"a": 2, "y": 3}))[0] == [[2]]


def test_the_sheet_is_the_real_table_or_the_one_with_the_inputs(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    sheets = {
        "Notes": [["Author", "Me"], ["Year", 2024], ["Version", 3]],
        "Data": [["p", "y"], *([n % 7, n] for n in range(120))],
        "New": [["a", "b"], [2, 3]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    assert load_table(path).rows == 120
    rows, notes = read(PLAIN, path)
    assert rows == [[2, 3]] and "Read the sheet 'New'" in notes[0]
    with pytest.raises(InputError, match=r"sheet 'Data' \(data\.sheet"):
        read(PLAIN.rename(columns={"a": "other"}), path)


def test_a_model_of_format_1_keeps_its_percentages_zones_and_codes(sample):
    released = json.loads(sample("format-1.json").read_text())  # with what that release gave
    encoder = Encoder.from_dict(released["encoder"])
    for each in (encoder, Encoder.from_dict(json.loads(json.dumps(encoder.to_dict())))):
        np.testing.assert_allclose(each.read_inputs(released["new"], float), released["inputs"])
        assert each.decode(np.array([[0], [1]]))["prediction"].tolist() == released["decoded"]
        with pytest.raises(InputError, match="a percentage or a fraction"):
            each.read_inputs(released["new"] | {"rate": [0.15, 0.2, 0.3]}, float)
