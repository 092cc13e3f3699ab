"""Whole trainings, replayed and eager, on generated modules and on treacherous ones."""

import dataclasses
import functools
import itertools
import json
import random
import time
from collections import namedtuple
from copy import deepcopy
from types import ModuleType

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from torch.testing import assert_close

from harness import Algorithm, Stop, train
from harness.replay.native import backend
from support.networks import perceptron, regression

WIDTH = 6
pytestmark = pytest.mark.filterwarnings("ignore:There is a performance drop")


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.both = nn.Linear(WIDTH, 2 * WIDTH)

    def forward(self, x):
        values, gates = self.both(x).chunk(2, dim=1)
        return x + values * torch.sigmoid(gates)


class Formula(nn.Module):
    """`function(x, weight, bias)`."""

    def __init__(self, function):
        super().__init__()
        self.function = function
        self.weight, self.bias = (nn.Parameter(torch.randn(n, WIDTH) / 3) for n in (WIDTH, 1))

    def forward(self, x):
        return self.function(x, self.weight, self.bias)


def in_place(x, weight, bias):
    result = x @ weight
    result[:, ::2] *= 0.5
    result += bias
    return result.relu_() + x


def attention(x, weight, bias):
    tokens = (x @ weight).view(-1, 2, 3)
    return ((tokens @ tokens.mT).softmax(-1) @ tokens).flatten(1) + bias


BLOCKS = [
    Gate,
    lambda: nn.Linear(WIDTH, WIDTH),
    lambda: nn.Dropout(0.3),
    lambda: nn.BatchNorm1d(WIDTH),
    lambda: nn.LayerNorm(WIDTH),
    lambda: nn.PReLU(),
    *(nn.Tanh, nn.GELU, nn.SiLU, nn.ELU, nn.Softplus, nn.LeakyReLU, nn.Mish),
    lambda: nn.utils.parametrizations.weight_norm(nn.Linear(WIDTH, WIDTH)),
    lambda: nn.Sequential(nn.Unflatten(1, (2, 3)), nn.Conv1d(2, 2, 3, padding=1), nn.Flatten()),
    lambda: Formula(in_place),
    lambda: Formula(attention),
    lambda: Formula(lambda x, w, b: (x[:, None] - w).square().sum(2).neg().exp() + b),
    lambda: Formula(lambda x, w, b: torch.cat([x[:, 3:], x[:, :3].flip(1)], 1) * w.T[1] + b),
    lambda: Formula(lambda x, w, b: torch.einsum("ri,ij->rj", x, w).sin() * b.mean()),
    lambda: Formula(lambda x, w, b: torch.where(x > b, x, x.clamp(-1, 1) @ w)),
    lambda: Formula(lambda x, w, b: (x @ w).masked_fill(x > 1, -torch.inf).exp() + b),
    lambda: Formula(lambda x, w, b: torch.where(x > 0, (x.detach().log()), x @ w) + b),
    lambda: Formula(lambda x, w, b: x @ w + 0.05 * torch.randn_like(x) + b),
    lambda: Formula(lambda x, w, b: x[:, [5, 4, 3, 2, 1, 0]] * b + w.diagonal()),
]


def both_ways(model, algorithm, rows=70, epochs=3, reset=lambda: None, device="cpu", **settings):
    """Assert that the engines agree, and return why the replayed one stayed eager, if it did."""
    x, y = (each.to(device) for each in regression(rows, WIDTH))
    results = []
    for engine in ("eager", "replay"):
        own = deepcopy(model).to(device, torch.float64)
        reset()
        torch.manual_seed(1)
        chosen = algorithm(own) if callable(algorithm) else algorithm
        stop, selection = Stop(max_epochs=epochs), (x[:9], y[:9])
        training = train(
            own, x, y, chosen, stop=stop, selection=selection, engine=engine, **settings
        )
        losses = torch.tensor([epoch[2:] for epoch in training.history])
        results.append((losses, own.state_dict(), torch.rand(1, device=device)))
    assert_close(*results, rtol=1e-6, atol=1e-7)
    return training.eager_reason


