"""The largest table that is read."""

from harness.common.errors import InputError

MAX_COLUMNS = 100_000
MAX_CELLS = 4_000_000_000
MAX_TEXT_BYTES = 4 * 2**30
MAX_CLASSES = 1_000


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table past the limits, before any work is done on it."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"a table of {rows:,} rows and {columns:,} columns is past the limit of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )


def check_bytes(size: int) -> None:
    """Refuse text or a workbook past the limit."""
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"the file is past the limit of {MAX_TEXT_BYTES / 2**30:g} GiB for text and "
            "workbooks; save it as Parquet or .npy"
        )
