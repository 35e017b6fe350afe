"""Read-only transactions on MariaDB and MySQL.

InnoDB takes the snapshot at a transaction's first read, so tables are opened, and thereby locked,
before that. In a deadlock with DDL the server picks the reader as its victim.
"""

import sqlalchemy as sa

from dqcli.model.settings import Settings
from dqcli.sql.transactions.base import SnapshotRequest, Transactions, table_sql

_LOCK_WAIT_TIMEOUT, _DEADLOCK, _TABLE_REPLACED = 1205, 1213, 1412


class MariaDBTransactions(Transactions):
    has_snapshots = True

    def begin(self, connection: sa.Connection, settings: Settings) -> None:
        _limit_waiting(connection, waits=True)

    def begin_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest
    ) -> None:
        _limit_waiting(connection, waits=request.waits)
        for table in request.tables:
            connection.exec_driver_sql(f"SELECT 1 FROM {table_sql(connection, table)} LIMIT 0")

    def is_lock_conflict(self, error: BaseException) -> bool:
        return error.args[:1] in ((_LOCK_WAIT_TIMEOUT,), (_DEADLOCK,), (_TABLE_REPLACED,))


def _limit_waiting(connection: sa.Connection, *, waits: bool) -> None:
    """Limit the wait for a lock to a second, or to none where the server allows that."""
    seconds = 0 if getattr(connection.dialect, "is_mariadb", False) and not waits else 1
    connection.exec_driver_sql(f"SET lock_wait_timeout = {seconds}, autocommit = 0")
