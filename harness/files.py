"""Files that are either whole or absent, and CSV that a spreadsheet will not execute."""

from pathlib import Path
from uuid import uuid4

import pandas as pd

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


def csv_text(frame: pd.DataFrame, header: bool = True) -> str:
    """The frame as CSV, with an apostrophe before text that would run as a formula."""
    safe = frame.set_axis(_as_text(pd.Series(frame.columns, dtype=object)), axis="columns")
    for name, column in safe.items():
        if column.dtype.kind == "O":
            safe[name] = _as_text(column.astype(object))
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def _as_text(cells: pd.Series) -> pd.Series:
    distinct = pd.Series([cell for cell in cells.unique() if isinstance(cell, str)], dtype=object)
    risky = distinct[distinct.str.match(_FORMULA)]
    return cells.mask(cells.isin(risky), "'" + cells.astype(str)) if len(risky) else cells
