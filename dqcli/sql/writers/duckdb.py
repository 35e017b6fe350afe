"""DuckDB's SQL for building tables, and its writer."""

import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.analysis.copy_constraints import is_on_any
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, NativeType
from dqcli.sql.writers.embedded import EmbeddedWriter
from dqcli.sql.writers.generator import Generator, split_literal
from dqcli.sql.writers.writer import ExistingObject, TableName

_GROUPS_BYTES, _AGGREGATE_BYTES = 2**27, 32
_OF_TABLE = """database_name = current_database() AND lower(table_name) = lower(:name)
    AND lower(schema_name) = lower(coalesce(:schema, current_schema()))"""
_MARK = re.compile(r""" DEFAULT\("?nullif"?\(('Built by dq \(\w+\)'), \1\)\)""", re.IGNORECASE)


class DuckDBGenerator(Generator):
    max_columns = 16_384
    writes_files = True
    has_infinity = True
    memory_limit = "SET memory_limit = '{}B'"
    max_name_bytes = 10_000
    function_templates = {**Generator.function_templates, "median": "median(CAST({} AS DOUBLE))"}
    type_names = {**Generator.type_names, Kind.DECIMAL: "DECIMAL(38, 12)"}

    def group_by_settings(self, width: int) -> tuple[str, str]:
        """Let keys in a small range index an array in each thread, rather than be hashed."""
        bits = (_GROUPS_BYTES // (_AGGREGATE_BYTES * width)).bit_length() - 1
        return f"SET perfect_ht_threshold = {max(12, bits)}", "RESET perfect_ht_threshold"

    def type_from_cursor(self, column: Sequence[Any]) -> ColumnType:
        from dqcli.sql.dialects.duckdb import column_type  # It imports DuckDB.

        return column_type(str(column[1]))

    def cast_to_scale(self, decimal: Expr, scale: int) -> Expr:
        """Cast to a common scale. Beside a 38-digit decimal, such as a sum, DuckDB would round."""
        return sa.cast(
            decimal, NativeType(f"DECIMAL({24 + scale}, {scale})" if scale <= 12 else "DOUBLE")
        )

    def string(self, text: str) -> str:
        return split_literal(super().string(text), "chr(0)")


class DuckDBWriter(EmbeddedWriter):
    """Writes to DuckDB. The mark is a comment, and stands in a column's default, which is NULL."""

    def existing_object(self, place: TableName) -> ExistingObject | None:
        return self._find_object(
            f"""SELECT kind, label FROM (
                SELECT 'TABLE' AS kind, concat(comment, sql) AS label, database_name, schema_name,
                    table_name FROM duckdb_tables() UNION ALL
                SELECT 'VIEW', sql, database_name, schema_name, view_name FROM duckdb_views())
            WHERE {_OF_TABLE}""",
            place,
        )

    def _mark(self, place: TableName) -> None:
        table, mark = self.sql_name(place), f"'{place.mark}'"
        self.run(f"COMMENT ON TABLE {table} IS {mark}")
        query = f"SELECT column_name FROM duckdb_columns() WHERE {_OF_TABLE} "
        query += "AND column_default IS NULL LIMIT 1"
        for (column,) in self.fetch(query, **place._asdict()):
            default = f"nullif({mark}, {mark})"
            self.run(f"ALTER TABLE {table} ALTER {self.quote(column)} SET DEFAULT {default}")

    def _additions(self, place: TableName, gone: Sequence[str]) -> list[str]:
        found = self.fetch(
            f"""SELECT * FROM (
                SELECT 'TABLE' AS kind, table_name AS name, comment, NULL AS sql, table_name,
                    schema_name, database_name FROM duckdb_tables() UNION ALL
                SELECT 'VIEW', view_name, comment, NULL, view_name, schema_name, database_name
                FROM duckdb_views() UNION ALL
                SELECT 'COLUMN', column_name, comment, NULL, table_name, schema_name, database_name
                FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid) UNION ALL
                SELECT 'INDEX', index_name, comment, sql, table_name, schema_name, database_name
                FROM duckdb_indexes())
            WHERE {_OF_TABLE} ORDER BY kind = 'INDEX'""",
            **place._asdict(),
        )
        statements = []
        for kind, name, comment, sql, *_ in found:
            if (kind == "COLUMN" and name in gone) or (sql and is_on_any(sql, gone)):
                continue
            if sql:
                statements.append(sql)
            if comment:
                what = self.sql_name(TableName(name, place.schema))
                if kind == "COLUMN":
                    what = f"{self.sql_name(place)}.{self.quote(name)}"
                text = self._compile(sa.literal(comment))
                statements.append(f"COMMENT ON {kind} {what} IS {text}")
        return statements

    def _create_statement(self, place: TableName) -> str:
        found = self.fetch(f"SELECT sql FROM duckdb_tables() WHERE {_OF_TABLE}", **place._asdict())
        return _MARK.sub("", found[0][0])

    def insert(self, place: TableName, rows: Any) -> None:
        database: Any = self.connection.connection.driver_connection
        database.register("dq_rows", rows.rename_columns([str(n) for n in range(rows.num_columns)]))
        self.run(f"INSERT INTO {self.sql_name(place)} SELECT * FROM dq_rows")
        database.unregister("dq_rows")
