import numpy as np
import pandas as pd
import pytest

from harness.data.encode.encoder import Encoder
from harness.data.screen.wild import NO_FENCES, find_fences
from harness.data.table import load_table
from harness.settings.data import DataOptions


def prices(seed, rows=200):
    random = np.random.default_rng(seed)
    area, age = random.normal(100, 20, rows).round(1), random.integers(0, 90, rows)
    price = np.exp(11 + 0.015 * area - 0.005 * age + random.normal(0, 0.05, rows)).round()
    return pd.DataFrame({"area": area, "age": age.astype(float), "price": price})


def encoded(table):
    encoder = Encoder.from_dict(Encoder.fit(table, np.arange(table.rows)).to_dict())
    return pd.DataFrame(encoder.inputs(table, slice(None), float), columns=encoder.input_names)


@pytest.mark.parametrize(
    ("draw", "most"),
    [
        (lambda random, n: random.normal(size=n), 0),
        (lambda random, n: random.exponential(size=n).round(1), 0),
        (lambda random, n: random.poisson(0.3, n), 0),
        (lambda random, n: random.lognormal(7, 1.5, n) * (random.random(n) < 0.1), 3),
        (lambda random, n: random.lognormal(0, 2, n), 3),
        (lambda random, n: random.pareto(1.5, n), 9),
    ],
)
def test_a_long_tail_stays_data(draw, most):
    random = np.random.default_rng(1)
    columns = [draw(random, rows).astype(float) for rows in (50, 200, 2000) * 100]
    assert sum(find_fences(column)[1] != NO_FENCES for column in columns) <= most


@pytest.mark.parametrize(
    ("wild", "count"),
    [(99999, 1), (1e200, 1), (-5000, 3), (1234, 12), (-999, 8), (999, 60), (65535, 30)],
)
@pytest.mark.parametrize("as_array", [False, True])
def test_wild_inputs_are_scaled_as_if_missing_and_flagged(wild, count, as_array):
    frame = prices(count)
    is_wild = frame.index.isin(range(5, 5 + count))
    sources = [frame.assign(age=frame["age"].mask(is_wild, value)) for value in (wild, np.nan)]
    spoilt, blank = (load_table(each.to_numpy() if as_array else each) for each in sources)
    found, expected = encoded(spoilt), encoded(blank)
    pd.testing.assert_frame_equal(found.iloc[:, :2], expected)
    assert (found.iloc[:, 2] == is_wild).all()
    assert "row 6 has" in spoilt.notes[-1] and f"{count} row" in spoilt.notes[-1]


@pytest.mark.parametrize("factor", [0.001, 0.1, 10, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_whose_target_slipped_is_dropped(seed, factor):
    frame = prices(seed)
    assert not load_table(frame).notes
    frame.loc[3, "price"] = None
    frame.loc[11, "price"] *= factor
    table = load_table(frame)
    assert table.target_columns[0].values.tolist() == frame["price"].drop([3, 11]).tolist()
    assert "'price', row 12 has" in table.notes[-1]


def test_a_code_among_grades_is_found_but_a_price_of_999_is_none():
    random = np.random.default_rng(0)
    grades = np.r_[random.integers(1, 6, 180), [99] * 20].astype(float)
    assert find_fences(grades)[1] == (None, 99)
    assert find_fences(np.r_[random.integers(2, 45, 199) * 10 - 1.0, 999])[1] == NO_FENCES


def test_a_code_found_in_one_column_is_known_in_the_others():
    frame = prices(0)
    frame.loc[:9, "area"] = -500
    frame.loc[10:14, "price"] = -500
    table = load_table(frame)
    assert (table.rows, list(table.fences)) == (195, [0])


def test_a_row_that_is_large_in_input_and_target_alike_is_data():
    frame = prices(0)
    frame.loc[0, ["area", "price"]] *= 1000
    table = load_table(frame)
    assert (table.rows, table.fences, table.notes) == (200, {}, [])


def test_a_column_with_a_given_type_is_taken_as_it_is():
    frame = prices(0)
    frame.loc[0, "area"], frame.loc[1, "price"] = 99999, 1e12
    table = load_table(frame, options=DataOptions(numeric=["area", "price"]))
    assert (table.rows, table.fences, table.notes) == (200, {}, [])


def test_a_wild_cell_outside_the_sample_is_found():
    matrix = np.random.default_rng(0).standard_normal((60_000, 4), np.float32)
    matrix[31_234, 1] = 4000
    table = load_table(matrix)
    assert list(table.fences) == [1] and "row 31235" in table.notes[-1]


@pytest.mark.parametrize("rows", [600, 12_000])
@pytest.mark.parametrize("by", ["range", "category"])
@pytest.mark.parametrize(("share", "amount", "spread"), [(0.1, 5e7, 0), (0.01, 4e7, 1e6)])
def test_wild_targets_that_an_input_singles_out_are_data(rows, by, share, amount, spread):
    random, frame = np.random.default_rng(1), prices(0, rows)
    severity = random.permutation(rows) / rows
    is_large = severity < share
    frame["price"] = frame["price"].mask(is_large, random.normal(amount, spread, rows))
    assert load_table(frame).rows == rows - is_large.sum()
    kind = np.where(is_large, "truck", random.choice(["car", "van"], rows))
    frame.insert(0, "cause", severity if by == "range" else kind)
    assert load_table(frame).rows == rows


def test_an_outage_explains_no_code():
    frame = prices(0)
    frame.insert(0, "when", pd.date_range("2022-01-01", periods=200))
    frame.loc[50:69, ["area", "price"]] = 99_999_999
    assert load_table(frame).rows == 180


def test_large_inputs_that_the_target_follows_are_data():
    random = np.random.default_rng(0)
    size = np.r_[300, 420, 510, random.uniform(1, 10, 297)]
    target = np.log(size) + random.normal(0, 0.05, 300)
    assert not load_table(pd.DataFrame({"size": size, "y": target})).fences
    assert load_table(pd.DataFrame({"size": size, "y": random.permutation(target)})).fences


@pytest.mark.parametrize("codes", [[9997, 9998, 9999], [-999, -9999], [-999, -888, -777]])
def test_several_codes_do_not_hide_each_other(codes):
    column = np.r_[np.random.default_rng(0).normal(50, 10, 470).round(1), np.resize(codes, 30)]
    assert np.flatnonzero(find_fences(column)[0].exclude(column)).tolist() == list(range(470, 500))


def test_slipped_decimals_outside_the_sample_are_found():
    frame = prices(0, 20_000)
    slips = range(7, 20_000, 2000)
    frame.loc[slips, "price"] /= 10
    assert load_table(frame).target_columns[0].values.tolist() == list(frame["price"].drop(slips))
