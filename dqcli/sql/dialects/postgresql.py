"""The dialect of PostgreSQL."""

import socket
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.states import HASH_BITS
from dqcli.sql.catalog.three_part_names import regclass_name, schema_in_own_database
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import (
    CANCEL_SECONDS,
    CONNECT_SECONDS,
    KEEPALIVE_COUNT,
    KEEPALIVE_SECONDS,
    Dialect,
)
from dqcli.sql.elements import AnySelect, Expr, NativeType, SqlTemplate, raw_sql, sql_string
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.expressions.times import within_calendar
from dqcli.sql.regex.transpiler import RegexFlavor
from dqcli.sql.transactions.postgresql import PostgreSQLTransactions

_TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), ColumnType(Kind.INTEGER)),
    **dict.fromkeys(("text", "varchar", "bpchar", "citext", "name", "enum"), ColumnType(Kind.TEXT)),
    "uuid": ColumnType(Kind.TEXT),
    "numeric": ColumnType(Kind.DECIMAL),
    "money": ColumnType(Kind.DECIMAL, is_money=True),
    "bytea": ColumnType(Kind.OTHER, is_binary=True),
    "float4": ColumnType(Kind.FLOAT, single_precision=True),
    "float8": ColumnType(Kind.FLOAT),
    "bool": ColumnType(Kind.BOOLEAN),
    "date": ColumnType(Kind.DATE),
    "timestamp": ColumnType(Kind.TIMESTAMP),
    "timestamptz": ColumnType(Kind.TIMESTAMP, zoned=True),
}

# SQLAlchemy's reflection takes several times as long, which a short run would feel.
_COLUMNS = sa.text("""
    WITH RECURSIVE found AS (
        SELECT attnum, attname, atttypid AS oid FROM pg_attribute
        WHERE attrelid = to_regclass(:name) AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, attname, typbasetype FROM found JOIN pg_type USING (oid) WHERE typtype = 'd'
    )
    SELECT attname, CASE typtype WHEN 'e' THEN 'enum' ELSE typname END
    FROM found JOIN pg_type USING (oid) WHERE typtype <> 'd' ORDER BY attnum
""")
# Every table and view, with its parent if it is a partition.
_TABLES = sa.text("""
    SELECT own.relname, parent.relname AS parent FROM pg_class own
    JOIN pg_namespace ON pg_namespace.oid = own.relnamespace
    LEFT JOIN pg_inherits ON own.relispartition AND inhrelid = own.oid
    LEFT JOIN pg_class parent ON parent.oid = inhparent AND parent.relnamespace = own.relnamespace
    WHERE own.relkind IN ('r', 'p', 'v', 'm', 'f') AND own.relispopulated
    AND coalesce(nspname = :schema, pg_table_is_visible(own.oid) AND nspname !~ '^pg_')
""")


