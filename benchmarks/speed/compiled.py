"""The cost of one step: ours, compiled JAX's as the floor, and TorchInductor's on our source."""

import os
from collections.abc import Callable, Iterator
from tempfile import TemporaryDirectory
from time import perf_counter
from timeit import repeat
from unittest.mock import patch

import jax
import optax
import torch
from cases import Case, Shape
from jax import numpy as jnp
from jax_peers import adam_or_sgd_epoch, mean_squared_error, weights_of
from torch.fx.experimental.proxy_tensor import make_fx

from harness import Loss, Regularization, Stop, train
from harness.algorithms.adam import Adam
from harness.objective.chunks import Batch, Rows
from harness.objective.losses import ErrorTerm
from harness.objective.network import Mode
from harness.objective.objective import Objective
from harness.objective.program import Program, numpy_like_torch
from harness.objective.stack import Stack
from harness.training.train import network_of

CASE = Case(Shape(1024, (10, 20, 1)), 0)
STEPS = 1024 // 32
BLOCK = 8


def timed(call: Callable[[], object], steps: int = 1) -> tuple[float, float]:
    """Seconds a step once warm, and the first call's seconds."""
    started = perf_counter()
    call()
    first = perf_counter() - started
    return min(repeat(call, number=10, repeat=5)) / 10 / steps, first


def our_adam() -> tuple[float, float]:
    stop = Stop(max_epochs=100)
    return timed(lambda: train(CASE.model(), CASE.x, CASE.y, "adam", stop=stop), 100 * STEPS)


def as_one_graph(program: Program) -> Callable[[], object]:
    """A program's calls as one function of its buffers, compiled with a C++ wrapper."""
    calls = [
        (call.func, call.args, call.keywords["out"])
        if call.keywords
        else (torch.clone, call.args, call.func.__self__)
        for call in program._calls
    ]
    places = {}
    for tensor in (each for _, operands, out in calls for each in (*operands, out)):
        storage = tensor.untyped_storage()
        places.setdefault(storage.data_ptr(), tensor.new_empty(0).set_(storage))

    def traced(*buffers: torch.Tensor) -> None:
        by_address = dict(zip(places, buffers, strict=True))

        def view(tensor: torch.Tensor) -> torch.Tensor:
            buffer = by_address[tensor.untyped_storage().data_ptr()]
            return buffer.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

        for operation, operands, out in calls:
            view(out).copy_(operation(*map(view, operands)))

    buffers = list(places.values())
    graph = make_fx(traced)(*buffers)
    compiled = torch.compile(graph, fullgraph=True, options={"cpp_wrapper": True})
    return lambda: compiled(*buffers)


@torch.no_grad()
def inductor_adam() -> tuple[float, float]:
    """Our own program for a block of steps, traced and compiled with an empty cache.

    Shuffling and the bias correction are left out, which flatters it.
    """
    network = network_of(CASE.model(), CASE.x, autograd=False)
    batch = Batch(network, ErrorTerm(Loss(name="mse"), CASE.y), 32, 1 / 32)
    step, update, block = (Program(use_numpy=False) for _ in range(3))
    with patch.object(Stack, "program", lambda _: Program(use_numpy=False)):
        batch.gradient(step, Mode.MINI_BATCH)
    Adam().update(update, network.parameters, network.gradient)
    update._calls.pop(0)()
    for start in range(0, 32 * BLOCK, 32):
        batch.load(block, Rows(CASE.x, CASE.y), start)
        block.include(step)
        block.include(update)
    with TemporaryDirectory() as cache, patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=cache):
        return timed(as_one_graph(block), BLOCK)


def steps() -> Iterator[tuple[str, str, float, float]]:
    name = "Adam, batch 32"
    yield name, "trainpick", our_adam()[0], 0.0
    with patch.object(Stack, "program", lambda _: Program(use_numpy=False)):
        yield name, "the same program on torch's kernels", our_adam()[0], 0.0
    yield name, "the same program under TorchInductor", *inductor_adam()

    weights, x, y = weights_of(CASE.model()), jnp.asarray(CASE.x), jnp.asarray(CASE.y)
    epoch, state = adam_or_sgd_epoch("adam"), optax.adam(1e-3).init(weights)
    order = torch.randperm(len(x)).numpy()
    run = lambda: jax.block_until_ready(epoch(weights, state, 1e-3, x, y, order))  # noqa: E731
    yield name, "JAX and Optax, an epoch compiled whole", *timed(run, STEPS)

    name = "loss and gradient, 1,024 rows"
    with torch.no_grad(), numpy_like_torch():
        network = network_of(CASE.model(), CASE.x, autograd=False)
        objective = Objective(
            network, CASE.x, CASE.y, Loss(name="mse"), Regularization(name="none")
        )
        yield name, "trainpick", timed(objective.evaluate)[0], 0.0
    both = jax.jit(jax.value_and_grad(mean_squared_error))
    yield name, "JAX, compiled", *timed(lambda: jax.block_until_ready(both(weights, x, y)))
