import json

import numpy as np
import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.data.encode.encoder import Encoder
from harness.data.table import load_table
from harness.settings.data import DataOptions
from support import ROOT

HOUSES = ROOT / "datasets/examples/houses.csv"


def fitted(source, rows=None, **arguments):
    """A table, and its encoder after a trip through JSON."""
    table = load_table(source, **arguments)
    encoder = Encoder.fit(table, np.arange(table.rows) if rows is None else np.array(rows))
    return table, Encoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))


def encoded(source, rows=None, dtype=float, **arguments):
    table, encoder = fitted(source, rows, **arguments)
    values = encoder.inputs(table, slice(None), dtype)
    assert values.flags.c_contiguous and values.dtype == dtype
    return pd.DataFrame(values, columns=encoder.input_names)


def test_nothing_is_learnt_from_other_rows():
    frame = pd.read_csv(HOUSES)
    altered = frame.copy()
    altered.loc[200:, ["area_m2", "district", "sold", "price"]] = [5000, "Moon", "1999-01-01", 5]
    assert fitted(frame, range(200))[1].to_dict() == fitted(altered, range(200))[1].to_dict()


def test_inputs_are_standardized_imputed_and_one_hot():
    frame = pd.DataFrame(
        {
            "n": [1, 3, None, 2, 7],
            "constant": [0.1, 0.1, 0.1, 0.1, 50],
            "late": [None, None, None, None, 4],
            "c": ["a", "b", "c", None, "new"],
            "two": ["no", "yes", None, "no", "new"],
            "y": [1.0, 2, 3, 4, 5],
        }
    )
    z = 1.5**0.5
    assert encoded(frame, range(4)).to_dict("list") == {
        "n": pytest.approx([-z, z, 0, 0, 5 * z]),
        "constant": [0] * 5,
        "late": [0] * 5,
        "c=a": [1, 0, 0, 0, 0],
        "c=b": [0, 1, 0, 0, 0],
        "c=c": [0, 0, 1, 0, 0],
        "two=yes": [-1, 1, 0, -1, 0],
    }


@pytest.mark.parametrize("as_frame", [False, True])
def test_scaling_matches_numpy_across_chunks_and_offsets(as_frame):
    random = np.random.default_rng(0)
    matrix = random.standard_normal((70_000, 4)) * [1, 1e-9, 1e9, 1] + [1e9, 0, 0, 0]
    matrix[:40_000, 1] = np.nan
    rows = random.permutation(70_000)[:50_000]
    x = matrix[:, :3]
    expected = np.nan_to_num((x - np.nanmean(x[rows], axis=0)) / np.nanstd(x[rows], axis=0))
    found = encoded(pd.DataFrame(matrix) if as_frame else matrix, rows, np.float32)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_wild_cell_outside_the_training_rows_stays_finite():
    matrix = np.array([[1, 1], [2, 2], [3, 3], [1e99, 4]])
    assert np.isfinite(encoded(matrix, range(3), np.float32).to_numpy()).all()


def test_many_categories_give_a_bounded_width():
    shops = [f"shop {n}" for n in range(300)] * 3 + ["shop 299"]
    frame = pd.DataFrame({"shop": shops, "y": np.arange(901.0)})
    assert encoded(frame).shape[1] == 64
    few = encoded(frame, options=DataOptions(max_categories=5))
    assert few.shape[1] == 5 and "shop=shop 299" in few


@pytest.mark.parametrize(
    ("step", "cycles"), [("h", ["day", "week"]), ("D", ["week", "year"]), ("7D", ["year"])]
)
def test_dates_go_round_the_cycles_that_they_span(step, cycles):
    frame = pd.DataFrame({"t": pd.date_range("2020", periods=400, freq=step), "y": range(400)})
    waves = [f"t:{cycle}_{wave}" for cycle in cycles for wave in ("sin", "cos")]
    assert list(encoded(frame)) == ["t", *waves]


def test_regression_outputs_decode_to_the_users_units():
    table, encoder = fitted(HOUSES, range(100), target=["price", "area_m2"])
    outputs = encoder.outputs(table, slice(None), float)
    np.testing.assert_allclose(outputs[:100].std(axis=0), 1)
    decoded = encoder.decode(outputs)
    assert (list(decoded), encoder.heads) == (["prediction_price", "prediction_area_m2"], ())
    np.testing.assert_allclose(decoded, pd.read_csv(HOUSES)[["price", "area_m2"]])


def test_class_outputs_decode_to_the_users_labels():
    frame = pd.DataFrame({"x": [0.5, 1, 2], "a": [4, 2, 4], "b": list("qrp")})
    table, encoder = fitted(frame, target=["a", "b"])
    assert (encoder.heads, encoder.classes) == ((1, 3), ((2, 4), ("p", "q", "r")))
    outputs = encoder.outputs(table, np.arange(3), np.float32)
    assert outputs.tolist() == [[1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0]]
    assert encoder.decode(outputs).values.tolist() == frame[["a", "b"]].values.tolist()
    assert fitted(frame[["x", "a"]])[1].decode([[0.25]], True).to_dict("records") == [
        {"prediction": 2, "probability_2": 0.75, "probability_4": 0.25}
    ]


