"""DataFrames and arrays, as raw tables that share their memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.common.errors import InputError
from harness.data.read.limits import check_shape
from harness.data.read.raw import RawTable
from harness.data.values.cells import Cells, name_key, text_of


def from_memory(source: Any) -> RawTable:
    """A DataFrame, an array, or a pair of them that holds the inputs and the targets."""
    if not isinstance(source, tuple):
        return _from_one(source)
    if len(source) != 2:
        raise InputError(f"a tuple must be a pair (x, y), not {len(source)} items")
    x, y = map(_from_one, source)
    if x.rows != y.rows:
        raise InputError(f"x has {x.rows:,} rows but y has {y.rows:,}")
    if not _same_order(*source):
        raise InputError("x and y list the same index in different orders; sort them alike")
    inputs, outputs = len(x.columns), len(y.columns)
    names = ["y"] if outputs == 1 else [f"y{number}" for number in range(1, outputs + 1)]
    return RawTable(
        columns=x.columns + y.columns,
        headings=x.headings + (y.headings if any(y.headings) else names),
        matrix=x.matrix,
        zones=x.zones,
        categorical=x.categorical | {inputs + position for position in y.categorical},
        targets=list(range(inputs, inputs + outputs)),
    )


def records_as_frame(source: Any, inputs: Sequence[str]) -> Any:
    """One record or a list of them as rows of a table; any other source as it is."""
    if isinstance(source, pd.Series):
        has_names = source.index.inferred_type == "string"
        # For a model of one input, a Series that does not name it is that input's column.
        if len(inputs) == 1:
            is_record = has_names and name_key(inputs[0]) in map(name_key, source.index)
        else:
            is_record = has_names or set(inputs) <= set(map(str, source.index))
        if is_record:
            return source.to_frame().T
    if isinstance(source, Mapping) and not any(map(pd.api.types.is_list_like, source.values())):
        source = [source]
    if isinstance(source, list) and source and all(isinstance(row, Mapping) for row in source):
        return pd.DataFrame(source)
    if isinstance(source, pd.Series | np.ndarray | list) and len(inputs) > 1 and len(source):
        is_flat = not pd.api.types.is_list_like(first := next(iter(source)))
        if is_flat and not isinstance(first, np.void):
            return np.array([list(source)], object)
    return source


def _same_order(x: Any, y: Any) -> bool:
    if not all(isinstance(part, pd.DataFrame | pd.Series) for part in (x, y)):
        return True
    return x.index.equals(y.index) or not x.index.sort_values().equals(y.index.sort_values())


def _from_one(source: Any) -> RawTable:
    if isinstance(source, pd.Series):
        source = source.to_frame("" if source.name is None else source.name)
    elif hasattr(source, "toarray"):  # one of SciPy's sparse matrices, which may be a dict
        check_shape(source.shape[0], source.shape[-1] if source.ndim > 1 else 1)
        source = source.toarray()
    elif isinstance(source, dict):
        try:
            source = pd.DataFrame(source)
        except ValueError as error:
            raise InputError(f"cannot read the dict as columns: {error}") from None
    elif hasattr(source, "to_pandas"):
        source = source.to_pandas()
    return _from_frame(source) if isinstance(source, pd.DataFrame) else _from_array(source)


def _from_frame(frame: pd.DataFrame) -> RawTable:
    check_shape(*frame.shape)
    series = [
        column.infer_objects() if column.dtype == object else column for _, column in frame.items()
    ]
    headings = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    return RawTable(
        columns=[_cells(column) for column in series],
        headings=headings,
        categorical={p for p, column in enumerate(series) if column.dtype == "category"},
        zones={
            p: zone
            for p, column in enumerate(series)
            if (zone := getattr(column.dtype, "tz", None))
        },
    )


def _from_array(source: Any) -> RawTable:
    try:
        if np.ma.isMaskedArray(source):
            source = np.ma.filled(source.astype(float), np.nan)
        array = np.asarray(source.detach() if hasattr(source, "detach") else source)
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read the data as an array: {error}") from None
    if array.dtype.names and array.ndim == 1:
        return _from_frame(pd.DataFrame(array))
    if array.ndim not in (1, 2):
        found = f"an array of shape {array.shape}" if array.ndim else type(source).__name__
        raise InputError(f"expected a path, a DataFrame or an array of rows, not {found}")
    matrix = array[:, None] if array.ndim == 1 else array
    check_shape(*matrix.shape)
    headings = [""] * matrix.shape[1]
    if not matrix.dtype.isnative:
        matrix = matrix.astype(matrix.dtype.newbyteorder("="))
    if matrix.dtype.kind in "biuf":
        return RawTable(list(matrix.T), headings, matrix=matrix)
    return RawTable([_cells(pd.Series(column)) for column in matrix.T], headings)


def _cells(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype == "category":
        column = column.astype(object)
    if column.dtype == object:
        column = column.infer_objects()
    kind = column.dtype.kind
    if kind == "c":
        raise InputError("complex numbers cannot be used; give their two parts as columns")
    if kind == "M":
        moments = pd.DatetimeIndex(column)
        return (moments if moments.tz is None else moments.tz_convert(None)).to_numpy()
    if kind == "m":
        return column.dt.total_seconds().to_numpy(float, na_value=np.nan)
    if kind in "biuf" and (isinstance(column.dtype, np.dtype) or not column.hasnans):
        return column.to_numpy()
    if kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    content = pd.api.types.infer_dtype(column)
    if content == "boolean":
        return column.to_numpy(object, na_value=np.nan)
    if content == "string":
        text = pa.array(column, pa.large_string(), from_pandas=True).fill_null("")
        return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
    return text_of(column)
