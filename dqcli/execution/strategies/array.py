"""The strategies in which DuckDB reads a local column and NumPy sorts it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from msgspec.structs import astuple

from dqcli.execution.planner import Scan
from dqcli.execution.strategies import cost_estimates
from dqcli.execution.strategies.base import DatabaseStrategy, Explanation, declining_at_limits
from dqcli.execution.strategies.cost_estimates import columns_in_memory, local_session
from dqcli.execution.strategies.fingerprint import (
    NO_REPEATS,
    RepeatedKeys,
    is_uniqueness,
    states_of,
)
from dqcli.model.errors import Declined, MeasureError
from dqcli.model.grouping import group_by
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, Field, ReadAs
from dqcli.sql.elements import Expr, NativeType, Query, raw_sql
from dqcli.sql.relation import Relation

if TYPE_CHECKING:
    from dqcli.arrays.numbers import NumberArray

# From here on it pays to leave columns with few values to SQL.
_ROWS_WORTH_A_PREVIEW = 1_000_000
_VALUES_A_QUERY = 4_000_000


class _OnArrays(DatabaseStrategy):
    def _suits_arrays(self, scan: Scan, fewest_rows: int = 0) -> bool:
        """Tell whether the scan's key fits in memory, and is worth sorting there."""
        rows = self.estimates.large_local_rows(scan)
        if rows is None or rows < fewest_rows or scan.by or not columns_in_memory(scan, rows):
            return False
        if rows <= _ROWS_WORTH_A_PREVIEW or scan.relation.sampled_from:
            return True
        return self.estimates.preview(scan).has_many_values


class NumpyNumbers(_OnArrays):
    """Measures a column of numbers by one sort in NumPy. One query reads several columns."""

    name = "NumPy numbers"

    def applies(self, scan: Scan) -> bool:
        return scan.session.is_local and _is_numeric(scan) and self._suits_arrays(scan)

    def batches(self, scans: list[Scan]) -> list[list[Scan]]:
        batches = []
        for relation, own in group_by(scans, lambda scan: scan.relation).items():
            rows = self.estimates.large_local_rows(own[0]) or 1
            size = max(1, min(_VALUES_A_QUERY // rows, relation.dialect.tests_per_scan))
            batches += [own[start : start + size] for start in range(0, len(own), size)]
        return batches

    @declining_at_limits()
    def run(self, batch: Sequence[Scan]) -> None:
        try:
            arrays = local_session(batch[0]).fetch_arrays(_columns_query(batch))[::-1]
        except MeasureError as error:
            if "Overflow in multiplication" in str(error):
                raise Declined from None  # A decimal is too long for DuckDB to scale in 64 bits.
            raise
        for scan in batch:
            numbers = _pop_numbers(scan.relation, scan.keys[0], arrays)
            scan.deliver({(): {each: each.array_state(numbers) for each in scan.aggregates}})

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        return Explanation([_columns_query(batch)])


class HashedKeys(_OnArrays):
    """Checks uniqueness by sorting the keys' hashes. SQL compares the keys whose hashes repeat."""

    name = "hashed keys"

    def applies(self, scan: Scan) -> bool:
        return is_uniqueness(scan) and self._suits_arrays(scan, cost_estimates.FEWEST_ROWS)

    @declining_at_limits()
    def run(self, batch: Sequence[Scan]) -> None:
        import numpy as np

        from dqcli.arrays.numbers import NumberArray
        from dqcli.io.sessions.local import ARRAY_TABLE

        (scan,) = batch
        session, digest = local_session(scan), _key_hash(scan)
        (found,) = session.fetch_arrays(scan.relation.select(digest))
        rows, found = len(found), _unmasked(found).view(np.int64)
        hashes = NumberArray(found, rows, rows - len(found), ColumnType(Kind.INTEGER))
        repeated, _ = hashes.duplicate_candidates().repeated()
        duplicates = NO_REPEATS
        if len(repeated):
            is_repeated = digest.in_(sa.select(ARRAY_TABLE.c.value))
            keys = RepeatedKeys(scan, scan.relation.where(is_repeated))
            answer = session.fetch_with_array(keys.query(), repeated.view(np.uint64))
            _, duplicates = keys.counts(answer)
        scan.deliver(states_of(scan, rows, hashes.nulls, duplicates))

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        note = "If any hashes repeat, a second statement counts their keys."
        return Explanation([batch[0].relation.select(_key_hash(*batch))], note)


def _key_hash(scan: Scan) -> Expr:
    parts = [scan.relation.read(field).value for field in scan.keys]
    return sa.case((sa.or_(*(part.is_not(None) for part in parts)), sa.func.hash(*parts)))


def _is_numeric(scan: Scan) -> bool:
    from dqcli.sql.dialects.duckdb import INT64_DIGITS

    if len(scan.keys) != 1 or not all(each.has_array_form for each in scan.aggregates):
        return False
    type = scan.relation.read(scan.keys[0]).type
    return type.kind is Kind.FLOAT or (type.kind.is_number and (type.digits or 0) <= INT64_DIGITS)


def _columns_query(batch: Sequence[Scan]) -> Query:
    relation = batch[0].relation
    columns = [column for scan in batch for column in _array_columns(relation, scan.keys[0])]
    return relation.select(*(column.label(f"dq_{at}") for at, column in enumerate(columns)))


def _is_plain_float(relation: Relation, field: Field) -> bool:
    return field.reading is ReadAs.NUMBER and relation.column(field.column).type.kind is Kind.FLOAT


def _array_columns(relation: Relation, field: Field) -> list[Expr]:
    """Select the values as NumPy can hold them, and a not-NULL flag if some may be unreadable."""
    if _is_plain_float(relation, field):
        # NumPy tells NULLs from infinities at half the cost.
        return [sa.func.coalesce(relation.cell(field.column), raw_sql("'NaN'"))]
    value, type, present = astuple(relation.read(field))
    if type.kind is Kind.DECIMAL:
        value = sa.cast(value * raw_sql(10 ** (type.scale or 0)), NativeType("BIGINT"))
    return [value] if present is None else [value, present]


def _pop_numbers(relation: Relation, field: Field, arrays: list[Any]) -> "NumberArray":
    """Take the field's `_array_columns` off the end of the list, and make one array of them."""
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
