"""A study in the caller's process neither depends on torch's global state nor changes it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from harness import Stop, train
from support import contestants
from support.networks import perceptron, regression
from support.studies import quick, repeatable

pytestmark = pytest.mark.slow


@contextmanager
def setting(read, write, value):
    before = read()
    write(value)
    try:
        yield
        assert read() == value
    finally:
        write(before)


STATES = {
    "float64": lambda: setting(torch.get_default_dtype, torch.set_default_dtype, torch.float64),
    "threads": lambda: setting(torch.get_num_threads, torch.set_num_threads, 2),
    "bfloat16 products": lambda: setting(
        torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "medium"
    ),
    "meta device": lambda: torch.device("meta"),
    "no grad": torch.no_grad,
    "inference": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
}


@pytest.mark.parametrize("network", [{}, {"model": contestants.Residual}], ids=["plain", "own"])
@pytest.mark.parametrize("state", STATES)
def test_the_callers_state_neither_matters_nor_changes(state, network):
    settings = {"repeats": 1, "algorithms": ["lbfgs", "adam"], **network}
    expected, random_state = repeatable(quick(**settings).runs), torch.get_rng_state()
    with STATES[state]():
        study = quick(**settings)
    assert repeatable(study.runs) == expected
    assert torch.equal(torch.get_rng_state(), random_state)


@pytest.mark.slow
def test_studies_in_threads_give_what_they_give_alone():
    def study(seed):
        return repeatable(quick(seed=seed, model=contestants.Residual).runs)

    alone = list(map(study, range(3)))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = [each["num_threads"] for each in threadpool_info()]
        assert list(pool.map(study, range(3))) == alone
        assert [each["num_threads"] for each in threadpool_info()] == before


def test_trainings_in_threads_give_what_they_give_alone():
    x, y = regression(300)

    def loss(case):
        return train(case[1], x, y, case[0], stop=Stop(max_epochs=30), seed=0).loss

    def cases():
        torch.manual_seed(0)
        return [(name, perceptron([4, 11 + n, 1])) for n in (0, 2) for name in ("adam", "lm", "cg")]

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(loss, cases()))
    assert together == list(map(loss, cases()))
