"""From `trainpick run`'s arguments to composed settings, by way of Hydra."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from harness.cli.run import run_study
from harness.cli.sweep import Sweep
from harness.common.errors import InputError, unknown
from harness.common.filenames import CONFIG
from harness.settings.defaults import CONF, PRIMARY, merged, study_defaults

_OVERRIDE = re.compile(r"(?P<sign>\+{0,2}|~)(?P<key>[A-Za-z_][\w./@-]*)(?:=(?P<value>.*))?", re.S)
_BARE_FLAGS = ("--run", "-r", "--resolve", "--hydra-help", "--shell-completion", "-sc")
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")  # Hydra's way to say --out
# A study has a folder and messages of its own, so Hydra is to make neither.
_QUIET = (
    *("hydra.run.dir=.", "hydra.sweep.subdir=.", "hydra.output_subdir=null"),
    *("hydra.job.chdir=false", "hydra/job_logging=none", "hydra/hydra_logging=none"),
)


@dataclass
class _Request:
    """What the command line says beside Hydra's configuration."""

    overrides: list[str]
    arguments: dict[str, Any]  # the table and its targets, which never pass through Hydra's syntax
    config_dir: Path | None
    stored: dict[str, Any] | None  # the settings of a study to resume or to repeat

    def settings(self, config: DictConfig) -> dict[str, Any]:
        """A composed configuration, completed."""
        given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        given.pop("vars", None)  # values that serve only to be interpolated
        if self.stored is not None:
            given = _with_overridden(self.stored, given, self.overrides)
        if self.config_dir is not None:
            # The user's algorithm/NAME.yaml files define algorithms as the packaged ones do.
            paths = sorted(self.config_dir.glob("algorithm/*.yaml"))
            own = {path.stem: OmegaConf.to_container(OmegaConf.load(path)) for path in paths}
            given = merged({"algorithm": own}, given)
        return given | self.arguments


def compose_and_run(options: Namespace, hydra_flags: list[str]) -> int:
    """Run what the parsed arguments ask for, and return the exit status."""
    for flag in hydra_flags:
        if (key := flag.lstrip("-").partition("=")[0]).partition(".")[0] in study_defaults():
            raise InputError(f"{key} is a setting: write {key}=VALUE, without dashes")
        if flag not in _BARE_FLAGS:
            known = ("--target", "--out", "--multirun", "--config-dir", "--config-name", "--cfg")
            raise unknown("option", flag.partition("=")[0], (*known, *_BARE_FLAGS))
    request = _request_of(options)
    sweep = Sweep(options.out, request.overrides)
    single: list[DictConfig] = []

    def task(config: DictConfig) -> None:
        if HydraConfig.get().mode is RunMode.MULTIRUN:
            sweep.run_job(lambda folder: run_study(request.settings(config), folder))
        else:
            single.append(config)  # run below, where Hydra adds no line to an error

    valued = {
        "--config-dir": request.config_dir,
        "--config-name": options.config_name,
        "--cfg": options.cfg,
        "--package": options.package,
        "--info": options.info,
    }
    words = [
        *request.overrides,
        *_QUIET,
        "hydra.sweep.dir=${trainpick_sweep:}",
        *(f"{flag}={value}" for flag, value in valued.items() if value),
        *["--multirun"] * options.multirun,
        *hydra_flags,
    ]
    OmegaConf.register_new_resolver("trainpick_sweep", sweep.folder_name, replace=True)
    with _hydra_errors_in_one_line(), sweep:
        _call_hydra(task, words)
        settings = [request.settings(config) for config in single]
    return run_study(settings[0], options.out)[0] if settings else sweep.status


