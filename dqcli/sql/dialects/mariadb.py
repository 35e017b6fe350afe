"""The dialects of MariaDB and MySQL, whose collations fold case, accents and trailing spaces."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.model.states import HASH_BITS
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import CONNECT_SECONDS, Dialect
from dqcli.sql.dialects.drivers import pymysql_socket
from dqcli.sql.elements import NEVER, AnySelect, Expr, Query, SqlTemplate, raw_sql
from dqcli.sql.expressions.syntax import SqlSyntax
from dqcli.sql.regex.transpiler import PERL
from dqcli.sql.transactions.mariadb import MariaDBTransactions

_column_type = type_parser(
    {
        r"tinyint\(1\)": ColumnType(Kind.BOOLEAN),
        r"bit\(1\)": ColumnType(Kind.BOOLEAN, is_binary=True),
        r"(bit|year).*": ColumnType(Kind.INTEGER, is_binary=True),
        r"(tiny|small|medium|big)?int.*": ColumnType(Kind.INTEGER),
        r"float.*": ColumnType(Kind.FLOAT, single_precision=True),
        r"double.*": ColumnType(Kind.FLOAT),
        r"(datetime|timestamp).*": ColumnType(Kind.TIMESTAMP),
        r"date": ColumnType(Kind.DATE),
        r"time\(.*": ColumnType(Kind.OTHER, is_time_of_day=True),
        r"(medium|long)text|json": ColumnType(Kind.TEXT, is_long=True),
        r"(medium|long)blob": ColumnType(Kind.OTHER, is_binary=True, is_long=True),
        r"((var)?char|\w*text|enum|set|uuid|inet).*": ColumnType(Kind.TEXT),
        r"((var)?binary|\w*blob|geometry|\w*(point|linestring|polygon)).*": ColumnType(
            Kind.OTHER, is_binary=True
        ),
    }
)
# A checksum costs a tenth of md5, and an odd factor spreads its patterns into the high bits.
_HASH_MULTIPLIER = 0x9E3779B1
# Long texts need a larger sort buffer, but short keys sort a third faster without it.
_MORE_SORT_MEMORY = (
    "SET sort_buffer_size = CAST(greatest(@@sort_buffer_size, 33554432) AS UNSIGNED)"
)
_OUT_OF_SORT_MEMORY = 1038


class _BinaryCollation(sa.ColumnElement[Any]):
    """The binary collation's name, which depends on the server and is known once connected."""

    inherit_cache = True


@compiles(_BinaryCollation)
def _write_collation(element: _BinaryCollation, compiler: Any, **_: Any) -> str:
    return "utf8mb4_nopad_bin" if compiler.dialect.is_mariadb else "utf8mb4_0900_bin"


def _retry_with_sort_memory(cursor: Any, statement: str, parameters: Any, _: Any) -> bool:
    """Execute a statement, and again with a larger sort buffer if it runs out."""
    try:
        cursor.execute(statement, parameters)
    except Exception as error:
        if error.args[:1] != (_OUT_OF_SORT_MEMORY,):
            raise
        cursor.execute(_MORE_SORT_MEMORY)
        cursor.execute(statement, parameters)
    return True


