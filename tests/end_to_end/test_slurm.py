"""Studies on a real Slurm."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import load_model, load_study
from support import studies
from support.slurm import PROGRAMS, one_node_cluster, wait_for
from support.studies import houses, repeatable, trainpick

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slurm")]
STUDY = ["run", "dataset=wine", "repeats=3", "stop.max_epochs=20", "folds=2"]


@pytest.fixture(scope="module")
def cluster():
    usable = all(map(shutil.which, PROGRAMS)) and os.geteuid() == 0
    # The daemons listen on the host name's address, which must not be a public one.
    usable = usable and socket.gethostbyname(socket.gethostname()).startswith("127.")
    if not usable:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs Slurm, munge, root, and a host name that stands for the loopback address"
        )
    # pytest's own folders have paths too long for a socket.
    with tempfile.TemporaryDirectory() as folder, one_node_cluster(Path(folder)) as variables:
        studies.ENVIRONMENT.update(variables)
        yield (
            lambda *words: (
                subprocess.run(
                    words, env=studies.ENVIRONMENT, capture_output=True, text=True, check=True
                ).stdout
            )
        )
        del studies.ENVIRONMENT["SLURM_CONF"]


def test_submit_leave_requeue_and_collect_gives_the_local_results(cluster, tmp_path):
    gate = tmp_path / "gate"
    study = [*STUDY, "algorithms=[lm,adam,waiting]", f"algorithm.waiting.gate={gate}"]
    study.append("algorithm.waiting._target_=support.contestants.Waiting")
    on_slurm = [*study, "cluster=slurm", "cluster.max_parallel=1", "--out", "remote"]
    submitted = trainpick(*on_slurm, "cluster.wait=false", cwd=tmp_path)
    assert "To collect the results: trainpick run remote" in submitted.stdout, submitted.stderr

    wait_for(gate.with_suffix(".reached").exists)
    finished = {path: path.read_bytes() for path in tmp_path.glob("remote/runs/0/*.safetensors")}
    assert len(finished) == 2
    assert "3 repeats to do" in trainpick("run", "remote", cwd=tmp_path).stdout
    (task,) = cluster("squeue", "-h", "-t", "running", "-o", "%i").split()
    # Slurm's warning before the time limit; scancel would go on signalling the requeued task.
    os.kill(int(wait_for(gate.with_suffix(".reached").read_text)), signal.SIGUSR2)
    wait_for(lambda: "Restarts=1" in cluster("scontrol", "show", "job", task))
    gate.touch()

    collected = trainpick(*on_slurm, cwd=tmp_path)
    assert collected.returncode == 0, collected.stderr
    assert "Submitted" not in collected.stderr
    assert all(path.read_bytes() == content for path, content in finished.items())
    assert trainpick(*study, "--out", "local", cwd=tmp_path).returncode == 0
    remote, local = (load_study(tmp_path / name).runs for name in ("remote", "local"))
    assert repeatable(remote) == repeatable(local)
    assert (remote["node"] != "").all()
    assert load_model(tmp_path / "remote").card["rows"] == 178
    assert not (tmp_path / "remote/cluster/model").exists()


def test_the_users_options_replace_ours_and_nothing_is_inherited_from_a_job(cluster, tmp_path):
    houses().to_csv(tmp_path / "houses.csv", index=False)
    study = ["run", "houses.csv", "repeats=3", "algorithms=[lm]", "folds=2", "--out", "study"]
    study += ["cluster=slurm", "cluster.max_tasks=1", "cluster.sbatch.exclusive=false"]
    study += ["cluster.sbatch.mem-per-cpu=2000M", "cluster.wait=false"]
    study += ["measures.inherited=support.contestants.inherited"]
    # From a job that has its memory by the node, and is bound to the second CPU.
    outer = [
        "srun",
        "--mem=3000M",
        "--cpus-per-task=2",
        "--cpu-bind=map_cpu:1",
        f"--chdir={tmp_path}",
    ]
    assert "3 repeats to do" in cluster(*outer, *studies.COMMAND, *study)
    job = json.loads((tmp_path / "study/cluster/job.json").read_text())["runs"]
    shown = cluster("scontrol", "show", "job", job)
    assert shown.count("JobName=") == 1 and "MinMemoryCPU=2000M" in shown
    assert "OverSubscribe=NO" not in shown
    wait_for(lambda: not cluster("squeue", "-h"))
    collected = trainpick("run", "study", cwd=tmp_path)
    assert "The saved model" in collected.stdout and "Submitted" not in collected.stderr
    assert load_study(tmp_path / "study").runs["inherited"].tolist() == [0, 0, 0]


def test_a_problem_of_ones_own_gives_the_local_results(cluster, tmp_path):
    study = ["run", "problem._target_=support.problems.decay", "algorithms=[lm,adam]", "repeats=2"]
    study.append("stop.max_epochs=20")
    for name, where in {"remote": "slurm", "local": "local"}.items():
        done = trainpick(*study, f"cluster={where}", "--out", name, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    remote, local = (load_study(tmp_path / name) for name in ("remote", "local"))
    assert repeatable(remote.runs) == repeatable(local.runs)
    assert (remote.runs["node"] != "").all()
    assert remote.card["targets"] == local.card["targets"]


def test_a_refusal_by_slurm_is_one_line(cluster, tmp_path):
    done = trainpick(*STUDY, "cluster=slurm", "cluster.partition=nowhere", cwd=tmp_path)
    assert done.returncode == 2
    assert "invalid partition" in done.stderr.lower().splitlines()[-1]


def test_a_sweep_through_hydras_slurm_launcher(cluster, tmp_path):
    words = [*STUDY, "algorithms=[lm,gd]", "-m", "seed=1,2", "hydra/launcher=submitit_slurm"]
    done = trainpick(*words, "--out", "sweep", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [load_study(tmp_path / f"sweep/seed={n}").settings.seed for n in (1, 2)] == [1, 2]
