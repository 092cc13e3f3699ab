"""Each operation against eager torch, on generated shapes, strides and values."""

from random import Random

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from harness.replay import each
from harness.replay.native.decompositions import decomposition_of
from harness.replay.native.instructions import TorchCall
from harness.replay.native.lowering import lower
from harness.replay.recording import record

aten = torch.ops.aten
SPECIAL = [0.0, -0.0, 1.0, -1.0, float("nan"), float("inf"), -float("inf"), 1e-30, 30.0, -30.0]


def strided(random, shape, dtype, special=False):
    """Random values in some layout: permuted, with gaps, and off the start of their memory."""
    order = random.sample(range(len(shape)), len(shape))
    steps = [random.choice([1, 1, 1, 2]) for _ in shape]
    padded = [shape[axis] * steps[axis] + random.choice([0, 0, 1]) for axis in order]
    whole = torch.randn(padded, dtype=dtype)
    if special:
        rare = torch.tensor(SPECIAL, dtype=dtype)[torch.randint(len(SPECIAL), padded)]
        whole = torch.where(torch.rand(padded) < 0.15, rare, whole)
    whole = whole.permute([order.index(axis) for axis in range(len(shape))])
    spans = zip(whole.shape, shape, steps, strict=True)
    return whole[tuple(slice(full - size * step, None, step) for full, size, step in spans)]


def some_shape(random, least=0):
    sizes = [1, 2, 3, 5, 16, 17, 33]
    return [random.choice(sizes[: 4 + 3 * (n < 2)]) for n in range(random.randint(least, 4))]


def broadcastable(random, shape):
    kept = shape[random.randint(0, len(shape)) :] if random.random() < 0.3 else shape
    return [1 if random.random() < 0.2 else size for size in kept]


def twin(tensor):
    """A copy in the same layout."""
    storage = tensor.untyped_storage().clone()
    return tensor.new_empty(0).set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())


def assert_replays_alike(replay, function, *tensors):
    """Twice, since a second call meets what the first one left in the work space."""
    expected_tensors, replayed_tensors = ([*map(twin, tensors)] for _ in range(2))
    out = torch.empty_like(function(*map(twin, tensors)))

    def into(out, *tensors):
        out.copy_(function(*tensors))

    call = replay.bind(into, out, *replayed_tensors)
    for _ in range(2):
        expected = function(*expected_tensors)
        call()
        precision = 3e-5 if any(each.dtype is torch.float32 for each in tensors) else 1e-12
        close = {"rtol": precision, "atol": precision, "equal_nan": True}
        assert_close(out, expected, **close)
        # Whole storages, so that a write outside a view shows.
        for ours, theirs in zip(replayed_tensors, expected_tensors, strict=True):
            wholes = (each.new_empty(0).set_(each.untyped_storage()) for each in (ours, theirs))
            assert_close(*wholes, **close)
    assert replay.refusal is None


