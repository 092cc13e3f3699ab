"""The defaults in conf/, read without Hydra so that Python and the command share them."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from harness.common.errors import unknown

CONF = Path(str(files("trainpick_conf")))
PRIMARY = "trainpick"


def option(group: str, name: str) -> dict[str, Any]:
    """One packaged option of a group, such as conf/stop/default.yaml."""
    if name not in _paths_of(group):
        raise unknown(group, name, _paths_of(group))
    return deepcopy(_read(_paths_of(group)[name]))


def fallback(group: str, key: str) -> Any:
    """What a setting comes to when it is null."""
    return deepcopy(_read(CONF / "fallbacks.yaml")[group][key])


def network_search() -> dict[str, Any]:
    """The candidates for a table's network, and how they are tried."""
    return deepcopy(_read(CONF / "networks.yaml"))


def study_defaults() -> dict[str, Any]:
    """The settings of the default study."""
    settings = deepcopy(_read(CONF / f"{PRIMARY}.yaml"))
    for entry in settings.pop("defaults"):
        if isinstance(entry, dict):
            settings |= {group: option(group, name) for group, name in entry.items() if name}
    return settings


@cache
def algorithm_definitions() -> dict[str, dict[str, Any]]:
    """Each packaged algorithm's `_target_`, and the settings to search for it."""
    return {name: _read(path) for name, path in _paths_of("algorithm").items()}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, section by section.

    OmegaConf cannot do this for users' values: it would take `${` and `???` in their text for its
    own syntax, and turn their classes and objects into configurations.
    """
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both else value
    return result


def nested(key: str, value: Any) -> dict[str, Any]:
    """A dotted key and its value as sections."""
    section, dot, rest = key.partition(".")
    return {section: nested(rest, value) if dot else value}


@cache
def _paths_of(group: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((CONF / group).glob("*.yaml"))}


@cache
def _read(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))
