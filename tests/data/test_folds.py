"""Folds keep apart what the split does."""

import numpy as np
import pandas as pd
import pytest

from harness.data.folds import folds_of
from harness.data.table import load_table
from harness.settings.split import SplitOptions


def folds(frame, method, column=None, count=5, seed=0):
    table = load_table(frame, ["y"], reserved=[column] if column else ())
    options = SplitOptions(method=method, column=column, selection=0.2, test=0.2)
    found = folds_of(table, np.arange(table.rows), options, count, seed)
    assert sorted(np.concatenate([each.selection for each in found])) == list(range(len(frame)))
    assert all(
        sorted([*each.training, *each.selection]) == list(range(len(frame))) for each in found
    )
    return [(frame.iloc[each.training], frame.iloc[each.selection]) for each in found]


@pytest.mark.parametrize("seed", range(5))
def test_classes_are_in_proportion_and_copies_groups_and_moments_stay_whole(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": random.normal(size=100), "y": random.permutation(["a"] * 90 + ["b"] * 10)}
    )
    assert all((held["y"] == "b").sum() == 2 for _, held in folds(frame, "random", seed=seed))

    copied = frame.assign(z=frame["x"] ** 2).iloc[random.integers(100, size=200)]
    assert all(not {*rest["x"]} & {*held["x"]} for rest, held in folds(copied, "random", seed=seed))

    keyed = frame.assign(key=random.integers(20, size=100))
    assert all(not {*a["key"]} & {*b["key"]} for a, b in folds(keyed, "group", "key", seed=seed))
    spans = [(held["key"].min(), held["key"].max()) for _, held in folds(keyed, "time", "key")]
    assert (np.diff(np.ravel(spans)) > 0).all()


def test_few_rows_give_fewer_folds():
    assert len(folds(pd.DataFrame({"x": [1.5, 2.5, 4.5], "y": [1.1, 2.2, 4.0]}), "random")) == 3