UNARY = {
    **{name: getattr(torch, name) for name in ("abs", "neg", "sqrt", "rsqrt", "reciprocal")},
    **{name: getattr(torch, name) for name in ("exp", "expm1", "log", "log1p", "sin", "cos")},
    **{name: getattr(torch, name) for name in ("tanh", "atan", "sigmoid", "relu", "sign", "sgn")},
    **{name: getattr(functional, name) for name in ("silu", "elu", "selu", "softplus", "gelu")},
    **{name: getattr(functional, name) for name in ("leaky_relu", "hardtanh", "softsign")},
    **{f"power {p}": lambda a, p=p: a**p for p in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.5, 4)},
    "power of a number": lambda a: 2**a,
    "numbers": lambda a: 3 - (a * 2 + 1) / 7,
    "clamp": lambda a: a.clamp(-0.5, 0.3) + a.clamp_min(0) + a.clamp_max(0.1),
    "casts": lambda a: a.double().float().to(a.dtype) + (a > 0) + (a <= 0).to(a.dtype),
    "filled": lambda a: torch.zeros_like(a) + a.new_ones(a.shape) * a.new_full((), 2.5),
    "in place": lambda a: a.mul_(0.5).tanh_().add_(a),
    "cleared": lambda a: a.clone().zero_() + a.fill_(2),
    "rounded": lambda a: torch.div(a, 0.3, rounding_mode="floor"),
    "literal": lambda a: a * torch.tensor(1.5),
}
TERNARY = {
    "add": lambda a, b, c: torch.add(a, b, alpha=0.3) - c,
    "rsub": lambda a, b, c: torch.rsub(a, b, alpha=2),
    "multiply": lambda a, b, c: a * b / c,
    "addcmul": lambda a, b, c: torch.addcmul(a, b, c, value=-2),
    "addcdiv": lambda a, b, c: a.addcdiv_(b, c, value=0.5),
    "lerp": lambda a, b, c: a.nan_to_num(0, 1, 1).lerp(b.nan_to_num(0, 1, 1), c.sigmoid()),
    "extremes": lambda a, b, c: torch.maximum(a, b).minimum(c),
    "clamp": lambda a, b, c: a.clamp(b, c),
    "power": lambda a, b, c: a.abs() ** b,
    "where": lambda a, b, c: torch.where(a >= b, b, c).masked_fill(a != c, 3).where(a < c, a),
    "equal": lambda a, b, c: (a == b).to(a.dtype),
    "mixed dtypes": lambda a, b, c: a.float() * b.double(),
    "copy": lambda a, b, c: a.copy_(b),
    "out": lambda a, b, c: torch.mul(a, b, out=a),
    "tanh backward": lambda a, b, c: aten.tanh_backward(a, b),
    "sigmoid backward": lambda a, b, c: aten.sigmoid_backward(a, b),
    "threshold backward": lambda a, b, c: aten.threshold_backward(a, b, 0),
    "silu backward": lambda a, b, c: aten.silu_backward(a, b),
    "softplus backward": lambda a, b, c: aten.softplus_backward(a, b, 2, 10),
    "leaky backward": lambda a, b, c: aten.leaky_relu_backward(a, b, 0.1, False),
    "elu backward": lambda a, b, c: aten.elu_backward(a, 0.7, 1.1, 0.9, False, b.nan_to_num()),
    "elu backward by result": lambda a, b, c: aten.elu_backward(a, 0.7, 1, 1, True, b.nan_to_num()),
}
ALONG_AN_AXIS = {
    "sum": lambda a, b, axis: a.sum(axis) + a.sum(),
    "mean": lambda a, b, axis: a.mean(axis, keepdim=True) + a.mean(),
    "sum of two": lambda a, b, axis: a.sum(sorted({axis % a.ndim, 0})),
    "sum of a broadcast": lambda a, b, axis: a.expand(3, *a.shape).sum(0).sum(axis),
    "amax": lambda a, b, axis: a.amax(axis),
    "softmax": lambda a, b, axis: a.softmax(axis).view(-1),
    "log softmax": lambda a, b, axis: a.log_softmax(axis).view(-1),
    "softmax backward": lambda a, b, axis: aten._softmax_backward_data(a, b, axis, a.dtype),
    "log softmax backward": lambda a, b, i: aten._log_softmax_backward_data(a, b, i, a.dtype),
    "cat": lambda a, b, axis: torch.cat([a, b, a], axis),
    "stack": lambda a, b, axis: torch.stack([a, b], axis),
    "select backward": lambda a, b, i: aten.select_backward(a.select(i, 0), a.shape, i, -1),
    "slice backward": lambda a, b, i: aten.slice_backward(a.narrow(i, 0, 1), a.shape, i, 0, 1, 1),
    "gather": lambda a, b, axis: a.index_select(axis, torch.tensor([0, a.shape[axis] - 1, 0])),
    "scatter": lambda a, b, i: a.index_copy_(i, torch.tensor([0]), b.narrow(i, 0, 1)),
    "overlapping": lambda a, b, i: a.narrow(i, 0, 1).add_(a.sum(i, keepdim=True)),
    "reshaped in place": lambda a, b, axis: (a * 2).unsqueeze_(0).transpose_(0, axis) + 1,
    "left to torch": lambda a, b, axis: a.cumsum(axis) + a.flip(axis) + a.max(axis, True)[0],
}


def cases(count=6):
    for seed in range(count):
        torch.manual_seed(seed)
        yield Random(seed), (torch.float32, torch.float64)[seed % 2], seed % 3 > 0


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_tensor(replay, name):
    for random, dtype, special in cases():
        assert_replays_alike(
            replay, UNARY[name], strided(random, some_shape(random), dtype, special)
        )


@pytest.mark.parametrize("name", TERNARY)
def test_functions_of_tensors_that_broadcast(replay, name):
    for random, dtype, special in cases():
        shape = some_shape(random)
        shapes = shape, broadcastable(random, shape), broadcastable(random, shape)
        tensors = (strided(random, each, dtype, special) for each in shapes)
        assert_replays_alike(replay, TERNARY[name], *tensors)


@pytest.mark.parametrize("name", ALONG_AN_AXIS)
def test_functions_along_an_axis(replay, name):
    for random, dtype, special in cases():
        shape = some_shape(random, least=1)
        axis = random.randrange(-len(shape), len(shape))
        tensors = (strided(random, shape, dtype, special and "backward" not in name) for _ in "ab")
        function = ALONG_AN_AXIS[name]
        assert_replays_alike(replay, lambda a, b: function(a, b, axis), *tensors)  # noqa: B023


