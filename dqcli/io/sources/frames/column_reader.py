"""Reads a frame's fields as arrays, as `Relation.read` does in SQL.

What needs SQL, such as text to be read as numbers, raises NotImplementedError.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dqcli.arrays.base import Array
from dqcli.arrays.layouts import chunks_of, present_numbers
from dqcli.arrays.numbers import NumberArray
from dqcli.io.sources.frames.frame import Frame
from dqcli.io.sources.frames.to_arrow import column_type
from dqcli.model.errors import Declined
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, Field, ReadAs

_WHOLE = ColumnType(Kind.INTEGER, 18, 0)


class FieldArrays:
    """A frame's fields as arrays, each of which is built once."""

    def __init__(self, frame: Frame) -> None:
        self._cells = cache(frame.cells)
        self._made: dict[tuple[Field, ...], Array] = {(): Array(frame.rows, 0)}
        self._finite: dict[str, Array] = {}

    def of(self, fields: tuple[Field, ...]) -> Array:
        if fields not in self._made:
            self._made[fields] = self._one(*fields) if len(fields) == 1 else self._in_arrow(fields)
        return self._made[fields]

    def _one(self, field: Field) -> Array:
        cells = self._cells(field.column)
        type = column_type(cells.type)
        if type.kind.is_number and field.reading in (ReadAs.STORED, ReadAs.NUMBER):
            return self._numbers(field, cells, type)
        if type.kind is Kind.BOOLEAN and field.reading is ReadAs.NUMBER:
            return NumberArray(_present(cells), len(cells), cells.null_count, _WHOLE)
        if type.kind is Kind.OTHER and field.reading is ReadAs.STORED:
            return Array(len(cells), cells.null_count)
        return self._in_arrow([field])

    def _numbers(self, field: Field, cells: Any, type: ColumnType) -> Array:
        """Return a column's numbers. If none is infinite, both readings share one array."""
        if field.column in self._finite:
            return self._finite[field.column]
        rows, values = len(cells), _present(cells)
        numbers = NumberArray(values, rows, rows - len(values), type)
        if not numbers.is_finite():
            values = values[~np.isnan(values)]
            numbers = NumberArray(values, rows, rows - len(values), type)
        if numbers.is_finite():
            self._finite[field.column] = numbers
        elif field.reading is ReadAs.NUMBER:
            return _SomeInfinite(values, rows, type)
        return numbers

    def _in_arrow(self, fields: Sequence[Field]) -> Array:
        from dqcli.io.sources.frames.arrow_arrays import array_of

        return array_of([(self._cells(field.column), field.reading) for field in fields])


class _SomeInfinite(NumberArray):
    """Finite numbers, with the infinite ones set apart as unreadable."""

    def __init__(self, values: NDArray[Any], rows: int, type: ColumnType) -> None:
        is_finite = np.isfinite(values)
        super().__init__(values[is_finite], rows, rows - len(values), type)
        self._infinite = values[~is_finite]

    def unreadable(self) -> Array:
        return NumberArray(self._infinite, len(self._infinite), 0, self._type)


def _present(cells: Any) -> NDArray[Any]:
    if pa.types.is_decimal(cells.type):
        whole = pa.decimal128(cells.type.precision, 0)
        cells = pa.chunked_array([part.view(whole) for part in chunks_of(cells)], whole)
    if not (pa.types.is_floating(cells.type) or pa.types.is_int64(cells.type)):
        try:
            cells = cells.cast(pa.int64())
        except pa.ArrowInvalid:
            raise Declined from None  # A value is too large.
    return present_numbers(cells)
