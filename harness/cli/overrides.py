"""`data.KEY=VALUE` arguments, for the commands that do without Hydra."""

import re
from collections.abc import Collection, Iterable

from harness.common.errors import InputError, unknown
from harness.settings.data import DataOptions

_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+)\s*(?:,|$)""")


def parse_overrides(
    overrides: Iterable[str], other_keys: Collection[str] = ()
) -> tuple[DataOptions, dict[str, str | None]]:
    """The `data.*` options among `overrides`, and the values given for `other_keys`."""
    data: dict[str, list[str] | str | None] = {}
    others: dict[str, str | None] = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f"unexpected argument {override!r}; a setting is written KEY=VALUE")
        if key in other_keys:
            others[key] = _scalar(value)
        elif not key.startswith("data."):
            data_keys = (f"data.{name}" for name in DataOptions.model_fields)
            raise unknown("setting", key, [*other_keys, *data_keys])
        elif value.startswith("[") and value.endswith("]"):
            data[key.removeprefix("data.")] = [
                _unquoted(item.strip()) for item in _ITEM.findall(value[1:-1])
            ]
        else:
            data[key.removeprefix("data.")] = _scalar(value)
    return DataOptions.checked(data, "data"), others


def _scalar(value: str) -> str | None:
    return None if value == "null" else _unquoted(value)


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r"""(["']).*\1""", value) else value
