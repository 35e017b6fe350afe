"""Wraps any table in memory as named columns, which are converted only when needed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dqcli.io.sources.frames.matrix_columns import MatrixColumnCache
from dqcli.io.sources.frames.to_arrow import column_type, is_instance, to_arrow
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.tables import column_names
from dqcli.sql.columns import Column, TableSchema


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
                self._cells[name] = to_arrow(column)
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
    if frame.source is None:
        frame.source = data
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
    return is_instance(data, "scipy.sparse", "sparray", "spmatrix")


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
    are_lists = all(hasattr(c, "__len__") and not isinstance(c, str) for c in columns)
    if not are_lists or len(set(map(len, columns))) > 1:
        raise SpecError("The columns of a mapping must be lists or arrays of one length.")
    return Frame(list(data), len(columns[0]) if columns else 0, columns.__getitem__)
