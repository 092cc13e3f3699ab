"""`trainpick predict`: a study's model on new rows."""

import sys
from pathlib import Path

from harness.cli.arguments import Parser
from harness.errors import InputError


def main(arguments: list[str]) -> int:
    """Write a row of predictions for each row of the table."""
    parser = Parser("predict")
    add = parser.add_argument
    add("study", metavar="STUDY_DIR")
    add("table", type=Path, metavar="TABLE", help="rows with the study's input columns")
    add("overrides", nargs="*", default=[], metavar="data.KEY=VALUE", help="how to read the table")
    add("--out", type=Path, metavar="FILE", help="write the CSV here instead of standard output")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--model", metavar="MODULE.NAME", help="what builds the network, if it is your own class")
    options = parser.parse_intermixed_args(arguments)

    from harness.data.overrides import parse_overrides
    from harness.files import csv_text, write_whole
    from harness.model import load_model

    out = options.out
    if out and out.exists() and options.table.exists() and out.samefile(options.table):
        raise InputError(f"--out would overwrite the table {options.table}")
    data = parse_overrides(options.overrides)[0].model_dump(exclude_unset=True)
    model = load_model(options.study, options.model)
    text = csv_text(model.predict(options.table, options.probabilities, **data))
    if out is None:
        sys.stdout.write(text)
    elif out.exists() and not out.is_file():
        out.write_text(text, encoding="utf-8")  # a pipe or a device must not be replaced
    else:
        write_whole(out.resolve(), text)
    return 0
