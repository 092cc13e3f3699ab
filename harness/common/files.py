"""Files that are either whole or absent, and CSV that a spreadsheet will not execute."""

import csv
import json
import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from harness.common.errors import InputError
from harness.common.filenames import CARD

CARD_FORMAT = 2  # that of the model
# A spreadsheet runs a cell that starts like this, unless the cell is just a number or a sign.
_FORMULA = r"^([=@\t\r]|[+-](?!(?:\d*[.,]?\d*(?:[eE][+-]?\d+)?|inf)$))"


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that no interruption leaves half a file."""
    draft = path.with_name(f".{uuid4().hex}.draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_versioned(path: Path, newest_format: int) -> dict[str, Any]:
    """A JSON file of ours, unless it is damaged or in a format from a later release."""
    try:
        content = json.loads(path.read_bytes())
        require_readable(path, content["format"], newest_format)
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not trainpick's") from None
    return content


def read_card(folder: Path) -> dict[str, Any] | None:
    """The card of the model in `folder`, if it has one."""
    return read_versioned(folder / CARD, CARD_FORMAT) if (folder / CARD).exists() else None


def require_readable(path: Path, stored_format: int, newest_format: int) -> None:
    """Refuse a file in the format of a later release."""
    if stored_format > newest_format:
        raise InputError(f"{path} was written by a later trainpick; upgrade to read it")


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """The frame as CSV, with an apostrophe before text that would run as a formula."""
    safe = frame.set_axis(_as_text(pd.Series(frame.columns, dtype=object)), axis="columns")
    for name, column in safe.items():
        if column.dtype.kind == "O":
            safe[name] = _as_text(column.astype(object))
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def csv_line(cells: Iterable[object]) -> str:
    """One row as `csv_text` writes it, without the cost of a DataFrame."""
    line = StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        re.sub(_FORMULA, r"'\1", cell) if isinstance(cell, str) else cell if cell == cell else None
        for cell in cells
    )
    return line.getvalue()


def _as_text(cells: pd.Series) -> pd.Series:
    distinct = pd.Series([cell for cell in cells.unique() if isinstance(cell, str)], dtype=object)
    risky = distinct[distinct.str.match(_FORMULA)]
    return cells.mask(cells.isin(risky), "'" + cells.astype(str)) if len(risky) else cells
