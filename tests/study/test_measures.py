"""EPR, ATP and URV mean what the docs say."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from sklearn import metrics

from harness import InputError, Model, Stop, train
from harness.common.machine import usable_cores
from harness.data.split import split_rows
from harness.model.outputs import set_weights
from harness.records.ledger import Ledger
from harness.replay.native import backend
from harness.settings.study import Settings
from harness.study.measure import one_run
from harness.study.measure.peak_memory import peak_bytes
from harness.study.measure.trainer import starting_network
from harness.study.plans.planning import plan_of
from harness.study.workers.pool import devices_for
from harness.training import stopwatch
from support import contestants
from support.networks import ALGORITHMS, perceptron, regression
from support.studies import houses, quick, repeatable

pytestmark = pytest.mark.slow

ROWS, PARAMETERS = 1000, 241  # of a 10-20-1 network


def urv(algorithm, rows=ROWS):
    model, (x, y) = (
        perceptron([10, 20, 1], dtype=torch.float32),
        regression(rows, 10, 1, torch.float32),
    )
    return peak_bytes(
        lambda: train(model, x, y, algorithm, stop=Stop(max_epochs=3)), x.device, False
    )


@pytest.mark.parametrize(
    ("algorithm", "vectors"),
    [("cg", 1), ("lbfgs", 2 * 20), ("bfgs", PARAMETERS), ("sgd", 0), ("adam", 1)],
)
@pytest.mark.parametrize("rows", [224, ROWS])
def test_urv_differs_from_gradient_descents_by_the_algorithms_own_state(algorithm, vectors, rows):
    """All have the same work space, so what the method's formulas keep is what shows."""
    order = 4 * rows * (algorithm in ("sgd", "adam"))
    own = urv(algorithm, rows) - urv("gd", rows) - order
    assert own == pytest.approx(4 * PARAMETERS * vectors, rel=0.25, abs=4 * PARAMETERS)


def test_urv_holds_at_least_the_weights_their_gradient_and_their_best_copy():
    model, (x, y) = perceptron([300, 300, 1]), regression(2, 300)
    weights = sum(weight.nbytes for weight in model.parameters())
    call = partial(train, model, x, y, "gd", stop=Stop(max_epochs=3), engine="replay")
    assert 3 * weights < peak_bytes(call, x.device, False) < 8 * weights


@pytest.mark.parametrize("objective", ["auto", "autograd"])
def test_urv_is_the_same_whether_or_not_the_tapes_are_recorded_yet(objective):
    model, (x, y) = perceptron([3, 47, 2]), regression(777, 3, 2)
    settings = {"stop": Stop(max_epochs=2), "objective": objective}
    calls = [partial(train, deepcopy(model), x, y, "lm", **settings) for _ in range(2)]
    first, second = (peak_bytes(call, x.device, True) for call in calls)
    assert first == second


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_only_the_shuffled_order_grows_with_the_rows(algorithm):
    order = 4 * 45_000 * (algorithm in ("sgd", "adam"))
    assert urv(algorithm, 50_000) <= 1.5 * urv(algorithm, 5_000) + order


def test_a_short_training_has_the_peak_of_a_full_one(monkeypatch):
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
    ballast = torch.ones(25_000_000)
    laden = quick(algorithms=["lm", "sgd"]).runs
    assert repeatable(laden[laden["algorithm"] == "sgd"]) == repeatable(alone)
    assert laden["urv"].max() < ballast.nbytes / 100


@pytest.mark.parametrize("names", [["a", "b"], ["b", "a"]])
def test_one_algorithm_under_two_names_measures_the_same(names):
    runs = quick(algorithms=dict.fromkeys(names, "adam"), repeats=3).runs
    a, b = (runs[runs["algorithm"] == name].assign(algorithm="") for name in "ab")
    assert repeatable(a) == repeatable(b)
    assert a["epr"].nunique() == 3


def clocks(monkeypatch, wall, cpu, tick=0.0):
    monkeypatch.setattr(stopwatch, "perf_counter", wall)
    monkeypatch.setattr(stopwatch, "thread_time", cpu)
    monkeypatch.setattr(stopwatch, "_tick", lambda: tick)


