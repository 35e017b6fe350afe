"""The strategies that measure local data through a temporary table."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from dqcli.execution.planner import Scan
from dqcli.execution.standalone import run_standalone
from dqcli.execution.statement import Statement
from dqcli.execution.strategies.base import DatabaseStrategy, Explanation, declining_at_limits
from dqcli.execution.strategies.cost_estimates import columns_in_memory, local_session
from dqcli.sql.elements import Fetch, name, raw_sql
from dqcli.sql.relation import Relation

# A key of some 30 characters in a hash table, with room to spare.
_BYTES_A_GROUP = 150
# Sorting the rows costs about as much as reading them this often.
_FEWEST_SEGMENTS = 25


class SpillInSlices(DatabaseStrategy):
    """Builds a frequency table that outgrows the memory budget, one slice of its keys at a time.

    DuckDB spills a stored table reliably, but can run out of memory while it groups that many keys.
    """

    name = "spill in slices"

    def applies(self, scan: Scan) -> bool:
        rows = self.estimates.large_local_rows(scan)
        if rows is None or columns_in_memory(scan, rows):
            return False
        return self.estimates.preview(scan).has_many_values

    @declining_at_limits()
    def run(self, batch: Sequence[Scan]) -> None:
        (scan,) = batch
        statement = scan.statement()
        with _temporary_table(scan, self._slices(scan, statement)) as (table, fetch):
            scan.deliver(statement.segments(fetch(statement.query(table.alias("dq_frequencies")))))

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        (scan,) = batch
        note = (
            "The statements' rows fill a temporary table, from which a last one gets the metrics."
        )
        return Explanation([*self._slices(scan, scan.statement())], note)

    def _slices(self, scan: Scan, statement: Statement) -> list[sa.Select[Any]]:
        frequencies = statement.rows.bottom()
        rows = self.estimates.large_local_rows(scan) or 1
        count = math.ceil(rows * _BYTES_A_GROUP / local_session(scan).budget)
        *keys, _ = frequencies.selected_columns
        # Hashed twice, since DuckDB's own table would fill unevenly with a slice of the first hash.
        part = sa.func.hash(sa.func.hash(*keys)) % raw_sql(count)
        return [frequencies.where(part == raw_sql(number)) for number in range(count)]


class SortedSegments(DatabaseStrategy):
    """Sorts the rows for a user's query with many segments, so that each run skips the others."""

    name = "sorted segments"

    def applies(self, scan: Scan) -> bool:
        is_segmented = scan.session.is_local and scan.is_standalone and bool(scan.by)
        return is_segmented and len(self.estimates.segments(scan)) >= _FEWEST_SEGMENTS

    @declining_at_limits()
    def run(self, batch: Sequence[Scan]) -> None:
        (scan,) = batch
        relation = scan.relation
        with _temporary_table(scan, [_sorted_rows(scan)]) as (table, fetch):
            rows, columns = table.alias(name(relation.alias)), relation.columns.values()
            copy = Relation(relation.dialect, rows, relation.alias, columns, fetch)
            scan.deliver(run_standalone(scan, self.estimates.segments(scan), copy))

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        note = "The rows fill a temporary table. The test's query then runs on each segment of it."
        return Explanation([_sorted_rows(*batch)], note)


def _sorted_rows(scan: Scan) -> sa.Select[Any]:
    return scan.relation.select().order_by(*(scan.relation.read(field).value for field in scan.by))


@contextmanager
def _temporary_table(
    scan: Scan, queries: Sequence[sa.Select[Any]]
) -> Iterator[tuple[sa.TableClause, Fetch]]:
    """Store the queries' rows. Yield their table, and a way to query the connection that has it."""
    from dqcli.sql.writers.registry import writer_for
    from dqcli.sql.writers.writer import TableName

    session, table = scan.session, TableName("dq_sliced")
    with session.connection() as connection:
        writer = writer_for(connection)
        try:
            for number, query in enumerate(queries):
                (writer.append if number else writer.create_temporary)(table, query)
            yield table.table(), lambda query: session.execute(connection, query).fetchall()
        finally:
            writer.run(f"DROP TABLE IF EXISTS temp.{table}")
