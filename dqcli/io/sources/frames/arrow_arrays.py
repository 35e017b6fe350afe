"""Reads a frame's text, times and compound keys as arrays that Arrow computes on."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dqcli.arrays.base import Array
from dqcli.arrays.keys import KeyArray
from dqcli.arrays.numbers import shortest_doubles
from dqcli.arrays.values import ValueArray
from dqcli.io.sources.frames.to_arrow import column_type
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import ColumnType, ReadAs


def array_of(columns: Sequence[tuple[Any, ReadAs]]) -> Array:
    read = [_read(cells, column_type(cells.type), reading) for cells, reading in columns]
    if len(read) > 1:
        return KeyArray(read)
    [values], [(cells, _)] = read, columns
    return ValueArray(values, None if values is cells else _without_nan(cells))


def _read(cells: Any, type: ColumnType, reading: ReadAs) -> Any:
    """Return a value or NULL for each row. Raise NotImplementedError if that needs SQL."""
    if type.kind is Kind.OTHER:
        raise NotImplementedError
    if reading is ReadAs.STORED:
        return _without_nan(cells)
    if reading is ReadAs.NUMBER and type.kind.is_number:
        if type.kind is Kind.FLOAT and pc.any(pc.is_inf(cells)).as_py():
            raise NotImplementedError
        return _without_nan(cells)
    if reading is ReadAs.TIME and type.kind.is_time:
        return cells if type.kind is Kind.DATE else cells.cast(pa.timestamp("us"), safe=False)
    if reading in (ReadAs.TEXT, ReadAs.CODE):
        return _texts(_without_nan(cells), type)
    raise NotImplementedError


def _without_nan(cells: Any) -> Any:
    if not pa.types.is_floating(cells.type):
        return cells
    if pa.types.is_float32(cells.type):
        cells = shortest_doubles(cells)
    # Adding 0 makes the two zeros one.
    return pc.if_else(pc.is_nan(cells), None, pc.add(cells, pa.scalar(0, cells.type)))


def _texts(cells: Any, type: ColumnType) -> Any:
    if type.kind in (Kind.INTEGER, Kind.BOOLEAN, Kind.DATE):
        return cells.cast(pa.large_string())
    if type.kind is not Kind.FLOAT:
        raise NotImplementedError
    distinct = pc.unique(cells).drop_null()
    texts = pa.array([text_of(value) for value in distinct.to_pylist()], pa.large_string())
    return texts.take(pc.index_in(cells, distinct))
