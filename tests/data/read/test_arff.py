"""Weka's ARFF."""

import gzip

import numpy as np
import pandas as pd
import pytest
from scipy.io.arff import loadarff

from harness.common.errors import InputError
from harness.data.encode.encoder import Encoder
from harness.data.table import load_table

EVERY_KIND = """\
% 100% made up, a, b

@RELATION\t'fruit, sold'
@ATTRIBUTE\t'net mass'\tINTEGER % grams
@attribute grade{ 1, 2 , 3 }
@attribute "grower's" string
@attribute picked date "dd/MM/yyyy HH:mm"
@attribute sold DATE
@attribute 'state' { 'over ripe' , "green, hard", 007 }
@DATA
1.5, 2, 'Ann\\'s', "01/02/2024 06:30", 2024-02-03T00:00:00, 'over ripe'
% a remark
?,1,Bo,?,2024-02-04T00:00:00,"green, hard"

{0 4, 2 Bo, 3 '03/02/2024 00:00', 4 ?, 5 007}
{1 3, 2 Bo, 3 ?, 4 ?}
"""


def test_plums_are_read_as_scipy_reads_them(sample, columns):
    records, _ = loadarff(sample("plums.arff"))
    expected = {name: records[name].tolist() for name in records.dtype.names}
    expected["state"] = [label.decode() for label in expected["state"]]
    assert columns(load_table(sample("plums.arff"))) == expected


@pytest.mark.parametrize("save", [str, lambda text: gzip.compress(text.encode("utf-8-sig"))])
def test_every_kind_of_attribute_and_row_is_read(saved, columns, save):
    def at(moment):
        return pd.Timestamp(moment).timestamp()

    assert columns(load_table(saved(save(EVERY_KIND)))) == {
        "net mass": [1.5, None, 4, 0],
        "grade": [2, 1, 1, 3],
        "grower's": ["Ann's", "Bo", "Bo", "Bo"],
        "picked": [at("2024-02-01 06:30"), None, at("2024-02-03"), None],
        "sold": [at("2024-02-03"), at("2024-02-04"), None, None],
        "state": ["over ripe", "green, hard", "007", "over ripe"],
    }


def test_new_rows_are_matched_by_name_with_any_format(sample, saved):
    table = load_table(sample("plums.arff"))
    encoder = Encoder.fit(table, np.arange(table.rows))
    names = "".join(f"@attribute {name} real\n" for name in ("hue", "mass", "girth"))
    new = saved(f"@relation r\n{names}@attribute state {{ripe}}\n@data\n1.83,0.43,0.67,?\n")
    for source in (new, saved("mass,girth,hue\n0.43,0.67,1.83\n", "new.csv")):
        assert (encoder.read_inputs(source, float) == encoder.inputs(table, [0], float)).all()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("?,1,Bo", "?,9,Bo", "9 not found in nominal declaration, at line 13"),
        ("?,1,Bo,", "?,1,'5% d',x,", "line 13"),
        ("1.5, 2", "heavy, 2", "numerical value, at line 11"),
        ("01/02/2024", "2024-02-01", "dates of 'picked'"),
        ("sold DATE", "sold relational", "line 8 declares no"),
        ("@DATA", "", "and then @data"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, old, new, cause):
    with pytest.raises(InputError, match=cause):
        load_table(saved(EVERY_KIND.replace(old, new)))
