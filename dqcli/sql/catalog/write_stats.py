"""Asks an engine what was written to a table, without reading its rows."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.sql.catalog.three_part_names import regclass_name
from dqcli.sql.elements import Expr, raw_sql


class ServerActivity(NamedTuple):
    """A PostgreSQL server's transactions, as of the snapshot that is being read."""

    # The oldest that is still running. No row that a later snapshot adds has an older `xmin`.
    oldest: int
    # How many have ended, on the whole server. None on a replica.
    ended: int | None
    # The table's inserted and updated rows. None if that may include some after the snapshot.
    writes: int | None
    # Whether no session can still be holding back its share of `writes`.
    is_flushed: bool


class WriteStats(NamedTuple):
    """What an engine reports about a table. By default, nothing that could be relied on."""

    # Names of its files or other storage, oldest first. A name changes when that is replaced.
    storage: Sequence[str] | None = None
    # Changes with each write. Empty if the engine has none; None if newer than the rows being read.
    version: str | None = ""
    transactions: ServerActivity | None = None


def write_stats(connection: sa.Connection, table: sa.TableClause, opened_at: float) -> WriteStats:
    """Return the table's statistics. `opened_at` is a time before the reader's snapshot began."""
    read = _READERS.get(connection.dialect.name)
    return read(connection, table, opened_at) if read else WriteStats(storage=())


def is_written_since(transaction: int) -> Expr:
    """Return a PostgreSQL condition for the rows that this or a later transaction wrote."""
    return sa.func.age(raw_sql("xmin")) <= sa.func.age(raw_sql(f"'{transaction % 2**32}'::xid"))


# No row is returned where rows can appear without a local write, or where `xmin` cannot be read.
_POSTGRESQL_STORAGE = sa.text("""
    WITH RECURSIVE parts AS (
        SELECT CAST(to_regclass(:name) AS oid) AS relid
        UNION ALL
        SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = relid
    )
    SELECT
        concat_ws(' ', string_agg(relfilenode || ':' || relnatts, ' ' ORDER BY relid),
            extract(epoch FROM pg_postmaster_start_time()),
            (SELECT extract(epoch FROM stats_reset) FROM pg_stat_database
             WHERE datname = current_database())),
        sum(pg_stat_get_tuples_inserted(relid) + pg_stat_get_tuples_updated(relid))
    FROM parts JOIN pg_class ON pg_class.oid = relid
    HAVING bool_and(relkind IN ('r', 'p', 'm') AND NOT relrowsecurity
            AND CAST(CAST(relnamespace AS regnamespace) AS text) <> '_timescaledb_internal')
        AND sum(pg_relation_size(relid)) > 0
        AND has_table_privilege(to_regclass(:name), 'SELECT')
""")
# From version 15, a session reports its counts when it ends, or within 10 seconds of going idle.
# The state of another role's session is NULL.
_POSTGRESQL_IS_FLUSHED = sa.text("""
    SELECT CAST(current_setting('server_version_num') AS int) >= 150000
        AND current_setting('track_counts') = 'on'
        AND NOT EXISTS (
            SELECT FROM pg_stat_activity
            WHERE datname = current_database() AND usesysid IS NOT NULL AND (
                state = 'idle' AND state_change < now() - interval '15 s'
                OR application_name = current_setting('application_name')
                    AND backend_start > clock_timestamp() - :seconds * interval '1 s'
            ) IS NOT TRUE)
""")
# The last column is whether a transaction has committed since the snapshot was taken.
_POSTGRESQL_SNAPSHOT = sa.text("""
    SELECT txid_snapshot_xmin(s), next - cardinality(running), pg_is_in_recovery(), EXISTS (
        SELECT FROM (
            SELECT unnest(running)
            UNION ALL
            SELECT generate_series(next, next + age(mod(next, 4294967296)::text::xid) - 1)
        ) AS later (id)
        WHERE NOT pg_is_in_recovery() AND txid_status(id) = 'committed')
    FROM txid_current_snapshot() AS s, txid_snapshot_xmax(s) AS next,
        LATERAL (SELECT ARRAY(SELECT txid_snapshot_xip(s))) AS xip (running)
""")
_MYSQL = sa.text("""
    SELECT create_time, update_time, timestampdiff(SECOND, update_time, now())
    FROM information_schema.tables
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :name
        AND table_type <> 'VIEW'
""")
# Views and virtual tables have no root page.
_SQLITE = sa.text("""
    SELECT file, schema_version
    FROM pragma_database_list AS d, pragma_schema_version, sqlite_master AS m
    WHERE d.name = 'main' AND m.name = :name COLLATE NOCASE AND rootpage > 0
""")
_DUCKDB = sa.text("""
    SELECT path FROM duckdb_databases() WHERE database_name = current_database()
        AND lower(:name) NOT IN (SELECT lower(view_name) FROM duckdb_views() WHERE NOT internal)
""")


