"""Copies columns from a source into the local session, batch by batch."""

from collections.abc import Iterable
from itertools import count

import pyarrow as pa
import sqlalchemy as sa

from dqcli.io.sessions.local import LocalSession
from dqcli.io.sessions.session import Session
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, ColumnType, ReadAs
from dqcli.sql.relation import Relation

_numbers = count()


def copy_to_local(
    relation: Relation,
    wanted: Iterable[str],
    source: Session,
    local: LocalSession,
    *,
    distinct: bool = False,
) -> Relation:
    """Copy columns as text, which loses no digit. Each keeps a note of its original kind."""
    originals = {relation.column(name).name: relation.column(name) for name in wanted}
    columns = [
        Column(name, ColumnType(Kind.TEXT, declared=column.stored_kind()), f"c{number}")
        for number, (name, column) in enumerate(originals.items())
    ]
    cells = [column.cell for column in columns]
    texts = [
        relation.read(relation.field(c.name, ReadAs.TEXT)).value.label(c.cell) for c in columns
    ]
    query = relation.select(*texts).distinct() if distinct else relation.select(*texts)
    table = f"dq_copy_{next(_numbers)}"
    with local.database_lock, local.watching(local.database):
        local.database.execute(f"CREATE TABLE {table} ({', '.join(f'{c} VARCHAR' for c in cells)})")
        for batch in source.stream(query):
            arrays = [pa.array(values, pa.string()) for values in zip(*batch, strict=True)]
            local.database.from_arrow(pa.table(arrays, names=cells)).insert_into(table)
    return Relation(local.dialect, sa.table(table), table, columns, local.fetch)
