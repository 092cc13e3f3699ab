"""A study's config.yaml, which outlives changes to the settings and their defaults."""

from pathlib import Path
from typing import Any

import yaml

from harness.common.errors import InputError
from harness.common.files import require_readable
from harness.settings.migration import FORMAT, format_of, migrated
from harness.settings.study import Settings


def settings_text(settings: Settings) -> str:
    """config.yaml, with `${` escaped so that Hydra too reads it as plain text."""
    content = {"format": FORMAT} | settings.plain()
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
    settings = {key: value for key, value in content.items() if key != "format"}
    return Settings.checked(migrated(settings, stored_format))