def test_new_rows_are_encoded_like_the_tables_own(saved):
    table, encoder = fitted(HOUSES, range(100))
    own = encoder.inputs(table, slice(None), np.float32)
    frame = pd.read_csv(HOUSES)
    shuffled = frame.drop(columns=["price", "id"]).iloc[:, ::-1].rename(columns=" {}".format)
    sources = [HOUSES, frame, frame.to_numpy(), frame.iloc[:, :-1].to_numpy()]
    sources += [shuffled.rename(columns=str.upper), frame.astype({"sold": "datetime64[s]"})]
    sources += [saved(frame.iloc[:, 1:-1].to_csv(header=False, index=False, sep=";", decimal=","))]
    for source in sources:
        np.testing.assert_array_equal(encoder.read_inputs(source, np.float32), own)
    for row in np.flatnonzero(frame.isna().any(axis=1))[:6]:
        path = saved(shuffled[row : row + 1].to_csv(index=False))
        np.testing.assert_array_equal(encoder.read_inputs(path, np.float32), own[row : row + 1])


TRAINING = "size;day;zip;y\n1.234,5;13/02/2024;01067;1\n2,5;01/02/2024;A1;2\n-9;14/02/2024;B2;3\n"


@pytest.mark.parametrize(
    ("new", "row"),
    [
        ("size;day;zip\n2,500;01/02/2024;A1\n", 1),
        ("size,day,zip\n2.5,2024-02-01,a1\n", 1),
        ("zip;day;size\n1067;13/02/2024;1234,5\n", 0),
        ("Report\nsize;day;zip;more\n-9;14/02/2024;B2;x\n", 2),
        (";14/02/2024;B2\n", 2),
    ],
)
def test_new_rows_are_read_in_the_stored_forms(saved, new, row):
    table, encoder = fitted(saved(TRAINING), options=DataOptions(missing=[-9]))
    expected = encoder.inputs(table, np.array([row]), float)
    np.testing.assert_array_equal(encoder.read_inputs(saved(new), float), expected)


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("size;zip\n1;A1\n", "lacks the model's input 'day'"),
        ("1;2\n", "needs 3 or 4"),
        ("size;day;zip\nbig;01/02/2024;A1\n", "row 2 has 'big'"),
        ("size;day;zip\n1;01/02/2024;A1\nbig;;\n", "row 3 has 'big'"),
        ("size;day;zip\n5 kg;01/02/2024;A1\n", "row 2 has '5 kg'"),
        ("size;day;zip\n1;02/13/2024;A1\n", "row 2 has '02/13/2024'"),
    ],
)
def test_new_rows_that_do_not_fit_are_refused(saved, new, cause):
    _, encoder = fitted(saved(TRAINING))
    with pytest.raises(InputError, match=cause):
        encoder.read_inputs(saved(new), float)


def test_an_unseen_code_is_not_taken_for_one_in_another_case():
    frame = pd.DataFrame({"gene": ["AA", "Aa", "AA", "aa"], "y": [1, 2, 3, 4]})
    table, encoder = fitted(frame, range(3))
    assert encoder.read_inputs(frame, float).tolist() == [[-1], [1], [-1], [0]]
    assert encoder.inputs(table, slice(None), float).tolist() == [[-1], [1], [-1], [0]]


def test_a_file_of_one_column_is_not_split_further(saved):
    _, encoder = fitted(pd.DataFrame({"floor area": [-1.0, 1, -1, 1], "y": [1, 2, 3, 4]}))
    for content in ("floor area\n1,5\n2,5\n", "Floor Area\n1.5\n2.5\n", "1.5\n2.5\n"):
        assert encoder.read_inputs(saved(content), float).tolist() == [[1.5], [2.5]]
    gap = encoder.read_inputs(saved('floor area\n1.5\n""\n2.5\n'), float)
    assert gap.tolist() == [[1.5], [0], [2.5]]


def test_a_new_row_of_missing_cells_keeps_its_place(saved):
    _, encoder = fitted(pd.DataFrame({"a": [-1, 1] * 2, "b": [-1, 1] * 2, "y": [1, 2, 3, 4]}))
    content, rows = "a,b\n1,2\n,\n\n3,4\n", [[1, 2], [0, 0], [3, 4]]
    assert encoder.read_inputs(saved(content + ",\n"), float).tolist() == [*rows, [0, 0]]
    assert encoder.read_inputs(saved(content + ",\n" * 5), float).tolist() == rows
    assert encoder.read_inputs(saved("a,b\n,\n"), float).tolist() == [[0, 0]]


def test_the_first_stored_format_still_opens():
    def stored(name, kind, **fields):
        form = {"labels": [], "unit": "", "decimal": None, "order": None, "has_strays": False}
        form["match_case"] = False
        scale = {"mean": 0.0, "deviation": 0.0, "cycles": []}
        return {"name": name, "kind": kind} | form | scale | fields

    model = {
        "format": 1,
        "inputs": [
            stored("c", "categorical", labels=["a", "b", "c"]),
            stored("n", "numeric", mean=10.0, deviation=2.0, unit="kg"),
            stored("t", "date", deviation=21600.0, cycles=["day"], order="clock"),
        ],
        "targets": [stored("y", "numeric", mean=5.0, deviation=3.0)],
        "columns": ["c", "n", "t", "y"],
        "has_header": True,
        "missing": [],
    }
    encoder = Encoder.from_dict(model)
    inputs = encoder.read_inputs({"c": ["b"], "n": ["14 kg"], "t": ["06:00"]}, float)
    np.testing.assert_allclose(inputs, [[2, 1, 0, 1, 0, 1, 0]], atol=1e-12)
    assert encoder.decode([[1]]).to_dict("list") == {"prediction": [8]}
    with pytest.raises(InputError, match="later trainpick"):
        Encoder.from_dict(model | {"format": 3})
