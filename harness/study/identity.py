"""What determines a study's runs. A study goes on only while none of it has changed."""

import json
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from torch import nn

from harness.algorithms.catalog import Definitions, build, definition_of, members_of, search_of
from harness.common.errors import InputError
from harness.common.filenames import CLUSTER, CLUSTER_JOB, DECISION, RUN_FILES
from harness.common.user_code import locate, plain
from harness.records.ledger import has_trained
from harness.study.fingerprint import constants, fingerprint
from harness.study.plans.base import Plan

# How a table is read, and which columns are its targets, matter only through its digest.
_DETERMINING = (
    *("problem", "split", "model", "loss", "regularization", "stop", "tuning"),
    *("epr", "measures", "seed", "dtype", "tf32"),
)
_START = "starting network"


def identity_of(plan: Plan) -> dict[str, Any]:
    """The data, settings and code behind the runs, as plain data."""
    settings, given = plan.settings, plan.settings.plain()
    del given["loss"]["takes_logits"]  # which follows from the function
    return {
        "data": plan.describe()["hash"],
        "device": settings.device.partition(":")[0],
        **{key: given[key] for key in _DETERMINING},
        "code": {key: fingerprint(locate(each, key)) for key, each in plan.users_code().items()},
        _START: _structure(plan.network),
        "algorithm": {name: _described(name, settings.algorithm) for name in settings.algorithms},
    }


def require_same(folder: Path, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """Refuse a change that would make stale any run that is stored, or on its way."""
    # Runs that cannot be looked at: a cluster is still at them, or only their summary was kept.
    unseen = (folder / CLUSTER / CLUSTER_JOB).exists() or (
        (folder / DECISION).exists() and not (folder / RUN_FILES).exists()
    )
    if not (unseen or has_trained(folder)):
        return
    names = [
        name
        for name in wanted["algorithm"]
        if name in stored["algorithm"] and (unseen or has_trained(folder, name))
    ]
    before, after = (
        _flattened(each | {"algorithm": {name: each["algorithm"][name] for name in names}})
        for each in (stored, wanted)
    )
    changed = [key for key in after | before if before.get(key) != after.get(key)]
    if len(changed) > 1 and _START in changed:
        changed.remove(_START)  # it follows from the others
    if changed:
        details = "; ".join(_change(key, before.get(key), after.get(key)) for key in changed[:5])
        raise InputError(f"{folder} holds a different study ({details}); choose another --out")


def _structure(network: nn.Module) -> str:
    """A hash of all but the weights' values, whose last bits differ between processors."""
    parts: list[Any] = [
        (name, tuple(weight.shape), weight.requires_grad)
        for name, weight in network.named_parameters()
    ]
    for module in network.modules():
        # torch's own layers gain attributes from release to release.
        is_torch = type(module).__module__.startswith("torch.")
        own = () if is_torch else (fingerprint(type(module)), constants(vars(module)))
        parts.append((type(module).__name__, module.extra_repr(), *own))
    return sha256(repr(parts).encode()).hexdigest()[:12]


def _described(name: str, definitions: Definitions) -> dict[str, Any]:
    target = locate(definition_of(name, definitions)["_target_"], name)
    search = search_of(name, definitions)
    settings = build(name, definitions).model_dump(exclude={"members", "optimizer", *search})
    settings |= settings.pop("settings", {})
    if callable(scheduler := settings.get("scheduler")):
        settings["scheduler"] = {"_target_": scheduler, "code": fingerprint(scheduler)}
    settings = {k: v for k, v in settings.items() if v or k not in ("groups", "scheduler")}
    is_versioned = plain(target).startswith(("harness.", "torch."))
    extras = {
        "search": search,
        "members": {each: _described(each, definitions) for each in members_of(name, definitions)},
        "code": None if is_versioned else fingerprint(target),
    }
    return plain({"_target_": target} | settings | {k: v for k, v in extras.items() if v})


def _change(key: str, before: Any, after: Any) -> str:
    if key in ("data", _START) or "code" in key.split("."):
        return f"the {key} has changed"
    return f"{key} was {json.dumps(before)}, is now {json.dumps(after)}"


def _flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, Mapping)
        flat |= _flattened(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat
