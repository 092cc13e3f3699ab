"""`trainpick predict`: a study's model on new rows."""

import csv
import re
import sys
from pathlib import Path

from harness.cli.arguments import Parser
from harness.common.errors import InputError
from harness.common.filenames import ALL_FILES, ENVIRONMENT

_NOT_CSV = {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".npy", ".npz", ".json", ".gz", ".zip"}
_OUTPUT_COLUMN = re.compile(r"prediction(_.*)?|probability_.*")


def main(arguments: list[str]) -> int:
    """Write a row of predictions for each row of the table."""
    parser = Parser("predict")
    add = parser.add_argument
    add("study", metavar="STUDY_DIR")
    add("table", type=Path, metavar="TABLE", help="rows with the study's input columns")
    add("overrides", nargs="*", default=[], metavar="data.KEY=VALUE", help="how to read the table")
    add("--out", type=Path, metavar="FILE", help="write the CSV here instead of standard output")
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--interval", type=float, metavar="P", help="add bounds that hold this share, such as 0.9")
    add("--model", metavar="MODULE.NAME", help="what builds the network, if it is your own class")
    options = parser.parse_intermixed_args(arguments)

    from harness.cli.overrides import parse_overrides
    from harness.common.files import csv_text, write_whole
    from harness.model.saved import load_table_model

    if out := options.out:
        _check_out(out, options.table)
    data = parse_overrides(options.overrides)[0].model_dump(exclude_unset=True)
    model = load_table_model(options.study, options.model)
    predictions = model.predict(options.table, options.probabilities, options.interval, **data)
    for note in predictions.attrs["notes"]:
        print(note, file=sys.stderr)
    text = csv_text(predictions)
    if out is None:
        sys.stdout.write(text)
    elif out.exists() and not out.is_file():
        out.write_text(text, encoding="utf-8")  # a pipe or a device must not be replaced
    else:
        write_whole(out.resolve(), text)
    return 0


def _check_out(out: Path, table: Path) -> None:
    if out.exists() and table.exists() and out.samefile(table):
        raise InputError(f"--out would overwrite the table {table}")
    for path in (out.resolve(), *out.resolve().parents):
        if path.name in ALL_FILES and (path.parent / ENVIRONMENT).is_file():
            raise InputError(
                f"--out would overwrite a study's own {path.name}; choose another name"
            )
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(
            f"the output is CSV, not {out.suffix}; use --out {out.with_suffix('.csv')}"
        )
    if out.is_file() and not _is_replaceable(out):
        raise InputError(
            f"--out would overwrite {out}, which does not hold predictions; choose another "
            "name, or delete the file first"
        )


def _is_replaceable(path: Path) -> bool:
    """Whether the file is empty, or has only the columns that this command writes."""
    with path.open(encoding="utf-8", errors="replace") as file:
        names = next(csv.reader([file.readline(2**16)]), [])
    is_output = bool(names) and all(map(_OUTPUT_COLUMN.fullmatch, names))
    return is_output or not path.stat().st_size
