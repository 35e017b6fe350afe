"""Scans of local data that are quicker on arrays: DuckDB reads a column, and NumPy sorts it."""

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from msgspec.structs import astuple

from dqcli.execution.planner import Scan
from dqcli.execution.strategies.fingerprint import NO_REPEATS, RepeatedKeys, states_of
from dqcli.io.sessions.local import HELD, LocalSession
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, Field, Reading
from dqcli.sql.dialects.duckdb import INT64_DIGITS
from dqcli.sql.elements import Expr, Named, verbatim
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.arrays.numbers import NumberArray


def run_numeric(session: LocalSession, batch: list[Scan]) -> None:
    relation = batch[0].relation
    columns = [column for scan in batch for column in _array_columns(relation, scan.keys[0])]
    labelled = [column.label(f"dq_{number}") for number, column in enumerate(columns)]
    arrays = session.fetch_arrays(relation.select(*labelled))[::-1]
    for scan in batch:
        numbers = _numbers(relation, scan.keys[0], arrays)
        scan.deliver({(): {each: each.array_state(numbers) for each in scan.aggregates}})


def run_hashed(session: LocalSession, scan: Scan) -> None:
    """Keys whose hashes differ are different. Those whose hashes repeat are left to SQL."""
    import numpy as np

    from dqcli.arrays.numbers import NumberArray

    relation = scan.relation
    parts = [relation.read(field).value for field in scan.keys]
    digest = sa.case((sa.or_(*(part.is_not(None) for part in parts)), sa.func.hash(*parts)))
    (found,) = session.fetch_arrays(relation.select(digest))
    rows, found = len(found), _unmasked(found).view(np.int64)
    hashes = NumberArray(found, rows, rows - len(found), ColumnType(Kind.INTEGER))
    repeated, rechecked = hashes.suspects().repeated()[0].view(np.uint64), NO_REPEATS
    if len(repeated):
        suspects = relation.where(digest.in_(sa.select(HELD.c.value)))
        keys = RepeatedKeys(scan, suspects)
        _, rechecked = keys.counts(session.fetch_beside(repeated, keys.query()))
    scan.deliver(states_of(scan, rows, hashes.nulls, rechecked))


def is_numeric(scan: Scan) -> bool:
    if len(scan.keys) > 1 or not all(each.has_array_form for each in scan.aggregates):
        return False
    try:
        type = scan.relation.read(scan.keys[0]).type
    except MeasureError:
        return False
    return type.kind is Kind.FLOAT or (type.kind.is_number and (type.digits or 0) <= INT64_DIGITS)


def _is_plain_float(relation: Relation, field: Field) -> bool:
    return field.reading is Reading.NUMBER and relation.column(field.column).type.kind is Kind.FLOAT


def _array_columns(relation: Relation, field: Field) -> list[Expr]:
    """The values as NumPy can hold them, and which cells are not NULL if that is another matter."""
    if _is_plain_float(relation, field):
        # NumPy tells NULLs from infinities at half the cost.
        return [sa.func.coalesce(relation.cell(field.column), verbatim("'NaN'"))]
    value, type, present = astuple(relation.read(field))
    if type.kind is Kind.DECIMAL:
        value = sa.cast(value * verbatim(10 ** (type.scale or 0)), Named("BIGINT"))
    return [value] if present is None else [value, present]


def _numbers(relation: Relation, field: Field, arrays: list[Any]) -> "NumberArray":
    """From the field's `_array_columns`, which it takes off the end of the list."""
    import numpy as np

    from dqcli.arrays.numbers import NumberArray

    read, rows, values = relation.read(field), len(arrays[-1]), _unmasked(arrays.pop())
    present, type = len(values), read.type
    if _is_plain_float(relation, field):
        type = relation.column(field.column).type
        if not (is_finite := np.isfinite(values)).all():
            present -= int(np.count_nonzero(np.isnan(values)))
            values = values[is_finite]
    elif read.present is not None:
        present = int(np.count_nonzero(arrays.pop()))
    return NumberArray(values, rows, rows - present, type)


def _unmasked(array: Any) -> Any:
    return array.data[~array.mask] if hasattr(array, "mask") else array
