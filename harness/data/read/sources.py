"""Any source of a table, opened by what it holds rather than by what it is called."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Collection
from io import BytesIO
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from harness.common.errors import InputError
from harness.data.read.delimited import read_delimited
from harness.data.read.frames import from_memory
from harness.data.read.layout import lay_out
from harness.data.read.limits import check_bytes, check_shape
from harness.data.read.raw import RawTable
from harness.data.read.workbook import read_workbook
from harness.data.values.cells import listed, shown
from harness.settings.data import DataOptions

_NUMPY, _PARQUET, _ZIP, _OLD_EXCEL = b"\x93NUMPY", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (OSError, EOFError, BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)


def read_source(
    source: Any, options: DataOptions, expected: Collection[str] | None = None
) -> RawTable:
    """The raw table in a file, a DataFrame or arrays.

    For new rows to predict, `expected` has the names of the model's inputs, if they have any.
    """
    if not isinstance(source, str | os.PathLike):
        return _with_rows(from_memory(source))
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"no such file: {source}")
    if path.is_dir():
        raise InputError(f"{source} is a folder; name a file in it")
    try:
        return _with_rows(_read_file(path, options, expected))
    except (InputError, *_DAMAGE) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{source}: {cause}") from None


def _with_rows(raw: RawTable) -> RawTable:
    if not raw.rows:
        raise InputError("the table has no rows of data")
    return raw


def _read_file(path: Path, options: DataOptions, expected: Collection[str] | None) -> RawTable:
    with path.open("rb") as file:
        start = file.peek(8)
        if start.startswith(_NUMPY):
            return _read_numpy(path)
        if start.startswith(_PARQUET):
            return _read_parquet(path)
        if start.startswith(_ZIP) and path.is_file() and _holds_arrays(path):
            return _read_numpy(path)
        check_bytes(path.stat().st_size)
        unpack = next((use for magic, use in _COMPRESSED.items() if start.startswith(magic)), None)
        is_plain = not unpack and path.is_file() and start
        data = mmap(file.fileno(), 0, access=ACCESS_READ) if is_plain else _bounded(file, unpack)
    if data[:4] == _ZIP:
        data = _unzipped(bytes(data))
    if data[:4] not in (_ZIP, _OLD_EXCEL):
        if options.sheet is not None:
            raise InputError("data.sheet is set, but the file is not a workbook")
        return read_delimited(data, options, expected)
    grid, sheet, others = read_workbook(bytes(data), options.sheet, expected or ())
    raw = lay_out(grid, options, expected)
    if others and options.sheet is None:
        raw.sheet = sheet
        note = f"Read the sheet {shown(sheet)}, not {listed(others)} (data.sheet picks another)."
        raw.notes.insert(0, note)
    return raw


def _bounded(file: Any, unpack: Callable[..., Any] | None) -> bytes:
    """All of a stream whose size is not known beforehand."""
    stream, whole = unpack(file) if unpack else file, BytesIO()
    while piece := stream.read(2**24):
        whole.write(piece)
        check_bytes(whole.tell())
    return whole.getvalue()


def _unzipped(data: bytes) -> bytes:
    """The one file in an archive, or the archive itself if it is a workbook."""
    with ZipFile(BytesIO(data)) as archive:
        check_bytes(sum(entry.file_size for entry in archive.infolist()))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if "[Content_Types].xml" in names or "content.xml" in names:
            return data
        if len(names) != 1:
            raise InputError(f"the archive must hold one file, not {listed(names) or 'none'}")
        if archive.getinfo(names[0]).flag_bits & 1:
            raise InputError("the archive has a password; unpack it first")
        return archive.read(names[0])


def _holds_arrays(path: Path) -> bool:
    with ZipFile(path) as archive:
        is_numpy = all(name.endswith(".npy") for name in archive.namelist())
        if is_numpy:
            check_shape(sum(entry.file_size for entry in archive.infolist()) // 8, 1)
        return is_numpy


def _read_numpy(path: Path) -> RawTable:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"": loaded}
        else:
            with loaded:
                arrays = dict(loaded)
    except ValueError as error:
        raise InputError(
            f"the array is damaged, or holds Python objects, which are never loaded ({error})"
        ) from None
    by_name = {name.lower(): array for name, array in arrays.items()}
    if len(arrays) == 1:
        return from_memory(*arrays.values())
    for x, y in [("x", "y"), ("arr_0", "arr_1"), ("data", "target")]:
        if by_name.keys() == {x, y}:
            return from_memory((by_name[x], by_name[y]))
    if {array.shape for array in arrays.values()} == {(array.size,) for array in arrays.values()}:
        return from_memory(arrays)
    raise InputError(f"expected one array, or two called x and y, not {listed(list(arrays))}")


def _read_parquet(path: Path) -> RawTable:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(split_blocks=True, self_destruct=True)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return from_memory(frame.reset_index(named) if named else frame)
