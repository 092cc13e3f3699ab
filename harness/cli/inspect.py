"""`trainpick inspect`: show how a table is understood."""

import json
import re
from typing import Any

from harness.cli.arguments import Parser
from harness.common.text import one_line

_SETTING = re.compile(r"(task|data\.\w+)=")
_EXAMPLES = """\
examples:
  trainpick inspect houses.csv --target price
  trainpick inspect sensors.csv 'data.missing=[-200]' 'data.ignore=[site]' task=regression
"""


def main(arguments: list[str]) -> int:
    parser = Parser("inspect", _EXAMPLES)
    parser.add_argument(
        "words",
        nargs="+",
        metavar="TABLE|KEY=VALUE",
        help="text, a workbook, Parquet or NumPy; then task= and data.* settings, as for run",
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column to predict (default: the last); repeat it for several",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    given = parser.parse_intermixed_args(arguments)

    from harness.cli.overrides import parse_overrides
    from harness.data.table import load_table

    path, *overrides = sorted(given.words, key=lambda word: bool(_SETTING.match(word)))
    if _SETTING.match(path):
        parser.error("name the TABLE to inspect")
    options, others = parse_overrides(overrides, ["task"])
    description = load_table(path, given.target, others.get("task"), options).describe()
    if given.json:
        print(json.dumps(description, indent=2))
    else:
        _show(description)
    return 0


def _show(description: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from harness.data.values.cells import counted, listed

    console = Console(markup=False, emoji=False, highlight=False)

    def printable(text: str) -> str:
        return one_line(text).encode(console.encoding, "backslashreplace").decode(console.encoding)

    names, missing = Column("column", overflow="fold"), Column("missing", justify="right")
    table = Table(names, "role", missing, Column("", overflow="fold"), box=None, pad_edge=False)
    for column in description["columns"]:
        cells = column["name"], column["role"], f"{column['missing']:,}", column["detail"]
        table.add_row(*map(printable, cells), style="dim" if column["role"] == "ignored" else None)
    rows, targets = counted(description["rows"], "row"), listed(description["targets"])
    console.print(printable(f"{rows}; {description['task']} of {targets}"), end="\n\n")
    console.print(table)
    if description["notes"]:
        console.print("", *map(printable, description["notes"]), sep="\n", soft_wrap=True)
