"""The dialect of Snowflake."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, type_parser
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.expressions.syntax import TRIMS_AS_FUNCTIONS, SqlSyntax

# A cast would drop the fraction of a second.
_TIME_TEXT = "to_varchar({}, 'HH24:MI:SS.FF6')"
_column_type = type_parser(
    {
        r"FLOAT": ColumnType(Kind.FLOAT),
        r"BOOLEAN": ColumnType(Kind.BOOLEAN),
        r"DATE": ColumnType(Kind.DATE),
        r"TIMESTAMP_L?TZ.*": ColumnType(Kind.TIMESTAMP, zoned=True),
        r"TIMESTAMP.*": ColumnType(Kind.TIMESTAMP),
        r"VARCHAR.*": ColumnType(Kind.TEXT),
        r"DECFLOAT.*": ColumnType(Kind.DECIMAL),
        r"TIME.*": ColumnType(Kind.OTHER, is_time_of_day=True, text_sql=_TIME_TEXT),
        r"BINARY.*": ColumnType(Kind.OTHER, text_sql="hex_encode({}, 0)"),
    }
)
# "Does not exist or not authorized", of a table and of its schema or database.
_NOT_FOUND = (2003, 2043)


class Snowflake(Dialect):
    driver_package = "snowflake-sqlalchemy"
    has_decimal_nan = False
    sqlglot_name = "snowflake"
    has_catalogs = True
    connections = 4
    max_scale = 37
    # The driver writes times and decimals as text, which a comparison would round.
    inlines_parameters = True
    session_setup_sql = (
        "ALTER SESSION SET TIMEZONE = 'UTC', QUERY_TAG = '{label}'",
        "ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",
    )
    syntax = SqlSyntax(
        timestamp_type="TIMESTAMP_NTZ",
        zoned_type="TIMESTAMP_TZ",
        by_code_point="COLLATE({}, '')",
        length="length({})",
        regexp_search="regexp_like({}, {})",
        date_text="to_varchar({}, 'YYYY-MM-DD')",
        timestamp_text="to_varchar({}, 'YYYY-MM-DD HH24:MI:SS.FF6')",
        in_utc="CAST(convert_timezone('UTC', {}) AS TIMESTAMP_NTZ)",
        subtract_minutes="dateadd(MINUTE, -{1}, {0})",
        **TRIMS_AS_FUNCTIONS,
    )

    def apply_connect_args(
        self, url: sa.URL, connect_args: Mapping[str, Any]
    ) -> tuple[sa.URL, Mapping[str, Any]]:
        """Refuse a near miss of a known argument, which the driver would ignore.

        Other unknown ones pass, since the driver takes some that it does not list.
        """
        if connect_args:
            url.get_dialect()  # If the driver is missing, this says which package to install.
            from snowflake.connector.connection import DEFAULT_CONFIGURATION

            for name in connect_args.keys() - DEFAULT_CONFIGURATION.keys():
                if near := get_close_matches(name, DEFAULT_CONFIGURATION, 1, cutoff=0.85):
                    raise MeasureError(
                        f"Snowflake has no connect argument '{name}'. Did you mean '{near[0]}'?"
                    )
        return url, connect_args

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        """Cancel all the session's queries, as a cursor learns its query's id only at the end."""
        with driver_connection.cursor() as other:
            other.execute(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({driver_connection.session_id:d})")

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        """Use DESCRIBE, as the driver's reflection prints a warning for a missing table."""
        preparer = connection.dialect.identifier_preparer
        name = preparer.format_table(table).replace("%%", "%")
        try:
            columns = connection.exec_driver_sql(f"DESCRIBE TABLE {name}")
        except sa.exc.ProgrammingError as error:
            if getattr(error.orig, "errno", None) in _NOT_FOUND:
                return {}
            raise
        return {name: _column_type(type.replace("NUMBER", "DECIMAL")) for name, type, *_ in columns}
