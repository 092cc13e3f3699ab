"""What this process may use, on machines unlike this one."""

import psutil
import pytest

from harness.common import machine


@pytest.mark.parametrize(
    ("cores", "threads", "allowed", "usable"),
    [(14, 20, 20, 14), (8, 16, 4, 2), (4, 4, 4, 4), (None, 6, 1, 1)],
)
def test_cores_are_physical_ones(cores, threads, allowed, usable, monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical=True: threads if logical else cores)
    monkeypatch.setattr("loky.cpu_count", lambda: allowed)
    assert machine.usable_cores() == usable


@pytest.mark.parametrize(
    ("membership", "root", "name", "none"),
    [
        ("0::", "", "memory.max", "max"),
        ("3:cpu:/x\n4:memory:", "memory", "memory.limit_in_bytes", 2**63),
    ],
)
def test_a_limit_on_any_control_group_above_counts(
    membership, root, name, none, tmp_path, monkeypatch
):
    (step := tmp_path / root / "slurm/job_7/step_0").mkdir(parents=True)
    (step / name).write_text(f"{none}\n")
    (step.parent / name).write_text("12345678\n")
    (tmp_path / "self").write_text(f"{membership}/slurm/job_7/step_0\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "self")
    assert machine.usable_memory() == 12345678


def test_slurms_memory_for_each_cpu_counts(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "10")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "3")
    assert machine.usable_memory() == 30 * 2**20
