import numpy as np
import pandas as pd
import pytest
import yaml

from harness.common.errors import InputError
from harness.data.split import reserved_columns, split_rows
from harness.data.table import load_table
from harness.settings.data import DataOptions
from harness.settings.split import SplitOptions
from support import ROOT

DEFAULTS = yaml.safe_load((ROOT / "conf/split/auto.yaml").read_text()) | {"method": "random"}


def split(columns, target=("y",), task=None, seed=0, repeat=0, **settings):
    options = SplitOptions.checked(DEFAULTS | settings)
    frame = pd.DataFrame(columns).assign(x=lambda frame: frame.index / 3)
    table = load_table(frame, target, task, reserved=reserved_columns(options))
    found = split_rows(table, options, seed, repeat)
    parts = [found.training, found.selection, found.test]
    assert sorted(np.concatenate(parts)) == list(range(table.rows))
    assert all(map(len, parts))
    return parts


def test_a_split_depends_on_seed_and_repeat_alone():
    def drawn(seed, repeat):
        return tuple(split({"y": np.arange(100.0)}, seed=seed, repeat=repeat)[2])

    assert drawn(1, 2) == drawn(1, 2)
    assert len({drawn(seed, repeat) for seed in range(3) for repeat in range(3)}) == 9
    assert list(map(len, split({"y": np.arange(100.0)}, test=0.3))) == [50, 20, 30]


@pytest.mark.parametrize("seed", range(25))
def test_classes_are_in_proportion_and_rare_ones_reach_every_part(seed):
    random = np.random.default_rng(seed)
    sizes = np.array([40, *random.choice([1, 2, 3, 4, 17, 60], random.integers(1, 6))])
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    parts = split({"y": y}, task="classification", seed=seed)
    training, *others = (np.bincount(y[part], minlength=len(sizes)) for part in parts)
    assert training.min() >= 1
    for counts in others:
        assert abs(counts - 0.2 * sizes).max() <= 1
        assert (counts[sizes >= 3] >= 1).all()


@pytest.mark.parametrize("seed", range(10))
def test_every_class_of_every_target_is_trained_on(seed):
    random = np.random.default_rng(seed)
    targets = {name: random.choice(list("abcdefghijkl"), 40) for name in "uv"}
    training, _, _ = split(targets, target=["u", "v"], seed=seed)
    assert all(set(values[training]) == set(values) for values in targets.values())


def test_time_runs_from_training_to_test_and_no_moment_is_cut():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 30, 200)
    parts = split({"day": days, "y": np.arange(200.0)}, method="time", column="Day")
    assert days[parts[0]].max() < days[parts[1]].min() <= days[parts[1]].max()
    assert days[parts[1]].max() < days[parts[2]].min()
    assert abs(len(parts[2]) - 40) < 10
    assert split({"y": np.arange(10.0)}, method="time")[2].tolist() == [8, 9]


@pytest.mark.parametrize("seed", range(15))
def test_groups_stay_whole_and_classes_stay_in_training(seed):
    groups = np.random.default_rng(seed).integers(0, 12, 150)
    y = np.where(groups == 0, "rare", np.where(groups % 2, "odd", "even"))
    columns = {"who": [f"p{group}" for group in groups], "y": y}
    parts = split(columns, seed=seed, method="group", column="who")
    assert sum(len(set(groups[part])) for part in parts) == len(set(groups))
    assert set(y[parts[0]]) == set(y)


def test_given_parts_are_kept_and_selection_rows_drawn_only_if_needed():
    def given(words):
        parts = split({"s": words, "y": np.arange(len(words)) / 2}, method="given", column="s")
        return [part.tolist() for part in parts]

    assert given(["Test", "train", "val", "Train"]) == [[1, 3], [2], [0]]
    _, selection, test = given(["train"] * 10 + ["test"] * 2)
    assert (len(selection), test) == (2, [10, 11])


def test_a_split_column_is_an_input_only_when_given_a_type():
    frame = pd.DataFrame({"t": [1, 2, 3], "x": [4, 1, 2], "y": [1.5, 2, 3]})
    for options, names in [(DataOptions(), ["x"]), (DataOptions(numeric="t"), ["t", "x"])]:
        table = load_table(frame, options=options, reserved=["t"])
        assert [form.name for form in table.inputs] == names


@pytest.mark.parametrize(
    ("key", "y", "method", "cause"),
    [
        ([1, 2], [1, 2], "time", "2 rows cannot be split"),
        ([1, 1, 2, 2], [1, 2, 3, 4], "group", "no test rows.*values of 'k'"),
        ([1, 2, None, 4], [1, 2, 3, 4], "time", "missing in 1 row"),
        (list("abab"), [1, 2, 3, 4], "time", "needs dates or numbers"),
        ([1, 2, 3, 4, 5], list("aaaab"), "time", "no training row has the class 'b'"),
        (["train", "tset", "val"], [1, 2, 3], "given", "not 'tset'"),
        (["train", "train", "val"], [1, 2, 3], "given", "no row of 'k' says test"),
    ],
)
def test_impossible_splits_are_refused(key, y, method, cause):
    with pytest.raises(InputError, match=cause):
        split({"k": key, "y": y}, method=method, column="k")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"test": 0.8}, "below 1"), ({"method": "group"}, "split.column"), ({"column": "a"}, "needs")],
)
def test_impossible_settings_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        SplitOptions.checked(DEFAULTS | settings)
