"""Asking Slurm for a job, and whether it still has it."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import submitit

from harness.common.errors import InputError
from harness.settings.groups import Slurm
from harness.settings.study import Settings

_SIGNAL_SECONDS = 120
# What says how to reach Slurm, or is the user's default for every job, and so is no inheritance.
_KEPT = ("SBATCH_", "SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")


def sbatch_options(study: Settings, cluster: Slurm) -> dict[str, Any]:
    """The options of every job. The user's own replace ours, and those that exclude them."""
    own = {key.replace("-", "_"): value for key, value in cluster.sbatch.items()}
    named = {key for key, value in own.items() if value is not None and value is not False}
    has_gpus = any(key.startswith("gpus") for key in named) or "gpu" in str(own.get("gres"))
    gpus = int(study.device != "cpu") if cluster.gpus is None else cluster.gpus
    has_memory = bool(named & {"mem_per_cpu", "mem_per_gpu"})
    options = {
        "job_name": "trainpick",
        "partition": cluster.partition,
        "account": cluster.account,
        "cpus_per_task": None if "cpus_per_gpu" in named else study.threads,
        "gpus_per_node": None if has_gpus else gpus or None,
        "mem": None if has_memory or not cluster.memory_gb else f"{cluster.memory_gb * 1024:.0f}M",
        "time": cluster.minutes,
        "requeue": True,
        # A timed run should not share its core with another job's hyperthread.
        "hint": None if named & {"threads_per_core", "ntasks_per_core"} else "nomultithread",
    } | own
    return {
        key: value for key, value in options.items() if value is not None and value is not False
    }


def submit(
    folder: Path,
    cluster: Slurm,
    options: dict[str, Any],
    function: Callable[..., None],
    calls: Sequence[tuple[Any, ...]],
) -> str:
    """A job with a task for each of the `calls`; returns its number. Logs go to `folder`."""
    executor = submitit.SlurmExecutor(folder, max_num_timeout=cluster.max_requeues)
    executor.update_parameters(
        signal_delay_s=_SIGNAL_SECONDS,
        array_parallelism=cluster.max_parallel,
        additional_parameters=options,
    )
    try:
        with _outside_any_job():
            jobs = executor.map_array(function, *zip(*calls, strict=True))
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the job: {' '.join(str(error).split())}") from None
    return jobs[0].job_id.partition("_")[0]


def is_queued(job: str, options: dict[str, Any]) -> bool:
    """submitit would ask sacct, which a cluster without accounting does not answer."""
    elsewhere = [f"--clusters={options['clusters']}"] if "clusters" in options else []
    words = ["squeue", "--noheader", "--format=%F", f"--jobs={job}", *elsewhere]
    answer = subprocess.run(words, capture_output=True, text=True)
    if answer.returncode:
        # A scheduler that cannot be reached for a moment has not lost the job.
        return "Invalid job id" not in answer.stderr
    return job in answer.stdout.split()


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """A job that is submitted from another would inherit its memory and its binding to CPUs."""
    if "SLURM_JOB_ID" not in os.environ:
        yield
        return
    kept = {name: value for name, value in os.environ.items() if name.startswith(_KEPT)}
    with submitit.helpers.clean_env():
        os.environ.update(kept)
        yield
