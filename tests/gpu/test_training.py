"""`train` on a CUDA GPU, held to the CPU."""

from copy import deepcopy

import pytest
import torch
from torch import nn

from harness import InputError, Stop, train
from harness.replay import Replayer
from harness.settings.loss import LOSSES
from support.networks import ALGORITHMS, classification, perceptron, regression

pytestmark = pytest.mark.cuda


def on_gpu(*things):
    return [deepcopy(each).cuda() for each in things]


@pytest.mark.parametrize("objective", ["auto", "autograd"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("engine", ["eager", "replay"])
@pytest.mark.parametrize("rows", [5, 250])  # LM solves in the residuals, and in the parameters
def test_every_loss_follows_the_cpu(algorithm, objective, engine, rows):
    for loss in LOSSES:
        model, (x, y) = perceptron([4, 5, 4, 3]), classification(rows)
        settings = {"loss": loss, "stop": Stop(max_epochs=3), "seed": 0, "objective": objective}
        found = train(*on_gpu(model, x, y), algorithm, engine=engine, **settings)
        expected = train(model, x, y, algorithm, engine="eager", **settings)
        assert found.loss == pytest.approx(expected.loss, rel=1e-6)
        assert (found.eager_reason is None) == (engine == "replay"), found.eager_reason


@pytest.mark.parametrize("algorithm", ["lbfgs", "lm", "adam"])
def test_many_chunks_follow_the_cpu(algorithm, monkeypatch):
    monkeypatch.setattr("harness.objective.network._GPU_ROOM", 1)
    monkeypatch.setattr("harness.objective.perceptron.network._MATRIX_CHUNK_ELEMENTS", 1)
    model, (x, y) = perceptron([4, 30, 2]), regression(3001, outputs=2)
    settings = {"stop": Stop(max_epochs=3), "seed": 0, "engine": "replay"}
    found = train(*on_gpu(model, x, y), algorithm, **settings)
    assert found.eager_reason is None
    assert found.loss == pytest.approx(train(model, x, y, algorithm, **settings).loss, rel=1e-6)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [("staged", {"shares": {"adam": 1, "lbfgs": 1}, "period": 4}), (torch.optim.AdamW, {})],
)
def test_stages_and_other_peoples_optimizers_follow_the_cpu(algorithm, settings):
    model, (x, y) = perceptron([4, 5, 1]), regression(300)
    settings = settings | {"stop": Stop(max_epochs=10), "seed": 0, "engine": "replay"}
    found = train(*on_gpu(model, x, y), algorithm, **settings)
    assert found.loss == pytest.approx(train(model, x, y, algorithm, **settings).loss, rel=1e-6)


def test_float32_is_not_rounded_to_tf32_unless_asked():
    model, (x, y) = perceptron([256, 256, 1]), regression(2048, 256)
    y, stop = model(x).detach(), Stop(max_epochs=0)
    single = [each.float() for each in on_gpu(model, x, y)]
    plain, rounded = (train(*single, stop=stop, tf32=tf32).loss for tf32 in (False, True))
    assert plain < 1e-12 < rounded


def test_an_old_autograd_graph_of_the_callers_does_no_harm():
    model, x, y = on_gpu(perceptron([4, 5, 1]), *regression(300))
    settings = {"stop": Stop(max_epochs=5), "objective": "autograd", "engine": "replay"}
    expected = train(deepcopy(model), x, y, **settings).loss
    held = model(x).sum()
    assert train(model, x, y, **settings).loss == pytest.approx(expected)
    assert held.grad_fn is not None


def test_a_failed_capture_leaves_the_gpu_in_order():
    def waiting(x):
        torch.cuda.synchronize()
        return (2 * x).sum()

    def plain(x):
        return (3 * x).sum()

    x = torch.ones(3, device="cuda")
    with Replayer.on(x.device) as replay:
        assert (replay(plain, x), replay(waiting, x), replay(plain, x + 1)) == (9, 6, 18)
        assert "cannot capture" in replay.refusal
    assert torch.rand(9, device="cuda").std() > 0
    assert (
        train(*on_gpu(perceptron([4, 1]), *regression(300)), engine="replay").eager_reason is None
    )


def test_trainings_leave_no_memory_behind():
    given, held = on_gpu(perceptron([4, 50, 1]), *regression(20_000)), []
    for _ in range(12):
        train(*given, "lm", stop=Stop(max_epochs=2), engine="replay")
        held.append((torch.cuda.memory_allocated(), torch.cuda.memory_reserved()))
    assert held[-1] == held[3]


def test_a_matrix_that_the_gpu_cannot_hold_is_refused():
    with pytest.raises(InputError, match="over half of"):
        train(*on_gpu(nn.Linear(4, 10**5), torch.ones(2, 4), torch.ones(2, 10**5)), "bfgs")
