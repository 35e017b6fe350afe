"""The dialect of DuckDB, for its own databases and for files."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import duckdb
import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.states import HASH_BITS
from dqcli.sql.catalog.three_part_names import schema_in_own_database
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.dialects.drivers.duckdb_adapter import Connection
from dqcli.sql.elements import STAR, Expr, NativeType, raw_sql, sql_string
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.expressions.times import within_calendar
from dqcli.sql.regex.transpiler import RE2

INT64_DIGITS = 18
# As pandas writes times with a zone. Few of DuckDB's functions take it.
_ZONED_NANOSECONDS = ColumnType(Kind.TIMESTAMP, scale=9, zoned=True)

column_type = type_parser(
    {
        r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT": ColumnType(Kind.INTEGER, INT64_DIGITS, 0),
        r"UBIGINT|U?HUGEINT|BIGNUM": ColumnType(Kind.INTEGER, 39, 0),
        r"VARCHAR|UUID|ENUM(\(.*\))?": ColumnType(Kind.TEXT),
        r"FLOAT": ColumnType(Kind.FLOAT, single_precision=True),
        r"DOUBLE": ColumnType(Kind.FLOAT),
        r"BLOB": ColumnType(Kind.OTHER, is_binary=True),
        r"BOOLEAN": ColumnType(Kind.BOOLEAN),
        r"DATE": ColumnType(Kind.DATE),
        r"TIMESTAMPTZ_NS": _ZONED_NANOSECONDS,
        r"TIMESTAMP(TZ\w*| WITH TIME ZONE)": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"TIMESTAMP\w*": ColumnType(Kind.TIMESTAMP),
    }
)


def open_database(
    path: str, *, read_only: bool, config: Mapping[str, Any] = {}
) -> duckdb.DuckDBPyConnection:
    """Open a database in UTC, which downloads no extensions."""
    offline = {"autoinstall_known_extensions": False, "python_enable_replacements": False}
    database = duckdb.connect(path, read_only=read_only, config={**offline, **config})
    database.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL parquet_metadata_cache = true")
    # Parquet's min and max statistics leave NaN out, and DuckDB would conclude there is none.
    database.execute("SET GLOBAL parquet_can_have_nan = true")
    return database


class DuckDB(Dialect):
    is_conformance_tested = True
    sqlglot_name = "duckdb"
    quotes_table_names = True
    has_nulls_last = True
    has_catalogs = True
    connections = min(8, os.cpu_count() or 1)
    # Scanning few columns at a time keeps memory small on wide files.
    tests_per_scan = 64
    has_hash_semi_join = True
    regex_flavor = RE2
    syntax = SqlSyntax(
        length="length({})",
        position="strpos({}, {})",
        regexp_search="regexp_matches({}, {})",
        from_json="""SELECT unnest(from_json({}, '["VARCHAR"]'))""",
        hash=f"(hash({{}}) >> {64 - HASH_BITS})",
        round_to_even="round_even({}, 0)",
        string_agg="string_agg({}, ',')",
        lowest_n="min({}, {})",
        # A cast would go through the calendar library, at many times the cost.
        in_utc="make_timestamp(epoch_us({}))",
    )

    def apply_connect_args(
        self, url: sa.URL, connect_args: Mapping[str, Any]
    ) -> tuple[sa.URL, Mapping[str, Any]]:
        """Keep only `config`. The command decides whether the database is opened read-only."""
        if unknown := connect_args.keys() - {"config", "read_only"}:
            raise MeasureError(
                f"DuckDB has no connect argument '{min(unknown)}'. Put its settings under 'config'."
            )
        return url, {"config": connect_args["config"]} if connect_args.get("config") else {}

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        path, arguments = url.database or ":memory:", options.get("connect_args", {})
        connect = partial(open_database, path, read_only=read_only, **arguments)
        return self.engine_on(connect, transactional=not read_only)

    def engine_on(
        self, connect: Callable[[], duckdb.DuckDBPyConnection], *, transactional: bool = False
    ) -> sa.Engine:
        """Create an engine on the DuckDB connections that `connect` returns."""

        def connection() -> Connection:
            database = connect()
            database.execute("SET enable_progress_bar = false")
            return Connection(database, transactional=transactional)

        return sa.create_engine("duckdb+dqcli://", creator=connection, poolclass=sa.NullPool)

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        """Do nothing, as the database was opened read-only and in UTC."""

    def schema_in(self, connection: sa.Connection, catalog: str, schema: str) -> str:
        return schema_in_own_database(connection, catalog, schema)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        # A name that is no table would be tried as a file or URL.
        if table.name not in self.table_names(connection, table.schema):
            return {}
        with connection.execute(sa.select(STAR).select_from(table).where(sa.false())) as empty:
            return {name: column_type(str(type)) for name, type, *_ in empty.cursor.description}

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        return sa.case((~sa.func.isnan(cell), cell)) if type.kind is Kind.FLOAT else cell

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.TIMESTAMP:
            value = sa.cast(value, sa.DateTime)  # Python's times have no nanoseconds.
        if type.kind.is_time:
            return within_calendar(value)
        return sa.case((sa.func.isfinite(value), value)) if type.kind is Kind.FLOAT else value

    def in_utc(self, time: Expr, type: ColumnType) -> Expr:
        if type == _ZONED_NANOSECONDS:
            return sa.cast(time, NativeType("TIMESTAMP_NS"))
        if not type.zoned:
            return time
        # `zoned_to_utc` gives NULL for an infinity.
        return sa.func.coalesce(self.zoned_to_utc(time), sa.cast(time, sa.DateTime))

    def by_code_point(self, text: Expr) -> Expr:
        return self.cast_text(text).collate("C")

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        text = super().text(cell, type)
        if type.kind is Kind.DECIMAL and type.scale and type.digits == type.scale:
            # Where all digits are decimals, DuckDB writes no 0 before the point.
            return sa.func.replace(text, sql_string("."), sql_string("0."))
        return text

    def timestamp_text(self, time: Expr) -> Expr:
        return self.cast_text(time)

    def float_text(self, value: Expr) -> Expr:
        text = sa.func.regexp_replace(self.cast_text(value), sql_string("[.]0$"), sql_string(""))
        return sa.case((value == raw_sql(0), sql_string("0")), else_=text)

    def cast_number(self, text: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.INTEGER:
            fits = (type.digits or 0) <= INT64_DIGITS
            return sa.cast(text, NativeType("BIGINT" if fits else "HUGEINT"))
        return super().cast_number(text, type)

    def cast_time(self, text: Expr, kind: Kind) -> Expr:
        if kind is Kind.TIMESTAMP:
            text = sa.func.replace(text, sql_string("UTC"), sql_string("Z"))
            text = sa.func.regexp_replace(text, sql_string(" ([Z+-])"), sql_string(r"\1"))
            return self.zoned_to_utc(sa.cast(text, NativeType("TIMESTAMPTZ")))
        return super().cast_time(text, kind)

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.INTEGER:
            return sa.cast(number, NativeType("HUGEINT"))
        return super().widen_for_sum(number, type)

    def for_arithmetic(self, value: Expr, type: ColumnType) -> Expr:
        if type.kind is not Kind.DECIMAL:
            return value
        # Products add scales and would overflow, so a long decimal becomes a double. Casting
        # through text rounds it correctly, and takes half the time.
        is_long = (type.scale or 0) > 12
        return self.double(self.cast_text(value)) if is_long else self.widen_for_sum(value, type)
