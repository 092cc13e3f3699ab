import numpy as np
import pandas as pd
import pytest

from harness.data.split import chosen_split, split_rows
from harness.data.table import load_table
from harness.settings.split import SplitOptions

AUTO = SplitOptions(method="auto", selection=0.2, test=0.2)
ROWS = 300
DAYS = pd.date_range("2022-01-01", periods=ROWS)


def split_of(frame, repeat=0):
    table, options = chosen_split(load_table(frame), AUTO)
    split = split_rows(table, options, 0, repeat)
    return options, [frame.iloc[rows] for rows in (split.training, split.selection, split.test)]


@pytest.mark.parametrize(
    "inputs",
    [
        lambda random: random.normal(size=(80, 1)).round(3),
        lambda random: random.integers(0, 2, (80, 24)),
        lambda random: np.where(random.random((80, 9)) < 0.2, np.nan, random.random((80, 9))),
    ],
)
@pytest.mark.parametrize("seed", range(4))
def test_copies_stay_in_one_part_and_every_class_is_trained_on(inputs, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(inputs(random)).add_prefix("v")
    frame = frame.loc[random.permutation(frame.index.repeat(random.integers(1, 6, 80)))]
    frame["y"] = random.choice(["a", "b"], len(frame))
    frame.iloc[-1, -1] = "rare"
    _, parts = split_of(frame, repeat=seed)
    assert sum(part.index.nunique() for part in parts) == 80
    assert "rare" in set(parts[0]["y"]) and 0.1 < len(parts[2]) / len(frame) < 0.3


@pytest.mark.parametrize(
    "inputs",
    [
        lambda random: random.integers(0, 2, (2000, 8)),
        lambda random: random.integers(18, 80, (2000, 1)),
        lambda random: random.integers(0, 100, (2000, 2)),
        lambda random: random.choice([1, 10, 100, 1000], (2000, 1)),
        lambda random: random.integers(0, 9, (2000, 1)) + random.integers(0, 3, (2000, 6)),
        lambda random: random.random((2000, 3)) * (random.random((2000, 1)) < 0.5),
    ],
)
def test_rows_that_are_equal_by_chance_are_no_copies(inputs):
    random = np.random.default_rng(0)
    x = inputs(random)
    assert len(np.unique(x, axis=0)) < len(x)
    assert load_table((x, random.normal(size=len(x)))).originals is None


def walk(random, rows=ROWS):
    return random.normal(size=rows).cumsum()


def shops(random):
    """Many series side by side, which share nothing but their days."""
    sales = [walk(random, 60) + random.normal(0, 50) for _ in range(20)]
    shop = np.repeat(np.arange(20), 60)
    return {"when": np.tile(DAYS[:60], 20), "shop": shop, "y": np.concatenate(sales)}


def behind_an_input(random):
    x = random.normal(size=ROWS)
    return {"when": DAYS, "x": x, "y": 100 * x + walk(random)}


@pytest.mark.parametrize(
    "columns",
    [
        lambda random: {"when": DAYS, "y": walk(random)},
        lambda random: {"when": DAYS.where(np.arange(ROWS) % 50 > 0), "y": walk(random)},
        lambda random: {"when": DAYS, "y": random.random(ROWS).cumsum()},
        lambda random: {"when": DAYS, "y": np.sin(walk(random) / 2) > 0},
        shops,
        behind_an_input,
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_test_rows_come_last_where_time_predicts_the_target(columns, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(columns(random)).sample(frac=1, random_state=seed)
    frame.insert(1, "noise", random.normal(size=len(frame)))
    _, (training, selection, test) = split_of(frame)
    assert training["when"].max() < selection["when"].min()
    assert selection["when"].max() < test["when"].min() and test["when"].notna().all()


@pytest.mark.parametrize(("name", "column"), [("Year", "Year"), ("t", "t"), ("id", None)])
def test_time_may_be_a_count_or_the_order_of_the_file(name, column):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: range(ROWS), "x": walk(random), "y": walk(random)})
    options, (_, _, test) = split_of(frame)
    assert (options.column, test.index.tolist()) == (column, list(range(240, 300)))


@pytest.mark.parametrize("by", ["y", "x", "kind", ["kind", "y"], "noise"])
@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("dates", [None, "unrelated", "few"])
def test_a_table_that_is_merely_sorted_is_split_at_random(by, task, dates):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, ROWS))
    kind = random.integers(0, 3, ROWS)
    y = x + 5 * kind + random.normal(0, 0.1, ROWS)
    frame = pd.DataFrame({"x": x, "noise": noise, "kind": np.array(list("cab"))[kind]})
    if dates:
        frame["when"] = random.choice(DAYS[: 12 if dates == "few" else None], ROWS)
    frame["y"] = y if task == "regression" else np.array(list("pqrst"))[np.digitize(y, [1, 6])]
    assert split_of(frame.sort_values(by))[0].method == "random"


