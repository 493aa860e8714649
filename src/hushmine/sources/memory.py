"""Arrays, lists, sparse matrices and frames that a Python caller holds."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from hushmine import limits
from hushmine.data import Array, MemoryShard, RowIndex, Table
from hushmine.errors import InputError
from hushmine.forks import refuse_after_fork
from hushmine.sources.cells import as_text, cell_text, column_of
from hushmine.sources.chunks import FrameSheet, RowError
from hushmine.sources.formats.arrow import WIDEST_DECIMAL, with_plain_types
from hushmine.sources.reading import Reading
from hushmine.sources.tables.account import tell_gaps
from hushmine.sources.tables.parts import count_gaps
from hushmine.text import counted

_DENSE_BYTES = 2**32


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def settled(data: Any) -> Any:
    """The data as a polars or pandas frame, a sparse matrix, a NumPy array or a list."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame | pl.Series):
        refuse_after_fork()
    if isinstance(data, pl.DataFrame | np.ndarray | list) or is_pandas(data) or is_sparse(data):
        if isinstance(data, list) and data and _is_whole_source(data[0]):
            raise InputError("This is a list of sources. For a rehearsal, wrap it in Sites(...).")
        records = isinstance(data, list) and data and isinstance(data[0], Mapping)
        if records and all(isinstance(row, Mapping) for row in data):
            keys = dict.fromkeys(key for row in data for key in row)
            return settled({key: [row.get(key) for row in data] for key in keys})
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, pl.Series):
        return data.to_frame(data.name or "x0")
    if isinstance(data, Mapping):
        if not all(isinstance(column, list | tuple | np.ndarray) for column in data.values()):
            raise InputError("A dictionary must hold a list of values for each column.")
        if len(set(map(len, data.values()))) > 1:
            raise InputError("The columns differ in length. For baskets, pass list(data.values()).")
        return pl.DataFrame({str(name): _column(values) for name, values in data.items()})
    if hasattr(data, "dask"):
        raise InputError("Give the files behind a Dask collection, and the scheduler's address.")
    if not hasattr(data, "iloc") and (frame := _other_frame(data)) is not None:
        return frame
    if hasattr(data, "__array__") and not hasattr(data, "iloc"):
        return np.asarray(data)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return settled(list(data))
    raise InputError(
        f"{type(data).__name__} is no source. Give a path, a database URL, an array, a frame, "
        "a sparse matrix or a list."
    )


def _other_frame(data: Any) -> pl.DataFrame | None:
    """A table of pyarrow, or of another library that Narwhals or Arrow's C interface covers."""
    import narwhals

    frame = narwhals.from_native(data, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        # Polars has no room for the widest decimals.
        native = getattr(data, "schema", ())
        fields = native if hasattr(native, "field") else ()
        decimals = [
            one.name for one in fields if getattr(one.type, "precision", 0) > WIDEST_DECIMAL
        ]
        floats = [narwhals.col(name).cast(narwhals.Float64) for name in decimals]
        return frame.with_columns(floats).to_polars()
    is_stream = hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")
    return pl.DataFrame(data) if is_stream else None


def _is_whole_source(row: Any) -> bool:
    nested = isinstance(row, list) and bool(row) and all(isinstance(cell, list) for cell in row)
    return nested or len(getattr(row, "shape", ())) == 2


def is_nameless(data: Any) -> bool:
    """Whether this is a matrix of numbers, whose columns are known only by their places."""
    return is_sparse(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "biuf")


def as_matrix(data: Any) -> Array | None:
    """Nameless data as a 2-D array, if all of it is numbers or truth values."""
    if isinstance(data, pl.DataFrame) or is_pandas(data):
        return None
    if is_sparse(data):
        if 8 * np.prod(data.shape, dtype=float) > _DENSE_BYTES:
            raise InputError("This sparse matrix is too large to cluster as a dense one.")
        data = data.toarray()
    if isinstance(data, np.ma.MaskedArray) and data.dtype.kind in "biuf":
        data = np.ma.filled(data.astype(np.float64), np.nan)
    try:
        matrix = np.asarray(data)
    except ValueError:
        raise InputError("The rows differ in length. Give each the same columns.") from None
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real numbers.")
    if matrix.ndim not in (1, 2):
        raise InputError(f"A table has rows and columns, not {matrix.ndim} dimensions.")
    if not matrix.size:
        raise InputError("The data is empty.")
    return matrix.reshape(len(matrix), -1) if matrix.dtype.kind in "biuf" else None


def table_of(matrix: Array, reading: Reading) -> Table:
    width = matrix.shape[1]
    if width > limits.MAX_COLUMNS:
        raise InputError(f"The data has {width:,} columns; the limit is {limits.MAX_COLUMNS:,}.")
    names = tuple(f"x{place}" for place in range(width))
    rows = np.require(matrix, np.float64, ["C", "A", "E"])
    try:
        gaps = Counter(dict(zip(names, count_gaps(rows, names).tolist(), strict=True)))
    except RowError as error:
        raise error.at(reading.name) from None
    reading.facts.append(f"{counted(width, 'column')} of numbers")
    reading.types = dict.fromkeys(names, "number")
    tell_gaps(reading, len(rows), gaps)
    index = [RowIndex(np.ones(len(rows), np.bool_), None)]
    shard = MemoryShard([rows])
    return Table(
        reading.name, names, len(rows), shard, index.__iter__, may_have_gaps=any(gaps.values())
    )


def sheet_of(data: Any, name: str) -> FrameSheet:
    if isinstance(data, pl.DataFrame):
        return FrameSheet(name, with_plain_types(data), data.columns)
    if is_pandas(data):
        written = list(map(cell_text, data.columns))
        if list(data.columns) == list(range(data.shape[1])):
            written = [f"x{place}" for place in written]
        columns = [_from_pandas(column) for _, column in data.items()]
    else:
        matrix = as_matrix(data)
        if matrix is None and isinstance(data, np.ndarray) and data.dtype.names:
            return sheet_of(settled({key: data[key] for key in data.dtype.names}), name)
        if matrix is None:
            matrix = np.asarray(data, object).reshape(len(data), -1)
        columns = list(map(_column, matrix.T))
        written = [f"x{place}" for place in range(len(columns))]
    frame = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    return FrameSheet(name, frame, written)


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, since Polars' own conversion needs pyarrow and refuses mixed columns."""
    if isinstance(column.dtype, np.dtype) or column.dtype.name.startswith("Sparse"):
        return _column(column.to_numpy())
    if column.dtype.kind in "iuf" and not column.hasnans:
        return _column(column.to_numpy())
    values = column_of(column.to_numpy(object, na_value=None).tolist())
    if column.dtype.name == "category":
        return as_text(values).cast(pl.Categorical)
    return values


def _column(values: Any) -> pl.Series:
    if not isinstance(values, np.ndarray):
        return column_of(values)
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported. Give real numbers.")
    if values.dtype.kind == "m" and values.ndim == 1:
        return pl.Series(values.astype("timedelta64[us]"))
    if values.ndim > 1 or values.dtype.kind not in "biufM":
        return column_of(values.tolist())
    if values.dtype.kind in "fM":
        kind = np.float64 if values.dtype.kind == "f" else "datetime64[us]"
        return pl.Series(values.astype(kind, copy=False))
    return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
