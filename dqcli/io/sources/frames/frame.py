"""Wraps any table in memory as named columns, which are converted only when needed."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dqcli.arrays.layouts import without_views
from dqcli.io.sources.frames.matrix_columns import MatrixColumnCache
from dqcli.io.sources.frames.to_arrow import column_type, from_arrow, from_numpy, from_objects
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.tables import column_names
from dqcli.sql.columns import Column, TableSchema

_STREAMED = ("String", "Float64", "Int64")


class Frame:
    """A table in memory. `read` returns the column at a position, in its library's own type."""

    # The caller's own table.
    source: Any = None

    def __init__(self, labels: Sequence[Any], rows: int, read: Callable[[int], Any]) -> None:
        self.names = column_names([name_of(label) for label in labels])
        self.rows = rows
        self._read = read
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._cells: dict[str, Any] = {}
        self._matrix_columns = MatrixColumnCache()

    def cells(self, name: str) -> Any:
        """Return a column as an Arrow array, in which NaN has not yet become NULL."""
        if name not in self._cells:
            try:
                column = self._read(self._positions[name])
                if isinstance(column, np.ndarray):
                    column = self._matrix_columns.contiguous(column)
                self._cells[name] = _to_arrow(column)
            except Exception as error:
                message = f"Column '{name}' cannot be read. Convert it to numbers, times or text."
                raise MeasureError(f"{message} {error}", redacted=message) from None
        return self._cells[name]

    def has(self, name: str) -> bool:
        return name in self._positions

    def shape(self, names: Sequence[str]) -> TableSchema:
        return TableSchema(
            Column(name, column_type(self.cells(name).type), f"dq_held_{self._positions[name]}")
            for name in names
        )


def name_of(label: Any) -> str:
    """Return a label as a column name: 3 as `3`, and a MultiIndex's levels as `sales.sum`."""
    if isinstance(label, tuple):
        return ".".join(filter(None, map(name_of, label)))
    return label if isinstance(label, str) else str(label)


def frame_of(data: Any) -> Frame:
    """Wrap a table of any supported library. Raise SpecError for anything else."""
    if isinstance(data, Frame):
        return data
    frame = _frame_of(data)
    frame.source = data if frame.source is None else frame.source
    return frame


def _frame_of(data: Any) -> Frame:
    if is_instance(data, "pandas", "DataFrame"):
        return _from_pandas(data)
    if is_instance(data, "pandas", "Series") or is_instance(data, "polars", "Series"):
        return frame_of(data.to_frame())
    if is_instance(data, "polars", "DataFrame"):
        return Frame(data.columns, data.height, data.to_series)
    if is_instance(data, "polars", "LazyFrame"):
        return frame_of(data.collect())
    if isinstance(data, pa.Table | pa.RecordBatch):
        return Frame(data.schema.names, data.num_rows, data.column)
    if hasattr(data, "__arrow_c_stream__"):
        return frame_of(pa.table(data))
    if isinstance(data, Mapping):
        return _from_columns(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns({name: data[name] for name in data.dtype.names})
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        labels = dict.fromkeys(label for row in data for label in row)
        return _from_columns({label: [row.get(label) for row in data] for label in labels})
    return from_matrix(data)


def is_matrix(data: Any) -> bool:
    """Tell whether the data is rows whose columns have no names."""
    if isinstance(data, list | tuple):
        return not (data and isinstance(data[0], Mapping))
    if isinstance(data, np.ndarray):
        return data.ndim > 0 and not data.dtype.names
    return is_instance(data, "scipy.sparse", "sparray") or is_instance(
        data, "scipy.sparse", "spmatrix"
    )


def from_matrix(data: Any, label: Callable[[int], Sequence[Any]] = range) -> Frame:
    """Wrap a matrix. `label` returns the column names, given how many there are."""
    if not is_matrix(data):
        raise SpecError(
            f"A {type(data).__name__} is no table. Give a pandas or Polars frame, an Arrow table, "
            "a NumPy array, or a mapping of names to columns."
        )
    if hasattr(data, "tocsc"):
        sparse = data.tocsc()
        rows, width = sparse.shape
        return Frame(label(width), rows, lambda at: sparse[:, [at]].toarray().ravel())
    matrix = data if isinstance(data, np.ndarray) else np.array(data, object)
    matrix = matrix.reshape(len(matrix), int(np.prod(matrix.shape[1:])))
    return Frame(label(matrix.shape[1]), len(matrix), lambda at: matrix[:, at].reshape(-1))


def is_instance(data: Any, module: str, name: str) -> bool:
    """Check a type without importing a library that the caller does not use."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _from_pandas(data: Any) -> Frame:
    """Wrap a pandas frame. The named levels of its index follow its columns."""
    labels = data.columns.tolist()
    levels = [at for at, name in enumerate(data.index.names) if name not in (None, *labels)]

    # The public way makes a Series, at twenty times the cost.
    column = getattr(data, "_get_column_array", lambda at: data.iloc[:, at])

    def read(at: int) -> Any:
        if at < len(labels):
            return column(at)
        return data.index.get_level_values(levels[at - len(labels)])

    return Frame([*labels, *(data.index.names[at] for at in levels)], len(data), read)


def _from_columns(data: Mapping[Any, Any]) -> Frame:
    # pandas' `to_dict()` gives each column as a mapping from the index.
    columns = [list(c.values()) if isinstance(c, Mapping) else c for c in data.values()]
    sizes = {len(c) if hasattr(c, "__len__") and not isinstance(c, str) else None for c in columns}
    if len(sizes) > 1 or None in sizes:
        raise SpecError("The columns of a mapping must be lists or arrays of one length.")
    return Frame(list(data), sizes.pop() or 0 if sizes else 0, columns.__getitem__)


def _to_arrow(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return from_numpy(np.asarray(column).ravel() if isinstance(column, np.matrix) else column)
    if is_instance(column, "pandas", "Series") or is_instance(column, "pandas", "Index"):
        return _pandas_to_arrow(column.array)
    if is_instance(column, "pandas.api.extensions", "ExtensionArray"):
        return _pandas_to_arrow(column)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return from_arrow(column)
    if is_instance(column, "polars", "Series"):
        return _polars_to_arrow(column)
    return from_objects(np.fromiter(column, object, len(column)))


def _pandas_to_arrow(array: Any) -> Any:
    dtype = array.dtype
    if isinstance(dtype, np.dtype) or is_instance(array, "pandas.arrays", "NumpyExtensionArray"):
        return from_numpy(np.asarray(array))
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        return without_views(_to_arrow(dtype.categories)).take(
            pa.array(array.codes, mask=array.codes < 0)
        )
    if is_instance(dtype, "pandas", "SparseDtype"):
        return from_numpy(array.to_dense())
    # Periods and intervals would reach Arrow as bare numbers.
    if (
        dtype.kind != "O"
        or is_instance(dtype, "pandas", "StringDtype")
        or hasattr(dtype, "pyarrow_dtype")
    ):
        return from_arrow(pa.array(array))
    return from_objects(array.to_numpy(object))


def _polars_to_arrow(column: Any) -> Any:
    if str(column.dtype) in ("Object", "Int128", "UInt128"):
        return _to_arrow(column.to_list())
    # A stream hands these over without a copy, but older ones garble other types.
    return from_arrow(
        pa.chunked_array(column) if str(column.dtype) in _STREAMED else column.clone().to_arrow()
    )
