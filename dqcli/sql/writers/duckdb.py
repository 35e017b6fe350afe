"""How DuckDB builds tables and swaps them in."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.building import Builder, spliced
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, Named
from dqcli.sql.writing import Occupant, Place, Writer

_GROUPS_BYTES, _AGGREGATE_BYTES = 2**27, 32


class DuckDBBuilder(Builder):
    sqlglot_dialect = "duckdb"
    max_columns = 16_384
    writes_files = True
    has_infinity = True
    memory_limit = "SET memory_limit = '{}B'"
    max_name_bytes = 10_000
    calls = {**Builder.calls, "median": "median(CAST({} AS DOUBLE))"}
    type_names = {**Builder.type_names, Kind.DECIMAL: "DECIMAL(38, 12)"}

    def grouping(self, width: int) -> tuple[str, str]:
        """Keys in a small range can index an array in each thread, rather than be hashed."""
        bits = (_GROUPS_BYTES // (_AGGREGATE_BYTES * width)).bit_length() - 1
        return f"SET perfect_ht_threshold = {max(12, bits)}", "RESET perfect_ht_threshold"

    def described(self, column: Sequence[Any]) -> ColumnType:
        from dqcli.sql.duckdb import column_type

        return column_type(str(column[1]))

    def on_scale(self, decimal: Expr, scale: int) -> Expr:
        """Beside one of the full 38 digits, such as a sum, DuckDB drops another's last places."""
        return sa.cast(
            decimal, Named(f"DECIMAL({24 + scale}, {scale})" if scale <= 12 else "DOUBLE")
        )

    def string(self, text: str) -> str:
        return spliced(super().string(text), "chr(0)")


class DuckDBWriter(Writer):
    def occupant(self, place: Place) -> Occupant | None:
        return self._occupant(
            """SELECT kind, label FROM (
                SELECT 'TABLE' AS kind, comment AS label, database_name, schema_name, table_name
                FROM duckdb_tables() UNION ALL
                SELECT 'VIEW', sql, database_name, schema_name, view_name FROM duckdb_views())
            WHERE database_name = current_database() AND lower(table_name) = lower(:name)
            AND lower(schema_name) = lower(coalesce(:schema, current_schema()))""",
            **place._asdict(),
        )

    def insert(self, place: Place, rows: Any) -> None:
        database: Any = self.connection.connection.driver_connection
        database.register("dq_rows", rows.rename_columns([str(n) for n in range(rows.num_columns)]))
        self.run(f"INSERT INTO {self.spell(place)} SELECT * FROM dq_rows")
        database.unregister("dq_rows")
