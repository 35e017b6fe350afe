"""Converts a column of any dtype to one of the few Arrow types that checks work on.

Nothing is copied if the column already has such a layout.
"""

import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import types

from dqcli.arrays.layouts import chunks_of, without_views
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import ColumnType

_MOST_DIGITS = 38
_PLAIN_NUMBERS = {pa.float64().id, pa.int64().id}
_BINARY = (types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view)
_DIGITS_OF_A_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}

# Classes whose objects can share an Arrow column without loss. The first match counts.
_FAMILIES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "boolean": (bool, np.bool_),
    "duration": (timedelta, np.timedelta64),
    "number": (int, np.integer, float, np.floating, Decimal),
    "time": (datetime,),
    "date": (date,),
}


def column_type(type: Any) -> ColumnType:
    if types.is_floating(type):
        return ColumnType(Kind.FLOAT, single_precision=type.bit_width == 32)
    if types.is_integer(type):
        return ColumnType(Kind.INTEGER, 39 if types.is_uint64(type) else 18, 0)
    if types.is_string(type) or types.is_large_string(type) or types.is_string_view(type):
        return ColumnType(Kind.TEXT)
    if types.is_decimal(type):
        return ColumnType(Kind.DECIMAL, type.precision, type.scale)
    if types.is_timestamp(type):
        return ColumnType(Kind.TIMESTAMP)
    if types.is_date(type):
        return ColumnType(Kind.DATE)
    if any(is_binary(type) for is_binary in _BINARY):
        return ColumnType(Kind.OTHER, is_binary=True)
    return ColumnType(Kind.BOOLEAN if types.is_boolean(type) else Kind.OTHER)


def is_instance(data: Any, module: str, *names: str) -> bool:
    """Check a type without importing a library that the caller does not use."""
    library = sys.modules.get(module)
    return any(isinstance(data, getattr(library, name, ())) for name in names)


