"""`trainpick run`: the command's own arguments, then Hydra, then the study."""

import re
from argparse import SUPPRESS
from pathlib import Path

from harness.cli.arguments import Parser
from harness.common.errors import InputError, unknown

_EPILOG = """\
examples:
  trainpick run                              the default study, on built-in data
  trainpick run houses.csv --target price repeats=20 decision.limits.atp=2
  trainpick run dataset=digits 'model.hidden=[32,16]' 'algorithms=[lm,lbfgs,adam]'
  trainpick run -m dataset=wine,digits loss=mse,cross_entropy
  trainpick run STUDY_DIR repeats=20         go on with a study
  trainpick run STUDY_DIR/config.yaml        do a study again, in a new folder

`trainpick run --cfg job` lists every setting.
"""
_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


def main(arguments: list[str]) -> int:
    """Run one study, or a sweep of them."""
    parser = _parser()
    options, strange = parser.parse_known_intermixed_args(arguments)
    from harness.settings.defaults import study_defaults

    for flag in (word.partition("=")[0] for word in strange):
        if (key := flag.lstrip("-")).partition(".")[0] in study_defaults():
            raise InputError(f"{key} is a setting: write {key}=VALUE, without dashes")
        raise unknown("option", flag, re.findall(r"--[\w-]+", parser.format_help()))
    from harness.cli.composing import compose_and_run

    return compose_and_run(options)


def _parser() -> Parser:
    parser = Parser("run", _EPILOG)
    add = parser.add_argument
    add("words", nargs="*", metavar="TABLE | KEY=VALUE", help="your table, and Hydra overrides")
    add("--target", action="append", metavar="COLUMN", help="what to predict (default: the last)")
    add("--out", type=Path, metavar="DIR", help="the study's folder; one that exists is resumed")
    add("-m", "--multirun", action="store_true", help="a study for each combination of A,B values")
    add("-cd", "--config-dir", type=Path, metavar="DIR", help="your own configuration folder")
    add("-cp", "--config-path", type=Path, dest="config_dir", metavar="DIR", help="the same")
    add("-cn", "--config-name", metavar="NAME", help="a primary configuration in that folder")
    add("-c", "--cfg", choices=["job", "hydra", "all"], help="show the settings, and do not run")
    add("-p", "--package", metavar="KEY", help="with --cfg, show only this part")
    add("--resolve", action="store_true", help="with --cfg, resolve interpolations")
    add("-i", "--info", nargs="?", const="all", choices=_INFO, help="show how Hydra composes them")
    add("--hydra-help", action="store_true", help="show Hydra's own help")
    add("-sc", "--shell-completion", action="store_true", help="install Hydra's tab completion")
    add("-r", "--run", action="store_true", help=SUPPRESS)  # Hydra's word for the default
    return parser
