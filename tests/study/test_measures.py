"""EPR, ATP and URV mean what the docs say."""

import numpy as np
import pytest
import torch
from sklearn import metrics

from harness import InputError, Stop, train
from harness.common.machine import usable_cores
from harness.data.split import split_rows
from harness.settings.study import Settings
from harness.study.measure import one_run
from harness.study.measure.peak_memory import peak_bytes
from harness.study.plan import Plan
from harness.study.runners.local import devices_for
from support import contestants
from support.networks import ALGORITHMS, perceptron, regression
from support.studies import houses, quick, repeatable

ROWS, PARAMETERS = 1000, 241  # of a 10-20-1 network


def urv(algorithm, rows=ROWS):
    model, (x, y) = (
        perceptron([10, 20, 1], dtype=torch.float32),
        regression(rows, 10, 1, torch.float32),
    )
    return peak_bytes(
        lambda: train(model, x, y, algorithm, stop=Stop(max_epochs=3)), x.device, False
    )


def floats_per_row(backward):
    inputs, hidden, output, target, error, slopes = 11, 21, 1, 1, 1, 20
    return inputs + hidden + output + target + error + backward * slopes


@pytest.mark.parametrize(
    ("algorithm", "own"),
    [("gd", 0), ("cg", 2 * PARAMETERS + 2), ("lbfgs", 43 * PARAMETERS + 3 * 43 + 2 * 41 * 20)],
)
def test_urv_of_a_line_search_is_the_hand_count(algorithm, own):
    vectors = 5  # weights, gradient, best weights, direction, the line's origin
    scalars = 3  # the error, the step, the slope
    floats = vectors * PARAMETERS + ROWS * floats_per_row(backward=True) + scalars + own
    assert urv(algorithm) == 4 * floats


def test_urv_of_adam_is_the_hand_count():
    vectors = 6  # weights, gradient, best and first weights, two moments
    steps = (32 + ROWS % 32) * floats_per_row(backward=True)
    whole_passes = 125 * floats_per_row(backward=False)
    order_and_block = ROWS + 128 + 128 * 11
    scalars = 3 + 4 + 2 * (4 + 2) + 2  # errors, sums of them in doubles, and step sizes
    floats = vectors * PARAMETERS + steps + whole_passes + order_and_block
    assert urv("adam") == 4 * (floats + scalars)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_only_the_shuffled_order_grows_with_the_rows(algorithm):
    order = 4 * 45_000 * (algorithm in ("sgd", "adam"))
    assert urv(algorithm, 50_000) <= 1.5 * urv(algorithm, 5_000) + order


def test_the_short_replay_has_the_peak_of_a_full_one(monkeypatch):
    settings = {"algorithms": [*ALGORITHMS, "staged"], "repeats": 1, "stop": {"max_epochs": 30}}
    settings["algorithm"] = {"staged": {"shares": {"adam": 19, "bfgs": 1}, "period": 2}}
    short = quick(**settings).runs
    monkeypatch.setattr(one_run, "_STEADY_EPOCHS", 30)
    assert repeatable(quick(**settings).runs) == repeatable(short)
    peaks = short.set_index("algorithm")["urv"]
    assert peaks["staged"] >= peaks["bfgs"]


@pytest.mark.parametrize("numpy", [False, True])
def test_memory_that_is_filled_and_freed_once_counts(numpy):
    study = quick(algorithms={"hoarder": contestants.Hoarder(numpy=numpy)}, repeats=1)
    assert 50e6 <= study.runs["urv"].item() < 52e6


def test_urv_owes_nothing_to_the_process_or_to_earlier_runs():
    alone = quick(algorithms=["sgd"]).runs
    ballast = torch.ones(100_000_000)
    after_lm = quick(algorithms=["lm", "sgd"]).runs
    assert repeatable(after_lm[after_lm["algorithm"] == "sgd"]) == repeatable(alone)
    assert alone["urv"].max() < ballast.nbytes / 1000


@pytest.mark.parametrize("names", [["a", "b"], ["b", "a"]])
def test_one_algorithm_under_two_names_measures_the_same(names):
    runs = quick(algorithms=dict.fromkeys(names, "adam"), repeats=3).runs
    a, b = (runs[runs["algorithm"] == name].assign(algorithm="") for name in "ab")
    assert repeatable(a) == repeatable(b)
    assert a["epr"].nunique() == 3


def test_atp_leaves_out_first_calls_tuning_and_scoring(monkeypatch):
    now = [0.0]
    for module in ("training.train", "training.loop", "study.measure.one_run"):
        monkeypatch.setattr(f"harness.{module}.perf_counter", lambda: now[0])

    class Clocked(contestants.Plain):
        """Each epoch takes a second, and the first call of all a hundred more."""

        def epochs(self, objective):
            now[0] += 100 * (now[0] == 0)
            for loss in super().epochs(objective):
                now[0] += 1
                yield loss

    def slow_measure(*_):
        now[0] += 1000
        return 0

    definition = {"_target_": Clocked, "search": {"rate": [0.01, 0.1]}}
    runs = quick(algorithms={"clocked": definition}, measures={"slow": slow_measure}).runs
    assert runs["atp"].tolist() == [15, 15]
    assert runs["tuning_seconds"].tolist() == [30, 30]
    assert runs["tuned"].tolist() == ["rate=0.1"] * 2


