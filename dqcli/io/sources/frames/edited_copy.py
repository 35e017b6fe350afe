"""Copies a caller's frame with some cells changed and some rows dropped, keeping its dtypes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dqcli.arrays.layouts import chunks_of, without_views
from dqcli.io.sources.frames.frame import Frame
from dqcli.io.sources.frames.to_arrow import is_instance
from dqcli.model.errors import MeasureError


class Edit(NamedTuple):
    """New values for some rows of a column, in the type that `Frame.cells` gives it."""

    rows: NDArray[Any]
    values: Any


def edited_copy(frame: Frame, edits: Mapping[str, Edit], kept: NDArray[Any]) -> Any:
    """Return a frame of the same library if that is pandas or Polars, else an Arrow table."""
    source = frame.source
    try:
        if is_instance(source, "pandas", "DataFrame"):
            return _of_pandas(frame, edits, kept)
        if is_instance(source, "polars", "DataFrame"):
            return _of_polars(frame, edits, kept)
        return _of_arrow(frame, edits, kept)
    except (TypeError, ValueError, pa.ArrowException) as error:
        problem = "A repair does not fit its column's dtype. Protect the column, or convert it."
        raise MeasureError(f"{problem} {error}", redacted=problem) from None


def _edited(frame: Frame, name: str, edit: Edit) -> Any:
    old, new = without_views(frame.cells(name)), without_views(edit.values)
    source = np.arange(frame.rows)
    source[edit.rows] = frame.rows + np.arange(len(edit.rows))
    return pa.chunked_array([*chunks_of(old), new]).take(source)


def _of_arrow(frame: Frame, edits: Mapping[str, Edit], kept: NDArray[Any]) -> Any:
    table = frame.source
    if not isinstance(table, pa.Table):
        table = pa.table([frame.cells(name) for name in frame.names], names=frame.names)
    for name, edit in edits.items():
        at, cells = frame.names.index(name), _edited(frame, name, edit)
        field = table.field(at).with_nullable(table.field(at).nullable or cells.null_count > 0)
        if pa.types.is_dictionary(field.type):
            cells = cells.dictionary_encode()
        table = table.set_column(at, field, cells.cast(field.type))
    if len(kept) == frame.rows:
        return table
    columns = [without_views(column).take(kept).cast(column.type) for column in table.columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _of_polars(frame: Frame, edits: Mapping[str, Edit], kept: NDArray[Any]) -> Any:
    import polars as pl

    table = frame.source.clone()
    for name, edit in edits.items():
        old = table.to_series(at := frame.names.index(name))
        cells = _edited(frame, name, edit)
        try:
            table.replace_column(at, pl.Series(old.name, cells).cast(old.dtype))
        except pl.exceptions.PolarsError as error:
            raise ValueError(error) from None
    return table if len(kept) == frame.rows else table[kept]


def _of_pandas(frame: Frame, edits: Mapping[str, Edit], kept: NDArray[Any]) -> Any:
    """Edit cell by cell, so that the other objects of a mixed column keep their types."""
    table = frame.source.take(kept)
    for name, edit in edits.items():
        if (at := frame.names.index(name)) >= table.shape[1]:
            raise MeasureError(f"'{name}' needs repairs, and is in the index. Use reset_index().")
        column = _able_to_hold(frame.source.iloc[:, at], edit.values).copy()
        column.iloc[edit.rows] = _as_pandas(edit.values, column.dtype)
        table.isetitem(at, column.take(kept))
    return table


def _able_to_hold(column: Any, values: Any) -> Any:
    """Widen a column for new values: with more categories, or to a nullable dtype."""
    if is_instance(column.dtype, "pandas", "CategoricalDtype"):
        known = set(column.cat.categories)
        new = [value for value in values.drop_null().unique().to_pylist() if value not in known]
        return column.cat.add_categories(new)
    lacks_null = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub"
    return column.convert_dtypes() if values.null_count and lacks_null else column


def _as_pandas(values: Any, dtype: Any) -> Any:
    import pandas as pd

    new = pd.Series(values.to_pylist(), dtype=object)
    if dtype.kind == "m":
        new = pd.to_timedelta(new.astype(float), unit="s")
    elif zone := getattr(dtype, "tz", None):
        new = pd.to_datetime(new, utc=True).dt.tz_convert(zone)
    return new.astype(dtype).array
