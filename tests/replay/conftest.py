import pytest
import torch

from harness.replay import Replayer
from harness.replay.native import backend


@pytest.fixture
def replay(monkeypatch):
    """A native replayer whose work space starts as NaN, so that reading it unwritten shows."""

    def spoilt(size):
        return torch.full((size,), 255, dtype=torch.uint8).untyped_storage()

    monkeypatch.setattr(backend, "_bytes", spoilt)
    with Replayer.on(torch.device("cpu")) as replayer, torch.no_grad():
        yield replayer