def test_workers_are_capped_to_the_cores_and_threads_share_them():
    def devices(**settings):
        return devices_for(Plan.of(Settings.of(settings), houses()))

    assert devices(workers=999) == devices() == ["cpu"] * usable_cores()
    assert devices(threads=usable_cores()) == ["cpu"]
    with pytest.raises(InputError, match="only"):
        devices(threads=999)


def test_workers_are_capped_by_memory_and_take_a_gpu_each(monkeypatch):
    monkeypatch.setattr("harness.study.runners.local.usable_cores", lambda: 8)
    monkeypatch.setattr("harness.study.runners.local.usable_memory", lambda: 1300 * 2**20)
    assert devices_for(Plan.of(Settings.of({}), houses())) == ["cpu"] * 3
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda gpu: "B" if gpu == "cuda:1" else "A")
    assert devices_for(Plan.of(Settings.of({"device": "cuda"}), houses())) == ["cuda:0", "cuda:2"]


def test_a_repeat_gives_every_algorithm_the_same_start():
    history = quick(algorithms=["gd", "lm", "sgd"], repeats=3).history
    starts = history[history["epoch"] == 0].groupby("repeat")["selection_error"]
    assert (starts.max() - starts.min()).max() < 1e-6
    assert starts.first().nunique() == 3


def test_test_rows_only_score():
    table = houses()
    plan = Plan.of(Settings.of({}), table)
    test = split_rows(plan.table, plan.settings.split, 0, 0).test
    spoilt = table.copy()
    spoilt.loc[test, ["area", "price"]] *= 3
    before, after = (quick(each, repeats=1).runs for each in (table, spoilt))
    columns = ["epochs", "loss", "selection_error", "tuned"]
    assert before[columns].equals(after[columns])
    assert (before["epr"] != after["epr"]).all()


def unbalanced():
    table = houses(300)
    return table.assign(price=np.digitize(table["price"], [1e5, 3.2e5]).astype(str) + "th")


@pytest.mark.parametrize(
    ("table", "settings", "truth"),
    [
        (houses, {}, lambda y, p: 1 - metrics.r2_score(y, p)),
        (
            houses,
            {"epr": {"kind": "tolerance", "tolerance": 6e3}},
            lambda y, p: np.mean(abs(y - p) > 6e3),
        ),
        (
            houses,
            {"epr": {"kind": "tolerance", "tolerance": "3%"}},
            lambda y, p: np.mean(abs(p / y - 1) > 0.03),
        ),
        (unbalanced, {"stop": {"max_epochs": 3}}, metrics.zero_one_loss),
        (unbalanced, {"loss": "weighted"}, metrics.zero_one_loss),
        (
            unbalanced,
            {"epr": "balanced", "loss": "mse"},
            lambda y, p: 1 - metrics.balanced_accuracy_score(y, p),
        ),
    ],
)
def test_epr_is_the_error_of_the_saved_model_on_the_test_rows(table, settings, truth, tmp_path):
    from harness import load_model

    table = table()
    study = quick(table, out=tmp_path, repeats=3, weights={"epr": 1}, **settings)
    runs = study.runs[study.runs["algorithm"] == study.pick]
    best = runs.loc[runs["selection_error"].idxmin()]
    rows = split_rows(Plan.of(study.settings, table).table, study.settings.split, 0, best["repeat"])
    test = table.iloc[rows.test]
    predicted = load_model(tmp_path).predict(test)["prediction"]
    assert 0 < best["epr"] == pytest.approx(truth(test["price"], predicted), rel=1e-4)


def test_time_to_target_counts_a_miss_as_a_miss():
    study = quick(algorithms=["lm", "gd"], stop={"max_epochs": 12, "selection_goal": 0.006})
    by_name = study.runs.groupby("algorithm")
    assert by_name["status"].unique().map(list).to_dict() == {"lm": ["ok"], "gd": ["missed"]}
    assert set(by_name.get_group("lm")["stop_reason"]) == {"selection_goal"}
    assert np.isinf(study.matrix.loc["gd"]).all()
    assert study.pick == "lm"


def test_an_optimizer_that_needs_autograd_puts_every_contestant_on_it():
    runs = quick(algorithms={"ours": "adam", "theirs": torch.optim.Adam}, dtype="float64").runs
    ours, theirs = (runs[runs["algorithm"] == name] for name in ("ours", "theirs"))
    assert set(runs["objective"]) == {"autograd"}
    assert ours["epr"].tolist() == pytest.approx(theirs["epr"].tolist(), rel=1e-6)


def test_any_measure_can_be_a_criterion():
    decision = {"criteria": ["largest", "operations"], "weights": {"largest": 1}}
    study = quick(measures={"largest": contestants.largest_weight}, decision=decision)
    assert study.pick == study.runs.groupby("algorithm")["largest"].prod().idxmin()
    assert (study.runs["operations"] > study.runs["epochs"] * 90 * 6 * 29).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_study_on_cuda_follows_the_cpu():
    settings = {"algorithms": ALGORITHMS, "dtype": "float64", "stop": {"max_epochs": 5}}
    on_cpu, on_gpu = quick(**settings).runs, quick(device="cuda", workers=1, **settings).runs
    assert on_gpu["epr"].tolist() == pytest.approx(on_cpu["epr"].tolist(), rel=1e-5)
    assert (on_gpu["urv"] > 0).all()
