"""Each query for an engine on paper must parse, and call only functions that the engine has."""

from copy import copy

import pytest
import sqlalchemy as sa

from dqcli.io.sessions.session import Session
from dqcli.io.sources import open_sources
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.registry import dialect_named
from dqcli.sql.probes import capabilities
from tests.conformance.cases import Case, Trap
from tests.conformance.engines.base import Engine
from tests.conformance.engines.paper import PAPER
from tests.conformance.traps import TRAPS
from tests.conformance.verify import Run

TYPES = {
    "int": ColumnType(Kind.INTEGER),
    "decimal(12,4)": ColumnType(Kind.DECIMAL, 12, 4),
    "double": ColumnType(Kind.FLOAT),
    "text": ColumnType(Kind.TEXT),
    "bool": ColumnType(Kind.BOOLEAN),
    "date": ColumnType(Kind.DATE),
    "zoned": ColumnType(Kind.TIMESTAMP, zoned=True),
}
COVERING = (
    "segments",
    "limit_load",
    "sample_load",
    "time_zones",
    "no_numbers",
    "far_dates_as_text",
)
USERS_SQL = Trap(
    TRAPS["segments"].table,
    Case("rule", holds="abs(share) < 1"),
    Case("rule", "cast_text", holds="cast(note as int) < 1"),
    Case("complete", load={"type": "latest", "watermark": "share", "condition": "share > 0"}),
)


class Described(Engine):
    """It has its tables' columns, and no rows."""

    name, url = "paper", "paper://"

    def __init__(self):
        self.columns = {}

    def put(self, table):
        self.columns[table.name] = {name: TYPES[type] for name, type in table.types.items()}
        return {"source": self.name, "table": table.name}


class Recorder(Session):
    """Notes each query. A scan or a trial on no rows finds nothing, and any other a row of ones."""

    def fetch(self, query):
        self.queries.append(query)
        width = len(query.selected_columns)
        is_empty = "dq_out_0" in query.selected_columns or "WHERE 1 = 0" in self.paper.sql(query)
        return [] if is_empty else [(1,) * width]

    def with_connection(self, read):
        return read(None)


@pytest.mark.parametrize("backend", PAPER)
def test_its_sql_parses(backend, tmp_path, monkeypatch):
    engine, dialect, queries = Described(), copy(dialect_named(backend)), []
    dialect.describe = lambda connection, table: engine.columns[table.name]
    dialect.is_conformance_tested = True

    def connect(self, source, url):
        session = Recorder(source, dialect, sa.create_engine("sqlite://"), self._settings, [])
        session.queries, session.paper = queries, PAPER[backend]
        return session

    monkeypatch.setattr(open_sources.Sources, "_connect", connect)
    for trap in (*map(TRAPS.get, COVERING), USERS_SQL):
        report = Run(engine, trap, tmp_path, failures=False).report
        assert {result.error for result in report.results} == {None}
    for proof in capabilities.PROBES.values():
        for about in [[type] for type in TYPES.values()] if proof.is_by_type else [[]]:
            queries += [sa.select(sample) for sample, *_ in proof.samples(dialect, *about)]
    for type in getattr(dialect, "types", {}).values():
        queries.append(sa.select(dialect.text(sa.column("x"), type)))
    assert len(queries) > len(COVERING)
    assert set().union(*map(PAPER[backend].faults, queries)) == set()
