"""From `trainpick run`'s arguments to composed settings, by way of Hydra."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable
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
from harness.defaults import CONF, PRIMARY, merged
from harness.errors import InputError, unknown

_OVERRIDE = re.compile(r"(?P<sign>\+{0,2}|~)(?P<key>[A-Za-z_][\w./@-]*)(?:=(?P<value>.*))?", re.S)
_BARE_FLAGS = ("--run", "-r", "--resolve", "--hydra-help", "--shell-completion", "-sc")
# A study has a folder and messages of its own, so Hydra is to make neither.
_QUIET = (
    *("hydra.run.dir=.", "hydra.sweep.subdir=.", "hydra.output_subdir=null"),
    *("hydra.job.chdir=false", "hydra/job_logging=none", "hydra/hydra_logging=none"),
)


@dataclass
class _Task:
    """What Hydra calls with each composed configuration, here or on a cluster's node."""

    arguments: dict[str, Any]  # the table and its targets, which never pass through Hydra's syntax
    config_dir: Path | None
    out: Path | None
    sweep: Sweep
    status: int = 0

    def run(self, config: DictConfig) -> None:
        if HydraConfig.get().mode is RunMode.MULTIRUN:
            self.sweep.run_job(lambda folder: run_study(self._settings(config), folder))
        else:
            self.status = run_study(self._settings(config), self.out)[0]

    def _settings(self, config: DictConfig) -> dict[str, Any]:
        given: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        if self.config_dir is not None:
            # The user's algorithm/NAME.yaml files define algorithms as the packaged ones do.
            paths = sorted(self.config_dir.glob("algorithm/*.yaml"))
            own = {path.stem: OmegaConf.to_container(OmegaConf.load(path)) for path in paths}
            given = merged({"algorithm": own}, given)
        return given | self.arguments


def compose_and_run(options: Namespace, hydra_flags: list[str]) -> int:
    """Run what the parsed arguments ask for, and return the exit status."""
    for flag in hydra_flags:
        if flag not in _BARE_FLAGS:
            known = ("--target", "--out", "--multirun", "--config-dir", "--config-name", "--cfg")
            raise unknown("option", flag.partition("=")[0], (*known, *_BARE_FLAGS))
    overrides, arguments = _sort_words(options)
    config_dir = options.config_dir and _checked_config_dir(options.config_dir)
    overrides = [_for_hydra(override, config_dir) for override in overrides]
    sweep = Sweep(options.out, overrides)
    task = _Task(arguments, config_dir, options.out, sweep)
    valued = {
        "--config-dir": config_dir,
        "--config-name": options.config_name,
        "--cfg": options.cfg,
        "--package": options.package,
        "--info": options.info,
    }
    words = [
        *overrides,
        *_QUIET,
        "hydra.sweep.dir=${trainpick_sweep:}",
        *(f"{flag}={value}" for flag, value in valued.items() if value),
        *["--multirun"] * options.multirun,
        *hydra_flags,
    ]
    OmegaConf.register_new_resolver("trainpick_sweep", sweep.folder_name, replace=True)
    with sweep:
        _call_hydra(lambda config: task.run(config), words)
    return task.status or sweep.status


def _sort_words(options: Namespace) -> tuple[list[str], dict[str, Any]]:
    """Tell the overrides from the table, which may also be a study to resume or to repeat."""
    overrides = [word for word in options.words if _is_override(word)]
    paths = [Path(word) for word in options.words if not _is_override(word)]
    if len(paths) > 1:
        raise InputError(f"unexpected argument {str(paths[1])!r}; a setting is written KEY=VALUE")
    arguments: dict[str, Any] = {"target": options.target} if options.target else {}
    names_dataset = any(word.lstrip("+").startswith("dataset=") for word in overrides)
    if names_dataset:
        arguments = {"table": None, "target": []} | arguments
    for path in paths:
        if (path / "config.yaml").is_file():
            options.out, path = options.out or path, path / "config.yaml"
        if path.suffix == ".yaml":
            if not path.is_file():
                raise InputError(f"there is no file {path}")
            options.config_dir, options.config_name = path.parent, path.name
        elif names_dataset:
            raise InputError("give a table or a dataset, not both")
        else:
            arguments["table"] = str(path)
    return overrides, arguments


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
    entry = hydra.main("pkg://trainpick_conf", PRIMARY, version_base="1.3")(task)
    # Hydra reads sys.argv, and hands errors on only when asked for them in full.
    with (
        patch.object(sys, "argv", ["trainpick", *words]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),
    ):
        try:
            entry()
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
