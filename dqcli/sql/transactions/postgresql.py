"""Read-only transactions on PostgreSQL.

TRUNCATE and renaming ignore snapshots: to one that is older than the change, the table is empty.
So tables are locked first. Every setting is local, since a pooler such as PgBouncer gives the
server's connection to another client when the transaction ends.
"""

import sqlalchemy as sa

from dqcli.model.settings import Settings
from dqcli.sql.transactions.base import SnapshotRequest, Transactions, table_sql

# Far below deadlock_timeout, which is a second by default, so that `dq` is the one to give way.
LOCK_WAIT_MS = 50
# 0 would mean for ever.
NO_WAIT_MS = 1

_LOCK_NOT_AVAILABLE, _DEADLOCK, _QUERY_CANCELED = "55P03", "40P01", "57014"

# None of these takes a snapshot.
SETTINGS = (
    "SET LOCAL TIME ZONE 'UTC'",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL extra_float_digits = 3",
    # Compiling hundreds of aggregates just in time costs more than it saves.
    "SET LOCAL jit = off",
)
CONDITIONAL_SETTINGS = (
    # Enough to sort a million numbers without a temporary file. Far more is slower again.
    "SELECT set_config('work_mem', '32MB', true) "
    "WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('32MB')",
    # It ends the query of a client that was killed. Servers before 14, or on Windows, lack it.
    "SELECT set_config('client_connection_check_interval', '1s', true) "
    "WHERE current_setting('client_connection_check_interval', true) = '0' "
    "AND version() !~* 'Visual C|msvc|mingw'",
)
# pg_class answers as of the snapshot, and the two functions as of now.
_IS_STALE = """
    SELECT EXISTS (
        SELECT FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation
        LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace
        CROSS JOIN pg_identify_object(CAST('pg_class' AS regclass), relation, 0) AS present
        WHERE pid = pg_backend_pid() AND relation >= 16384 AND present.type !~ 'index|toast'
        AND relpersistence IS DISTINCT FROM 't'
        AND (relfilenode, quote_ident(nspname) || '.' || quote_ident(relname)) IS DISTINCT FROM
            (coalesce(pg_relation_filenode(relation), 0), present.identity))
"""
# Locking a view locks the tables and views under it, and not those that its functions read.
_MAY_READ_OTHERS = """
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN pg_class ON pg_class.oid = relation
        WHERE pid = pg_backend_pid() AND (relrowsecurity OR EXISTS (
            SELECT FROM pg_rewrite JOIN pg_depend ON objid = pg_rewrite.oid
            WHERE ev_class = relation AND classid = CAST('pg_rewrite' AS regclass)
            AND refclassid IN (CAST('pg_proc' AS regclass), CAST('pg_operator' AS regclass)))))
"""
# A table is read as the session's role, or as the owner of a view or a SECURITY DEFINER function.
# A role sees all rows if it is exempt, or if a permissive policy and all restrictive ones are true.
_ROW_POLICIES = """
    WITH used AS (
        SELECT * FROM pg_class
        WHERE oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid())
    ), reader AS (
        SELECT oid FROM pg_roles WHERE NOT (rolsuper OR rolbypassrls) AND (
            rolname = current_user
            OR oid IN (SELECT relowner FROM used WHERE relkind = 'v')
            OR oid IN (SELECT proowner FROM pg_proc WHERE prosecdef))
    )
    SELECT EXISTS (
        SELECT FROM reader
        WHERE (relforcerowsecurity OR NOT pg_has_role(reader.oid, relowner, 'USAGE')) AND (
            SELECT bool_or(polpermissive AND pg_get_expr(polqual, polrelid) = 'true')
                AND bool_and(polpermissive OR pg_get_expr(polqual, polrelid) = 'true')
            FROM pg_policy WHERE polrelid = used.oid AND polcmd IN ('r', '*') AND EXISTS (
                SELECT FROM unnest(polroles) AS role
                WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(reader.oid, role, 'USAGE') END)
        ) IS NOT true)
    FROM used WHERE relrowsecurity
"""