class MariaDB(Dialect):
    """Uses one connection, since a snapshot cannot be shared."""

    is_conformance_tested = True
    sqlglot_name = "mysql"
    subquery_with_sees_ctes = False
    quotes_table_names = True
    prefers_two_pass = True
    has_slow_window_extremes = True
    driver_package = "pymysql"
    max_digits = 65
    max_scale = 30
    regex_flavor = PERL
    syntax = SqlSyntax(
        text_type="CHAR CHARACTER SET utf8mb4",
        double_type="DOUBLE",
        single_type="FLOAT",
        round_to_even="round({})",
        decimal_type="DECIMAL({}, {})",
        timestamp_type="DATETIME(6)",
        hash=f"((crc32({{}}) * {_HASH_MULTIPLIER} & {2**32 - 1}) << {HASH_BITS - 32})",
        string_agg="group_concat({} SEPARATOR ',')",
        subtract_minutes="({} - INTERVAL {} MINUTE)",
    )
    transactions = MariaDBTransactions()
    session_setup_sql = (
        "SET time_zone = '+00:00', sql_select_limit = 18446744073709551615",
        # Sorting looks at the first 1,024 bytes of a text unless told otherwise.
        "SET max_sort_length = 262144",
        "SET group_concat_max_len = 1048576",
        "/*M! SET default_regex_flags = '' */",
        "/*M! SET max_statement_time = {seconds} */",
        "/*!80000 SET max_execution_time = {seconds} * 1000 */",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    )

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        if "+" not in url.drivername:
            url = url.set(drivername=f"{url.drivername}+pymysql")
        defaults = {"charset": "utf8mb4", "connect_timeout": str(CONNECT_SECONDS)}
        url = url.set(query={**defaults, **url.query})
        # A writer that waited for a lock must see what was committed meanwhile.
        level = None if read_only else "READ COMMITTED"
        engine = super().engine(url, read_only=read_only, isolation_level=level, **options)
        sa.event.listen(engine, "do_execute", _retry_with_sort_memory)
        if url.get_driver_name() == "pymysql":
            sa.event.listen(engine, "do_connect", pymysql_socket.connect)
            sa.event.listen(engine, "close", pymysql_socket.forget)
        return engine

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        for statement in self.setup_statements(settings):
            connection.exec_driver_sql(statement)

    def set_lock_timeout(self, connection: sa.Connection, seconds: float) -> None:
        wait = max(1, round(seconds))
        connection.exec_driver_sql(
            f"SET lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}"
        )

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        with engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {driver_connection.thread_id():d}")

    def hang_up(self, driver_connection: Any) -> None:
        pymysql_socket.hang_up(driver_connection)

    def batches(self, connection: sa.Connection, query: Query) -> Iterator[Sequence[Sequence[Any]]]:
        """Raise the sort buffer first, as a stream fails too late to be tried again."""
        connection.exec_driver_sql(_MORE_SORT_MEMORY)
        return super().batches(connection, query)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        columns = connection.exec_driver_sql(
            "SELECT column_name, column_type FROM information_schema.columns WHERE table_name = %s "
            "AND table_schema = coalesce(%s, database()) ORDER BY ordinal_position",
            (table.name, table.schema),
        )
        return {
            column: _column_type(type.removesuffix(" zerofill").removesuffix(" unsigned"))
            for column, type in columns
        }

    def without_nan(self, cell: Expr, type: ColumnType) -> Expr:
        """Turn a BIT or a YEAR into a plain integer. The engine has no NaN."""
        return cell + raw_sql(0) if type.is_binary and type.kind is not Kind.OTHER else cell

    def finite(self, value: Expr, type: ColumnType) -> Expr:
        if not type.kind.is_time:
            return self.without_nan(value, type)
        is_real = (sa.func.month(value) > raw_sql(0)) & (sa.func.day(value) > raw_sql(0))
        return sa.case((is_real, value))

    def by_code_point(self, text: Expr) -> Expr:
        return SqlTemplate("(CONVERT({} USING utf8mb4) COLLATE {})", text, _BinaryCollation())

    def text(self, cell: Expr, type: ColumnType) -> Expr:
        if type.kind is Kind.TEXT:
            return cell
        if type.kind is Kind.DECIMAL and type.scale and type.digits == type.scale:
            # Its text has no room for the 0 before the point, and would lose the last digit.
            cell = self.decimal(cell, type.scale + 1, type.scale)
        return super().text(self.without_nan(cell, type), type)

    def boolean_text(self, cell: Expr) -> Expr:
        return sa.func.coalesce(super().boolean_text(cell), self.cast_text(cell))

    def boolean_number(self, cell: Expr) -> Expr:
        return cell

    def with_group_by_hint(
        self, query: AnySelect, keys: Sequence[Expr], types: Sequence[ColumnType]
    ) -> AnySelect:
        # Rows are sorted several times faster than they go into a temporary table.
        is_sortable = not any(type.is_long for type in types)
        return query.prefix_with("SQL_BIG_RESULT") if is_sortable else query

    def materialized_cte(self, query: sa.Select[Any], name: str) -> sa.CTE:
        """Make the CTE recursive, as MariaDB computes a plain one again for each mention."""
        found = query.cte(name, recursive=True)
        return found.union_all(sa.select(found).where(NEVER))

    def widen_for_sum(self, number: Expr, type: ColumnType) -> Expr:
        return self.decimal(number, 65, 0) if type.kind is Kind.INTEGER else number


class MySQL(MariaDB):
    is_conformance_tested = False

    def materialized_cte(self, query: sa.Select[Any], name: str) -> sa.CTE:
        return query.cte(name)
