"""One table, saved in the ways that people and programs save it, always reads the same."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.data.read import records
from harness.data.table import load_table
from harness.settings.data import DataOptions

HEADER = ["area", "town", "sold", "rooms", "price"]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    """Makes the longer tables span several of the pieces that are parsed side by side."""
    monkeypatch.setattr(records, "_PIECE_BYTES", 5000)
    monkeypatch.setattr(records, "_PIECE_LINES", 1)


def make_rows(count, seed=0):
    random = np.random.default_rng(seed)
    return [
        [
            round(random.uniform(-50, 3000), 2),
            str(random.choice(["Köln", "New York", "L'Isle, Nord"])),
            date(2023, 1, 13) + timedelta(int(random.integers(700)) * (row > 0)),
            None if row % 7 == 3 else int(random.integers(1, 9)),
            int(random.integers(500, 2_000_000)),
        ]
        for row in range(count)
    ]


def text(rows, separator=",", number=str, day="%Y-%m-%d", blank="", end="\n", quote_all=False):
    def written(cell):
        if isinstance(cell, date):
            cell = cell.strftime(day)
        cell = blank if cell is None else cell if isinstance(cell, str) else number(cell)
        return f'"{cell}"' if quote_all or (separator.strip() or " ") in cell else cell

    return "".join(separator.join(map(written, row)) + end for row in [HEADER, *rows])


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def with_line(content, place, line):
    lines = content.splitlines(keepends=True)
    return "".join([*lines[:place], line, *lines[place:]])


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("folder/table.csv", content)
    return buffer.getvalue()


def workbook(rows, above=(), below=()):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("Sales")
    for row in [*above, HEADER, *rows, *below]:
        sheet.append([None, *row])
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def frame(rows):
    return pd.DataFrame(rows, columns=HEADER)


FORMS = {
    "semicolons": lambda r: text(r, ";"),
    "tabs": lambda r: text(r, "\t"),
    "pipes": lambda r: text(r, "|"),
    "runs of spaces": lambda r: text(r, "   ", blank="NA"),
    "single spaces": lambda r: text(r, " ", blank="?"),
    "space after comma": lambda r: text(r, ", "),
    "all quoted": lambda r: text(r, quote_all=True),
    "crlf": lambda r: text(r, end="\r\n"),
    "doubled cr": lambda r: text(r, end="\r\r\n"),
    "cr": lambda r: text(r, end="\r"),
    "no last line end": lambda r: text(r).rstrip(),
    "byte-order mark": lambda r: text(r).encode("utf-8-sig"),
    "utf-16": lambda r: text(r, "\t").encode("utf-16"),
    "windows-1252": lambda r: text(r).encode("cp1252"),
    "decomposed accents": lambda r: text(r).replace("ö", "o\u0308", 3),
    "decimal commas": lambda r: text(r, ";", lambda x: str(x).replace(".", ",")),
    "quoted decimal commas": lambda r: text(r, ",", lambda x: str(x).replace(".", ",")),
    "thousands commas": lambda r: text(r, number="{:,}".format),
    "thousands points": lambda r: text(r, ";", german),
    "thousands spaces": lambda r: text(r, ";", lambda x: german(x).replace(".", "\u202f")),
    "dollars": lambda r: text(r, number=lambda x: f"${x:,}" if x > 0 else f"(${-x:,})"),
    "euros": lambda r: text(r, ";", lambda x: f"{german(x)} €"),
    "exponents": lambda r: text(r, number="{:.9e}".format),
    "day first": lambda r: text(r, day="%d/%m/%Y"),
    "month first": lambda r: text(r, day="%m/%d/%y"),
    "dotted dates": lambda r: text(r, day="%d.%m.%Y 00:00"),
    "month names": lambda r: text(r, day="%B %d, %Y"),
    "short month names": lambda r: text(r, day="%d-%b-%y 12:00 AM"),
    "spreadsheet errors": lambda r: text(r, blank="#N/A"),
    "dashes": lambda r: text(r, blank="-"),
    "excel hint": lambda r: "sep=;\r\n" + text(r, ";"),
    "title": lambda r: "Sales, by town\n\n" + text(r, ";"),
    "padded title": lambda r: "Sales,,,,\n,,,,\nExported:,2024-05-01,,,\n" + text(r),
    "group names": lambda r: "House,,Sale,,\n" + text(r),
    "units": lambda r: with_line(text(r), 1, "m2,,,count,EUR\n"),
    "comments": lambda r: "# made by hand\n" + with_line(text(r), len(r) // 2, "# checked\n"),
    "commented header": lambda r: "# " + text(r, " ", blank="nan"),
    "code fence": lambda r: "```csv\n" + text(r) + "```\n",
    "totals": lambda r: text(r) + "Total,,,99,123456789\n",
    "remarks": lambda r: text(r) + "\nSource: the land registry\n(c) 2024\n",
    "empty row": lambda r: with_line(text(r), len(r) // 2, ",,,,\n"),
    "empty line": lambda r: with_line(text(r), len(r) // 2, "\n"),
    "empty columns and rows": lambda r: text(r, end=",,\n") + ",,,,,,\n" * 3,
    "joined files": lambda r: text(r[: len(r) // 2]) + text(r[len(r) // 2 :]),
    "row names": lambda r: text([[f"r{n}", *row] for n, row in enumerate(r)]),
    "pandas index": lambda r: frame(r).to_csv(),
    "shouted header": lambda r: text(r).replace("area,town", " AREA , Town", 1),
    "gzip": lambda r: gzip.compress(text(r).encode()),
    "bzip2": lambda r: bz2.compress(text(r).encode()),
    "xz": lambda r: lzma.compress(text(r).encode(), preset=0),
    "zip": lambda r: zipped(text(r)),
    "parquet": lambda r: frame(r).to_parquet(),
    "workbook": workbook,
    "workbook with title": lambda r: workbook(r, [["Sales"], []], [["Total", None, None, 9, 99]]),
}


# The longer table has inner pieces, whose numbers are not held as text.
@pytest.mark.parametrize("count", [30, 900])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.slow
def test_every_form_gives_the_same_table(saved, form, count):
    rows = make_rows(count)
    table = load_table(saved(FORMS[form](rows)))
    assert table.rows == count
    assert [form.kind for form in table.inputs] == ["numeric", "categorical", "date", "numeric"]
    assert table.digest == load_table(frame(rows)).digest


def test_the_values_are_the_saved_ones(saved, columns):
    rows = make_rows(30)
    expected = dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))
    expected["sold"] = [(day - date(1970, 1, 1)).total_seconds() for day in expected["sold"]]
    assert columns(load_table(saved(text(rows)))) == expected


@pytest.mark.parametrize("count", [30, 900])
def test_a_stray_word_is_reported_with_its_row(saved, columns, count):
    rows = make_rows(count)
    rows[count // 2][0] = "about 12"
    table = load_table(saved("Title\n\n" + text(rows)))
    assert columns(table)["area"] == [row[0] if row[0] != "about 12" else None for row in rows]
    assert any(f"'area', row {count // 2 + 4} has 'about 12'" in note for note in table.notes)


@pytest.mark.parametrize("count", [30, 900])
@pytest.mark.parametrize(
    ("line", "cause"),
    [("1,Bonn, Rhein,2023-01-01,2,3\n", "has 6 fields"), ('1,"Bonn,2023-01-01,2,3\n', "opens a")],
)
def test_a_broken_row_is_refused_with_its_number(saved, count, line, cause):
    with pytest.raises(InputError, match=f"row {count // 2 + 1} {cause}"):
        load_table(saved(with_line(text(make_rows(count)), count // 2, line)))


@pytest.mark.parametrize("count", [30, 900])
def test_a_line_break_in_quotes_stays_in_its_cell(saved, columns, count):
    rows = make_rows(count)
    rows[count // 2][1] = "Bad,\nEms"
    assert columns(load_table(saved(text(rows))))["town"][count // 2] == "Bad, Ems"


def test_sheets_are_chosen_by_name_or_number(saved):
    path = saved(workbook(make_rows(9)), "book.xlsx")
    assert "Read the sheet 'Sales'" in load_table(path).notes[0]
    for sheet in ("sales", 2):
        assert load_table(path, options=DataOptions(sheet=sheet)).rows == 9
    with pytest.raises(InputError, match="did you mean 'Sales'"):
        load_table(path, options=DataOptions(sheet="Sale"))


def test_a_merged_cell_speaks_for_each_of_its_rows(saved, columns):
    rows = make_rows(9)
    book = openpyxl.load_workbook(io.BytesIO(workbook(rows)))
    book["Sales"].merge_cells("C3:C5")
    book.save(path := saved(b"", "book.xlsx"))
    towns = [row[1] for row in rows]
    assert columns(load_table(path))["town"] == [towns[0], *[towns[1]] * 3, *towns[4:]]
