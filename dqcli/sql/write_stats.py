"""What each engine can tell about the writes to a table, without reading its rows."""

from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa


class WriteStats(NamedTuple):
    """`rows` counts the table's rows or, if `is_cumulative`, all rows ever inserted or updated.

    A cumulative count may lag by some seconds. `storage` changes when the table is replaced.
    """

    rows: int | None = None
    is_cumulative: bool = False
    storage: str | None = None


_POSTGRESQL = sa.text("""
    WITH RECURSIVE parts AS (
        SELECT CAST(to_regclass(:name) AS oid) AS relid
        UNION ALL
        SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = relid
    )
    SELECT sum(n_tup_ins + n_tup_upd), pg_relation_filenode(to_regclass(:name))
    FROM pg_stat_all_tables WHERE relid = ANY (ARRAY(SELECT relid FROM parts))
""")
# InnoDB adds each insert and delete to its estimate, and estimates anew after large changes.
_MYSQL = sa.text("""
    SELECT table_rows FROM information_schema.tables
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :name
""")


def write_stats(connection: sa.Connection, table: sa.TableClause) -> WriteStats:
    read = _READERS.get(connection.dialect.name)
    return read(connection, table) if read else WriteStats()


def _postgresql(connection: sa.Connection, table: sa.TableClause) -> WriteStats:
    parts = filter(None, (table.schema, table.name))
    name = ".".join('"' + part.replace('"', '""') + '"' for part in parts)
    count, file = connection.execute(_POSTGRESQL, {"name": name}).one()
    return WriteStats(None if count is None else int(count), True, file and str(file))


def _mysql(connection: sa.Connection, table: sa.TableClause) -> WriteStats:
    # MySQL 8 would answer from a cache that lasts a day. MariaDB skips the comment.
    connection.exec_driver_sql("/*!80003 SET SESSION information_schema_stats_expiry = 0 */")
    return WriteStats(connection.scalar(_MYSQL, {"schema": table.schema, "name": table.name}))


def _sqlite(connection: sa.Connection, table: sa.TableClause) -> WriteStats:
    """SQLite counts a table by the pages of its smallest index, but a view row by row."""
    is_view = table.name in sa.inspect(connection).get_view_names(table.schema)
    return WriteStats() if is_view else _row_count(connection, table)


def _row_count(connection: sa.Connection, table: sa.TableClause) -> WriteStats:
    return WriteStats(connection.scalar(sa.select(sa.func.count()).select_from(table)))


_READERS: dict[str, Callable[[sa.Connection, sa.TableClause], WriteStats]] = {
    "postgresql": _postgresql,
    "mysql": _mysql,
    "mariadb": _mysql,
    "sqlite": _sqlite,
    # These count from their metadata.
    **dict.fromkeys(
        ("duckdb", "clickhouse", "clickhousedb", "bigquery", "snowflake", "databricks"), _row_count
    ),
}
