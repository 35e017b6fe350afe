"""One read-only transaction, in which all queries see the same version of some tables."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from queue import LifoQueue
from typing import Self

import sqlalchemy as sa

from dqcli.io.sessions.session import R, Session, T
from dqcli.io.sources.table_lookup import find_table, guess_table
from dqcli.model.errors import Cancelled, ConnectionLost, MeasureError, TableBusy, Unreachable
from dqcli.model.tables import Table
from dqcli.sql.probes.capabilities import with_probes
from dqcli.sql.timeouts import after
from dqcli.sql.transactions.base import SnapshotRequest

# Work that is done sooner is not worth a second connection.
_SECONDS_BEFORE_JOINING = 0.02


class Snapshot(Session):
    """A session whose queries share one snapshot of some tables, and hold them until it ends.

    Once it has a lock it waits for no other, and so cannot keep a writer in a deadlock. A query
    that meets one raises TableBusy, and the caller starts again on a new snapshot.
    """

    def __init__(self, source: Session, tables: Sequence[Table], request: SnapshotRequest) -> None:
        self.name, self.engine, self.pool = source.name, source.engine, source.pool
        self.settings, self.statements = source.settings, source.statements
        self.billed_queries = source.billed_queries
        self.dialect = with_probes(source.pool.dialect, self.fetch)
        self._transactions = source.dialect.transactions
        self._tables = tables
        self._request = request
        self._lock = threading.Lock()
        self._connections: list[sa.Connection] = []
        self._idle = LifoQueue[sa.Connection]()
        self._is_open = True
        self._is_shared = False
        self._known_id: str | None = None
        # A failed query releases the locks taken since they were last kept.
        self._has_released_locks = False
        # What made the snapshot useless. Every later query raises it.
        self._failure: Unreachable | None = None

    def __enter__(self) -> Self:
        try:
            self._begin([guess_table(self.dialect, table) for table in self._tables])
        except Unreachable:
            raise
        except MeasureError:
            # A table is missing, is spelt otherwise or cannot be locked. Lock those that can be.
            self._request = self._request._replace(reads_others=True)
            self._begin(self._lockable())
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_open = False
        self._end()

    def verify(self) -> None:
        """Raise TableBusy or ConnectionLost unless all that was read so far can be trusted."""
        if self._failure:
            raise self._failure
        for connection in list(self._connections):
            with self.using(connection):
                if self._transactions.is_stale(connection):
                    raise TableBusy
                if self._has_released_locks and self._transactions.may_read_others(connection):
                    raise TableBusy

    def row_policies(self) -> list[bool]:
        """Tell, for each table with row policies that was read, whether they may hide rows."""
        found: list[bool] = []
        for connection in list(self._connections):
            with self.using(connection):
                found += self._transactions.row_policies(connection)
        return found

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        connection = self._idle.get()
        try:
            if self._failure:
                raise copy(self._failure)
            with self.using(connection):
                yield connection
                if self._request.reads_others:
                    self._transactions.keep_locks(connection)
        except MeasureError as error:
            self._failure = self._failure or self._recover(connection, error)
            raise
        finally:
            self._idle.put(connection)

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int = 0) -> list[R]:
        """Do the work on all items: in turn, until the pool has a connection to spare.

        That one helps once it has joined the snapshot. Nothing waits for it, as it may never join.
        """
        left, done = deque(items), list[R]()
        while left and not self._is_shared:
            if len(left) > 1 and self.pool.has_spare and (snapshot_id := self._id):
                with after(_SECONDS_BEFORE_JOINING, partial(self._share, snapshot_id)):
                    return done + super().each(work, left, at_once)
            done.append(work(left.popleft()))
        return done + super().each(work, left, at_once)

    def retrying(self, attempt: Callable[[], T]) -> T:
        return attempt()

    @property
    def _id(self) -> str | None:
        """The id by which another connection can join, if one can."""
        if self._known_id is None and self._request.may_be_shared:
            with suppress(MeasureError):
                self._known_id = self.with_connection(self._transactions.snapshot_id)
        return self._known_id

    def _begin(self, tables: Sequence[sa.TableClause]) -> None:
        self._request = self._request._replace(tables=tables)
        connection = self.pool.acquire()
        self._connections.append(connection)
        try:
            with self.using(connection):
                self._transactions.begin_snapshot(connection, self.settings, self._request)
        except BaseException:
            self._end()
            raise
        self._idle.put(connection)

    def _end(self) -> None:
        while self._connections:
            self.pool.release(self._connections.pop())
        self._idle = LifoQueue()

    def _lockable(self) -> list[sa.TableClause]:
        """Look the tables up, and keep those that exist and that the engine lets `dq` lock."""
        found = []
        for table in self._tables:
            try:
                with self._transaction([]):
                    clause, _ = find_table(self, table)
                with self._transaction([clause]):
                    found.append(clause)
            except Unreachable:
                raise
            except MeasureError:
                continue  # Its tests meet the same error, or else `verify` covers it.
        return found

    @contextmanager
    def _transaction(self, tables: Sequence[sa.TableClause]) -> Iterator[None]:
        self._begin(tables)
        try:
            yield
        finally:
            self._end()

    def _share(self, snapshot_id: str) -> None:
        """Add the pool's spare connections to the snapshot. Runs in a thread of its own."""
        self._is_shared = True
        with suppress(MeasureError, Cancelled):
            while self._is_open and (connection := self.pool.try_acquire()):
                if not self._join(connection, snapshot_id):
                    self.pool.release(connection)
                    return

    def _join(self, connection: sa.Connection, snapshot_id: str) -> bool:
        with suppress(MeasureError, Cancelled):
            with self.using(connection):
                self._transactions.join_snapshot(
                    connection, self.settings, self._request, snapshot_id
                )
            with self._lock:
                if self._is_open:
                    self._connections.append(connection)
                    self._idle.put(connection)
                    return True
        return False

    def _recover(self, connection: sa.Connection, error: MeasureError) -> Unreachable | None:
        """Make the snapshot usable after a failed query, or return why it is not."""
        if isinstance(error, TableBusy | ConnectionLost):
            return error
        if not connection.invalidated:
            with suppress(sa.exc.SQLAlchemyError), self.pool.watchdog.answering():
                self._transactions.recover(connection)
                self._has_released_locks = not self._request.reads_others
                return None
        return Unreachable(str(error), redacted=error.redacted)