def _request_of(options: Namespace) -> _Request:
    """Tell the overrides from the table, which may also be a study to resume or to repeat."""
    config_dir = options.config_dir and _checked_config_dir(options.config_dir)
    overrides = [_for_hydra(word, config_dir) for word in options.words if _is_override(word)]
    for override in [each for each in overrides if _key_of(each) in _FOLDER_KEYS]:
        if "${" in override:
            raise InputError(f"{_key_of(override)} takes no interpolation here; use --out")
        options.out = options.out or Path(override.partition("=")[2].strip("'\""))
    paths = [Path(word) for word in options.words if not _is_override(word)]
    if len(paths) > 1:
        raise InputError(f"unexpected argument {str(paths[1])!r}; a setting is written KEY=VALUE")
    names_dataset = "dataset" in map(_key_of, overrides)
    arguments: dict[str, Any] = {"table": None, "target": []} if names_dataset else {}
    if options.target:
        arguments["target"] = options.target
    stored = None
    for path in paths:
        if (path / "multirun.yaml").is_file():
            raise InputError(f"{path} is a sweep: to go on, repeat its command with --out {path}")
        if (path / CONFIG).is_file():
            options.out = options.out or (None if options.multirun else path)
            path /= CONFIG
        if path.suffix == ".yaml":
            from harness.study.stored import read_settings

            stored = read_settings(path).plain()
        elif names_dataset:
            raise InputError("give a table or a dataset, not both")
        else:
            arguments["table"] = str(path)
    return _Request(overrides, arguments, config_dir, stored)


def _with_overridden(stored: dict, composed: dict, overrides: list[str]) -> dict[str, Any]:
    """A stored study's settings, with just the keys and groups that the overrides name."""
    result = deepcopy(stored)
    for key in map(_key_of, overrides):
        if key == "experiment":
            raise InputError("an experiment cannot be laid over a stored study's settings")
        if key.startswith("hydra"):
            continue
        *sections, last = key.split(".")
        source, target = composed, result
        for section in sections:
            target[section] = target.get(section) or {}
            source, target = source[section], target[section]
        target[last] = source.get(last)
    return result


def _key_of(override: str) -> str:
    return override.lstrip("+~").partition("=")[0]


def _is_override(word: str) -> bool:
    match = _OVERRIDE.fullmatch(word)
    if match is None or (match["value"] is None and match["sign"] != "~"):
        return False
    return not os.path.exists(word)  # noqa: PTH110, which unlike Path's bears a name too long


def _for_hydra(override: str, config_dir: Path | None) -> str:
    """Let any key be set without `+`: the study's own check knows the keys, and the nearest."""
    match = _OVERRIDE.fullmatch(override)
    assert match is not None
    sign, key, value = match.groups()
    if key == "experiment" and sign == "+":
        return override[1:]
    is_group = any(folder and (folder / key).is_dir() for folder in (CONF, config_dir))
    if sign == "~" or key.startswith("hydra") or "@" in key:
        return override
    if is_group and not value.startswith("{"):
        return override
    if not re.search(r"""^["'\[{]|,|\$\{|^(range|choice|glob)\(""", value):
        # A column's name may hold accents, brackets or =, which Hydra takes only in quotes.
        needs_quotes = re.search(r"[^\w./+%:@-]", value, re.ASCII)
        value = QuotedString(value, Quote.single).with_quotes() if needs_quotes else value
    return f"++{key}={value}"


def _checked_config_dir(folder: Path) -> Path:
    if not folder.is_dir():
        raise InputError(f"--config-dir {folder} is not a folder")
    if folder.resolve() != CONF.resolve():
        for packaged in CONF.rglob("*.yaml"):
            if (own := folder / packaged.relative_to(CONF)).exists():
                raise InputError(f"{own} has the name of a packaged file, which would hide it")
    return folder.resolve()


def _call_hydra(task: Callable[[DictConfig], None], words: list[str]) -> None:
    # Hydra reads sys.argv, and hands errors on only when asked for them in full.
    arguments = patch.object(sys, "argv", ["trainpick", *words])
    with arguments, patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        hydra.main("pkg://trainpick_conf", PRIMARY, version_base="1.3")(task)()


@contextmanager
def _hydra_errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        raise unknown(group or "configuration", name, error.options or ()) from None
    except OverrideParseException as error:
        raise InputError(
            f"cannot read {error.override.lstrip('+')!r}: write a list as [a,b], and put"
            " quotes around text with spaces or signs"
        ) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_in_one_line(error)) from None


def _in_one_line(error: Exception) -> str:
    text = " ".join(str(error).split())
    if ambiguous := re.match(r"Ambiguous value for argument '\+*(.*?)'", text):
        return f"{ambiguous[1]}: write a list as [a,b], or add -m to sweep over the values"
    return text.partition(" full_key:")[0]
