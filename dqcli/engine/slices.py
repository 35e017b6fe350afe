"""Frequency tables that outgrow the memory budget, counted a slice of the keys at a time.

DuckDB spills a stored table reliably, but can run out of memory while it groups that many keys.
"""

import sqlalchemy as sa

from dqcli.engine.planner import Scan
from dqcli.engine.scans import Statement
from dqcli.engine.session import Session
from dqcli.sql.elements import verbatim
from dqcli.sql.writing import Place, writer_for

_COUNTED = Place("dq_counted")


def run_in_slices(session: Session, scan: Scan, slices: int) -> None:
    statement = Statement(scan)
    frequencies = statement.frequencies()
    *keys, _ = frequencies.selected_columns
    # Hashed twice, since DuckDB's own table would fill unevenly with a slice of the first hash.
    part = sa.func.hash(sa.func.hash(*keys)) % verbatim(slices)
    with session.connection() as connection:
        writer = writer_for(connection)
        try:
            for number in range(slices):
                store = writer.append if number else writer.create_temporary
                store(_COUNTED, frequencies.where(part == verbatim(number)))
            query = statement.query(_COUNTED.table().alias("dq_frequencies"))
            scan.deliver(statement.segments(session.execute(connection, query).fetchall()))
        finally:
            writer.run(f"DROP TABLE IF EXISTS temp.{_COUNTED}")