class PostgreSQLTransactions(Transactions):
    """Each starts in one round trip, on a connection whose driver sends no BEGIN of its own."""

    has_snapshots = True

    def begin(self, connection: sa.Connection, settings: Settings) -> None:
        """At this level, a statement's snapshot is taken once it has its locks."""
        start = _start("READ COMMITTED", settings)
        start.append(f"SET LOCAL row_security = {settings.allows_row_policies}")
        _run(connection, *start, *CONDITIONAL_SETTINGS)

    def begin_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest
    ) -> None:
        export = "SELECT set_config('dq.snapshot', pg_export_snapshot(), true)"
        self._begin_repeatable(connection, settings, request, export)

    def snapshot_id(self, connection: sa.Connection) -> str:
        return str(connection.exec_driver_sql("SHOW dq.snapshot").scalar_one())

    def join_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest, id: str
    ) -> None:
        # A writer that queues behind the first connection would keep this one out for good.
        request = request._replace(waits=False)
        self._begin_repeatable(connection, settings, request, f"SET TRANSACTION SNAPSHOT '{id}'")

    def is_stale(self, connection: sa.Connection) -> bool:
        """This covers what could not be locked first, such as a table that a function reads."""
        return bool(connection.exec_driver_sql(_IS_STALE).scalar_one())

    def row_policies(self, connection: sa.Connection) -> list[bool]:
        return list(connection.exec_driver_sql(_ROW_POLICIES).scalars())

    def keep_locks(self, connection: sa.Connection) -> None:
        _run(connection, "RELEASE dq_locked", "SAVEPOINT dq_locked")

    def may_read_others(self, connection: sa.Connection) -> bool:
        return bool(connection.exec_driver_sql(_MAY_READ_OTHERS).scalar_one())

    def recover(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("ROLLBACK TO SAVEPOINT dq_locked")

    def is_lock_conflict(self, error: BaseException) -> bool:
        return _diagnosis(error, "sqlstate") in (_LOCK_NOT_AVAILABLE, _DEADLOCK)

    def is_cancellation(self, error: BaseException) -> bool:
        return _diagnosis(error, "sqlstate") == _QUERY_CANCELED

    def is_row_policy(self, error: BaseException) -> bool:
        # Its code is that of any missing privilege, and its words are in the server's language.
        return _diagnosis(error, "source_function") == "check_enable_rls"

    def _begin_repeatable(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest, snapshot: str
    ) -> None:
        names = ", ".join(table_sql(connection, table) for table in request.tables)
        lock = f"LOCK TABLE {names} IN ACCESS SHARE MODE{'' if request.waits else ' NOWAIT'}"
        _run(
            connection,
            *_start("REPEATABLE READ", settings),
            *([lock] if names else []),
            f"SET LOCAL lock_timeout = {NO_WAIT_MS}",
            f"SET LOCAL row_security = {request.allows_row_policies}",
            snapshot,
            *CONDITIONAL_SETTINGS,
            "SAVEPOINT dq_locked",
        )


def _start(isolation: str, settings: Settings) -> list[str]:
    timeout = f"SET LOCAL statement_timeout = '{settings.server_timeout}s'"
    return [
        f"BEGIN ISOLATION LEVEL {isolation} READ ONLY",
        *SETTINGS,
        *([timeout] if settings.timeout else []),
        f"SET LOCAL lock_timeout = {LOCK_WAIT_MS}",
    ]


def _run(connection: sa.Connection, *statements: str) -> None:
    connection.exec_driver_sql("; ".join(statements))


def _diagnosis(error: BaseException, field: str) -> str | None:
    """Return a field of the server's error, as psycopg gives them."""
    return getattr(getattr(error, "diag", None), field, None)
