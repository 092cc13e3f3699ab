"""Units, percentages, and numbers that are really codes."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from harness.common.errors import InputError
from harness.data.read import records
from harness.data.table import load_table
from harness.settings.data import DataOptions
from support.frames import saved_workbook

RATES = [f"{n}%" for n in range(5, 65)]


def test_units_keep_their_scale(sample, columns):
    table, written = load_table(sample("units.csv")), pd.read_csv(sample("units.csv"))
    assert table.entries[0].detail == "numbers in mixed units"
    assert columns(table)["rate"] == pytest.approx(np.arange(10, 50) / 100)
    assert columns(table)["distance"] == [float(cell[:-3]) for cell in written["distance"]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 kg", "2 KG", "3 Kg"], [1, 2, 3]),
        (["5 MPH", "6 mph", "7 mph"], [5, 6, 7]),
        (["1 MPa", "2 MPa", "3 mPa", "4 MPa"], [1, 2, None, 4]),
        (["1 MB", "2 MB", "3 Mb", "4 MB"], [1, 2, None, 4]),
        (["10 mW", "10 MW"] * 3, ["10 mW", "10 MW"] * 3),
        (["36 months", "60 months"] * 3, [36, 60] * 3),
        (["5km", "10km"] * 3, [5, 10] * 3),
        (["2WD", "4WD"] * 3, ["2WD", "4WD"] * 3),
        (["12%", "0.13", "0.14", "120%"], [0.12, 0.13, 0.14, 1.2]),
        (["12%", "13", "14%", "15%"], [0.12, None, 0.14, 0.15]),
        (["12", "13%", "14", "15"], [12, None, 14, 15]),
    ],
)
def test_a_unit_is_told_from_its_lookalikes(column_file, columns, cells, values):
    assert columns(load_table(column_file(cells)))["x"] == values


def test_points_group_thousands_in_a_long_file(sample, columns):
    table = load_table(sample("thousands.tsv"), options=DataOptions(decimal="comma"))
    written = pd.read_csv(sample("thousands.tsv"), sep="\t", dtype=str)["size"]
    assert columns(table)["size"] == [int(cell.replace(".", "")) for cell in written]


@pytest.mark.parametrize("trained_on", ["text", "workbook", "frame"])
def test_a_percentage_is_the_same_in_every_source(column_file, as_learnt, tmp_path, trained_on):
    def sources(percents, name):
        book = saved_workbook(tmp_path / f"{name}.xlsx", [n / 100 for n in percents], "0%")
        text = column_file([f"{n}%" for n in percents], file=f"{name}.csv")
        return {"text": text, "workbook": book, "frame": pd.read_csv(text, sep="\t")}

    for learnt in (range(5, 65), range(200, 400)):
        training = sources(learnt, "training")[trained_on]
        for new in sources([15, 50, 120], "new").values():
            assert as_learnt(training, new) == pytest.approx([0.15, 0.5, 1.2])


@pytest.mark.parametrize(("learnt", "new"), [(RATES, "15"), (range(5, 65), "15%")])
def test_a_missing_percent_sign_is_refused(column_file, as_learnt, learnt, new):
    with pytest.raises(InputError, match=f"row 2 has '{new}', which may be a percentage"):
        as_learnt(column_file(learnt), column_file([new], file="new.csv"))


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (["10001", "02134", "94110"] * 3, "categorical"),
        (["94110", "10001"] * 900 + ["02134"] * 500, "categorical"),
        ([f"{n * n * 7:05}" for n in range(40)] * 3, "categorical"),
        ([f"{n * n * 7:05}" for n in range(90)] * 3, "numeric"),
        ([f"{n * 5:03}" for n in range(40)] * 3, "numeric"),
        ([f"{n % 24:02}" for n in range(100)], "numeric"),
        ([f"{n * n % 997:04}" for n in range(50)], "numeric"),
        (["94110", "10001"] * 900 + ["2134"] * 500, "numeric"),
    ],
)
def test_zero_padded_numbers_that_recur_are_codes(column_file, monkeypatch, cells, role):
    monkeypatch.setattr(records, "_PIECE_BYTES", 5000)
    assert load_table(column_file(cells)).entries[0].role == role


@pytest.mark.parametrize(
    ("shown", "is_refused"), [("0.0%", True), ("0.00", False), ('0"%"', False)]
)
def test_a_percent_format_is_refused_where_training_had_plain_numbers(
    column_file, as_learnt, tmp_path, shown, is_refused
):
    book, training = Workbook(), column_file(range(5, 65))
    for row in ([], [None, "z", "x"], [None, 1, 0.15], [None, 2, 1.2]):
        book.active.append(row)
    book.active["C3"].number_format = book.active["C4"].number_format = shown
    book.save(new := tmp_path / "new.xlsx")
    if is_refused:
        with pytest.raises(InputError, match=r"row 3 has '0\.15'.*without a % sign or format"):
            as_learnt(training, new)
    else:
        assert as_learnt(training, new) == pytest.approx([0.15, 1.2])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["18", *RATES], "'18', which lacks the % sign"),
        (["18%", *range(5, 65)], "'18%', which has a % sign"),
        (["oops", *RATES], "'oops', which is not a number"),
    ],
)
def test_a_stray_among_percentages_is_named_for_its_real_cause(column_file, cells, cause):
    assert cause in load_table(column_file(cells)).notes[0]
