"""Headers, titles and footers in small or awkward files."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.data.table import load_table
from harness.settings.data import DataOptions
from support.frames import read_frame


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("a,b\n1,2\n", "a b", 1),
        ("1,2\n", "1 2", 1),
        ("1,2,3\n4,5,6\n7,8,9\n", "1 2 3", 3),
        ("1,5;2,5\n3,5;4,25\n7;8,1\n", "1 2", 3),
        ("1,5\t2,5\n3,5\t4,25\n", "1 2", 2),
        ("  1.5   2\n 10.5  -3\n", "1 2", 2),
        ("1.5 \t2\n10.5\t -3\n7  8\n", "1 2", 3),
        ("M,1.5,7\nF,2.5,9\nM,0.5,3\n", "1 2 3", 3),
        ("1.5,?,7\n2.5,4,9\n0.5,3,3\n", "1 2 3", 3),
        ("1.5,oops,7,2\n2.5,4,9,1\n0.5,3,3,8\n", "1 2 3 4", 3),
        ("low,red,yes\nlow,blue,no\nhigh,red,yes\n", "1 2 3", 3),
        ("size,colour,buy\nlow,blue,no\nhigh,red,yes\n", "size colour buy", 2),
        ("Survey\nsize,colour,buy\nlow,blue,no\nhigh,red,yes\n", "size colour buy", 2),
        ("0,1,2\n0.5,0.1,7.5\n0.25,3.5,1\n", "0 1 2", 2),
        ("0,1\n0.5,0.1\n0.25,3.5\n", "0 1", 2),
        ("0,1\n1,0\n1,1\n", "1 2", 3),
        ("0,0\n1,0.5\n2,0.7\n", "1 2", 3),
        ("land,2019,2020,2021\nA,1,5,2\nB,7,1,3\n", "land 2019 2020 2021", 2),
        ("land,2019,2020\nA,1,5\nB,7,1\n", "land 2019 2020", 2),
        ("400,410,425,fat\n1,5,2,4\n7,1,3,2\n", "400 410 425 fat", 2),
        ("1st,2nd,3rd\n1,5,2\n7,1,3\n4,4,1\n", "1st 2nd 3rd", 3),
        ("x,x,X,x_2\n1,2,3,4\n", "x x_3 X x_2", 1),
        ("a,,c\n1,2,3\n4,5,6\n", "a 2 c", 2),
        ("#,a,b\n1,2,3\n2,5,6\n", "# a b", 2),
        ("% fat,b\n1,2\n2,5\n", "% fat b", 2),
        ("Author,Kim\nRows,2\n\nname,v\nA,1\nB,2\nC,4\nD,4\n", "name v", 4),
        ("Exported 2024-01-01 by us\nx y\n1 2\n3 5\n4 4\n6 1\n", "x y", 4),
        ("# a note\n# b c\n# x y\n1 2\n3 5\n4 4\n6 1\n", "x y", 4),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 5 |\n", "a b", 2),
        ("a,b,c\n1,2\n3,4,5\n6,7,8,\n", "a b c", 3),
        ("a,b\n1,2,\n3,4,\n6,7,\n", "a b", 3),
        ("a,b\nx,1\nTotal,2\ny,5\nTotal,3\n", "a b", 4),
        ("a,b\nmin,1\nmean,2\nmax,3\n", "a b", 3),
        ("a,b\nx,1\ny,2\nTotal,3\n", "a b", 2),
        ("a,b\nx,1\ny,2\nTotal Recall,3\n", "a b", 3),
        ("a,b,c\n1,2,3\n4,5,6\n7,8,9\noops,8,9\n", "a b c", 4),
        ("a,b\nx,1\ny,2\nz,\n", "a b", 3),
        ("a,b\n#1,1\n#2,2\n#3,5\n", "a b", 3),
        ("x\n1.5\n2.5\n", "x", 2),
        ("first name,last name\nA B,C D\nE F,G H\n", "first name last name", 2),
        ("at,v\n2024-01-01 10:00,1\n2024-01-02 11:00,2\n", "at v", 2),
        (
            "at,v\n1/13/24 9:00 PM -05,1.5\n1/14/24 1:00 AM -05,7\n1/15/24 2:00 AM -05,2\n",
            "at v",
            3,
        ),
        ("tags,v\na;b;c,1\nd;e;f,2\ng;h;i,2\n", "tags v", 3),
        ("a;b, c\n1,5;2\n2,5;3\n", "a b, c", 2),
        ("text,v\nit is a very fine day,1\nthis is not so fine,2\n", "text v", 2),
        ("My matrix\nalgorithm;epr_low;epr_high\nlm;0,1;0,25\n", "algorithm epr_low epr_high", 1),
    ],
)
def test_the_table_is_found(saved, content, names, rows):
    frame = read_frame(saved(content))
    assert (" ".join(frame.columns), len(frame)) == (names, rows)


@pytest.mark.parametrize(
    ("header", "names", "rows"), [(True, ["7", "3"], 2), (False, ["1", "2"], 3), (2, ["5", "6"], 1)]
)
def test_the_header_can_be_set(saved, header, names, rows):
    frame = read_frame(saved("7,3\n5,6\n2,9\n"), DataOptions(header=header))
    assert (list(frame.columns), len(frame)) == (names, rows)


def test_any_separator_can_be_set(saved):
    assert read_frame(saved("a:b\n1:2\n"), DataOptions(separator=":")).values.tolist() == [[1, 2]]


def test_a_frame_keeps_infinities_blanks_and_stray_words(saved):
    frame = read_frame(saved("algorithm;epr;atp;urv\nlm;0,5;inf;1\n gd ;;2,5;much\nNA;1;2;3\n"))
    assert frame["algorithm"].tolist() == ["lm", "gd", "NA"]
    np.testing.assert_array_equal(frame[["epr", "atp"]], [[0.5, np.inf], [np.nan, 2.5], [1, 2]])
    assert frame["urv"].tolist() == ["1", "much", "3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a b c\n1 2 3\n4 6\n7 8 9\n1 1 1\n", "row 3 has 2 fields"),
        ("a,b\n1,5,2\n1,7,3\n2,1,4\n", "row 2 has 3 fields"),
        ("a,b\n", "no rows"),
        ("", "empty"),
        (" \n,,\n", "empty"),
        ('{"a": [1, 2]}', "JSON"),
        (bytes(range(256)) * 9, "not text"),
        (b"\x00\x01\x02\x03" * 99, "not text"),
        (b"\x1f\x8b\x08 cut short", "table.csv: "),
        (b"PK\x03\x04 cut short", "table.csv: "),
        (b"PAR1 cut short", "table.csv: "),
        (b"\x93NUMPY cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_is_no_table_is_refused_in_one_line(saved, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_frame(saved(content))
    assert "\n" not in str(refusal.value)


@pytest.mark.slow
def test_damaged_text_is_read_or_refused_but_never_crashes(saved):
    random = np.random.default_rng(0)
    pieces = [*'a1,,;\t "\n\n\r#.-/', "2024-01-02", "1,5", "Total", "NA", "é", "12"]
    outcomes = set()
    for _ in range(150):
        content = "".join(random.choice(pieces, random.integers(1, 40)))
        try:
            outcomes.add(len(read_frame(saved(content))) > 0)
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["é", "€", "°C", "½ ± §", "µg/m³", "Müller & Söhne", "ÀÉÎÕÜ"])
def test_signs_and_accents_survive_each_encoding(saved, encoding, word):
    content = "k,v\n" + "".join(f"{word},{number}\n" for number in range(50))
    assert set(read_frame(saved(content.encode(encoding)))["k"]) == {word}


def test_an_opendocument_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{cell(n)}{cell(1.234)}</table:table-row>" for n in (5, 7))
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert read_frame(tmp_path / "a.ods").values.tolist() == [[5, 1.234], [7, 1.234]]


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1251", "Москва"), ("shift_jis", "表示"), ("utf-16-le", "Köln")]
)
def test_any_other_encoding_can_be_named(saved, encoding, word):
    path = saved(f"{word},v\n{word}!,1\n".encode(encoding))
    assert read_frame(path, DataOptions(encoding=encoding))[word].tolist() == [f"{word}!"]


def test_a_wrong_encoding_is_refused(saved):
    with pytest.raises(InputError, match="'utf-8' codec can't decode"):
        read_frame(saved("é,v\n1,2\n".encode("cp1252")), DataOptions(encoding="utf-8"))
    with pytest.raises(InputError, match=r"data\.encoding"):
        read_frame(saved("、,v\n1,2\n".encode("shift_jis")))
    for name in ("klingon", "hex"):
        with pytest.raises(InputError, match="should name an encoding"):
            DataOptions.checked({"encoding": name}, "data")


def test_aligned_numbers_before_a_tab_are_columns(sample):
    expected = pd.read_csv(sample("tab_and_spaces.data"), sep=r"\s+", header=None)
    assert read_frame(sample("tab_and_spaces.data")).values.tolist() == expected.values.tolist()


def test_single_spaces_between_tabs_separate_nothing(saved):
    frame = read_frame(saved("n\tphone\n1 234.5\t555 0101\n12 000\t555 0102\n"))
    assert frame.values.tolist() == [[1234.5, "555 0101"], [12_000, "555 0102"]]


@pytest.mark.parametrize(("last", "rows"), [("Average,,55,,,4.7", 30), ("Max,a,55,b,1,4.7", 31)])
def test_a_half_empty_row_of_averages_under_names_is_no_data(last, rows, tmp_path):
    lines = [
        f"run {n},{'ab'[n % 2]},{n * 7 % 11},{'cd'[n % 3 > 0]},{n % 4},{n / 3}" for n in range(30)
    ]
    (tmp_path / "runs.csv").write_text("\n".join(["name,kind,heat,lab,dose,yield", *lines, last]))
    assert load_table(tmp_path / "runs.csv").rows == rows