def to_arrow(column: Any) -> Any:
    """Convert a column of NumPy, pandas, Arrow or Polars, or any other sequence."""
    if isinstance(column, np.ndarray):
        return _from_numpy(np.asarray(column).ravel() if isinstance(column, np.matrix) else column)
    if is_instance(column, "pandas", "Series", "Index"):
        return _from_pandas(column.array)
    if is_instance(column, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(column)
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _from_arrow(column)
    if is_instance(column, "polars", "Series"):
        return _from_polars(column)
    return _from_objects(np.fromiter(column, object, len(column)))


def _from_pandas(array: Any) -> Any:
    dtype = array.dtype
    if isinstance(dtype, np.dtype) or is_instance(array, "pandas.arrays", "NumpyExtensionArray"):
        return _from_numpy(np.asarray(array))
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        categories = without_views(to_arrow(dtype.categories))
        return categories.take(pa.array(array.codes, mask=array.codes < 0))
    if is_instance(dtype, "pandas", "SparseDtype"):
        return _from_numpy(array.to_dense())
    is_arrow_backed = hasattr(dtype, "pyarrow_dtype")
    if dtype.kind != "O" or is_arrow_backed or is_instance(dtype, "pandas", "StringDtype"):
        return _from_arrow(pa.array(array))
    # Periods and intervals would reach Arrow as bare numbers.
    return _from_objects(array.to_numpy(object))


def _from_polars(column: Any) -> Any:
    if str(column.dtype) in ("Object", "Int128", "UInt128"):
        return to_arrow(column.to_list())
    # A stream hands these over without a copy, but older ones garble other types.
    can_stream = str(column.dtype) in ("String", "Float64", "Int64")
    return _from_arrow(pa.chunked_array(column) if can_stream else column.clone().to_arrow())


def _from_arrow(cells: Any) -> Any:
    type = cells.type
    if type.id in _PLAIN_NUMBERS:
        return cells
    if types.is_dictionary(type):
        decoded = [
            _from_arrow(without_views(part.dictionary)).take(part.indices)
            for part in chunks_of(cells)
        ]
        return pa.chunked_array(decoded) if decoded else _from_arrow(pa.array([], type.value_type))
    if types.is_run_end_encoded(type):
        from pyarrow.compute import run_end_decode

        return _from_arrow(run_end_decode(cells))
    if isinstance(type, pa.BaseExtensionType):
        return to_arrow(cells.to_pylist())  # Such as UUIDs.
    if types.is_timestamp(type) and type.tz:
        return cells.cast(pa.timestamp(type.unit))
    if types.is_duration(type):
        return _in_seconds(cells)
    if types.is_decimal(type):
        return _from_decimals(cells)
    if types.is_float16(type):
        return _from_halves(cells)
    if types.is_date64(type):
        return cells.cast(pa.date32(), safe=False)
    return cells


def _from_numpy(values: NDArray[Any]) -> Any:
    if np.ma.isMaskedArray(values):
        from pyarrow.compute import if_else

        return if_else(np.ma.getmaskarray(values), None, _from_numpy(np.ma.getdata(values)))
    if values.dtype.kind == "O":
        return _from_objects(values)
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    try:
        return _from_arrow(pa.array(values))
    except (pa.ArrowException, TypeError):
        return _from_objects(values.astype(object))


def _from_objects(values: Any) -> Any:
    """Convert Python objects. Those of one family keep their type, and a mixture becomes text."""
    if len(values) and isinstance(values[0], str):
        # Nearly always all are text, which Arrow finds out in a third of the time.
        with suppress(pa.ArrowException, ValueError, TypeError):
            if types.is_string((texts := pa.array(values, from_pandas=True)).type):
                return texts
    missing = _is_missing(values)
    present = values[~missing] if missing.any() else values
    families = {_family(each) for each in set(map(type, present))}
    if not families:
        return pa.nulls(len(values))
    if len(families) == 1 and None not in families:
        # Arrow refuses some, such as a very large integer, or decimals among floats.
        with suppress(pa.ArrowException, OverflowError, ValueError, TypeError):
            return _from_arrow(pa.array(values, mask=missing))
    return _as_text(values, missing)


def _family(kind: type) -> str | None:
    return next((name for name, classes in _FAMILIES.items() if issubclass(kind, classes)), None)


def _is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Flag None, NaN and NaT, and pandas' own markers if pandas has been imported."""
    if pandas := sys.modules.get("pandas"):
        return np.asarray(pandas.isna(values))
    return np.array([value is None or (value != value) is True for value in values], np.bool_)


def _as_text(values: Any, missing: Any) -> Any:
    def text(value: Any) -> bytes:
        if isinstance(value, np.floating):
            value = float(str(value))  # By its shortest decimal, whatever its width.
        elif isinstance(value, np.number | np.bool_):
            value = value.item()
        elif isinstance(value, time) and value.microsecond and not value.tzinfo:
            value = value.isoformat().rstrip("0")
        elif isinstance(value, bytearray):
            value = bytes(value)
        return text_of(value).encode(errors="backslashreplace")

    texts = [None if gone else text(value) for value, gone in zip(values, missing, strict=True)]
    return pa.array(texts, pa.large_string())


def _from_halves(cells: Any) -> Any:
    """Convert 2-byte floats to the doubles of their shortest decimals."""
    distinct, places = np.unique(cells.to_numpy(zero_copy_only=False), return_inverse=True)
    return pa.array(distinct.astype(str).astype(np.float64)[places])


def _from_decimals(cells: Any) -> Any:
    precision, scale = cells.type.precision, cells.type.scale
    digits = max(precision, scale) - min(0, scale)
    if digits > _MOST_DIGITS:
        return _as_text(cells.to_pylist(), cells.is_null().to_pylist())
    return cells.cast(pa.decimal128(digits, max(0, scale)))


def _in_seconds(cells: Any) -> Any:
    ticks = cells.cast(pa.int64()).cast(pa.decimal128(19, 0))
    seconds = pa.decimal128(19, _DIGITS_OF_A_SECOND[cells.type.unit])
    return pa.chunked_array([part.view(seconds) for part in chunks_of(ticks)], seconds)
