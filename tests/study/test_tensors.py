"""Studies of tensors as they are, and with a loss, weights or a callback of one's own."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from harness import InputError, compare, load_model
from harness.settings.study import Settings
from harness.study.plans.planning import plan_of
from support.studies import houses, quick, repeatable

pytestmark = pytest.mark.slow


def brief(*data, **settings):
    defaults = {"algorithms": ["lbfgs", "adam"], "repeats": 1, "workers": 0, "progress": False}
    defaults |= {"stop": {"max_epochs": 25}, "algorithm": {"adam": {"learning_rate": 0.02}}}
    return compare(*data, **defaults | settings)


def digits(rows=500):
    data = load_digits()
    return torch.tensor(data.images[:rows, None] / 16).float(), torch.tensor(data.target[:rows])


def cnn():
    return nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))


class Reader(nn.Module):
    def __init__(self, classes=2, is_tagging=False):
        super().__init__()
        self.table, self.cell = nn.Embedding(6, 4), nn.GRU(4, 6, batch_first=True)
        self.head, self.is_tagging = nn.Linear(6, classes), is_tagging

    def forward(self, tokens):
        states = self.cell(self.table(tokens))[0]
        return self.head(states).transpose(1, 2) if self.is_tagging else self.head(states[:, -1])


def test_a_cnn_on_images_or_on_their_dataset(tmp_path, device):
    images, labels = digits()
    study = brief(images, labels, model=cnn, task="classification", out=tmp_path, device=device)
    assert study.runs["epr"].max() < 0.15 < 0.8 < study.runs["baseline_epr"].min()
    test = plan_of(study.settings, (images, labels)).repeat(0).test
    mistakes = load_model(tmp_path).predict(test.x) != torch.tensor(test.y)
    own = study.runs.set_index("algorithm").at[study.pick, "epr"]
    assert (
        mistakes.double().mean() == pytest.approx(own) == study.card["targets"]["y"]["error_rate"]
    )
    if device == "cpu":
        again = brief(TensorDataset(images, labels), model=cnn, workers=2)
        assert repeatable(again.runs) == repeatable(study.runs)


@pytest.mark.parametrize("classes", [1, 2])
def test_a_gru_on_token_ids(classes, tmp_path, device):
    tokens = torch.randint(6, (300, 4))
    labels = tokens[:, -2] > 2
    study = brief(tokens, labels, model=lambda: Reader(classes), out=tmp_path, device=device)
    assert study.runs["epr"].max() < 0.05
    model = load_model(tmp_path, model=lambda: Reader(classes))
    assert (model.predict(tokens) == labels).double().mean() > 0.95
    assert model.predict(tokens, probabilities=True).sum(1).tolist() == pytest.approx([1] * 300)


@pytest.mark.parametrize(
    ("last", "loss"),
    [
        (nn.Sigmoid, nn.BCELoss()),
        (nn.Identity, nn.BCEWithLogitsLoss()),
        (nn.Identity, nn.MSELoss()),
    ],
)
@pytest.mark.parametrize("as_table", [False, True])
def test_two_classes_under_any_usual_loss(last, loss, as_table):
    x = torch.randn(600, 2)
    y = (x[:, 0] + 0.5 * torch.randn(600) > 0).float()
    data = (x.numpy(), y.numpy()) if as_table else (x, y)
    study = brief(*data, model=lambda: nn.Sequential(nn.Linear(2, 1), last()), loss=loss, folds=2)
    assert study.runs["epr"].max() < 0.25
    chances = np.asarray(study.model.predict(data[0], probabilities=True))[:, -1]
    assert chances.mean() == pytest.approx(y.mean().item(), abs=0.05)


def test_a_class_for_each_position():
    tokens, model = torch.randint(6, (200, 4)), lambda: Reader(3, is_tagging=True)
    with pytest.raises(InputError, match="give a loss of your own"):
        brief(tokens, tokens % 3, model=model)
    study = brief(tokens, tokens % 3, model=model, loss=nn.CrossEntropyLoss())
    assert study.runs["epr"].max() < 0.02
    assert study.model.predict(tokens[:7]).shape == (7, 4)


def test_an_autoencoder_in_float64_sees_its_rows_unscaled():
    x = torch.randn(300, 2, dtype=torch.float64) @ torch.randn(2, 6, dtype=torch.float64) + 3
    x[:, 0] = 7  # which has no variance to divide by

    def model(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, 2), nn.Linear(2, outputs))

    study = brief(x, x, model=model, algorithms=["lm"])
    assert (study.model.network(x) - x).abs().max() < 1e-9
    assert study.card["targets"]["y"]["r2"] == pytest.approx(1)
    assert study.runs["baseline_epr"][0] == pytest.approx(1, abs=0.1)


def test_large_tensors_go_through_files(monkeypatch):
    expected = brief(*digits(200), model=cnn).runs
    monkeypatch.setattr("harness.study.plans.base._LARGE_BYTES", 0)
    assert repeatable(brief(*digits(200), model=cnn, workers=1).runs) == repeatable(expected)


X, Y = digits(40)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ((X, Y), {"model": None}, "need model="),
        ((X,), {}, "need their targets"),
        ((X, Y[:9]), {}, "40 rows but y has 9"),
        ((X / 0, Y), {}, "NaN"),
        ((X, Y + 5), {}, r"gives \(10,\) for each row, but y has 15 classes"),
        ((X[:, 0, :5], Y), {}, "cannot take rows of shape"),
        ((TensorDataset(X),), {}, "a pair of input and target"),
        ((X, Y), {"model": lambda: cnn().append(nn.Softmax(1))}, "ends in Softmax"),
        ((X, torch.rand(40, 10)), {"loss": nn.BCEWithLogitsLoss()}, "they are no predictions"),
        ((DataLoader(TensorDataset(X, Y)),), {}, "DataLoader's .dataset"),
        (
            (np.arange(160).reshape(40, 4) % 7, Y.numpy() % 2),
            {"model": Reader},
            "encoded as a table",
        ),
        ((X, Y), {"split": {"method": "group", "column": "a"}}, "no columns to split by"),
    ],
)
def test_bad_tensors_are_refused_with_the_cause(data, settings, message):
    with pytest.raises(InputError, match=message):
        brief(*data, **{"model": cnn} | settings)


@pytest.mark.parametrize(
    ("target", "loss"),
    [
        ("price", nn.MSELoss()),
        ("town", nn.CrossEntropyLoss()),
        ("is_old", nn.CrossEntropyLoss()),  # one logit alone would make it zero
        ("is_old", nn.BCEWithLogitsLoss()),
        ("is_old", lambda z, y: nn.functional.binary_cross_entropy_with_logits(z[:, 0], y.to(z))),
    ],
)
def test_a_table_with_torchs_loss_is_the_table_with_ours(target, loss):
    table = houses().assign(is_old=lambda t: t["age"] + t["area"] % 30 > 55)
    settings = {"target": target, "dtype": "float64", "stop": {"max_epochs": 6}}
    ours, theirs = quick(table, **settings), quick(table, loss=loss, **settings)
    assert theirs.runs["loss"].tolist() == pytest.approx(ours.runs["loss"].tolist(), rel=1e-6)
    assert theirs.runs["epr"].tolist() == pytest.approx(ours.runs["epr"].tolist(), rel=1e-6)


def test_resuming_notices_a_losss_own_settings(tmp_path):
    quick(loss=nn.HuberLoss(delta=1.0), out=tmp_path)
    with pytest.raises(InputError, match=r"code\.loss has changed"):
        quick(loss=nn.HuberLoss(delta=0.5), out=tmp_path)


def test_weights_reach_the_training_the_error_and_the_card():
    table = houses(300)
    trust = np.where(np.arange(300) % 4, 1.0, 1e-6)
    table["price"] += (trust < 1) * np.random.default_rng(0).normal(0, 1.5e5, 300)
    plain, weighted = (quick(table, sample_weight=w, algorithms=["lm"]) for w in (None, trust))
    assert weighted.runs["epr"].max() < 0.01 < 0.2 < plain.runs["epr"].min()
    assert weighted.card["targets"]["price"]["rmse"] == pytest.approx(5e3, rel=0.3)
    assert weighted.card["baselines"]["linear"]["price"]["rmse"] == pytest.approx(5e3, rel=0.3)
    by_name = quick(
        table.assign(trust=trust), target="price", sample_weight="trust", algorithms=["lm"]
    )
    assert repeatable(by_name.runs) == repeatable(weighted.runs)
    assert len(by_name.model.predict(table.drop(columns="price"))) == 300


def test_weights_follow_their_rows_past_those_that_are_dropped():
    table = houses(20)
    table.loc[3, "price"] = None
    weights = plan_of(Settings.of({"sample_weight": np.arange(20)}), table).table.weights
    assert weights.tolist() == [1, 2, *range(4, 20)]


def test_a_callback_watches_the_timed_runs_in_this_process():
    seen = []
    study = quick(callback=lambda end: seen.append(end) or end.epoch == 3, workers=None)
    expected = [(a, r, e) for a in ("adam", "lbfgs") for r in range(2) for e in range(4)]
    assert sorted((end.algorithm, end.repeat, end.epoch) for end in seen) == expected
    assert set(study.runs["stop_reason"]) == {"interrupted"}
