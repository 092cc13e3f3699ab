"""The `trainpick` command: choose a subcommand, and turn bad input into one line."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from harness.common.errors import InputError, unknown

BAD_INPUT, NONE_FEASIBLE, INTERRUPTED = 2, 3, 130

# Each is a module here with a function `main(arguments) -> exit status`, imported when chosen.
COMMANDS = {
    "run": "train with every algorithm, measure, and pick one",
    "inspect": "show how a table is understood",
    "decide": "decide again on a stored study, or on any matrix",
    "report": "write the report of one study, or one across several",
    "predict": "predict with a study's trained model",
    "export": "write that model as an ONNX file",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, TextIOWrapper):
        # Windows would write a redirected output in a code page, which lacks most letters.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        return _dispatch(command, rest)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants; keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"trainpick: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("trainpick: interrupted", file=sys.stderr)
        return INTERRUPTED


def _dispatch(command: str, arguments: list[str]) -> int:
    if command in ("-h", "--help"):
        print("usage: trainpick COMMAND [--help] ...\n")
        print("\n".join(f"  {name:<9}{purpose}" for name, purpose in COMMANDS.items()))
        return 0
    if command == "--version":
        from importlib.metadata import version

        print(f"trainpick {version('trainpick')}")
        return 0
    if command in ("-sc", "--shell-completion"):  # as Hydra's completion script calls it
        command, arguments = "run", [command, *arguments]
    if command not in COMMANDS:
        raise unknown("command", command, COMMANDS)
    return import_module(f"harness.cli.{command}").main(arguments)
