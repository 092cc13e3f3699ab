"""`KEY=VALUE` arguments, which every command reads with Hydra's grammar."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from harness.common.errors import InputError, unknown
from harness.settings.data import DataOptions

_ITEM = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]+?)\s*(?:,|$)""")


def parse_overrides(
    overrides: Iterable[str], other_keys: Collection[str] = ()
) -> tuple[DataOptions, dict[str, Any]]:
    """The `data.*` options among `overrides`, and the values given for `other_keys`."""
    data, others = {}, {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"unexpected argument {override!r}; a setting is written KEY=VALUE")
        parsed = _parsed(for_hydra(text))
        value = text if parsed is None or parsed.is_sweep_override() else parsed.value()
        if key in other_keys:
            others[key] = value
        elif key.startswith("data."):
            data[key.removeprefix("data.")] = value
        else:
            data_keys = (f"data.{name}" for name in DataOptions.model_fields)
            raise unknown("setting", key, [*other_keys, *data_keys])
    return DataOptions.checked(data, "data"), others


def for_hydra(value: str) -> str:
    """The value with quotes where Hydra needs them, as around a name with accents or signs."""
    if value == value.strip() and _parsed(value):
        return value
    if re.fullmatch(r"\[[^\[{]*\]", value):
        return f"[{','.join(map(for_hydra, _ITEM.findall(value[1:-1])))}]"
    return value if value.startswith(tuple("[{'\"")) else quoted(value)


def quoted(text: str) -> str:
    """The text as one string in Hydra's grammar."""
    from hydra.core.override_parser.types import Quote, QuotedString

    return QuotedString(text, Quote.single).with_quotes()


def _parsed(value: str) -> Any:
    """Hydra's reading of the value, or None if it has none."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    with suppress(HydraException):
        return OverridesParser.create().parse_override(f"key={value}")
    return None