def _load_far_times_as_text(connection: Any, _: Any) -> None:
    """Load as text the times that Python cannot hold: `infinity`, and years outside 1 to 9999."""
    from psycopg import DataError, pq
    from psycopg.adapt import Loader

    usual = connection.adapters.get_loader
    oids = [connection.adapters.types[name].oid for name in ("date", "timestamp", "timestamptz")]
    loaders = {oid: usual(oid, pq.Format.TEXT) for oid in oids}

    class Lenient(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = loaders[oid](oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except DataError:
                return bytes(data).decode()

    for oid in oids:
        connection.adapters.register_loader(oid, Lenient)


class PostgreSQL(Dialect):
    is_conformance_tested = True
    sqlglot_name = "postgres"
    quotes_table_names = True
    has_nulls_last = True
    has_catalogs = True
    prefers_two_pass = True
    groups_stored_numbers = True
    connections = 2
    max_digits = max_scale = 1000
    regex_flavor = RegexFlavor(group="(?:", has_lookaround=True)
    driver_package = "psycopg[binary]"

    syntax = SqlSyntax(
        text_type="TEXT",
        by_code_point='(CAST({} AS TEXT) COLLATE "C")',
        position="strpos({}, {})",
        regexp_search="({} ~ {})",
        from_json="SELECT json_array_elements_text(CAST({} AS json))",
        hex="encode({}, 'hex')",
        round_to_even="round({})",
        fingerprint="hashtextextended({}, 0)",
        hash=f'(hashtextextended(CAST({{}} AS TEXT) COLLATE "C", 0) & {2**HASH_BITS - 1})',
        hash_double=f"(hashfloat8extended({{}}, 0) & {2**HASH_BITS - 1})",
        string_agg="string_agg({}, ',')",
    )
    transactions = PostgreSQLTransactions()

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        if url.drivername == "postgresql":
            url = url.set(drivername="postgresql+psycopg")
        if url.get_driver_name().startswith("psycopg"):
            defaults = {
                "connect_timeout": str(CONNECT_SECONDS),
                "keepalives_idle": str(KEEPALIVE_SECONDS),
                "keepalives_interval": str(KEEPALIVE_SECONDS),
                "keepalives_count": str(KEEPALIVE_COUNT),
                "application_name": "dq",
                "client_encoding": "utf8",
            }
            url = url.set(query={**defaults, **url.query})
            options["use_native_hstore"] = False
        is_psycopg3 = url.get_driver_name() == "psycopg"
        if is_psycopg3:
            # A pooler would leave prepared statements on another client's connection.
            options["connect_args"] = {**options.get("connect_args", {}), "prepare_threshold": None}
        engine = super().engine(url, read_only=read_only, **options)
        if is_psycopg3 and read_only:
            sa.event.listen(engine, "connect", _load_far_times_as_text)
        return engine

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        # Transactions send their own BEGIN. In this mode psycopg2 would refuse to stream.
        if connection.dialect.driver != "psycopg2":
            connection.execution_options(isolation_level="AUTOCOMMIT")

    def set_lock_timeout(self, connection: sa.Connection, seconds: float) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {int(seconds * 1000)}")

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        if hasattr(driver_connection, "cancel_safe"):
            # The older `cancel` waits for the server without a limit.
            driver_connection.cancel_safe(timeout=CANCEL_SECONDS)
        else:
            super().cancel(driver_connection, cursor, engine)

    def hang_up(self, driver_connection: Any) -> None:
        with socket.socket(fileno=socket.dup(driver_connection.fileno())) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)

    def schema_in(self, connection: sa.Connection, catalog: str, schema: str) -> str:
        return schema_in_own_database(connection, catalog, schema)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        rows = connection.execute(_COLUMNS, {"name": regclass_name(table)})
        return {column: _TYPES.get(type, ColumnType(Kind.OTHER)) for column, type in rows}

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        return list(connection.scalars(_TABLES, {"schema": schema}))

    def partitions(self, connection: sa.Connection, schema: str | None) -> dict[str, str]:
        tables = connection.execute(_TABLES, {"schema": schema})
        return {table: parent for table, parent in tables if parent}

    def normalized(self, cell: Expr, type: ColumnType) -> Expr:
        return self.cast(cell, "NUMERIC") if type.is_money else cell

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        return super().text(self.normalized(cell, type), type)

    def index_lower_bound(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        return super().index_lower_bound(self.normalized(cell, type), type, mark)

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        if type.kind in (Kind.FLOAT, Kind.DECIMAL) and not type.is_money:
            return sa.func.nullif(cell, sql_string("NaN"))
        return cell

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        if type.kind.is_time:
            return within_calendar(value)
        if type.kind in (Kind.FLOAT, Kind.DECIMAL):
            return sa.case((sa.func.abs(value) < sql_string("Infinity"), value))
        return value

    def float_text(self, value: Expr) -> Expr:
        """Correct the engine's own text in three cases, with far less SQL than the base."""
        size, text = sa.func.abs(value), self.cast_text(value)
        has_16_digits = (size >= raw_sql("1e15")) & (size < raw_sql("1e16"))
        return sa.case(
            (size == raw_sql(0), sql_string("0")),
            (has_16_digits, self.cast_text(self.cast(text, "NUMERIC"))),
            else_=sa.func.replace(text, sql_string("Infinity"), sql_string("inf")),
        )

    def timestamp_text(self, time: Expr) -> Expr:
        return self.cast_text(time)

    def cast_number(self, text: Expr, type: ColumnType) -> Expr:
        if type.kind is not Kind.FLOAT:
            return super().cast_number(text, type)
        # A cast raises where a number is too large or too small for its type.
        size = sa.func.abs(sa.cast(text, sa.Numeric))
        return sa.case(
            (self.regexp_search(text, sql_string("[eE][+-]?0*[1-9][0-9]{4}")), sa.null()),
            (size < raw_sql("5e-324"), self.double(raw_sql(0))),
            (size <= self.largest_float, self.double(text)),
        )

    def values_at_ranks(self, value: Expr, ranks: Sequence[int], count: int) -> Expr:
        shares = raw_sql(f"CAST(ARRAY{[(rank + 0.5) / count for rank in ranks]} AS float8[])")
        return SqlTemplate("percentile_disc({}) WITHIN GROUP (ORDER BY {})", shares, value)

    def with_group_by_hint(
        self, query: AnySelect, keys: Sequence[Expr], types: Sequence[ColumnType]
    ) -> AnySelect:
        # Numbers are sorted in half the time of a hash table that spills.
        return query.order_by(*keys) if all(type.kind.is_number for type in types) else query

    def with_optimization_fence(self, query: sa.Select[Any]) -> sa.Select[Any]:
        return query.offset(raw_sql(0))

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        return sa.cast(number, NativeType("NUMERIC")) if type.kind is Kind.INTEGER else number
