"""`compare`: a whole study from Python."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from time import time
from typing import Any

from torch import nn

from harness.algorithms.base import Algorithm
from harness.common.errors import InputError
from harness.common.schema import Schema
from harness.common.user_code import working_folder_importable
from harness.problems.problem import Problem
from harness.settings.decision import preset
from harness.settings.defaults import merged, nested, option
from harness.settings.loss import Regularization
from harness.settings.study import Settings
from harness.study.conduct import conduct
from harness.study.plans.planning import plan_of
from harness.study.progress import Progress
from harness.study.stored import Study

_SHORTHANDS = {
    "hidden": "model.hidden",
    "activation": "model.activation",
    "weights": "decision.weights",
    "limits": "decision.limits",
    "standardize": "decision.standardize",
}
# Groups whose option can be given by name alone, and the key that takes the name.
_NAMED = {"loss": "name", "cluster": "name", "split": "method", "epr": "kind"}


def compare(
    table: Any = None,
    target: Any = None,
    *,
    problem: Problem | str | Callable[..., Problem] | Mapping[str, Any] | None = None,
    model: Callable[..., nn.Module] | Mapping[str, Any] | None = None,
    algorithms: Sequence[str] | Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Train with each algorithm repeatedly, measure them, and pick one.

    `table` is a DataFrame, an array or a path, and `target` names its target columns, or is the
    array of targets. `model(inputs, outputs)` builds your own module; with one, torch's tensors
    and a `Dataset` are taken as they are. A `problem` takes the place of all three.

    `algorithms` lists names, or maps names of your choice to an algorithm, its class, or its
    settings. Other keywords are the settings of conf/trainpick.yaml, with dictionaries for groups,
    or `hidden`, `activation`, `weights`, `limits` and `standardize`; `decision` also takes a
    preset, such as "paper". Only with `out` is anything written.
    """
    began = time()
    given: dict[str, Any] = {}
    if _names_columns(target, table):
        given["target"] = target
    else:
        table = (table, target)
    if table is not None and "dataset" in settings:
        raise InputError("give a table or a dataset, not both")
    if isinstance(table, str | PathLike):
        given["table"], table = fspath(table), None
    if problem is not None:
        given["problem"] = _problem(problem)
    if isinstance(model, nn.Module):
        raise InputError("model must be a function that builds the module anew for each repeat")
    if model is not None:
        given["model"] = model if isinstance(model, Mapping) else {"_target_": model}
    if algorithms is not None:
        given["algorithms"] = algorithms if isinstance(algorithms, str) else list(algorithms)
    if isinstance(algorithms, Mapping):
        given["algorithm"] = {name: _definition(each) for name, each in algorithms.items()}
    if isinstance(settings.get("decision"), str):
        given["decision"] = preset(settings.pop("decision"))
    for key, value in settings.items():
        given = merged(given, _as_setting(_SHORTHANDS.get(key, key), value))
    with working_folder_importable():
        plan = plan_of(Settings.of(given), table)
        return conduct(plan, None if out is None else Path(out), Progress(progress), began)


def _names_columns(target: Any, table: Any) -> bool:
    """A list with an entry for every row is the targets themselves."""
    if isinstance(target, list | tuple):
        if table is None or isinstance(table, str | PathLike):
            return True
        return len(target) != (table.shape[0] if hasattr(table, "shape") else len(table))
    return target is None or isinstance(target, str | int)


def _problem(given: Any) -> Mapping[str, Any]:
    if isinstance(given, str) and not {".", ":"} & set(given):
        return option("problem", given)
    return given if isinstance(given, Mapping) else {"_target_": given}


def _definition(algorithm: Any) -> Mapping[str, Any]:
    if isinstance(algorithm, Algorithm):
        chosen = {name: getattr(algorithm, name) for name in algorithm.model_fields_set}
        return {"_target_": type(algorithm), **chosen}
    return algorithm if isinstance(algorithm, Mapping) else {"_target_": algorithm}


def _as_setting(key: str, value: Any) -> dict[str, Any]:
    if key == "regularization":
        value = Regularization.checked(value, key).model_dump(exclude_unset=True)
    if key == "loss" and callable(value):
        value = {"function": value}
    if isinstance(value, Schema):
        value = value.model_dump()  # whole, so that what a `Stop` leaves out is off
    if key in _NAMED and isinstance(value, str):
        value = {_NAMED[key]: value}
    return nested(key, value)
