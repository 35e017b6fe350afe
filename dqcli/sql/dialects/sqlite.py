"""The dialect of SQLite, where any cell may hold any type, and times are text."""

import sqlite3
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.values import Number, add, exact, is_number, utc
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import LOCK_WAIT_SECONDS, Dialect, quoted_table
from dqcli.sql.dialects.drivers import sqlite_functions
from dqcli.sql.elements import Expr, parameter, raw_sql, sql_string
from dqcli.sql.expressions.syntax import TRIMS_AS_FUNCTIONS, SqlSyntax
from dqcli.sql.lexer import tokens, unquoted
from dqcli.sql.transactions.sqlite import SQLiteTransactions

# The first word found in a declared type decides, much as SQLite picks an affinity.
_TYPES = {
    "BOOL": ColumnType(Kind.BOOLEAN),
    "DATETIME": ColumnType(Kind.TEXT, declared=Kind.TIMESTAMP),
    "TIMESTAMP": ColumnType(Kind.TEXT, declared=Kind.TIMESTAMP),
    "DATE": ColumnType(Kind.TEXT, declared=Kind.DATE),
    "INT": ColumnType(Kind.INTEGER),
    **dict.fromkeys(("CHAR", "CLOB", "TEXT", "STRING", "UUID"), ColumnType(Kind.TEXT)),
    **dict.fromkeys(("REAL", "FLOA", "DOUB"), ColumnType(Kind.FLOAT)),
    **dict.fromkeys(("DEC", "NUM", "MONEY"), ColumnType(Kind.DECIMAL)),
}


