"""From a name or a `_target_` and its settings to a checked algorithm."""

from collections.abc import Mapping
from typing import Any

from harness.algorithms.base import Algorithm
from harness.algorithms.staged import Staged
from harness.algorithms.torch_optim import TorchOptimizer
from harness.common.errors import InputError, unknown
from harness.common.user_code import locate
from harness.settings.defaults import algorithm_definitions, merged

Definitions = Mapping[str, Mapping[str, Any]]


def definition_of(name: str, definitions: Definitions) -> dict[str, Any]:
    """A name's `_target_` and settings. A `_target_` that names a packaged algorithm extends it."""
    packaged = algorithm_definitions()
    if name not in definitions and name not in packaged:
        raise unknown("algorithm", name, [*packaged, *definitions])
    own = dict(definitions.get(name, {}))
    target = own.pop("_target_", name)
    if isinstance(target, str) and target in packaged:
        # An empty search turns the packaged one off; any other adds to it.
        return merged(packaged[target], own) if own.get("search") else packaged[target] | own
    if isinstance(target, str) and not {".", ":"} & set(target):
        raise InputError(f"algorithm.{name}._target_: {unknown('algorithm', target, packaged)}")
    return {"_target_": target} | own


def build(name: str, definitions: Definitions) -> Algorithm:
    """The algorithm called `name`."""
    settings = definition_of(name, definitions)
    settings.pop("search", None)
    key = f"algorithm.{name}"
    target = locate(settings.pop("_target_"), key)
    if not (isinstance(target, type) and issubclass(target, Algorithm)):
        return TorchOptimizer.around(target, settings, key)
    if issubclass(target, Staged):
        members = members_of(name, definitions)
        settings["members"] = {member: build(member, definitions) for member in members}
    return target.checked(settings, key)


def search_of(name: str, definitions: Definitions) -> dict[str, list[Any]]:
    """The values to try for each setting that the user has left open."""
    settings = definition_of(name, definitions)
    if "search" not in settings and isinstance(foreign := build(name, definitions), TorchOptimizer):
        return foreign.default_search()
    search = settings.get("search") or {}
    if not isinstance(search, Mapping) or not all(
        v and isinstance(v, list) for v in search.values()
    ):
        raise InputError(f"algorithm.{name}.search: give a list of values for each setting")
    return {setting: values for setting, values in search.items() if setting not in settings}


def members_of(name: str, definitions: Definitions) -> list[str]:
    """The algorithms that take turns in a staged one; none for any other."""
    settings = definition_of(name, definitions)
    if locate(settings["_target_"], f"algorithm.{name}") is not Staged:
        return []
    shares = settings.get("shares")
    if not isinstance(shares, Mapping) or not any(shares.values()):
        raise InputError(f"algorithm.{name}.shares: give the stages, as in {{adam: 0.3, lm: 0.7}}")
    for member in shares:
        if "shares" in definition_of(member, definitions) or member == "staged":
            raise InputError(f"algorithm.{name}.shares: {member!r} is itself staged")
    return [member for member, share in shares.items() if share]
