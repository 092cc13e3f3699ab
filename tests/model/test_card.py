"""The card's figures against scikit-learn's, and the intervals against their coverage."""

import numpy as np
import pytest
from sklearn import metrics

from harness import InputError
from harness.model.card import card_of
from harness.model.importance import rises_in_error
from harness.model.intervals import Spread
from harness.model.metrics import Classes, Numbers
from support.studies import houses, quick


@pytest.mark.parametrize("seed", range(3))
def test_regression_metrics(seed):
    actual, noise = np.random.default_rng(seed).normal(size=(2, 50))
    predicted = actual + noise
    assert Numbers(actual, predicted).metrics() == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(actual, predicted),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted),
        }
    )


@pytest.mark.parametrize("size", [2, 4])
def test_class_metrics(size):
    random = np.random.default_rng(size)
    actual = random.choice(size, 200, p=np.arange(1, size + 1) / sum(range(size + 1)))
    counts = random.integers(1, 4, (200, size)) + np.eye(size)[actual]  # with many ties
    chances = counts / counts.sum(1, keepdims=True)
    predicted = chances.argmax(1)
    scored = Classes(actual, predicted, chances, "abcd"[:size], is_balanced=True)
    found, scores = scored.metrics(), chances[:, 1] if size == 2 else chances
    assert found["confusion"] == metrics.confusion_matrix(actual, predicted).tolist()
    assert found["error_rate"] == pytest.approx(metrics.zero_one_loss(actual, predicted))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(actual, scores, multi_class="ovr"))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(actual, scores))
    recalls = metrics.recall_score(actual, predicted, average=None)
    assert list(found["recall"].values()) == pytest.approx(recalls)
    assert found["balanced_error_rate"] == pytest.approx(1 - recalls.mean())
    assert scored.losses().mean() == pytest.approx(1 - recalls.mean())


def test_a_simple_model_is_called_better_only_as_far_as_the_rows_show():
    actual, noise, other = np.random.default_rng(0).normal(size=(3, 200))
    other *= 0.99 * np.sqrt((noise**2).mean() / (other**2).mean())
    errors = {"worse": 2 * noise, "near": other, "far": noise / 2}
    baselines = {name: {"y": Numbers(actual, actual + each)} for name, each in errors.items()}
    card = card_of({"y": Numbers(actual, actual + noise)}, baselines, {})
    assert card["targets"]["y"]["beaten_by"] == {"near": "within chance", "far": "clearly"}


def test_shuffling_a_column_costs_twice_the_variance_that_it_explains():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    weights = np.array([[3.0], [1], [1], [0]])
    columns = {"a": [0], "both": [1, 2], "idle": [3]}
    rises = rises_in_error(lambda rows: rows @ weights, x, x @ weights, x, columns)
    assert rises == pytest.approx([18, 4, 0], rel=0.1)


@pytest.mark.parametrize("rows", [30, 3000])
def test_intervals_hold_their_share_and_widen_where_errors_do(rows):
    random, held = np.random.default_rng(0), []
    for _ in range(100):
        predicted = random.uniform(1, 10, rows + 500)
        actual = predicted * (1 + 0.1 * random.normal(size=rows + 500))
        margins = Spread.fit(actual[:rows], predicted[:rows]).margins(predicted[rows:], 0.9)
        held.append(np.mean(abs(actual - predicted)[rows:] <= margins))
    assert 0.89 < np.mean(held) < 0.92
    if rows > 1000:
        assert margins[predicted[rows:] > 9].min() > 3 * margins[predicted[rows:] < 2].max()


@pytest.mark.parametrize(("share", "cause"), [(90, "such as 0.9"), (0.99, "at most 0.967")])
def test_an_interval_that_cannot_be_had_is_refused(share, cause):
    with pytest.raises(InputError, match=cause):
        Spread.fit(np.arange(30.0), np.zeros(30)).margins(np.zeros(1), share)


@pytest.mark.slow
def test_a_percentage_says_that_it_is_a_fraction():
    table = houses()
    assert "15% as 0.15" in str(
        quick(table.assign(price=(table["price"] / 1e4).map("{:.1f}%".format)))
    )
    assert "15% as 0.15" not in str(quick(table))