@pytest.mark.parametrize("algorithm", ["sgd", "lbfgs", pytest.param("lm", marks=pytest.mark.slow)])
@pytest.mark.parametrize("seed", range(len(BLOCKS)))
@pytest.mark.slow
def test_generated_modules_train_alike(seed, algorithm, device):
    torch.manual_seed(seed)
    blocks = [BLOCKS[seed], *random.Random(seed).choices(BLOCKS, k=2)]
    model = nn.Sequential(
        nn.Linear(WIDTH, WIDTH), *(build() for build in blocks), nn.Linear(WIDTH, 1)
    )
    reason = both_ways(model, algorithm, rows=200, epochs=2, device=device)
    # A list as an index is a copy to the GPU, which no graph can hold.
    assert reason is None or (device == "cuda" and BLOCKS[-1] in blocks)


@pytest.mark.parametrize("algorithm", ["adam", "cg", "lm"])
def test_many_chunks_train_alike(algorithm, device, monkeypatch):
    monkeypatch.setattr("harness.objective.autograd.network._CHUNK_ELEMENTS", 1)
    model = nn.Sequential(Gate(), nn.GELU(), nn.Linear(WIDTH, 1))
    assert both_ways(model, algorithm, rows=430, device=device) is None


SETTINGS = {"calls": 0}
SEEN = []
LEVEL = 0


def by_global(x):
    global LEVEL
    LEVEL += 1
    return x * (1 if LEVEL < 8 else 0.5)


def by_dictionary(x):
    SETTINGS["calls"] += 1
    return x * (1 if SETTINGS["calls"] < 8 else 0.5)


def by_list(x):
    SEEN.append(len(x))
    return x / len(SEEN)


def reset():
    global LEVEL
    LEVEL = SETTINGS["calls"] = 0
    SEEN.clear()
    fixed_noise.cache_clear()
    random.seed(0)
    np.random.seed(0)


def reseeding(x):
    torch.manual_seed(3)
    return x + torch.rand_like(x)


def forking(x):
    with torch.random.fork_rng([]):
        return x + torch.rand_like(x)


class ThroughNumpy(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.clone()

    @staticmethod
    def backward(context, slope):
        return slope / (1 + max(slope.flatten().tolist()))


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class WarmingUp(nn.Module):
    steps = 0

    def forward(self, x):
        if self.training:
            self.steps += 1
        return x * min(1, (1 + self.steps) / 5)


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.counter = itertools.count(1)

    def forward(self, x):
        return x / next(self.counter)


class Constraining(nn.Linear):
    def forward(self, x):
        self.bias.data = self.bias.data.clamp(-0.1, 0.1)
        return super().forward(x)


class Jittering:
    def __init__(self):
        self.scale = random.uniform(0.5, 1)


@functools.cache
def fixed_noise(rows):
    return torch.randn(rows, WIDTH)


def hooked():
    layer = nn.Identity()
    layer.register_forward_hook(lambda _module, _inputs, outputs: by_list(outputs))
    return layer


TREACHEROUS = {
    "branch": (lambda: Applying(lambda x: x if x[0, 0] > 0 else -x), "reads a tensor's value"),
    "item": (lambda: Applying(lambda x: x / x.abs().max().item()), "reads a tensor's value"),
    "tolist": (lambda: Applying(lambda x: x * x.tolist()[0][0]), "tolist"),
    "numpy": (lambda: Applying(lambda x: x - float(np.mean(x.detach().numpy()))), "numpy"),
    "list of tensors": (lambda: Applying(lambda x: x * torch.tensor([x.detach()[0, 0]])), "tensor"),
    "mask": (lambda: Applying(lambda x: x - x[x > 0].sum() / 99), "index"),
    "equal": (lambda: Applying(lambda x: x * torch.equal(x, x)), "reads a tensor's value"),
    "backward": (lambda: Applying(ThroughNumpy.apply), "tolist"),
    "global": (lambda: Applying(by_global), "changes Python objects"),
    "dictionary": (lambda: Applying(by_dictionary), "changes Python objects"),
    "hook": (hooked, "changes Python objects"),
    "attribute": (WarmingUp, "changes Python objects"),
    "iterator": (Counting, "count"),
    "python's random": (lambda: Applying(lambda x: x * random.random()), "random"),
    "numpy's random": (lambda: Applying(lambda x: x * np.random.rand()), "RandomState"),
    "clock": (lambda: Applying(lambda x: x * (time.time() > 0)), "time"),
    "reseeding": (lambda: Applying(reseeding), "random numbers"),
    "forking": (lambda: Applying(forking), "random numbers"),
    "old constructor": (
        lambda: Applying(lambda x: x - torch.Tensor([x.detach().mean()])),
        "reads a tensor's value",
    ),
    "new": (lambda: Applying(lambda x: x - x.new([x.detach().mean()])), "new"),
    "constructor": (lambda: Applying(lambda x: x * Jittering().scale), "random"),
    "cache": (lambda: Applying(lambda x: x + fixed_noise(len(x))), "fixed_noise"),
    "new data": (lambda: Constraining(WIDTH, WIDTH), "__set__"),
}
ONLY_ON_THE_CPU = {"numpy", "list of tensors", "old constructor", "cache", "forking"}


@pytest.mark.parametrize("kind", TREACHEROUS)
@pytest.mark.slow
def test_what_a_tape_would_miss_stays_eager(kind):
    build, cause = TREACHEROUS[kind]
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), build(), nn.Linear(WIDTH, 1))
    assert cause in both_ways(model, "sgd", reset=reset)


