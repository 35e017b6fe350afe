"""Presents a frame to DuckDB without a copy, for the checks that need SQL."""

from collections.abc import Collection
from itertools import count

import pyarrow as pa
import sqlalchemy as sa

from dqcli.io.sessions.local import LocalSession
from dqcli.io.sources.frames.frame import Frame
from dqcli.io.sources.table import OpenTable
from dqcli.sql.elements import name
from dqcli.sql.relation import Relation

_ALIAS = "T"
_serials = count()


class OpenFrame(OpenTable):
    session: LocalSession

    def __init__(self, session: LocalSession, frame: Frame) -> None:
        self.session = session
        self.names = frame.names
        self._frame = frame

    def relation(self, columns: Collection[str]) -> Relation:
        session, frame, view = self.session, self._frame, f"dq_frame_{next(_serials)}"
        chosen = frame.shape([each for each in self.names if each in columns]).columns.values()
        cells = {column.cell: frame.cells(column.name) for column in chosen}
        arrow_table = pa.table(cells or {"dq_row": pa.nulls(frame.rows)})
        with session.database_lock, session.watching(session.database):
            session.database.from_arrow(arrow_table).create_view(view)
        rows = sa.table(view).alias(name(_ALIAS))
        return Relation(session.dialect, rows, _ALIAS, chosen, session.fetch)
