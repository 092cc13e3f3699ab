"""A study's config.yaml, which outlives changes to the settings and their defaults."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from harness.common.errors import InputError
from harness.common.files import require_readable
from harness.settings.migration import FORMAT, format_of, migrated
from harness.settings.study import Settings

# Where the table is found if it has moved together with its study.
_RELATIVE_TABLE = "table_from_here"


def settings_text(settings: Settings, folder: Path | None = None) -> str:
    """config.yaml, with `${` escaped so that Hydra too reads it as plain text."""
    content = {"format": FORMAT} | settings.plain()
    if folder is not None and settings.table is not None:
        with suppress(ValueError):  # on another drive
            content[_RELATIVE_TABLE] = Path(
                os.path.relpath(settings.table, folder.resolve())
            ).as_posix()
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=10**6)
    return text.replace("${", "\\${")


def read_settings(path: Path) -> Settings:
    """The settings in a study's config.yaml, or in a file of the user's own."""
    try:
        return settings_from(yaml.safe_load(path.read_text("utf-8").replace("\\${", "${")), path)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, UnicodeError):
        raise InputError(f"{path} is damaged") from None


def settings_from(content: dict[str, Any], path: Path) -> Settings:
    """A stored study's settings are complete, so only those that a user wrote take defaults."""
    if (stored_format := format_of(content)) is None:
        return Settings.of(content)
    require_readable(path, stored_format, FORMAT)
    settings = {k: v for k, v in content.items() if k not in ("format", _RELATIVE_TABLE)}
    if _RELATIVE_TABLE in content and settings["table"] and not Path(settings["table"]).exists():
        moved = (path.parent / content[_RELATIVE_TABLE]).resolve()
        settings["table"] = str(moved) if moved.exists() else settings["table"]
    return Settings.checked(migrated(settings, stored_format))
