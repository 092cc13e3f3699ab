"""Workers: how they start, and that no way of ending a study loses a run or leaves a process."""

import os
import random
import signal
import subprocess
import sys
import time

import psutil
import pytest

from harness import load_study
from support.slurm import wait_for
from support.studies import COMMAND, ENVIRONMENT, repeatable, trainpick

pytestmark = pytest.mark.slow


def test_kills_at_random_moments_change_no_result(tmp_path):
    study = ["run", "dataset=friedman", "repeats=12", "stop.max_epochs=60", "--out"]
    assert trainpick(*study, "calm", cwd=tmp_path).returncode == 0
    moments, folder, stored = random.Random(0), tmp_path / "stormy", {}
    for blow in ("interrupt", "kill parent", "kill all", "kill worker"):
        process = subprocess.Popen(
            [*COMMAND, *study, folder],
            env=ENVIRONMENT,
            start_new_session=True,
            stderr=subprocess.PIPE,
            text=True,
        )
        goal = len(stored) + moments.randint(1, 8)
        while len(list(folder.glob("runs/*/*.safetensors"))) < goal:
            assert process.poll() is None, process.stderr.read()
            time.sleep(moments.uniform(0, 0.01))
        children = psutil.Process(process.pid).children()
        workers = [child for child in children if "--process-name" in child.cmdline()]
        if blow == "kill worker":
            workers[0].kill()
        elif blow == "kill parent":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT if blow == "interrupt" else signal.SIGKILL)
        errors = process.communicate(timeout=120)[1]  # ends only when no worker is left either
        assert process.returncode == {"interrupt": 130, "kill worker": 0}.get(blow, -9), errors
        assert "Traceback" not in errors
        now = {path: path.read_bytes() for path in folder.glob("runs/*/*.safetensors")}
        assert stored.items() <= now.items()
        stored = now
    assert repeatable(load_study(folder).runs) == repeatable(load_study(tmp_path / "calm").runs)


def test_a_busy_worker_ends_with_its_killed_parent(tmp_path):
    gate = tmp_path / "never"
    words = ["algorithms=[waiting]", "algorithm.waiting._target_=support.contestants.Waiting"]
    words += [f"algorithm.waiting.gate={gate}", "dataset=sine", "repeats=1"]
    with subprocess.Popen([*COMMAND, "run", *words], cwd=tmp_path, env=ENVIRONMENT) as process:
        try:
            wait_for(gate.with_suffix(".reached").exists)
            children = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.kill()
    assert children
    try:
        wait_for(lambda: not any(map(is_alive, children)), seconds=30)
    finally:
        gate.touch()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_workers_load_no_pandas_and_their_prints_stay_out_of_the_results(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import sys\n"
        "def heavy(network, x, y):\n"
        "    print('chatter', flush=True)\n"
        "    return len({'pandas', 'hydra', 'sklearn'} & set(sys.modules))\n"
    )
    words = ["dataset=sine", "repeats=1", "algorithms=[gd]", "measures.heavy=mine.heavy"]
    done = trainpick("run", *words, "stop.max_epochs=3", "--out", "study", cwd=tmp_path)
    assert ("chatter" in done.stdout, "chatter" in done.stderr) == (False, True)
    assert load_study(tmp_path / "study").runs["heavy"].tolist() == [0]


def test_a_study_runs_inside_the_callers_own_pools(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, joblib\n"
        "def pick(seed):\n"
        "    from harness import compare\n"
        "    return compare(dataset='sine', algorithms=['gd'], repeats=1, seed=seed).pick\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(*pool.map(pick, [0]), *joblib.Parallel(2)([joblib.delayed(pick)(1)]))\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "gd gd\n", done.stderr