def _postgresql(connection: sa.Connection, table: sa.TableClause, opened_at: float) -> WriteStats:
    """Read the sessions before the counters, and the later commits after them, to miss no write."""
    is_flushed = connection.scalar(_POSTGRESQL_IS_FLUSHED, {"seconds": time.time() - opened_at})
    found = connection.execute(_POSTGRESQL_STORAGE, {"name": regclass_name(table)}).first()
    if not found:
        return WriteStats()
    storage, writes = found
    oldest, ended, is_replica, has_later = connection.execute(_POSTGRESQL_SNAPSHOT).one()
    ended = None if is_replica else ended
    writes = None if is_replica or has_later else int(writes)
    return WriteStats([storage], transactions=ServerActivity(oldest, ended, writes, is_flushed))


def _mysql(connection: sa.Connection, table: sa.TableClause, opened_at: float) -> WriteStats:
    # MySQL 8 would answer from a cache that lasts a day. MariaDB skips the comment.
    connection.exec_driver_sql("/*!80003 SET SESSION information_schema_stats_expiry = 0 */")
    found = connection.execute(_MYSQL, {"schema": table.schema, "name": table.name}).first()
    if not found:
        return WriteStats()
    created, updated, age = found
    # The times are in whole seconds.
    is_recent = age is not None and age <= time.time() - opened_at + 1
    return WriteStats([str(created)], None if is_recent else str(updated))


def _sqlite(connection: sa.Connection, table: sa.TableClause, opened_at: float) -> WriteStats:
    found = connection.execute(_SQLITE, {"name": table.name}).first()
    if not (found and found.file):
        return WriteStats()
    storage = f"{Path(found.file).stat().st_ino} {found.schema_version}"
    return WriteStats([storage], _version(found.file, "-wal", opened_at))


def _duckdb(connection: sa.Connection, table: sa.TableClause, opened_at: float) -> WriteStats:
    """Take any write to the file for a new table, which is how DuckDB's are usually loaded."""
    path = connection.scalar(_DUCKDB, {"name": table.name})
    version = path and _version(path, ".wal", opened_at)
    return WriteStats([version] if version else None)


def _version(path: str, log_suffix: str, opened_at: float) -> str | None:
    """Identify the contents of a database file and its log. A reader may create an empty log."""
    try:
        files = [each.stat() for each in (Path(path), Path(path + log_suffix)) if each.exists()]
    except OSError:
        return None
    written = [(each.st_size, each.st_mtime) for each in files if each.st_size]
    return str(written) if written and all(at < opened_at for _, at in written) else None


_READERS: dict[str, Callable[[sa.Connection, sa.TableClause, float], WriteStats]] = {
    "postgresql": _postgresql,
    "mysql": _mysql,
    "mariadb": _mysql,
    "sqlite": _sqlite,
    "duckdb": _duckdb,
}
