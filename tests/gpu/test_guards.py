"""What can be shown of the GPU's code without a GPU."""

import subprocess
import sys
from functools import partial

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from harness import Stop, train
from harness.objective.autograd.jacobian import Jacobian
from harness.objective.chunks import in_chunks
from harness.objective.network import room_on
from harness.replay.cuda_graphs import _Graphs
from harness.study.measure.peak_memory import peak_bytes
from support.networks import regression

SWITCHING = """
import torch
from harness.training.precision import tf32_switched
b = torch.backends
def state():
    new = b.cuda.matmul, b.cudnn.conv, b.cudnn.rnn, b.mkldnn.matmul
    found = [each.fp32_precision for each in new]
    for read in (torch.get_float32_matmul_precision, lambda: b.cudnn.allow_tf32):
        try:
            found.append(read())
        except RuntimeError:
            found.append("mixed")
    return found
for callers in ["", "b.cuda.matmul.fp32_precision = 'tf32'", "b.cudnn.allow_tf32 = False",
                "torch.set_float32_matmul_precision('medium')", "b.cuda.matmul.allow_tf32 = False"]:
    exec(callers)
    before = state()
    for is_on in (False, True):
        with tf32_switched(is_on):
            assert b.cuda.matmul.allow_tf32 == b.cudnn.allow_tf32 == is_on
            assert (b.cudnn.conv.fp32_precision == "tf32") == is_on
        assert state() == before, (callers, before, state())
"""


@pytest.mark.slow
def test_the_old_and_new_tf32_switches_agree_and_are_put_back():
    done = subprocess.run([sys.executable, "-c", SWITCHING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_running_out_of_memory_is_no_cue_to_go_row_by_row(monkeypatch):
    def exhausted(self, x):
        if self.vectorizes:
            raise torch.OutOfMemoryError("full")

    monkeypatch.setattr(Jacobian, "outputs_and_jacobian", exhausted)
    with pytest.raises(torch.OutOfMemoryError):
        train(
            nn.Linear(4, 1).double(),
            *regression(),
            "lm",
            objective="autograd",
            stop=Stop(max_epochs=1),
        )


@pytest.mark.parametrize(("free", "room"), [(80 * 2**30, 1024), (3 * 2**30, 256), (2**20, 1)])
def test_chunks_follow_the_gpus_free_memory(free, room, monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, 0))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    assert room_on(torch.device("cuda")) == room


@pytest.mark.parametrize(("backend", "peak"), [("native", 100), ("cudaMallocAsync", 512)])
def test_memory_is_read_from_a_counter_that_the_allocator_keeps(backend, peak, monkeypatch):
    counters = {
        f"{kind}_bytes.all.{when}": 0
        for kind in ("requested", "allocated")
        for when in ("current", "peak")
    }
    grown = {
        "allocated_bytes.all.peak": 512,
        "requested_bytes.all.peak": 100 * (backend == "native"),
    }
    monkeypatch.setattr(torch.cuda, "get_allocator_backend", lambda: backend)
    monkeypatch.setattr(torch.cuda, "memory_stats", lambda device: counters)
    for name in ("synchronize", "reset_peak_memory_stats"):
        monkeypatch.setattr(torch.cuda, name, lambda device: None)
    assert peak_bytes(lambda: counters.update(grown), torch.device("cuda"), False) == peak


class GraphOnTheCpu(TorchDispatchMode):
    """Like a CUDA graph, it repeats its calls on the same memory, and a capture changes nothing."""

    def capture_begin(self, pool, capture_error_mode):
        self.calls = []
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        call = partial(operation, *arguments, **keywords or {})
        result = arguments[0] if operation._schema.is_mutable else call()
        if not operation.is_view:
            self.calls.append((call, result))
        return result

    def replay(self):
        for call, result in self.calls:
            result.copy_(call())


@pytest.mark.parametrize(("rows", "graphs"), [(7, 1), (40, 3), (43, 3)])
def test_a_long_loop_is_one_graph_that_moves_along_its_rows(rows, graphs, monkeypatch):
    monkeypatch.setattr(torch.cuda, "CUDAGraph", GraphOnTheCpu)
    x = torch.zeros(rows, dtype=torch.float64)

    def discounted():
        total = x.new_zeros(())
        for (chunk,) in in_chunks([x], 2):
            total.mul_(0.9).add_(chunk.sum())
        return total

    captured = _Graphs(discounted, None)
    assert len(captured._parts) == graphs
    for _ in range(2):
        x.normal_()
        assert captured.replay() == discounted().item()
