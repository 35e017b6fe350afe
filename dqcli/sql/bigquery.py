"""BigQuery, which has no session to set: times are in UTC already."""

from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr
from dqcli.sql.paper import OnPaper, text_by
from dqcli.sql.patterns import RE2
from dqcli.sql.spellings import TRIMS_AS_FUNCTIONS, Spellings

_AS_JSON = text_by("CASE WHEN {0} IS NOT NULL THEN to_json_string({0}) END", Kind.OTHER)


class BigQuery(OnPaper):
    driver_package = "sqlalchemy-bigquery"
    has_catalogs = True
    connections = 4
    manners = ()
    patterns = RE2
    # A decimal would be sent as NUMERIC, which has nine places.
    writes_parameters_out = True
    types = {
        "TIMESTAMP": ColumnType(Kind.TIMESTAMP, zoned=True),
        "BINARY": text_by("to_hex({})", Kind.OTHER),
        **dict.fromkeys(("ARRAY", "JSON", "STRUCT"), _AS_JSON),
    }
    spellings = Spellings(
        text_type="STRING",
        double_type="FLOAT64",
        timestamp_type="DATETIME",
        zoned_type="TIMESTAMP",
        # A cast may not state digits.
        decimal_type="BIGNUMERIC",
        by_code_point="COLLATE({}, '')",
        position="strpos({}, {})",
        searches="regexp_contains({}, {})",
        md5="to_hex(md5({}))",
        timestamp_text="format_datetime('%Y-%m-%d %H:%M:%E6S', {})",
        earlier="datetime_sub({}, INTERVAL CAST({} AS INT64) MINUTE)",
        **TRIMS_AS_FUNCTIONS,
    )

    def table(self, table: str, schema: str | None) -> sa.TableClause:
        """The driver accepts `dataset.table`, but the table's name is also its alias."""
        place, _, table = table.rpartition(".")
        return sa.table(table, schema=".".join(filter(None, [schema, place])) or None)

    def describe(self, connection: sa.Connection, table: sa.TableClause) -> dict[str, ColumnType]:
        """The driver lists a struct's fields beside it, as `struct.field`."""
        listed = super().describe(connection, table)
        return {column: type for column, type in listed.items() if "." not in column}

    def may_reach(self, cell: Expr, type: ColumnType, mark: Any) -> Expr:
        if type.zoned:
            return cell >= self.cast(self.constant(mark, type), self.spellings.zoned_type)
        return super().may_reach(cell, type, mark)