@pytest.mark.cuda
@pytest.mark.parametrize("kind", sorted(TREACHEROUS.keys() - ONLY_ON_THE_CPU))
def test_what_a_cuda_graph_would_miss_stays_eager(kind):
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), TREACHEROUS[kind][0](), nn.Linear(WIDTH, 1))
    assert both_ways(model, "sgd", reset=reset, device="cuda")


@pytest.mark.parametrize("loss", ["huber_loss", "binary_cross_entropy", "mse_loss"])
def test_a_loss_inside_a_module(loss):
    function = getattr(nn.functional, loss)
    inner = Applying(lambda x: x * function(x.sigmoid(), x.detach().cos().sigmoid()))
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), inner, nn.Linear(WIDTH, 1))
    assert both_ways(model, "adam") is None


def test_a_pruned_layer_trains_by_its_jacobian():
    x, y = regression(40, WIDTH)
    losses = []
    for engine in ("eager", "replay"):
        torch.manual_seed(0)
        layer = prune.l1_unstructured(nn.Linear(WIDTH, 3).double(), "weight", 0.3)
        model = nn.Sequential(layer, nn.Tanh(), nn.Linear(3, 1).double())
        losses.append(train(model, x, y, "lm", stop=Stop(max_epochs=2), engine=engine).loss)
    assert losses[0] == pytest.approx(losses[1])


class Options(dict):
    pass


@dataclasses.dataclass(slots=True)
class Slotted:
    scale: float = 0.0


def given_scale(holder, scale):
    holder.scale = scale
    return holder


@pytest.mark.parametrize(
    "holding",
    [
        lambda scale: given_scale(torch.zeros(1), scale),
        lambda scale: given_scale(Options(), scale),
        lambda scale: given_scale(ModuleType("settings"), scale),
        Slotted,
        namedtuple("Named", "scale"),
    ],
)
def test_modules_that_differ_deep_inside_share_no_tape(holding):
    def scaling(holder):
        return nn.Sequential(Applying(lambda x: x * holder.scale), nn.Linear(WIDTH, 1))

    assert [both_ways(scaling(holding(scale)), "sgd") for scale in (1.0, 3.0)] == [None, None]


def test_what_no_call_reaches_keeps_nothing_eager():
    class Cluttered(nn.Linear):
        def save(self, path):
            print(json.dumps(self.table.tolist()), time.time(), path)

    model = Cluttered(WIDTH, 1)
    model.table, model.counter = np.zeros(3), itertools.count()
    assert both_ways(nn.Sequential(nn.GELU(), model), "sgd") is None


def test_a_result_that_torch_resizes_stays_eager(replay):
    def total(x, scratch):
        return torch.mul(x, 2, out=scratch).sum()

    assert replay(total, torch.ones(3), torch.empty(0)) == 6
    assert "resizes" in replay.refusal


