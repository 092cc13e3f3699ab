"""Checking the settings against the algorithms and the table, and filling in what follows."""

import shutil
from pathlib import Path
from typing import Any

import torch

from harness.algorithms.base import Algorithm
from harness.algorithms.catalog import build
from harness.common.errors import InputError
from harness.common.machine import usable_cores
from harness.data.builtin import load_builtin
from harness.data.split import reserved_columns
from harness.data.table import Table, load_table
from harness.settings.defaults import merged
from harness.settings.loss import Loss
from harness.settings.study import Settings
from harness.study.measure.tuning import candidates

_TASK_OF = {
    **dict.fromkeys(("weighted", "cross_entropy", "balanced"), "classification"),
    "tolerance": "regression",
}


def check_machine(settings: Settings) -> None:
    """Refuse what this machine lacks. A cluster's nodes need not be like it."""
    if settings.cluster.name == "slurm":
        if shutil.which("sbatch") is None:
            raise InputError("cluster=slurm, but there is no sbatch command on this machine")
    elif settings.threads > (cores := usable_cores()):
        raise InputError(f"threads={settings.threads}, but this process has only {cores} cores")
    elif settings.device != "cpu":
        gpus_for(settings.device)


def gpus_for(device: str) -> list[str]:
    """The GPUs that `cuda` or `cuda:N` stands for."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if not gpus or device not in ("cuda", *gpus):
        raise InputError(f"device={device}, but PyTorch finds {', '.join(gpus) or 'no CUDA GPU'}")
    return gpus if device == "cuda" else [device]


def contestants(settings: Settings) -> dict[str, Algorithm]:
    """The contestants. Every definition and every candidate of a search is checked too."""
    definitions = settings.algorithm
    built = {name: build(name, definitions) for name in (*settings.algorithms, *definitions)}
    for name in built:
        for candidate in candidates(name, definitions):
            build(name, merged(definitions, {name: candidate}))
    return {name: built[name] for name in settings.algorithms}


def with_table(settings: Settings, source: Any) -> tuple[Settings, Table]:
    """The table, and the settings with their source and their loss made definite."""
    reserved, weights = reserved_columns(settings.split), settings.sample_weight
    if source is not None or settings.table is not None:
        source = settings.table if source is None else source
        table = load_table(source, settings.target, settings.task, settings.data, reserved, weights)
        path = settings.table and str(Path(settings.table).expanduser().resolve())
        settings = settings.changed(dataset=None, table=path)
    elif settings.dataset is None:
        raise InputError("there is no data: give a table, or a built-in problem with dataset=")
    elif settings.target:
        raise InputError("--target names a column of your own table, but no table is given")
    elif weights is not None:
        raise InputError("sample_weight is for your own data, but none is given")
    else:
        table = load_builtin(settings.dataset, settings.task, settings.data, reserved)
    return with_loss(settings, table.task), table


def with_loss(settings: Settings, task: str) -> Settings:
    """The settings with their loss made definite, and checked against the task."""
    classifies = task == "classification"
    if settings.loss.name == "auto":
        if settings.loss.weights and not classifies:
            raise InputError(
                "loss.weights is for classification, but this is regression (see task=)"
            )
        name = "cross_entropy" if classifies else "mse"
        settings = settings.changed(loss=Loss(name=name, weights=settings.loss.weights))
    for setting, wanted in (
        (f"loss={settings.loss.name}", _TASK_OF.get(settings.loss.name)),
        (f"epr.kind={settings.epr.kind}", _TASK_OF.get(settings.epr.kind)),
    ):
        if wanted not in (None, task):
            raise InputError(f"{setting} is for {wanted}, but this is {task} (see task=)")
    return settings
