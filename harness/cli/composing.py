"""Having Hydra compose what `trainpick run` asks for, as one study or a sweep."""

import os
import re
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf.errors import OmegaConfBaseException

from harness.cli.conducting import run_study
from harness.cli.main import COMMANDS
from harness.cli.overrides import quoted
from harness.cli.request import Request
from harness.cli.sweep import Sweep
from harness.common.errors import InputError, unknown
from harness.settings.defaults import PRIMARY

# A study has a folder and messages of its own, so Hydra is to make neither.
_QUIET = (
    *("hydra.run.dir=.", "hydra.sweep.subdir=.", "hydra.output_subdir=null"),
    *("hydra.job.chdir=false", "hydra/job_logging=none", "hydra/hydra_logging=none"),
)


def compose_and_run(options: Namespace) -> int:
    """Run or show what the parsed arguments ask for, and return the exit status."""
    request = Request.of(options)
    name, overrides = options.config_name or PRIMARY, [*request.overrides, *_QUIET]
    with _hydra(request.config_dir) as hydra:
        if options.hydra_help:
            hydra.hydra_help(name, get_args_parser(), Namespace(overrides=overrides))
        elif options.cfg:
            hydra.show_cfg(name, overrides, options.cfg, options.package, options.resolve)
        elif options.info:
            hydra.show_info(options.info, name, overrides)
        elif options.shell_completion:
            _complete(hydra, name, options.words)
        elif options.multirun or hydra.get_mode(name, overrides) is RunMode.MULTIRUN:
            overrides.append("hydra.mode=MULTIRUN")
            hydra.compose_config(name, overrides, RunMode.MULTIRUN)  # errors before any folder
            with Sweep(request) as sweep:
                folder = quoted(str(sweep.folder).replace("${", "\\${"))
                hydra.multirun(name, sweep.run_job, [*overrides, f"hydra.sweep.dir={folder}"])
            return sweep.status
        else:
            # Conducted outside Hydra's job, which would add a line to any error.
            config = hydra.run(name, lambda config: config, overrides).return_value
            return run_study(request.settings(config), request.out).status
    return 0


@contextmanager
def _hydra(config_dir: Path | None) -> Iterator[Hydra]:
    """Hydra's engine; `hydra.main` would read sys.argv, and print errors in its own way."""
    version.setbase("1.3")
    search_path = create_config_search_path("pkg://trainpick_conf")
    if config_dir is not None:
        search_path.append("command-line", f"file://{config_dir}", SearchPathQuery("main"))
    try:
        yield Hydra.create_main_hydra2("trainpick", search_path)
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        raise unknown(group or "configuration", name, error.options or ()) from None
    except OverrideParseException as error:
        raise InputError(
            f"cannot read {error.override.lstrip('+')!r}: write a list as [a,b], and put"
            " quotes around text with spaces or signs"
        ) from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_cause_of(error)) from None
    finally:
        GlobalHydra.instance().clear()


def _complete(hydra: Hydra, name: str, words: list[str]) -> None:
    """Hydra knows neither commands nor tables, so it is shown only the word being typed."""
    if len(words) != 1 or not re.fullmatch(r"(install|uninstall|query)=(bash|zsh|fish)", words[0]):
        raise InputError('to install completion: eval "$(trainpick run -sc install=bash)"')
    if words[0].startswith("query"):
        *earlier, typed = re.split(r"\s+", os.environ.get("COMP_LINE", ""))
        if len(earlier) == 1:
            print(*(command for command in COMMANDS if command.startswith(typed)))
        if earlier[1:2] != ["run"] or not re.fullmatch(r"([+~]*\w[\w./=]*)?", typed):
            return
        os.environ["COMP_LINE"] = f"trainpick {typed}"
    hydra.shell_completion(name, words)


def _cause_of(error: Exception) -> str:
    text = " ".join(str(error).split())
    if ambiguous := re.match(r"Ambiguous value for argument '\+*(.*?)'", text):
        return f"{ambiguous[1]}: write a list as [a,b], or add -m to sweep over the values"
    return text.partition(" full_key:")[0]
