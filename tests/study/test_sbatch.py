"""What Slurm is asked for, where one node without GPUs cannot show it."""

import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from harness import InputError
from harness.records.ledger import Ledger
from harness.records.run import Outcome, Run, Status
from harness.settings.study import Settings
from harness.study.plans.planning import plan_of
from harness.study.progress import Progress
from harness.study.runners import sbatch, slurm, tasks


def settings_for(device="cpu", **cluster):
    return Settings.of({"device": device, "cluster": {"name": "slurm", **cluster}})


@pytest.mark.parametrize(
    ("own", "ours"),
    [
        ({}, 1),
        ({"gres": "gpu:a100:1"}, None),
        ({"gpus-per-task": 1}, None),
        ({"gres": "tmp:9G"}, 1),
    ],
)
def test_a_gpu_is_asked_for_once(own, ours):
    settings = settings_for("cuda", sbatch=own)
    assert sbatch.sbatch_options(settings, settings.cluster).get("gpus_per_node") == ours


def test_a_job_on_another_cluster_is_looked_for_there(monkeypatch):
    def squeue(words, **_):
        jobs = "7\n7\n" * ("--clusters=far" in words and "--jobs=7" in words)
        return subprocess.CompletedProcess(words, 0, f"CLUSTER: far\n{jobs}", "")

    monkeypatch.setattr(subprocess, "run", squeue)
    assert [sbatch.is_queued(job, {"clusters": "far"}) for job in "78"] == [True, False]


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """Its jobs end at once, and its clock moves only as it sleeps."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(slurm, "time", clock)
    monkeypatch.setattr(slurm, "submit", lambda *_: "7")
    monkeypatch.setattr(slurm, "is_queued", lambda *_: False)
    settings = settings_for("cuda:1")
    plan = plan_of(Settings.of({"dataset": "iris"}))
    plan = replace(plan, settings=plan.settings.changed(device=settings.device))
    return slurm.SlurmRunner(plan, settings.cluster, {}, tmp_path, Progress(False))


def test_results_that_a_file_system_shows_a_minute_late_are_waited_for(runner, tmp_path):
    sleep = slurm.time.sleep

    def show_late(seconds):
        sleep(seconds)
        if slurm.time.now >= 55:
            Ledger(tmp_path, ["lm"], "").add(Outcome.untrained(Run("lm", 0, Status.OK)))

    slurm.time.sleep = show_late
    assert len(list(runner.outcomes([(0, "lm")], Ledger(tmp_path, ["lm"], ""), None))) == 1
    assert tasks._unpacked(tmp_path)[0].settings.device == "cuda"  # Slurm numbers its GPUs from 0


def test_results_that_never_come_are_an_error(runner, tmp_path):
    with pytest.raises(InputError, match="job 7 ended with 1 repeats unfinished"):
        list(runner.outcomes([(0, "lm")], Ledger(tmp_path, ["lm"], ""), None))