class SQLite(Dialect):
    is_conformance_tested = True
    sqlglot_name = "sqlite"
    prefers_two_pass = True
    groups_stored_numbers = True
    is_loosely_typed = True
    overestimates_range_scans = True
    transactions = SQLiteTransactions()
    syntax = SqlSyntax(
        double_type="REAL",
        length="length({})",
        position="instr({}, {})",
        from_json="SELECT value FROM json_each({})",
        hash="dq_hash(CAST({} AS BLOB))",
        hash_double="dq_hash_float({})",
        string_agg="group_concat({}, ',')",
        **TRIMS_AS_FUNCTIONS,
    )

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        def connect(_: Any, __: Any, ___: Any, given: dict[str, Any]) -> Any:
            path, mode = Path(url.database or "").absolute(), "ro" if read_only else "rwc"
            uri = f"{path.as_uri()}?mode={mode}"
            own = {"uri": True, "isolation_level": None, "check_same_thread": False}
            arguments: dict[str, Any] = {"timeout": LOCK_WAIT_SECONDS, **given, **own}
            connection = sqlite3.connect(uri, **arguments)
            sqlite_functions.register(connection)
            return connection

        def begin(connection: sa.Connection) -> None:
            # A writer takes its lock at once, since waiting to upgrade a read lock can deadlock.
            only_reads = read_only or connection.get_execution_options().get("only_reads")
            connection.exec_driver_sql("BEGIN" if only_reads else "BEGIN IMMEDIATE")

        engine = sa.create_engine("sqlite://", poolclass=sa.NullPool, **options)
        sa.event.listen(engine, "do_connect", connect)
        sa.event.listen(engine, "begin", begin)
        return engine

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        connection.exec_driver_sql("PRAGMA query_only = ON")

    def set_lock_timeout(self, connection: sa.Connection, seconds: float) -> None:
        # SQLAlchemy's connection would first begin a transaction, and so wait for the lock.
        connection.connection.cursor().execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")

    def insert(
        self, connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]
    ) -> None:
        """Convert the values column by column, which takes a quarter of SQLAlchemy's time."""
        driver, columns = connection.dialect, []
        for column in table.columns:
            cells = [row[column.name] for row in rows]
            convert = column.type.dialect_impl(driver).bind_processor(driver)
            columns.append(map(cache(convert), cells) if convert else iter(cells))
        statement = str(table.insert().compile(connection))
        connection.exec_driver_sql(statement, list(zip(*columns, strict=True)))

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        # Without its schema, a table named `t` would be taken for a query's own `T`.
        return quoted_table(table, schema or "main")

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        columns = connection.exec_driver_sql(
            "SELECT name, upper(type) FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1",
            (table.name, table.schema),
        )
        other = ColumnType(Kind.OTHER)
        return {
            column: next((type for word, type in _TYPES.items() if word in declared), other)
            for column, declared in columns
        }

    def user_sql(self, sql: str) -> Expr:
        # SQLite reads a mistyped "column" as a string, but never a mistyped `column`.
        parts = (
            f"`{unquoted(text).replace('`', '``')}`" if kind == "name" else text
            for kind, text in tokens(sql)
        )
        return super().user_sql("".join(parts))

    def normalized(self, cell: Expr, type: ColumnType) -> Expr:
        """Compare by code point, as a numeric column may hold text that a collation would fold."""
        return cell if type.kind in (Kind.TEXT, Kind.OTHER) else self.by_code_point(cell)

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        return cell

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        # Text and blobs sort after all numbers, so they fall outside too.
        return sa.case(((value > raw_sql("-9e999")) & (value < raw_sql("9e999")), value))

    def by_code_point(self, text: Expr) -> Expr:
        return text.collate("BINARY")

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        # SQLite's own cast keeps only 15 digits of a float.
        needs_python = sa.func.typeof(cell).in_([sql_string("real"), sql_string("blob")])
        cases: list[tuple[Expr, Expr]] = [(needs_python, sa.func.dq_text(cell))]
        if type.kind is Kind.BOOLEAN:
            cases += [(cell == raw_sql(n), sql_string(s)) for n, s in ((1, "true"), (0, "false"))]
        return sa.case(*cases, else_=sa.cast(cell, sa.Text))

    def time_text(self, time: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.DATE:
            return sa.func.substr(time, raw_sql(1), raw_sql(10))
        return self.without_trailing_zeros(time)

    def matches(self, text: Expr, pattern: str) -> Expr:
        return sa.func.dq_matches(text, parameter(pattern)) == raw_sql(1)

    def looks_like_time_or_number(self, text: Expr) -> tuple[Expr, Expr]:
        """Use GLOB, since a regular expression would call Python for each row."""

        def fits(pattern: str) -> Expr:
            return sa.func.glob(sql_string(pattern), text) == raw_sql(1)

        is_time = fits("[0-9][0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]*") & ~fits("0000*")
        return is_time, fits("*[0-9]") & ~fits("*[^0-9.eE+-]*") & ~fits("*[0-9][+-]*")

    def parse_number(self, text: Expr, type: ColumnType) -> Expr:
        return sa.func.dq_float(text) if type.kind is Kind.FLOAT else sa.func.dq_exact_number(text)

    def parse_time(self, text: Expr, kind: Kind) -> Expr:
        return sa.func.dq_time(text)

    def with_optimization_fence(self, query: sa.Select[Any]) -> sa.Select[Any]:
        return query.offset(raw_sql(0))

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        return number

    def sum_parts(self, number: Expr, weight: Expr | None, type: ColumnType) -> list[Expr]:
        weight = raw_sql(1) if weight is None else weight
        if type.kind is Kind.FLOAT:
            return [sa.func.total(number * weight)]
        if type.kind is Kind.DECIMAL or type.digits:
            return [sa.func.dq_decimal_sum(number, weight)]
        # Summing the halves of each integer separately cannot overflow.
        whole = sa.case((sa.func.typeof(number) == sql_string("integer"), number))
        stray = sa.case((sa.func.typeof(number) == sql_string("real"), number))
        high, low = whole.op(">>")(raw_sql(32)), whole.op("&")(raw_sql(2**32 - 1))
        return [sa.func.sum(part * weight) for part in (high.self_group(), low.self_group(), stray)]

    def join_sum(self, parts: Sequence[Any], type: ColumnType) -> Number:
        if len(parts) == 1:
            return float(parts[0]) if type.kind is Kind.FLOAT else exact(Decimal(parts[0] or 0))
        high, low, stray = parts
        return add(((high or 0) << 32) + (low or 0), 0 if stray is None else stray)

    def index_lower_bound(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        if not isinstance(mark, date):
            return super().index_lower_bound(cell, type, mark)
        # Offsets move a time by less than a day; `julianday` is quick, but rounds and refuses some.
        day_before = (utc(mark) - timedelta(days=1)).date().isoformat()
        second_before = sqlite_functions.sortable_time(utc(mark) - timedelta(seconds=1))
        near = sa.func.julianday(cell) >= sa.func.julianday(parameter(second_before))
        return (cell >= parameter(day_before)) & (sa.func.coalesce(near, raw_sql(1)) == raw_sql(1))

    def constant(self, value: Any, type: ColumnType) -> Expr:
        if isinstance(value, date):
            return parameter(sqlite_functions.sortable_time(value))
        if is_number(value) and not (isinstance(value, int) and value in sqlite_functions.INT64):
            return parameter(float(Decimal(value)))
        return parameter(value)

    def from_driver(self, value: Any, type: ColumnType) -> Any:
        value = super().from_driver(value, type)
        return value.date() if type.kind is Kind.DATE and value is not None else value