@pytest.mark.parametrize(
    ("waiting", "tick", "least", "most"),
    [(3, 0, 10, 10), (0, 16, 10, 10), (3, 4, 10, 14), (0, 4, 10, 10)],
)
def test_time_without_a_core_does_not_count_even_by_a_coarse_clock(
    waiting, tick, least, most, monkeypatch
):
    """Each of ten epochs runs for a second, and waits for other programs besides."""
    wall, cpu = [0.0], [0.0]
    clocks(monkeypatch, lambda: wall[0], lambda: cpu[0] - (tick and cpu[0] % tick), tick)

    class Crowded(contestants.Plain):
        def epochs(self, objective):
            for loss in super().epochs(objective):
                wall[0], cpu[0] = wall[0] + 1 + waiting, cpu[0] + 1
                yield loss

    result = train(perceptron([4, 1]), *regression(), Crowded(), stop=Stop(max_epochs=10))
    assert least <= result.seconds <= most
    assert result.history[5].seconds == pytest.approx(result.seconds / 2)


def test_recording_is_shown_beside_atp_and_not_in_it(monkeypatch):
    now, real = [0.0], backend.record
    clocks(monkeypatch, lambda: now[0], lambda: now[0])

    def slow_record(*arguments):
        now[0] += 1
        return real(*arguments)

    monkeypatch.setattr(backend, "record", slow_record)
    monkeypatch.setattr(backend, "_shared", {})
    result = train(perceptron([4, 3, 1]), *regression(), "cg", stop=Stop(max_epochs=9))
    assert (result.seconds, result.recording_seconds) == (0, now[0]) != (0, 0)
    runs = quick(algorithms=["cg"], limits={"urv": 1}).runs  # so that no model is recorded too
    assert runs["recording_seconds"].tolist() == [now[0] - result.recording_seconds, 0]


@pytest.mark.parametrize(
    ("rates", "least", "most"), [([1e-6, 1e-5], 1e-3, 1), ([30.0, 100.0], 1e-3, 1)]
)
def test_a_search_that_ends_at_its_edge_goes_further(rates, least, most):
    definition = {"_target_": "adam", "search": {"learning_rate": rates}}
    tuned = quick(algorithms={"own": definition}, repeats=1).runs["tuned"].item()
    assert least <= float(tuned.removeprefix("learning_rate=")) <= most


def test_searching_another_setting_still_searches_the_learning_rate():
    runs = quick(algorithms=["adam"], algorithm={"adam": {"search": {"batch_size": [8, 32]}}}).runs
    assert runs["tuned"].str.fullmatch(r"learning_rate=\S+ batch_size=(8|32)").all()


def test_atp_leaves_out_first_calls_tuning_and_scoring(monkeypatch):
    now = [0.0]
    clocks(monkeypatch, lambda: now[0], lambda: now[0])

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
        return devices_for(plan_of(Settings.of(settings), houses()))

    assert devices(workers=999) == devices() == ["cpu"] * usable_cores()
    assert devices(threads=usable_cores()) == ["cpu"]
    with pytest.raises(InputError, match="only"):
        devices(threads=999)


def test_workers_are_capped_by_memory_and_take_a_gpu_each(monkeypatch):
    monkeypatch.setattr("harness.study.workers.pool.usable_cores", lambda: 8)
    monkeypatch.setattr("harness.study.workers.pool.usable_memory", lambda: 1300 * 2**20)
    assert devices_for(plan_of(Settings.of({}), houses())) == ["cpu"] * 3
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda gpu: "B" if gpu == "cuda:1" else "A")
    assert devices_for(plan_of(Settings.of({"device": "cuda"}), houses())) == ["cuda:0", "cuda:2"]


def test_a_repeat_gives_every_algorithm_the_same_start():
    history = quick(algorithms=["gd", "lm", "sgd"], repeats=3).history
    starts = history[history["epoch"] == 0].groupby("repeat")["selection_error"]
    assert (starts.max() - starts.min()).max() < 1e-6
    assert starts.first().nunique() == 3


def test_test_rows_only_score():
    table = houses()
    plan = plan_of(Settings.of({}), table)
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
def test_epr_is_the_error_of_a_runs_predictions_on_the_test_rows(table, settings, truth, tmp_path):
    table = table()
    study = quick(table, out=tmp_path, repeats=3, **settings)
    plan, run = plan_of(study.settings, table), study.runs.iloc[-1]
    rows, encoder = plan.fitted(run["repeat"])
    network = starting_network(plan.recipe, 0, *encoder.widths)
    set_weights(network, Ledger(tmp_path, [], "").weights((run["repeat"], run["algorithm"])))
    test = table.iloc[rows.test]
    predicted = Model(network, encoder, study.model.origin).predict(test)["prediction"]
    assert 0 < run["epr"] == pytest.approx(truth(test["price"], predicted), rel=1e-4)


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
