"""Local work that is done a slice of the rows at a time, through a temporary table."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from dqcli.execution.planner import Scan
from dqcli.execution.statement import Statement, run_standalone, segments_of
from dqcli.io.sessions.session import Session
from dqcli.sql.elements import name, verbatim
from dqcli.sql.relation import Fetch, Relation
from dqcli.sql.writers.registry import writer_for
from dqcli.sql.writers.writer import TableName, Writer

_HELD = TableName("dq_sliced")
# Sorting the rows costs about as much as reading them this often.
_FEWEST_SEGMENTS = 25


def run_in_slices(session: Session, scan: Scan, slices: int) -> None:
    """For a frequency table that outgrows the memory budget.

    DuckDB spills a stored table reliably, but can run out of memory while it groups that many keys.
    """
    statement = Statement(scan)
    frequencies = statement.frequencies()
    *keys, _ = frequencies.selected_columns
    # Hashed twice, since DuckDB's own table would fill unevenly with a slice of the first hash.
    part = sa.func.hash(sa.func.hash(*keys)) % verbatim(slices)
    with _holding(session) as (writer, fetch):
        for number in range(slices):
            store = writer.append if number else writer.create_temporary
            store(_HELD, frequencies.where(part == verbatim(number)))
        query = statement.query(_HELD.table().alias("dq_frequencies"))
        scan.deliver(statement.segments(fetch(query)))


def run_by_segment(session: Session, scan: Scan) -> None:
    """A user's query runs once a segment. In sorted rows, each run skips the others' blocks."""
    relation, segments = scan.relation, segments_of(scan)
    if len(segments) < _FEWEST_SEGMENTS:
        scan.deliver(run_standalone(scan, segments))
        return
    keys = [relation.read(field).value for field in scan.by]
    with _holding(session) as (writer, fetch):
        writer.create_temporary(_HELD, relation.select().order_by(*keys))
        rows = _HELD.table().alias(name(relation.alias))
        held = Relation(relation.dialect, rows, relation.alias, relation.columns.values(), fetch)
        scan.deliver(run_standalone(scan, segments, held))


@contextmanager
def _holding(session: Session) -> Iterator[tuple[Writer, Fetch]]:
    """One connection, since no other sees its temporary table."""
    with session.connection() as connection:
        writer = writer_for(connection)
        try:
            yield writer, lambda query: session.execute(connection, query).fetchall()
        finally:
            writer.run(f"DROP TABLE IF EXISTS temp.{_HELD}")
