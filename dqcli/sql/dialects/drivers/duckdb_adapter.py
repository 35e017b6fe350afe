"""A minimal SQLAlchemy dialect and DB-API connection for DuckDB."""

from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultDialect


class Connection:
    """A DB-API connection that is its own cursor: DuckDB's cursors have their own transactions."""

    rowcount = -1

    def __init__(self, database: duckdb.DuckDBPyConnection, *, transactional: bool) -> None:
        self.database = database
        self._transactional = transactional
        self._in_transaction = False

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.database, attribute)

    def cursor(self) -> "Connection":
        return self

    def close(self) -> None:
        """Do nothing: SQLAlchemy calls this for each cursor. `do_close` closes the database."""

    def begin(self) -> None:
        if self._transactional and not self._in_transaction:
            self.database.begin()
            self._in_transaction = True

    def commit(self) -> None:
        self._end("COMMIT")

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def _end(self, how: str) -> None:
        if self._in_transaction:
            self._in_transaction = False
            self.database.execute(how)


class Driver(DefaultDialect):
    name = "duckdb"
    driver = "dqcli"
    supports_statement_cache = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_multivalues_insert = True
    supports_sane_rowcount = False
    supports_sane_multi_rowcount = False
    postfetch_lastrowid = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.begin()

    def do_close(self, dbapi_connection: Any) -> None:
        dbapi_connection.database.close()

    def has_table(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        return table_name in self.get_table_names(connection, schema)

    def get_table_names(
        self, connection: sa.Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        """List the tables and the views."""
        names = connection.exec_driver_sql(
            "SELECT table_name FROM information_schema.tables WHERE table_catalog = "
            "current_database() AND lower(table_schema) = lower(coalesce(?, current_schema()))",
            (schema,),
        )
        return list(names.scalars())

    def get_view_names(
        self, connection: sa.Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return []


sa.dialects.registry.register("duckdb.dqcli", __name__, "Driver")
