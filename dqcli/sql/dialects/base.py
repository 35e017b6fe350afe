"""The base dialect: how to connect to an engine, set up a session and read its catalog."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.sql.catalog.three_part_names import CatalogSchema, CatalogTable
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, Query, name, raw_sql
from dqcli.sql.expressions.standard import Expressions
from dqcli.sql.transactions.base import Transactions

LOCK_WAIT_SECONDS = 30
BATCH_ROWS = 10_000
CONNECT_SECONDS = 10
# How long a server has to take a cancellation.
CANCEL_SECONDS = 5
# A host counts as gone once it misses so many TCP keepalives, sent so far apart.
KEEPALIVE_COUNT, KEEPALIVE_SECONDS = 5, 20

# Some engines write NULL as an empty text.
_HEX = "CASE WHEN {0} IS NOT NULL THEN lower(hex({0})) END"
_KINDS: list[tuple[type[Any], Kind]] = [
    (sa.Boolean, Kind.BOOLEAN),
    (sa.Float, Kind.FLOAT),
    (sa.Numeric, Kind.DECIMAL),
    (sa.Integer, Kind.INTEGER),
    (sa.DateTime, Kind.TIMESTAMP),
    (sa.Date, Kind.DATE),
    (sa.String, Kind.TEXT),
    (sa.Uuid, Kind.TEXT),
]
# The lowest whole number that a 4-byte float cannot hold.
_NO_SINGLE_FLOAT = 2**24 + 1


class Dialect(Expressions):
    """Everything that differs between engines. The defaults need only SQLAlchemy."""

    # Whether the conformance suite runs on the engine. Any other is probed as it is used.
    is_conformance_tested = False
    # Whether `describe` reports each column's collation, so that none needs probing.
    reports_collations = False
    # Whether 'a' equals 'a ' in tables, although a probe on constants says otherwise.
    ignores_trailing_spaces = False
    # How many queries may run at once.
    connections = 1
    # How many tests one scan may serve before its select list grows too long.
    tests_per_scan = 100
    # Whether each read of a table costs money, so that one large statement beats several small.
    bills_by_scan = False
    # Whether queries start cheaply enough to preview a column, and then measure it in two passes.
    prefers_two_pass = False
    # Whether min and max over a window take quadratic time.
    has_slow_window_extremes = False
    # Whether `x IN (query)` always runs as a hash join, however large the query.
    has_hash_semi_join = False
    # Whether its planner expects any range to hold much of the table, and so ignores indexes.
    overestimates_range_scans = False
    # Whether equal numbers, such as 0 and -0, fall in one group as they are stored.
    groups_stored_numbers = False
    # Whether a table may be named as `catalog.schema.table`.
    has_catalogs = False
    # Whether a table's name is always quoted. Otherwise SQLAlchemy decides.
    quotes_table_names = False
    # What to `pip install` where the driver is missing.
    driver_package: str | None = None
    # sqlglot's name for its SQL.
    sqlglot_name: str | None = None
    # Whether a subquery's own WITH can read the CTEs of the query around it.
    subquery_with_sees_ctes = True
    # The types that `column_type` would get wrong, by the name of the driver's class for each.
    types: Mapping[str, ColumnType] = {}
    transactions = Transactions()
    # Statements that make a session read-only and in UTC. `{seconds}` is the time-out.
    session_setup_sql: Sequence[str] = (
        "SET TIME ZONE 'UTC'",
        "SET time_zone = '+00:00'",
        "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
        "SET SESSION TRANSACTION READ ONLY",
    )

    @property
    def rewrites_user_sql(self) -> bool:
        """Whether users' SQL may be rewritten to read text as numbers or times."""
        return self.sqlglot_name is not None

    def apply_connect_args(
        self, url: sa.URL, connect_args: Mapping[str, Any]
    ) -> tuple[sa.URL, Mapping[str, Any]]:
        """Check a source's `connect_args`, and return them and the URL as the driver takes them."""
        return url, connect_args

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        """Create the engine. `options` go to SQLAlchemy's `create_engine`."""
        return sa.create_engine(url, poolclass=sa.NullPool, **options)

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        """Make a new connection read-only and in UTC, as far as the engine allows."""
        for statement in self.setup_statements(settings):
            try:
                connection.exec_driver_sql(statement)
                connection.commit()
            except sa.exc.DBAPIError:
                connection.rollback()

    def set_lock_timeout(self, connection: sa.Connection, seconds: float) -> None:
        """Make this transaction give up on a lock, where the engine would wait for ever."""

    def setup_statements(self, settings: Settings) -> list[str]:
        """Fill in `session_setup_sql`. Without a time-out, skip the statements that set one."""
        return [
            statement.format(seconds=settings.server_timeout, label=settings.label)
            for statement in self.session_setup_sql
            if settings.timeout or "{seconds}" not in statement
        ]

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        """Stop the running query, whose `cursor` may be None. Called from another thread."""
        if hasattr(driver_connection, "interrupt"):
            driver_connection.interrupt()
        elif hasattr(driver_connection, "cancel"):
            driver_connection.cancel()
        elif hasattr(cursor, "cancel"):
            cursor.cancel()

    def hang_up(self, driver_connection: Any) -> None:
        """Close the socket to end a wait on a silent server. Called from another thread."""

    def batches(self, connection: sa.Connection, query: Query) -> Iterator[Sequence[Sequence[Any]]]:
        """Stream the query's rows in batches."""
        with connection.execute(query.execution_options(yield_per=BATCH_ROWS)) as found:
            yield from found.partitions(BATCH_ROWS)

    def insert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]
    ) -> None:
        """Insert rows, each of which has a value for every column of the table."""
        connection.execute(table.insert(), rows)

    def partition_key(self, value: Expr) -> Expr:
        """Return what a window's PARTITION BY says, to keep equal values together."""
        return value

    def schema_in(self, connection: sa.Connection, catalog: str, schema: str) -> str:
        """Return what to pass as `schema` to reach a schema of that catalog."""
        return CatalogSchema(catalog, schema)

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        """Return the clause that names a table in a query."""
        if self.quotes_table_names:
            return quoted_table(table, schema)
        return sa.table(table, schema=schema)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        """Return the table's columns in order, or none if there is no such table."""
        try:
            columns = sa.inspect(connection).get_columns(table.name, table.schema)
        except sa.exc.NoSuchTableError:
            return {}
        # SQLAlchemy lowers the names of engines that keep them in capitals.
        driver = connection.dialect
        as_stored = driver.denormalize_name if driver.requires_name_normalize else str
        return {str(as_stored(c["name"])): self.column_type(c["type"], connection) for c in columns}

    def column_type(self, type: Any, connection: sa.Connection) -> ColumnType:
        """Convert a type that SQLAlchemy has reflected."""
        if special := self.types.get(type.__class__.__name__):
            return special
        type = getattr(type, "impl_instance", type)
        kind = next((kind for family, kind in _KINDS if isinstance(type, family)), Kind.OTHER)
        if kind is Kind.DECIMAL:
            return ColumnType(kind, type.precision, type.scale)
        if kind is Kind.FLOAT and not isinstance(type, sa.Double):
            # REAL and FLOAT have 32 bits on some engines, and 64 on others.
            kept = self.cast(sa.cast(raw_sql(_NO_SINGLE_FLOAT), type), self.syntax.double_type)
            is_single = connection.scalar(sa.select(kept)) != _NO_SINGLE_FLOAT
            return ColumnType(kind, single_precision=is_single)
        if re.search("^TIMESTAMP_?L?TZ$|^DATETIMEOFFSET$", type.__class__.__name__):
            return ColumnType(Kind.TIMESTAMP, zoned=True)
        if type.__class__.__name__ == "BYTEA":  # An engine that speaks PostgreSQL's protocol.
            return ColumnType(Kind.OTHER, text_sql="encode({}, 'hex')")
        if isinstance(type, sa.LargeBinary | sa.BINARY | sa.VARBINARY):
            return ColumnType(Kind.OTHER, is_binary=True, text_sql=_HEX)
        if isinstance(type, sa.Time):
            return ColumnType(Kind.OTHER, is_time_of_day=True)
        return ColumnType(kind, zoned=kind is Kind.TIMESTAMP and bool(type.timezone))

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        inspector = sa.inspect(connection)
        return inspector.get_table_names(schema) + inspector.get_view_names(schema)

    def partitions(self, connection: sa.Connection, schema: str | None) -> dict[str, str]:
        """Map each table that is a partition to the table that it belongs to."""
        return {}


def quoted_table(table: str, schema: str | None) -> sa.TableClause:
    """Return a table's clause with every part of its name quoted."""
    if isinstance(schema, CatalogSchema):
        return CatalogTable(table, schema)
    return sa.table(name(table), schema=name(schema) if schema else None)
