"""Read-only transactions on SQLite, where one lock covers the whole file."""

import sqlite3

import sqlalchemy as sa

from dqcli.model.settings import Settings
from dqcli.sql.transactions.base import SnapshotRequest, Transactions

_BUSY_TIMEOUT_MS = 50


class SQLiteTransactions(Transactions):
    has_snapshots = True
    longest_wait = 30

    def begin(self, connection: sa.Connection, settings: Settings) -> None:
        # The caller waits longer, as this wait cannot be cancelled.
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS}")

    def begin_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest
    ) -> None:
        self.begin(connection, settings)
        connection.exec_driver_sql("PRAGMA schema_version").all()

    def is_lock_conflict(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
