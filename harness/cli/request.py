"""What `trainpick run`'s arguments ask for: overrides for Hydra, and all that bypasses it."""

import os
import re
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from omegaconf import DictConfig, OmegaConf

from harness.cli.overrides import for_hydra
from harness.common.errors import InputError
from harness.common.filenames import CONFIG, SWEEP
from harness.settings.defaults import CONF, merged, nested
from harness.settings.study import Settings
from harness.study.config_file import read_settings, settings_from

# Hydra's parser takes over once a word is known to be an override, and not a path.
_OVERRIDE = re.compile(r"~[A-Za-z_][\w./@-]*|(\+{0,2}|~)[A-Za-z_][\w./@-]*=.*", re.S)
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # Hydra's way to say --out


@dataclass(frozen=True)
class Request:
    """A command line, sorted."""

    overrides: list[str]
    arguments: dict[str, Any]  # the table and its targets, which never pass through Hydra's syntax
    config_dir: Path | None
    stored: dict[str, Any] | None  # the settings of a study to resume or to repeat
    out: Path | None

    @classmethod
    def of(cls, options: Namespace) -> Self:
        """Tell the overrides from the table, which may also be a study to resume or to repeat."""
        config_dir = options.config_dir and _checked_config_dir(options.config_dir)
        words = [word for word in options.words if _is_override(word)]
        out, stored = options.out, None
        for key, _, folder in (word.lstrip("+").partition("=") for word in words):
            if key in _FOLDER_KEYS:
                if "${" in folder:
                    raise InputError(f"{key} takes no interpolation here; use --out")
                out = out or Path(folder.strip("'\""))
        paths = [word for word in options.words if word not in words]
        if len(paths) > 1:
            raise InputError(f"unexpected argument {paths[1]!r}; a setting is written KEY=VALUE")
        names_dataset = "dataset" in map(_key_of, words)
        arguments: dict[str, Any] = {"table": None, "target": []} if names_dataset else {}
        if options.target:
            arguments["target"] = options.target
        for path in map(Path, paths):
            if (path / SWEEP).is_file():
                raise InputError(
                    f"{path} is a sweep: to go on, repeat its command with --out {path}"
                )
            if (path / CONFIG).is_file():
                out = out or (None if options.multirun else path)
                path /= CONFIG
            if path.suffix == ".yaml":
                stored = read_settings(path).plain()
            elif names_dataset:
                raise InputError("give a table or a dataset, not both")
            else:
                arguments["table"] = str(path)
        return cls(
            [_forced(word, config_dir) for word in words], arguments, config_dir, stored, out
        )

    def settings(self, config: DictConfig) -> Settings:
        """A composed configuration, completed and checked."""
        given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        given.pop("vars", None)  # values that serve only to be interpolated
        if self.stored is not None:
            given = self._laid_over(self.stored, config)
        if self.config_dir is not None:
            # The user's algorithm/NAME.yaml files define algorithms as the packaged ones do.
            paths = sorted(self.config_dir.glob("algorithm/*.yaml"))
            own = {path.stem: OmegaConf.to_container(OmegaConf.load(path)) for path in paths}
            given = merged({"algorithm": own}, given)
        given |= self.arguments
        if self.stored is not None:
            return Settings.checked(given)
        # With --config-name, the composed file may be a study's own.
        settings = settings_from(given, (self.config_dir or Path()) / CONFIG)
        return settings.changed(table=self.arguments.get("table", settings.table))

    def _laid_over(self, settings: dict[str, Any], config: DictConfig) -> dict[str, Any]:
        """A stored study's settings, with just the keys and groups that the overrides name."""
        keys = [key for key in map(_key_of, self.overrides) if not key.startswith("hydra")]
        if "experiment" in keys:
            raise InputError("an experiment cannot be laid over a stored study's settings")
        for key in keys:
            value = OmegaConf.select(config, key)
            if OmegaConf.is_config(value):
                value = OmegaConf.to_container(value, resolve=True)
            settings = merged(merged(settings, nested(key, None)), nested(key, value))
        return settings


def _key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def _is_override(word: str) -> bool:
    # os.path's test, unlike Path's, bears a name that is too long.
    return bool(_OVERRIDE.fullmatch(word)) and not os.path.exists(word)  # noqa: PTH110


def _forced(override: str, config_dir: Path | None) -> str:
    """Let any key be set without `+`: the study's own check knows the keys, and the nearest."""
    key, value = _key_of(override), override.partition("=")[2]
    if key == "experiment":
        return override.removeprefix("+")
    is_group = any(folder and (folder / key).is_dir() for folder in (CONF, config_dir))
    if override[0] == "~" or key.startswith("hydra") or "@" in key:
        return override
    return override if is_group and not value.startswith("{") else f"++{key}={for_hydra(value)}"


def _checked_config_dir(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"--config-dir {folder} is not a folder")
    if folder.resolve() != CONF.resolve():
        for packaged in CONF.rglob("*.yaml"):
            if (own := folder / packaged.relative_to(CONF)).exists():
                raise InputError(f"{own} has the name of a packaged file, which would hide it")
    return folder.resolve()
