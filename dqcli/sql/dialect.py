"""How to connect to an engine and behave there. The base relies on SQLAlchemy alone."""

from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import name
from dqcli.sql.expressions import Expressions

LOCK_WAIT_SECONDS = 30

_KINDS: list[tuple[type[Any], Kind]] = [
    (sa.Boolean, Kind.BOOLEAN),
    (sa.Integer, Kind.INTEGER),
    (sa.Float, Kind.FLOAT),
    (sa.Numeric, Kind.DECIMAL),
    (sa.DateTime, Kind.TIMESTAMP),
    (sa.Date, Kind.DATE),
    (sa.String, Kind.TEXT),
    (sa.Uuid, Kind.TEXT),
]


class Dialect(Expressions):
    # How many queries may run at once.
    connections = 1
    # How many tests one scan may serve before its select list grows too long.
    tests_per_scan = 100
    # What to `pip install` where the driver is missing.
    driver_package: str | None = None

    def engine(self, url: sa.URL, *, read_only: bool) -> sa.Engine:
        return sa.create_engine(url, poolclass=sa.NullPool)

    def begin(
        self, connection: sa.Connection, settings: Settings, snapshot: str | None
    ) -> str | None:
        """Make a new connection read-only and in UTC; return the snapshot that others can join."""
        return None

    def limit_waiting(self, connection: sa.Connection, seconds: float) -> None:
        """Make this transaction give up on a lock, where the engine would wait for ever."""

    def recover(self, connection: sa.Connection) -> None:
        """Make the connection usable after a failed query."""
        connection.rollback()

    def cancel(self, driver_connection: Any) -> None:
        """Stop the running query. Called from another thread."""
        for method in ("interrupt", "cancel"):
            if hasattr(driver_connection, method):
                getattr(driver_connection, method)()
                return

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        return sa.table(table, schema=schema)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        """The table's columns in order; none where there is no such table."""
        try:
            columns = sa.inspect(connection).get_columns(table.name, table.schema)
        except sa.exc.NoSuchTableError:
            return {}
        return {column["name"]: _column_type(column["type"]) for column in columns}

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        inspector = sa.inspect(connection)
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)


def quoted_table(table: str, schema: str | None) -> sa.TableClause:
    return sa.table(name(table), schema=name(schema) if schema else None)


def _column_type(type: Any) -> ColumnType:
    kind = next((kind for family, kind in _KINDS if isinstance(type, family)), Kind.OTHER)
    if kind is Kind.DECIMAL:
        return ColumnType(kind, type.precision, type.scale)
    return ColumnType(kind, zoned=kind is Kind.TIMESTAMP and bool(type.timezone))
