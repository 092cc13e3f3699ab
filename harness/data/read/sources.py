"""Any source of a table, opened by what it holds rather than by what it is called."""

import os
import zlib
from collections.abc import Collection
from io import BytesIO
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import charset_normalizer
import numpy as np
import pyarrow as pa
from xopen import xopen

from harness.common.errors import InputError
from harness.data.read import limits
from harness.data.read.arff import is_arff, read_arff
from harness.data.read.delimited import NOT_TEXT, read_delimited
from harness.data.read.frames import from_memory
from harness.data.read.layout import lay_out
from harness.data.read.limits import check_bytes, check_shape
from harness.data.read.raw import RawTable
from harness.data.read.records import Bytes
from harness.data.read.workbook import read_workbook
from harness.data.values.cells import listed, shown
from harness.settings.data import DataOptions

_NUMPY, _PARQUET, _ZIP, _OLD_EXCEL = b"\x93NUMPY", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DAMAGE = (OSError, UnicodeError, EOFError, BadZipFile, zlib.error, pa.ArrowException)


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
    data = _contents(path)
    file = path if isinstance(data, mmap) else BytesIO(data)
    if data[:6] == _NUMPY or (data[:4] == _ZIP and isinstance(file, Path) and _holds_arrays(file)):
        return _read_numpy(file)
    if data[:4] == _PARQUET:
        return _read_parquet(file)
    check_bytes(len(data))
    if data[:4] == _ZIP:
        data = _unzipped(bytes(data))
    if data[:4] not in (_ZIP, _OLD_EXCEL):
        if options.sheet is not None:
            raise InputError("data.sheet is set, but the file is not a workbook")
        data = _as_utf8(data, options.encoding)
        return read_arff(data) if is_arff(data) else read_delimited(data, options, expected)
    grid, sheet, others, percent_rows = read_workbook(bytes(data), options.sheet, expected or ())
    raw = lay_out(grid, options, expected)
    raw.percent_rows = percent_rows
    if others and options.sheet is None:
        raw.sheet = sheet
        note = f"Read the sheet {shown(sheet)}, not {listed(others)} (data.sheet picks another)."
        raw.notes.insert(0, note)
    return raw


def _contents(path: Path) -> Bytes:
    """The bytes of a file or a pipe, decompressed. A plain file is mapped rather than copied."""
    # Opened by its descriptor, so that the content and not the name tells the compression.
    with os.fdopen(os.open(path, _READING), "rb") as file, xopen(file, "rb", threads=0) as stream:
        if stream is file and path.is_file() and path.stat().st_size:
            return mmap(file.fileno(), 0, access=ACCESS_READ)
        whole = BytesIO()
        try:
            while whole.tell() <= limits.MAX_TEXT_BYTES and whole.write(stream.read(2**24)):
                pass
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(f"the file is damaged ({error})") from None
    check_bytes(whole.tell())
    return whole.getvalue()


def _as_utf8(data: Bytes, encoding: str | None) -> Bytes:
    if encoding:
        return str(data, encoding).removeprefix("\ufeff").encode()
    if np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data  # ASCII is UTF-8 already, which saves a copy of the file
    # With no sample to judge as prose, the first encoding that decodes the bytes is taken.
    match = charset_normalizer.from_bytes(
        bytes(data), steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(NOT_TEXT)
    return str(match).encode()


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


def _holds_arrays(file: Path) -> bool:
    with ZipFile(file) as archive:
        is_numpy = all(name.endswith(".npy") for name in archive.namelist())
        if is_numpy:
            check_shape(sum(entry.file_size for entry in archive.infolist()) // 8, 1)
        return is_numpy


def _read_numpy(file: Path | BytesIO) -> RawTable:
    try:
        loaded = np.load(
            file, mmap_mode="r" if isinstance(file, Path) else None, allow_pickle=False
        )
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


def _read_parquet(source: Path | BytesIO) -> RawTable:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(source) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas(split_blocks=True, self_destruct=True)
    named = [name for name in frame.index.names if name is not None and name not in frame]
    return from_memory(frame.reset_index(named) if named else frame)