def test_copies_of_dated_rows_are_not_taken_for_drift():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), DAYS, ["x", "y"])
    assert split_of(pd.concat([frame] * 3).reset_index(names="when"))[0].method == "random"


@pytest.mark.parametrize(
    "columns",
    [
        {"t": np.linspace(0, 6, ROWS), "y": np.sin(np.linspace(0, 6, ROWS))},
        {"date of birth": DAYS, "y": np.arange(ROWS) ** 0.5},
        {"when": DAYS, "y": ["early"] * 100 + ["late"] * 200},
        {"when": DAYS, "y": np.repeat(list("abababababac"), 25)},
    ],
)
def test_curves_birthdays_and_classes_in_turn_are_split_at_random(columns):
    assert split_of(pd.DataFrame(columns))[0].method == "random"


def test_a_few_rows_with_many_copies_each_are_copies():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(15, 3)).round(2), random.integers(0, 2, 15)
    table = load_table((np.tile(x, (30, 1)), np.tile(y, 30)))
    assert table.originals.tolist() == list(range(15)) * 30


@pytest.mark.parametrize(("levels", "each"), [(12, 50), (24, 25), (30, 6), (120, 1), (600, 1)])
@pytest.mark.parametrize("noise", [0, 0.002, 0.02, 0.2])
@pytest.mark.parametrize(
    "curve", [lambda x: np.sin(12 * x), lambda x: np.tanh(10 * x - 5), lambda x: 1.0 * (x > 0.4)]
)
def test_a_curve_of_a_sorted_input_is_split_at_random(levels, each, noise, curve):
    period, dose = np.repeat(np.arange(levels), each), np.tile(np.arange(each), levels)
    y = curve(period / levels) + np.random.default_rng(0).normal(0, noise, len(period))
    assert split_of(pd.DataFrame({"period": period, "dose": dose, "y": y}))[0].method == "random"


def test_short_sweeps_one_after_another_are_split_at_random():
    random = np.random.default_rng(0)
    step, peak = np.tile(np.arange(14), 60), np.repeat(random.uniform(0, 4, 60), 14)
    y = np.repeat(walk(random, 60), 14) - 0.1 * (step - peak) ** 2 + random.normal(0, 0.3, 840)
    assert split_of(pd.DataFrame({"pitch": 2.0**step, "y": y}))[0].method == "random"


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"elapsed_s": np.arange(ROWS) / 2}, "elapsed_s"),
        ({"ts": 1_600_000_000 + 3600 * np.arange(ROWS)}, "ts"),
        ({"month": DAYS.month, "day": DAYS.day}, None),
        ({"when": DAYS.where(np.arange(ROWS) % 7 > 0)}, None),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_walk_is_found_however_its_time_is_written(columns, key, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=ROWS), **columns, "y": walk(random)})
    options, (training, _, test) = split_of(frame)
    assert options.column == key and training.index.max() < test.index.min()


def test_a_panel_is_split_by_its_years():
    walks = np.random.default_rng(0).normal(size=(10, 40)).cumsum(axis=1)
    columns = {"land": np.repeat(list("ABCDEFGHIJ"), 40), "year": np.tile(range(1980, 2020), 10)}
    assert split_of(pd.DataFrame(columns | {"y": walks.ravel()}))[0].column == "year"
