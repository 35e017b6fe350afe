"""Engines with no stand-in: what `dq` asks of their catalogs and drivers."""

import sys
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from dqcli.io.sessions.session import Session
from dqcli.model.errors import TimedOut
from dqcli.model.settings import Settings
from dqcli.sql import connect
from dqcli.sql.dialects.registry import dialect_named

# Redshift's two views, with the columns that `dq` reads, and an external table in Hive's types.
REDSHIFT = """
    CREATE SCHEMA shift;
    CREATE TABLE shift.t AS SELECT 1.25::numeric(8, 2) price, 'a'::varchar(5) word, now() seen, 2 n;
    CREATE VIEW shift.svv_all_tables AS SELECT table_catalog database_name,
        table_schema schema_name, table_name FROM information_schema.tables;
    CREATE VIEW shift.svv_all_columns AS SELECT table_catalog::text database_name,
        table_schema::text schema_name, table_name::text, column_name::text, data_type::text,
        ordinal_position::int, numeric_precision::int, numeric_scale::int
        FROM information_schema.columns
        UNION ALL SELECT 'lake', 'raw', 'far', type, type, 1, NULL, NULL
        FROM unnest(ARRAY['decimal(9,3)', 'string', 'double', 'bigint']) type
"""


def test_redshift_is_described_from_its_system_views(folder, postgresql, monkeypatch):
    with sa.create_engine(postgresql, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(REDSHIFT)
    monkeypatch.setattr(connect, "dialect_named", lambda _: dialect_named("redshift"))
    far = "'decimal(9,3)': number, string: text, double: number, bigint: number"
    folder.tasks(
        f"sources: {{db: {{url: '{postgresql}', connect_args: {{options: -csearch_path=shift}}}}}}",
        Own="table: T, method: schema, columns: {price: number, word: text, seen: timestamp, n: number}",
        Sum="table: shift.t, method: amount, column: price, metrics: [sum]",
        Far=f"table: lake.raw.far, method: schema, columns: {{{far}}}",
    )
    assert folder.run()["Sum"]["sum"] == 1.25


def test_a_missing_dbapi_is_named(folder, monkeypatch):
    """As Redshift's dialect does, the URL's leaves the driver unsaid."""
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    sa.dialects.registry.register("redshift", "sqlalchemy.dialects.postgresql.psycopg2", "dialect")
    folder.tasks("sources: {db: 'redshift://127.0.0.1:1/x'}", A="table: t, method: size")
    try:
        assert 'pip install "psycopg2-binary"' in folder.run(exit=3)["A"]["error"]
    finally:
        sa.dialects.registry.deregister("redshift")


class Cursor:
    """As in pyodbc and Databricks' connector, only the cursor can cancel."""

    description, rowcount = None, -1

    def __init__(self):
        self.cancelled = threading.Event()
        self.cancel = self.cancelled.set

    def execute(self, sql, *_):
        if "42" in sql and self.cancelled.wait(60):
            raise RuntimeError("Operation canceled")

    def close(self):
        pass


class Connection:
    timeout = 0
    cursor = Cursor
    commit = rollback = close = Cursor.close


@pytest.mark.parametrize("backend", ["databricks", "mssql"])
def test_a_timeout_cancels_the_cursor(backend):
    connection, driver = Connection(), sa.engine.default.DefaultDialect()
    driver.dbapi = SimpleNamespace(Error=RuntimeError)
    engine = sa.Engine(sa.NullPool(lambda: connection), driver, sa.make_url(f"{backend}://"))
    session = Session(
        "db", dialect_named(backend), engine, Settings(timeout=timedelta(seconds=0.2)), []
    )
    with pytest.raises(TimedOut):
        session.fetch(sa.select(sa.literal_column("42")))
    assert connection.timeout == (2 if backend == "mssql" else 0)
