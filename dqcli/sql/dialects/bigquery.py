"""The dialect of BigQuery, which has no session to set up: times are in UTC already."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError, suggestion
from dqcli.model.kinds import Kind
from dqcli.model.settings import Settings
from dqcli.sql.columns import ColumnType
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.dialects.drivers import bigquery_jobs
from dqcli.sql.elements import Expr, SqlTemplate
from dqcli.sql.expressions.syntax import TRIMS_AS_FUNCTIONS, SqlSyntax
from dqcli.sql.regex.transpiler import RE2

_AS_JSON = ColumnType(Kind.OTHER, text_sql="CASE WHEN {0} IS NOT NULL THEN to_json_string({0}) END")
# A cast prints 15 digits or else 17, so the fewest that give the same float are sought. Below
# 1e-308 a float has fewer than 15.
_PLACES = "least(14, greatest(0, CAST(floor(log10(abs({0})) + 322.3) AS INT64)))"
_FEWEST, _MORE, _MOST = (f"format('%.*e', {_PLACES} + {more}, {{0}})" for more in range(3))
_DIGITS = (
    f"CASE {{0}} WHEN SAFE_CAST({_FEWEST} AS FLOAT64) THEN {_FEWEST} "
    f"WHEN SAFE_CAST({_MORE} AS FLOAT64) THEN {_MORE} ELSE {_MOST} END"
)
_FLOAT_TEXT = (
    "CASE WHEN {0} = 0 THEN '0' WHEN is_inf({0}) OR is_nan({0}) THEN CAST({0} AS STRING) "
    "WHEN abs({0}) >= 1e-4 AND abs({0}) < 1e16 "
    f"THEN CAST(CAST({_DIGITS} AS BIGNUMERIC) AS STRING) "
    f"WHEN {{0}} IS NOT NULL THEN regexp_replace({_DIGITS}, '[.]?0*e', 'e') END"
)
_ARGUMENTS = (
    *("credentials_path", "credentials_info", "credentials_base64", "location", "labels"),
    *("maximum_bytes_billed", "priority", "use_query_cache", "arraysize", "list_tables_page_size"),
)


class BigQuery(Dialect):
    driver_package = "sqlalchemy-bigquery"
    has_decimal_nan = False
    sqlglot_name = "bigquery"
    has_catalogs = True
    connections = 4
    bills_by_scan = True
    session_setup_sql = ()
    regex_flavor = RE2
    # A decimal would be sent as NUMERIC, which has nine places.
    inlines_parameters = True
    types = {
        "TIMESTAMP": ColumnType(Kind.TIMESTAMP, zoned=True),
        "BINARY": ColumnType(Kind.OTHER, text_sql="to_hex({})"),
        **dict.fromkeys(("ARRAY", "JSON", "STRUCT"), _AS_JSON),
    }
    syntax = SqlSyntax(
        text_type="STRING",
        double_type="FLOAT64",
        timestamp_type="DATETIME",
        zoned_type="TIMESTAMP",
        # A cast may not state digits.
        decimal_type="BIGNUMERIC",
        by_code_point="COLLATE({}, '')",
        position="strpos({}, {})",
        regexp_search="regexp_contains({}, {})",
        md5="to_hex(md5({}))",
        timestamp_text="format_datetime('%Y-%m-%d %H:%M:%E6S', {})",
        subtract_minutes="datetime_sub({}, INTERVAL CAST({} AS INT64) MINUTE)",
        **TRIMS_AS_FUNCTIONS,
    )

    def apply_connect_args(
        self, url: sa.URL, connect_args: Mapping[str, Any]
    ) -> tuple[sa.URL, Mapping[str, Any]]:
        """Move the arguments to the URL, where the driver reads them, and refuse unknown ones."""
        given = dict(connect_args)
        if key := given.pop("credentials_info", None):
            text = key if isinstance(key, str) else json.dumps(key)
            given["credentials_base64"] = b64encode(text.encode()).decode()
        if isinstance(labels := given.get("labels"), dict):
            given["labels"] = ",".join(f"{name}:{value}" for name, value in labels.items())
        if unknown := given.keys() - _ARGUMENTS:
            name = min(unknown)
            remedy = suggestion(name, _ARGUMENTS)
            raise MeasureError(f"BigQuery has no connect argument '{name}'.{remedy}")
        return url.update_query_dict({n: str(v) for n, v in given.items() if v is not None}), {}

    def engine(self, url: sa.URL, *, read_only: bool, **options: Any) -> sa.Engine:
        engine = super().engine(url, read_only=read_only, **options)
        sa.event.listen(engine, "do_connect", bigquery_jobs.connect)
        return engine

    def set_up_session(self, connection: sa.Connection, settings: Settings) -> None:
        if settings.timeout:
            bigquery_jobs.jobs_of(connection).timeout_seconds = settings.server_timeout

    def cancel(self, driver_connection: Any, cursor: Any, engine: sa.Engine) -> None:
        driver_connection.jobs.cancel()

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        """Split `dataset.table`, since the driver also uses the table's name as its alias."""
        place, _, table = table.rpartition(".")
        return sa.table(table, schema=".".join(filter(None, [schema, place])) or None)

    def table_names(self, connection: sa.Connection, schema: str | None) -> list[str]:
        """List a dataset in any project. With no dataset, names are `dataset.table`."""
        if schema is None:
            driver: Any = connection.dialect
            if (schema := driver.dataset_id) is None:
                return super().table_names(connection, None)
        tables = bigquery_jobs.jobs_of(connection).list_tables(str(schema))
        return [table.table_id for table in tables]

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        """Leave out the fields of structs, which the driver lists as `struct.field`."""
        listed = super().describe(connection, table)
        return {column: type for column, type in listed.items() if "." not in column}

    def float_text(self, value: Expr) -> Expr:
        return SqlTemplate(_FLOAT_TEXT, value)

    def constant(self, value: Any, type: ColumnType) -> Expr:
        """Give a boolean its type, as the driver must be told each parameter's."""
        return sa.literal(value) if isinstance(value, bool) else super().constant(value, type)

    def partition_key(self, value: Expr) -> Expr:
        """Cast to text, as BigQuery cannot partition by a float. The text has all digits."""
        return self.cast_text(value)

    def index_lower_bound(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        if type.zoned:
            return cell >= self.cast(self.constant(mark, type), self.syntax.zoned_type)
        return super().index_lower_bound(cell, type, mark)