def test_numpy_on_constants_is_replayed():
    scaled = Applying(lambda x: x * np.pi / np.sqrt(np.prod(x.shape[1:])))
    assert both_ways(nn.Sequential(nn.Linear(WIDTH, 2), scaled, nn.Linear(2, 1)), "sgd") is None


def test_a_function_cannot_catch_its_refusal():
    def catching(x):
        try:
            return x / x.abs().max().item()
        except Exception:
            return x

    assert both_ways(nn.Sequential(Applying(catching), nn.Linear(WIDTH, 1)), "sgd")


class Tempered(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers, self.temperature = perceptron([WIDTH, 4, 1]), 1.0
        self.shift, self.notes = torch.zeros(1), object()

    def forward(self, x):
        return self.layers(x / self.temperature) + self.shift

    def describe(self):
        print(time.time())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda model, epoch: None, None),
        (lambda model, epoch: model.shift.add_(0.1), None),
        (lambda model, epoch: epoch == 3 and setattr(model, "temperature", 2.0), None),
        (lambda model, epoch: epoch == 3 and setattr(model, "shift", torch.ones(1)), None),
        (lambda model, epoch: epoch == 3 and model.layers.__setitem__(1, nn.ReLU()), None),
        (lambda model, epoch: setattr(model, "temperature", 1 + epoch / 9), "keep changing"),
    ],
)
def test_attributes_that_change_between_calls_are_followed(change, reason):
    def meddling(model):
        class Meddling(Algorithm):
            def epochs(self, objective):
                for epoch in itertools.count():
                    change(model, epoch)
                    objective.evaluate()
                    objective.parameters -= 0.1 * objective.gradient
                    yield objective.value()

        return Meddling()

    found = both_ways(Tempered(), meddling, epochs=8)
    assert found is None if reason is None else reason in found


def test_a_copy_of_a_module_shares_its_tapes_unless_an_attribute_differs(monkeypatch):
    recordings, real = [], backend.record
    monkeypatch.setattr(backend, "record", lambda *given: recordings.append(0) or real(*given))
    model, counts = Tempered(), []
    for temperature in (3.0, 3.0, 4.0):
        model.temperature, model.shift = temperature, torch.randn(1)
        recordings.clear()
        assert both_ways(model, "cg") is None
        counts.append(len(recordings))
    assert counts[1] == 0 < counts[2]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_recurrent_layers(kind, dtype):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = kind(2, 3, batch_first=True, dtype=dtype)

        def forward(self, x):
            return self.cell(x.view(-1, 2, 2))[0].sum((1, 2))

    model, (x, y) = Recurrent(), regression(dtype=dtype)
    settings = {"stop": Stop(max_epochs=2), "seed": 0}
    losses = [
        train(deepcopy(model), x, y, "sgd", engine=e, **settings).loss for e in ("eager", "replay")
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_a_token_out_of_range_is_an_error_and_no_crash():
    model = nn.Sequential(nn.Embedding(5, 1), nn.Flatten())
    tokens = torch.arange(90)[:, None] % 5
    tokens[-1] = 10**9
    with pytest.raises(IndexError):
        train(model, tokens, torch.ones(90, 1), "sgd", engine="replay")


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x.T.contiguous().T,
        lambda x: x.repeat(2, 2)[:600:2, :4],
        lambda x: x[:1].expand_as(x),
    ],
)
@pytest.mark.parametrize("algorithm", ["sgd", "lbfgs", "lm"])
def test_rows_in_any_layout(layout, algorithm, monkeypatch):
    monkeypatch.setattr("harness.objective.perceptron.network._CHUNK_ELEMENTS", 64)
    model, (x, y) = perceptron([4, 3, 2]), regression(300, outputs=2)
    x, settings = layout(x), {"stop": Stop(max_epochs=2), "seed": 0}
    expected = train(deepcopy(model), x.contiguous(), y, algorithm, engine="eager", **settings)
    replayed = train(model, x, y, algorithm, engine="replay", **settings)
    assert (replayed.eager_reason, replayed.loss) == (None, pytest.approx(expected.loss, rel=1e-9))
