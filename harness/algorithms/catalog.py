"""From a name or a `_target_` and its settings to a checked algorithm."""

from collections.abc import Callable, Mapping
from typing import Any

from harness.algorithms.base import Algorithm
from harness.algorithms.composite import Composite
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
    if getattr(target, "__module__", None) == "harness.optim":
        target = target.algorithm
    if not (isinstance(target, type) and issubclass(target, Algorithm)):
        return TorchOptimizer.around(target, settings, key)
    if issubclass(target, Composite):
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
    """The algorithms that a composite one is made of; none for any other."""
    if (kind := _composite_class(name, definitions)) is None:
        return []
    members = kind.member_names(definition_of(name, definitions), f"algorithm.{name}")
    for member in members:
        if _composite_class(member, definitions):
            raise InputError(f"algorithm.{name}: {member!r} is itself made of stages")
    return members


def algorithm_from(
    given: str | Algorithm | Callable[..., Any], settings: dict[str, Any]
) -> Algorithm:
    """From the arguments of `train`. Settings that a composite lacks go to its first member."""
    if isinstance(given, Algorithm):
        return given.checked(dict(given) | settings, "algorithm") if settings else given
    if not isinstance(given, str):
        name = getattr(given, "__name__", "optimizer")
        return build(name, {name: {"_target_": given, **settings}})
    name = given.strip().lower()
    packaged = definition_of(name, {})
    if (kind := _composite_class(name, {})) is None:
        # Only the class: the other settings in conf/ are a study's.
        return build(name, {name: {"_target_": packaged["_target_"], **settings}})
    own = {key: value for key, value in settings.items() if key in kind.model_fields}
    first = members_of(name, {name: own})[0]
    return build(name, {name: own, first: {k: v for k, v in settings.items() if k not in own}})


def _composite_class(name: str, definitions: Definitions) -> type[Composite] | None:
    target = locate(definition_of(name, definitions)["_target_"], f"algorithm.{name}")
    return target if isinstance(target, type) and issubclass(target, Composite) else None