@pytest.mark.parametrize("seed", range(40))
def test_products(replay, seed):
    random, dtype = Random(seed), (torch.float32, torch.float64)[seed % 2]
    stack, m, k, n = (random.choice([1, 1, 2, 7, 19]) for _ in range(4))
    a, b, c = (strided(random, [stack, *shape], dtype) for shape in ((m, k), (k, n), (m, n)))
    if seed % 5 == 0:
        a = a[:, :1].expand_as(a)
    if seed % 7 == 0:
        b[0, 0, 0] = torch.nan
    for function in (
        lambda a, b, c: a @ b,
        lambda a, b, c: torch.baddbmm(c, a, b, beta=0.5, alpha=2),
        lambda a, b, c: torch.addmm(c[0, 0], a[0], b[0]),
        lambda a, b, c: c[0].addmm_(a[0], b[0], alpha=-1),
        lambda a, b, c: c[0].fill_(torch.nan).addmm_(a[0], b[0], beta=0),
        lambda a, b, c: torch.addmv(c[0, :, 0], a[0], b[0, :, 0], beta=2) + a[0] @ b[0, :, 0],
        lambda a, b, c: a[0, 0] @ b[0, :, 0],
    ):
        assert_replays_alike(replay, function, a, b, c)


@pytest.mark.parametrize("size", [1, 2, 9, 70])
def test_cholesky_and_triangular_solves(replay, size):
    random = Random(size)
    root, right = (strided(random, shape, torch.float64) for shape in ([size, size], [size, 1]))

    def solved(root, right):
        lower = torch.linalg.cholesky_ex(root @ root.T + torch.eye(size)).L
        half = torch.linalg.solve_triangular(lower, right, upper=False)
        return lower + torch.linalg.solve_triangular(lower.T, half, upper=True)

    assert_replays_alike(replay, solved, root, right)
    assert_replays_alike(replay, lambda a: torch.linalg.cholesky_ex(-(a @ a.T)).info, root)


def test_integers_and_embeddings(replay):
    table, index = torch.randn(7, 3), torch.randint(7, (5, 2))
    assert_replays_alike(replay, lambda t, i: functional.embedding(i.T, t), table, index)
    assert_replays_alike(replay, lambda t, i: i.add_(5).remainder_(7) - i * 2, table, index)


@pytest.mark.parametrize("wrong", [-1, 7, 2**40])
def test_an_index_out_of_range_is_an_error_as_in_torch(replay, wrong):
    table, index = torch.randn(7, 3), torch.tensor([1, 2])
    call = replay.bind(lambda t, i: t.index_select(0, i).sum(), table, index)
    assert call() == pytest.approx(table[1:3].sum().item())
    index[1] = wrong
    with pytest.raises(IndexError):
        call()


@pytest.mark.parametrize("length", [8192, 20_001])
@pytest.mark.parametrize("shift", [0, 1])
def test_long_vectors_go_in_tiles_unless_a_tile_would_read_another(replay, length, shift):
    def update(a, b):
        kept = (b.sin() * 2).add_(1)
        a[shift:].mul_(0.5).add_(kept[shift:].abs())
        return a[: length - shift] + b[: length - shift].exp() * kept[0] + kept.sum()

    assert_replays_alike(replay, update, *torch.randn(2, length, dtype=torch.float64))


@pytest.mark.parametrize("with_torch", [False, True])
def test_a_loop_is_recorded_once_and_runs_on_every_slice(replay, with_torch):
    def total(stack, weights):
        before, result = weights * 2, torch.zeros_like(weights)
        for (part,) in each(stack):
            result += (part.erf() if with_torch else part.tanh()).sum(0) * before
        return result

    assert_replays_alike(replay, total, strided(Random(1), [9, 4, 5], torch.float64), torch.ones(5))


@pytest.mark.parametrize("group", [UNARY, TERNARY, ALONG_AN_AXIS])
def test_the_cases_above_run_natively_but_for_those_meant_for_torch(group):
    """Or a rule could be wrong unnoticed, with torch quietly doing its work."""
    x, left = torch.rand(3, 4), set()
    others = [] if group is UNARY else [x, x] if group is TERNARY else [x, 0]
    for function in group.values():
        recording = record(lambda f=function: f(x.clone(), *others).sum(), [], decomposition_of)
        calls = (step for step in lower(recording).steps if isinstance(step, TorchCall))
        left |= {call.operation.overloadpacket.__name__ for call in calls}
    assert left <= {"gelu", "div", "nan_to_num", "cumsum", "flip", "max"}
