"""Read-only transactions on an engine of which nothing is known."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.model.settings import Settings


class SnapshotRequest(NamedTuple):
    """The tables to lock before a snapshot is taken, and how to read them."""

    tables: Sequence[sa.TableClause] = ()
    # Whether to queue for a lock. The wait must be too short to make a writer a deadlock's victim.
    waits: bool = False
    # Whether row policies may filter rows. Otherwise a query that one would filter must fail.
    allows_row_policies: bool = True
    # Whether queries may read tables that are not among these, as a user's SQL can.
    reads_others: bool = True
    # Whether further connections may join it.
    may_be_shared: bool = True


class Transactions:
    """Gives each statement a transaction of its own, so that no lock outlasts it.

    `setup_sql` starts each one, where the engine accepts it.
    """

    # Whether several statements can read one version of a table.
    has_snapshots = False
    # Seconds after which to give up on a locked table, where the user has set no time-out.
    longest_wait: float | None = None

    def __init__(self, *setup_sql: str) -> None:
        self._setup_sql = setup_sql

    def begin(self, connection: sa.Connection, settings: Settings) -> None:
        """Start a transaction for a single statement."""
        for statement in self._setup_sql:
            try:
                connection.exec_driver_sql(statement)
            except sa.exc.DBAPIError:
                connection.rollback()

    def begin_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest
    ) -> None:
        """Lock the tables against being replaced, and only then take the snapshot."""
        raise NotImplementedError

    def snapshot_id(self, connection: sa.Connection) -> str | None:
        """Return the id by which another connection can join this one's snapshot, if it can."""
        return None

    def join_snapshot(
        self, connection: sa.Connection, settings: Settings, request: SnapshotRequest, id: str
    ) -> None:
        """Start a transaction on another connection's snapshot."""
        raise NotImplementedError

    def is_stale(self, connection: sa.Connection) -> bool:
        """Tell whether a table that was read had been replaced since the snapshot was taken."""
        return False

    def row_policies(self, connection: sa.Connection) -> Sequence[bool]:
        """Tell, for each table with row policies that was read, whether they may hide rows."""
        return []

    def keep_locks(self, connection: sa.Connection) -> None:
        """Keep the locks taken so far, which show what was read, through any failure."""

    def may_read_others(self, connection: sa.Connection) -> bool:
        """Tell whether a locked table may read others, by a view's function or a row policy."""
        return False

    def recover(self, connection: sa.Connection) -> None:
        """Make a snapshot usable again after a query failed."""

    def end(self, connection: sa.Connection) -> None:
        """End the transaction and release its locks."""
        try:
            connection.rollback()
        except sa.exc.SQLAlchemyError:
            connection.invalidate()

    def is_lock_conflict(self, error: BaseException) -> bool:
        """Tell whether a driver's error says that a table is locked, or has just been replaced."""
        return False

    def is_cancellation(self, error: BaseException) -> bool:
        """Tell whether a driver's error says that the query was cancelled, by whomever."""
        return False

    def is_row_policy(self, error: BaseException) -> bool:
        """Tell whether a driver's error says that a row policy would have filtered the query."""
        return False


def table_sql(connection: sa.Connection, table: sa.TableClause) -> str:
    """Return a table's quoted name, for `exec_driver_sql`."""
    return connection.dialect.identifier_preparer.format_table(table)
