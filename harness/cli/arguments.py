"""The argument parser that every command shares."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import NoReturn

from harness.cli.main import COMMANDS
from harness.common.errors import InputError


class Parser(ArgumentParser):
    """Reports a mistake as one line instead of a page of usage."""

    def __init__(self, command: str, epilog: str = "") -> None:
        super().__init__(
            prog=f"trainpick {command}",
            description=COMMANDS[command].capitalize() + ".",
            epilog=epilog,
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")
