"""Roles, types and tasks."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from harness.common.errors import InputError
from harness.data.table import load_table
from harness.settings.data import DataOptions


@pytest.fixture
def load(saved):
    """Loads a file of a column `x` with these cells, another input and a target."""

    def load_cells(cells, name="x", separator=";", **options):
        rows = [(name, "z", "y"), *((cell, n % 3, n * n) for n, cell in enumerate(cells))]
        content = "".join(separator.join(map(str, row)) + "\n" for row in rows)
        return load_table(saved(content), options=DataOptions(**options))

    return load_cells


def role(table):
    return table.describe()["columns"][0]["role"]


def seconds(*moments):
    return [pd.Timestamp(moment).timestamp() for moment in moments]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["2,6", "1,234", "7"], [2.6, 1.234, 7]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1 000"], [1234.5, 1234, 1000]),
        (["1.234", "2.5", "1'000.5"], [1.234, 2.5, 1000.5]),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["0,125", "1,250", "3"], [0.125, 1.25, 3]),
        (["45%", "7.5 %", "-1%"], [0.45, 0.075, -0.01]),
        (["-$5", "$-6", "($7.50)", "8", "9-"], [-5, -6, -7.5, 8, -9]),
        (["12 kg", "7.5kg", "9 kg"], [12, 7.5, 9]),
        (["\u22125", "\uff11\uff12", "+3", " 4 ", "5."], [-5, 12, 3, 4, 5]),
        (["1", "None", "n/a", "#DIV/0!", "-", "2"], [1, None, None, None, None, 2]),
        (["1 kg", "2 kg", "3 kg", "500 g", "4 kg"], [1, 2, 3, None, 4]),
        (["5k", "6k", "500", "7k"], [5, 6, None, 7]),
        (["Low", "None", "High", "", "NA"], ["Low", "None", "High", None, None]),
        (["EU", "NA", "AS", "NA"], ["EU", "NA", "AS", "NA"]),
        (["Red", " red", "RED ", "Red", "blue"], ["Red", "Red", "Red", "Red", "blue"]),
        (["AA", "Aa", "aa", "Aa"], ["AA", "Aa", "aa", "Aa"]),
        (["M", "m", "F", "M"], ["M", "M", "F", "M"]),
        (["0", "1", "3+", "2", "3+"], ["0", "1", "3+", "2", "3+"]),
        (["3G", "4G", "3G", "4G"], ["3G", "4G", "3G", "4G"]),
        (["1.2.3", "1.2.4", "1.2.3"], ["1.2.3", "1.2.4", "1.2.3"]),
        (["18.00.00", "06.30.00"], [18 * 3600, 6.5 * 3600]),
        (["6:30 pm", "12:00 AM"], [18.5 * 3600, 0]),
        (["01.02.2024", "03.04.2024"], seconds("2024-02-01", "2024-04-03")),
        (["1/2/2024 3:04", "1/13/2024 15:00"], seconds("2024-01-02 03:04", "2024-01-13 15:00")),
        (["Jan 2024", "September 2023"], seconds("2024-01-01", "2023-09-01")),
        (["Mon, 1st April 2024", "2024/4/2"], seconds("2024-04-01", "2024-04-02")),
        (["2024-01-02T03:00+02:00", "2024-01-03"], seconds("2024-01-02 01:00", "2024-01-02 22:00")),
    ],
)
def test_cells_are_read_as_meant(load, columns, cells, values):
    assert columns(load(cells))["x"] == values


@pytest.mark.parametrize(
    ("cells", "setting", "values"),
    [
        (["1,234", "950"], {"decimal": "comma"}, [1.234, 950]),
        (["1,234", "950"], {"decimal": "point"}, [1234, 950]),
        (["12.500", "950", "1.250"], {"decimal": "comma"}, [12500, 950, 1250]),
        (["12.500", "950", "1.250"], {"decimal": "point"}, [12.5, 950, 1.25]),
        (["01/02/2024", "03/04/2024"], {"day_first": True}, seconds("2024-02-01", "2024-04-03")),
        (["01/02/2024", "03/04/2024"], {"day_first": False}, seconds("2024-01-02", "2024-03-04")),
    ],
)
def test_what_is_ambiguous_needs_its_setting(load, columns, cells, setting, values):
    with pytest.raises(InputError, match=f"row 2 has '{cells[0]}'.*data.{next(iter(setting))}"):
        load(cells)
    assert columns(load(cells, **setting))["x"] == values


def test_one_column_settles_the_decimal_mark_of_another(saved, columns):
    assert columns(load_table(saved("a;b\n1.234;2,5\n2.000;3,5\n5;1\n")))["a"] == [1234, 2000, 5]
    assert columns(load_table(saved("a;b\n1,234;2.5\n2,000;3.5\n5;1\n")))["a"] == [1234, 2000, 5]


def test_a_column_that_contradicts_the_tables_decimal_commas_is_refused(saved):
    with pytest.raises(InputError, match=r"'1,360'.*data\.decimal"):
        load_table(saved("a;b\n1,360;2,5\n955;3,5\n1,046;1\n"))


RANDOM = np.random.default_rng(0)
COUNT, SPREAD = np.arange(1, 61), RANDOM.choice(900_000, 60, replace=False) + 100_000


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("id", SPREAD, "ignored"),
        ("CustomerID", SPREAD, "ignored"),
        ("Unnamed: 0", COUNT - 1, "ignored"),
        ("passenger", COUNT, "ignored"),
        ("population", SPREAD, "numeric"),
        ("population", np.sort(SPREAD), "numeric"),
        ("acid", SPREAD, "numeric"),
        ("day", COUNT, "numeric"),
        ("year", COUNT + 1950, "numeric"),
        ("shop_id", COUNT % 5, "numeric"),
        ("flag", COUNT % 2, "numeric"),
        ("constant", COUNT * 0, "numeric"),
        ("code", [f"A{n}" for n in SPREAD], "ignored"),
        ("blank", [""] * 60, "ignored"),
        ("weight", ["refused" if n % 3 else n for n in range(90)], "numeric"),
    ],
)
def test_identifiers_are_told_from_measurements(load, name, cells, expected):
    table = load(cells, name)
    assert role(table) == expected
    assert any(f"Left out {name!r}" in note for note in table.notes) == (expected == "ignored")


def test_a_counter_that_is_the_only_input_is_kept(saved):
    assert role(load_table(saved("".join(f"{n},{n * n / 7}\n" for n in COUNT)))) == "numeric"


def test_every_role_can_be_set(load, columns):
    assert role(load(COUNT, "id", numeric=["ID"])) == "numeric"
    assert role(load(COUNT % 3, ignore=["x"])) == "ignored"
    assert columns(load(["007", "7", "8.0", "8"], categorical="x"))["x"] == ["007", "7", "8", "8"]
    assert columns(load([20240131, 20240201], date="x"))["x"] == seconds("2024-1-31", "2024-2-1")
    assert columns(load(["Red", "red"], match_case=True))["x"] == ["Red", "red"]
    marked = load(["-200,0", "1,5", "-200", "Refused"], missing=[-200, "refused"])
    assert columns(marked)["x"] == [None, 1.5, None, None]
    assert not any("Refused" in note for note in marked.notes)


def test_infinite_values_count_as_missing(load):
    table = load(["1", "inf", "-Infinity", "1e999"])
    assert table.describe()["columns"][0]["missing"] == 3
    assert any("Infinite values in 'x'" in note for note in table.notes)


def with_targets(**targets):
    length = len(next(iter(targets.values())))
    return pd.DataFrame({"x": np.arange(length) / 3, **targets})


@pytest.mark.parametrize(
    ("values", "task", "expected", "labels"),
    [
        (["b", "a", "c", "a"], None, "classification", ("a", "b", "c")),
        ([4, 2, 2, None], None, "classification", (2, 4)),
        ([True, False, None, True], None, "classification", (False, True)),
        (pd.Categorical([3, 1, 2, 1]), None, "classification", (1, 2, 3)),
        (["1", "0", "0", "1"], None, "classification", ("0", "1")),
        ([10, 9, 8, 8], "classification", "classification", (8, 9, 10)),
        ([1, 2, 3, 3], None, "regression", ()),
        ([0, 1, 1, 0], "regression", "regression", ()),
    ],
)
def test_the_task_follows_the_target(values, task, expected, labels):
    table = load_table(with_targets(y=values), task=task)
    assert (table.task, repr(table.target_columns[0].form.labels)) == (expected, repr(labels))


def test_regression_on_few_values_is_called_a_guess():
    assert "task=classification" in load_table(with_targets(y=[1, 2, 3, 3])).notes[0]
    assert not load_table(with_targets(y=np.arange(30.0))).notes


def test_rows_without_every_target_are_dropped_and_counted(columns):
    table = load_table(with_targets(a=[1, None, 3, 4, 5], b=[5, 6, np.inf, 8, 9]), ["A", " b "])
    assert columns(table) == {"x": [0, 1, 4 / 3], "a": [1, 4, 5], "b": [5, 8, 9]}
    assert table.notes[0].startswith("Dropped 2 rows")


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        (with_targets(y=[3, 3, 3]), {}, "always '3'"),
        (with_targets(y=["a", "A ", "a"]), {"options": DataOptions(match_case=False)}, "always"),
        (with_targets(y=[None, None]), {"target": ["y"]}, "no row has a value"),
        (with_targets(y=[1, 2, 3], z=[None] * 3), {}, "last column is empty"),
        (with_targets(y=[f"name {n}" for n in range(30)]), {}, "too many to be classes"),
        (with_targets(y=pd.date_range("2024", periods=3)), {}, "holds dates"),
        (with_targets(y=[f"2024-01-0{n}" for n in (1, 2, 3)]), {}, "holds dates"),
        (with_targets(y=list("aba")), {"task": "regression"}, "row 1 has 'a'"),
        (with_targets(y=[1, 2, 3]), {"task": "regresion"}, "did you mean 'regression'"),
        (with_targets(a=[1, 2, 3], b=list("aba")), {"target": ["a", "b"]}, "task="),
        (with_targets(price=[1, 2, 3]), {"target": ["prize"]}, "did you mean 'price'"),
        (with_targets(y=[1, 2, 3]), {"options": DataOptions(ignore="x")}, "one|no column"),
        (with_targets(y=[1, 2, 3]), {"options": DataOptions(date="x", numeric="x")}, "in both"),
        (with_targets(y=[1, 2, 3]), {"options": DataOptions(rows=2)}, "generated"),
        (with_targets(y=[1, 2, 3]), {"target": ["y"], "reserved": ["y"]}, "cannot also"),
        (np.eye(3), {"target": [4]}, "from 1 to 3"),
        (np.arange(5.0), {}, "one column"),
    ],
)
def test_impossible_requests_are_refused(source, arguments, cause):
    with pytest.raises(InputError, match=cause):
        load_table(source, **arguments)


def test_the_digest_follows_every_used_cell_and_no_other():
    frame = with_targets(c=list("abab"), g=[1, 1, 2, 2], unused=[1, 2, 3, 4], y=[1.5, 2, 3, 4])

    def digest(source):
        return load_table(source, options=DataOptions(ignore="unused"), reserved=["g"]).digest

    for name in frame:
        edited = frame.copy()
        edited.loc[0, name] = frame.loc[3, name]
        assert (digest(edited) == digest(frame)) == (name == "unused")


@pytest.mark.parametrize("times", [2, 400])
def test_codes_that_are_equal_as_numbers_stay_apart_when_both_recur(saved, columns, times):
    path = saved("x,code\n" + "0.5,1.1\n0.7,1.10\n0.2,2\n" * times)
    assert columns(load_table(path, task="classification"))["code"] == ["1.1", "1.10", "2"] * times


def test_a_single_padded_spelling_is_merged_with_a_note(load):
    table = load(["1.1", "1.1", "1.10", "2", "2.0"], categorical=["x"])
    assert table.inputs[0].labels == (1.1, 2)
    assert any("'1.10' and '1.1' are one category" in note for note in table.notes)


def test_zero_padded_codes_are_categories_with_a_note(load):
    table = load(["10001", "02134", "94110"] * 3)
    assert table.inputs[0].labels == ("02134", "10001", "94110")
    assert any("'02134'" in note and "data.numeric" in note for note in table.notes)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([f"{n}0 g" if n % 2 else f"1.{n} kg" for n in range(1, 60)], "mixed units"),
        ([f"{n}K" if n % 2 else f"{n}.1M" for n in range(1, 60)], "mixed units"),
    ],
)
def test_measurements_that_cannot_be_read_are_left_out_for_their_real_cause(load, cells, cause):
    (note,) = [note for note in load(cells).notes if note.startswith("Left out 'x'")]
    assert cause in note and "data.categorical" not in note


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("units_sold", "numeric"),
        ("salary_at_end", "numeric"),
        ("rent_per_month", "numeric"),
        ("sales_to_date", "numeric"),
        ("balance at due date", "numeric"),
        ("due_date", "date"),
        ("Date of birth", "date"),
    ],
)
def test_amounts_are_dates_only_under_a_dates_name_and_with_a_note(load, name, expected):
    amounts = 38_000 + SPREAD % 12_000
    table = load(amounts, name)
    assert role(table) == expected
    assert ("data.numeric=[" in table.notes[0]) == (expected == "date")
    assert role(load(amounts, name, numeric=[name])) == "numeric"


@pytest.mark.parametrize(
    ("name", "task"),
    [
        ("students_per_class", "regression"),
        ("people_in_group", "regression"),
        ("LinesOfCode", "regression"),
        ("n_species", "regression"),
        ("fault_class_id", "classification"),
        ("Cover_Type", "classification"),
    ],
)
def test_a_count_is_no_class_whatever_its_last_word(name, task):
    assert load_table(with_targets(**{name: COUNT % 12 + 20})).task == task


@pytest.mark.parametrize(
    ("values", "is_hinted"),
    [(SPREAD[:12], True), (COUNT[:38], True), (10 + 4 * COUNT[:38], False)],
)
def test_many_recurring_values_suggest_classes_only_if_numbered_in_a_row(values, is_hinted):
    notes = load_table(with_targets(y=np.tile(values, 5))).notes
    assert any("task=classification" in note for note in notes) == is_hinted


@pytest.mark.parametrize(
    "name", ["row_id", "Owner's id", "a,b [c] id", "größe id", 'the "old" id', "${x} id", "null"]
)
def test_the_setting_in_a_note_can_be_pasted_into_a_shell(name):
    frame = pd.DataFrame({name: COUNT, "z": COUNT % 3, "y": SPREAD})
    [setting] = re.findall(r"identifier \((.*) keeps it\)", " ".join(load_table(frame).notes))
    [override] = OverridesParser.create().parse_overrides(shlex.split(setting))
    assert override.key_or_group == "data.numeric"
    assert list(OmegaConf.create(override.value())) == [name]
