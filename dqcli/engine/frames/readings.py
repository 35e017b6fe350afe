"""A frame's fields as arrays: what `Relation.read` does in SQL, for the cases that are plain.

The others, such as text to be read as numbers, raise NotImplementedError.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dqcli.arrays import Array
from dqcli.arrays.keys import KeyArray
from dqcli.arrays.numbers import NumberArray
from dqcli.arrays.values import ValueArray
from dqcli.engine.frames.cells import column_type
from dqcli.engine.frames.frame import Frame
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import ColumnType, Field, Reading

_WHOLE = ColumnType(Kind.INTEGER, 18, 0)


class Arrays:
    """Reads each field once."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._made: dict[tuple[Field, ...], Array] = {(): Array(frame.rows, 0)}
        self._finite: dict[str, Array] = {}

    def of(self, fields: tuple[Field, ...]) -> Array:
        if fields not in self._made:
            self._made[fields] = self._one(*fields) if len(fields) == 1 else self._several(fields)
        return self._made[fields]

    def _one(self, field: Field) -> Array:
        cells = self._frame.cells(field.column)
        type = column_type(cells.type)
        if type.kind.is_number and field.reading in (Reading.STORED, Reading.NUMBER):
            return self._numbers(field, cells, type)
        if type.kind is Kind.BOOLEAN and field.reading is Reading.NUMBER:
            return NumberArray(_present(cells), len(cells), cells.null_count, _WHOLE)
        if type.kind is Kind.OTHER and field.reading is Reading.STORED:
            return Array(len(cells), cells.null_count)
        values = _read(cells, type, field.reading)
        return ValueArray(values, None if values is cells else _without_nan(cells))

    def _numbers(self, field: Field, cells: Any, type: ColumnType) -> Array:
        """Where no value is infinite, both readings share one array."""
        if field.column in self._finite:
            return self._finite[field.column]
        rows, values = len(cells), _present(cells)
        numbers = NumberArray(values, rows, rows - len(values), type)
        if not numbers.is_finite():
            values = values[~np.isnan(values)]
            numbers = NumberArray(values, rows, rows - len(values), type)
        if numbers.is_finite():
            self._finite[field.column] = numbers
        elif field.reading is Reading.NUMBER:
            return _SomeInfinite(values, rows, type)
        return numbers

    def _several(self, fields: Sequence[Field]) -> Array:
        columns = [(self._frame.cells(field.column), field.reading) for field in fields]
        return KeyArray([_read(cells, column_type(cells.type), how) for cells, how in columns])


class _SomeInfinite(NumberArray):
    def __init__(self, values: NDArray[Any], rows: int, type: ColumnType) -> None:
        is_finite = np.isfinite(values)
        super().__init__(values[is_finite], rows, rows - len(values), type)
        self._infinite = values[~is_finite]

    def unreadable(self) -> Array:
        return ValueArray(pa.array(self._infinite))


def _present(cells: Any) -> NDArray[Any]:
    """The numbers that are not NULL. Those that are still the caller's own are read-only."""
    cells = cells.drop_null() if cells.null_count else cells
    if pa.types.is_decimal(cells.type):
        whole = pa.decimal128(cells.type.precision, 0)
        parts = getattr(cells, "chunks", [cells])
        cells = pa.chunked_array([part.view(whole) for part in parts], whole)
    if pa.types.is_decimal(cells.type) or pa.types.is_uint64(cells.type):
        cells = cells.cast(pa.int64())  # Raises where one is too large, which leaves it to SQL.
    values: NDArray[Any] = cells.to_numpy(zero_copy_only=False)
    return values


def _read(cells: Any, type: ColumnType, reading: Reading) -> Any:
    """A value or NULL for each row."""
    if type.kind is Kind.OTHER:
        raise NotImplementedError
    if reading is Reading.STORED:
        return _without_nan(cells)
    if reading is Reading.NUMBER and type.kind.is_number:
        is_float = type.kind is Kind.FLOAT
        if is_float and pc.any(pc.is_inf(cells)).as_py():
            raise NotImplementedError
        return _without_nan(cells)
    if reading is Reading.TIME and type.kind.is_time:
        return cells if type.kind is Kind.DATE else cells.cast(pa.timestamp("us"), safe=False)
    if reading in (Reading.TEXT, Reading.CODE):
        return _texts(_without_nan(cells), type)
    raise NotImplementedError


def _without_nan(cells: Any) -> Any:
    if not pa.types.is_floating(cells.type):
        return cells
    # Adding 0 makes the two zeros one.
    return pc.if_else(pc.is_nan(cells), None, pc.add(cells, pa.scalar(0, cells.type)))


def _texts(cells: Any, type: ColumnType) -> Any:
    if type.kind in (Kind.INTEGER, Kind.BOOLEAN, Kind.DATE):
        return cells.cast(pa.large_string())
    if type.kind is not Kind.FLOAT or type.single_precision:
        raise NotImplementedError
    distinct = pc.unique(cells).drop_null()
    texts = pa.array([text_of(value) for value in distinct.to_pylist()], pa.large_string())
    return texts.take(pc.index_in(cells, distinct))
