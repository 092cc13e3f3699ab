"""The interpreter is compiled once, without a C compiler, wherever the package lies."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

PROGRAM = """
import torch, harness
torch.manual_seed(0)
x, network = torch.randn(300, 3), torch.nn.Linear(3, 1)
training = harness.train(network, x, x[:, :1].sin(), "adam", stop=harness.Stop(max_epochs=9))
assert training.eager_reason is None
print("loss", training.loss.hex(), harness.__file__)
"""


@pytest.mark.slow
def test_a_package_that_cannot_be_written_to_caches_in_the_users_folder(tmp_path):
    site = tmp_path / "site"
    shutil.copytree(
        ROOT / "harness", site / "harness", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the cache folder's place stops root too, as permissions would not.
    (site / "harness/replay/native/__pycache__").touch()
    environment = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "PATH": ""}
    environment |= {"PYTHONPATH": str(site), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM], env=environment, cwd=tmp_path, text=True
        )
        for _ in range(2)
    )
    assert "data saved" in first and "data saved" not in second and "data loaded" in second
    assert str(site) in first.splitlines()[-1] == second.splitlines()[-1]
