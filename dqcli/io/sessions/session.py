"""Runs read-only queries on one source, for the length of a command."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any, TypeVar

import sqlalchemy as sa

from dqcli.io.sessions.lock_waits import LockWait, when_unlocked
from dqcli.io.sessions.pool import Pool
from dqcli.model.errors import ConnectionLost, MeasureError, TableBusy, TimedOut
from dqcli.model.settings import Settings
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import Query
from dqcli.sql.probes.capabilities import with_probes

T = TypeVar("T")
R = TypeVar("R")

Batch = Sequence[Sequence[Any]]


class Session:
    """Gives each query a transaction of its own. A `Snapshot` runs several in one.

    `statements` collects the SQL that is sent, without its parameters.
    """

    is_local = False
    _has_given_up_on_lock = False

    def __init__(
        self,
        name: str,
        dialect: Dialect,
        engine: sa.Engine,
        settings: Settings,
        statements: list[str],
    ) -> None:
        self.name = name
        self.dialect = with_probes(dialect, self.fetch)
        self.engine = engine
        self.settings = settings
        self.statements = statements
        # The queries that were sent to an engine that bills by the scan, for a dry run to count.
        self.billed_queries: list[Query] = []
        self.pool = Pool(name, dialect, engine, settings, dialect.connections)
        if engine.dialect.name not in ("sqlite", "duckdb"):
            sa.event.listen(engine, "before_cursor_execute", self._labelled, retval=True)

    def lock_wait(self) -> LockWait:
        """Start waiting for a locked table. A source's locks spend the time-out once."""
        timeout = self.settings.timeout
        limit = timeout.total_seconds() if timeout else self.dialect.transactions.longest_wait
        return LockWait(limit, spent=self._has_given_up_on_lock)

    def fetch(self, query: Query) -> Batch:
        self._note_if_billed(query)
        return self.with_connection(lambda connection: self.execute(connection, query).fetchall())

    def with_connection(self, read: Callable[[sa.Connection], T]) -> T:
        """Call `read` with a connection, again if it met a lock or lost its connection."""

        def attempt() -> T:
            with self.connection() as connection:
                return read(connection)

        return self.retrying(attempt)

    def stream(self, query: Query) -> Iterator[Batch]:
        """Yield the query's rows in batches, never all in memory."""

        def batches() -> Any:
            with self.connection() as connection:
                self.statements.append(str(query.compile(connection)))
                yield from self.dialect.batches(connection, query)

        def start() -> tuple[Batch | None, Any]:
            rest = batches()
            return next(rest, None), rest

        self._note_if_billed(query)
        # Only the first batch can be retried, as the caller has not seen any rows yet.
        first, rest = self.retrying(start)
        with closing(rest):
            if first is not None:
                yield first
                yield from rest

    def execute(self, connection: sa.Connection, query: Query) -> sa.CursorResult[Any]:
        try:
            found = connection.execute(query)
        except sa.exc.StatementError as error:
            self.statements.append(error.statement or "")
            raise
        self.statements.append(str(found.context.statement))
        return found

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int = 0) -> list[R]:
        """Do the work on all items, side by side on as many connections as the source allows.

        `at_once` is a number of threads to use in place of that, unless it is 0.
        """
        items, at_once = list(items), at_once or self.pool.size
        if min(len(items), at_once) < 2:
            return [work(item) for item in items]
        with ThreadPoolExecutor(at_once) as threads:
            return list(threads.map(work, items))

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        """Lend a connection in a read-only transaction, which ends with the block."""
        connection = self.pool.acquire()
        try:
            with self.using(connection):
                self.dialect.transactions.begin(connection, self.settings)
                yield connection
        finally:
            self.pool.release(connection)

    @contextmanager
    def using(self, connection: sa.Connection) -> Iterator[None]:
        """Like `watching`, and raise ConnectionLost if an error cost the connection."""
        try:
            with self.pool.watchdog.watching(connection.connection.driver_connection):
                yield
        except MeasureError as error:
            if connection.invalidated and not isinstance(error, TimedOut):
                message = f"The connection to the source '{self.name}' was lost"
                raise ConnectionLost(f"{message}: {error}", redacted=f"{message}.") from None
            raise

    def watching(self, driver_connection: Any) -> AbstractContextManager[None]:
        """Let a time-out or a stop cancel the block's queries, and explain the driver's errors."""
        return self.pool.watchdog.watching(driver_connection)

    def cancel(self) -> None:
        """Stop the running queries and refuse new ones. Called from another thread."""
        self.pool.watchdog.cancel_all()

    def close(self) -> None:
        self.pool.close()
        self.engine.dispose()

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` again while it meets a lock, and once more if it loses its connection."""
        wait = self.lock_wait()
        try:
            with suppress(ConnectionLost):
                return when_unlocked(attempt, wait)
            return when_unlocked(attempt, wait)
        except TableBusy:
            self._has_given_up_on_lock = True
            raise

    def _note_if_billed(self, query: Query) -> None:
        if self.dialect.bills_by_scan:
            self.billed_queries.append(query)

    def _labelled(self, _: Any, __: Any, statement: str, values: Any, *___: Any) -> tuple[str, Any]:
        return f"/* {self.settings.label} */ {statement}", values
