"""Ends queries at a time-out or a stop, even on a server that has gone silent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any
from weakref import WeakSet

import sqlalchemy as sa

from dqcli.model.errors import Cancelled, MeasureError, RowsHidden, TableBusy, TimedOut
from dqcli.model.values import duration_text
from dqcli.sql.connect import query_error
from dqcli.sql.dialects.base import CANCEL_SECONDS, Dialect

# What a query or a lock gets once the time-out is spent, so that quick tests are still measured.
GRACE_SECONDS = 0.25
_SHARE_AFTER_TIMEOUT = 0.25
# After this many time-outs, a table's further queries are not sent.
_MOST_TIMEOUTS = 5
# A cancellation is repeated, as engines forget one that comes before a query or between two.
_SECONDS_BETWEEN_CANCELS = 1


class TimeBudget:
    """The time-out of one table's queries. Each that spends it leaves less for those after it."""

    def __init__(self) -> None:
        # Queries that time out side by side count as one.
        self.timeouts = 0

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Charge this thread's queries in the block to the budget."""
        token = _budget.set(self)
        try:
            yield
        finally:
            _budget.reset(token)


_budget = ContextVar[TimeBudget]("budget")


@contextmanager
def after(
    seconds: float | None, action: Callable[[], None], then_every: float | None = None
) -> Iterator[None]:
    """Call `action` in another thread if the block is still running after that many seconds.

    With `then_every`, call it again at that interval until the block ends.
    """
    has_ended = threading.Event()

    def act() -> None:
        wait = seconds
        while not has_ended.wait(wait):
            action()
            wait = then_every

    if seconds is not None:
        threading.Thread(target=act, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


class Watchdog:
    """Cancels an engine's queries, and hangs up on a server that ignores the cancellation."""

    def __init__(self, dialect: Dialect, engine: sa.Engine, timeout: timedelta | None) -> None:
        self._dialect = dialect
        self._engine = engine
        self._seconds = timeout.total_seconds() if timeout else None
        self._connections: WeakSet[Any] = WeakSet()
        # The driver's connections that are at work, each with its latest cursor.
        self._cursors: dict[Any, Any] = {}
        self._is_cancelled = False
        sa.event.listen(engine, "connect", self._note_connection, insert=True)
        sa.event.listen(engine, "before_cursor_execute", self._note_cursor)

    @contextmanager
    def watching(self, driver_connection: Any) -> Iterator[None]:
        """Limit the block to its share of the time-out, and turn a driver's errors into `dq`'s."""
        timed_out, budget = threading.Event(), _budget.get(TimeBudget())
        if (earlier := budget.timeouts) >= _MOST_TIMEOUTS:
            raise TimedOut(
                "The query was not sent, as too many on its table were cancelled. "
                "Raise 'timeout', or load fewer rows."
            )
        seconds = self._seconds and max(
            self._seconds * _SHARE_AFTER_TIMEOUT**earlier, min(self._seconds, GRACE_SECONDS)
        )

        def time_out() -> None:
            timed_out.set()
            self._cancel(driver_connection)

        self._cursors[driver_connection] = None
        try:
            with after(seconds, time_out, _SECONDS_BETWEEN_CANCELS), self.answering():
                self.raise_if_cancelled()
                yield
        except Exception as error:
            self.raise_if_cancelled()
            # The server may have a time-out of its own, such as a role's statement_timeout.
            cause = getattr(error, "orig", error)
            if timed_out.is_set() or self._dialect.transactions.is_cancellation(cause):
                budget.timeouts = max(budget.timeouts, earlier + 1)
            raise self._translated(error, seconds if timed_out.is_set() else None) from None
        finally:
            self._cursors.pop(driver_connection, None)

    def answering(self, spare: float = 0) -> AbstractContextManager[None]:
        """Hang up if the block is still waiting for the server some time after the time-out."""
        return after(self._seconds and self._seconds + CANCEL_SECONDS + spare, self.hang_up)

    def cancel_all(self) -> None:
        """Stop the running queries and refuse new ones. Called from another thread."""
        self._is_cancelled = True
        for driver_connection in list(self._cursors):
            self._cancel(driver_connection)

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise Cancelled

    def hang_up(self) -> None:
        """Close every socket, so that whoever waits for an answer gets an error."""
        for driver_connection in list(self._connections):
            with suppress(Exception):
                self._dialect.hang_up(driver_connection)

    def _translated(self, error: Exception, cancelled_after: float | None) -> MeasureError:
        cause, transactions = getattr(error, "orig", error), self._dialect.transactions
        if transactions.is_lock_conflict(cause):
            return TableBusy()
        if transactions.is_row_policy(cause):
            return RowsHidden(
                "A row policy may hide rows from this role. Use a role that it exempts, "
                "or put 'row_policy: accept' at the top of the YAML file."
            )
        if self._seconds and cancelled_after:
            when = "at its" if cancelled_after == self._seconds else "early, as others spent the"
            return TimedOut(
                f"The query was cancelled {when} timeout of {duration_text(self._seconds)}. "
                "Raise 'timeout', or load fewer rows."
            )
        return error if isinstance(error, MeasureError) else query_error(error)

    def _cancel(self, driver_connection: Any) -> None:
        cursor = self._cursors.get(driver_connection)
        with suppress(Exception), after(CANCEL_SECONDS, self.hang_up):
            self._dialect.cancel(driver_connection, cursor, self._engine)

    def _note_connection(self, driver_connection: Any, _: Any) -> None:
        with suppress(TypeError):  # Not all can be held weakly, but those that can hang up can.
            self._connections.add(driver_connection)

    def _note_cursor(self, connection: sa.Connection, cursor: Any, *_: Any) -> None:
        if (driver_connection := connection.connection.driver_connection) in self._cursors:
            self._cursors[driver_connection] = cursor


@contextmanager
def hanging_up_when_silent(dialect: Dialect, engine: sa.Engine, seconds: float) -> Iterator[None]:
    """Raise TimeoutError if any one request of the block goes unanswered for that many seconds.

    The engine must be new, and is of no use after the block.
    """
    watchdog, is_silent, timer = Watchdog(dialect, engine, None), threading.Event(), ExitStack()

    def hang_up() -> None:
        is_silent.set()
        watchdog.hang_up()

    def asked(*_: Any) -> None:
        timer.close()
        timer.enter_context(after(seconds, hang_up))

    # Ahead of SQLAlchemy's own listener, which sends a new connection's first queries.
    sa.event.listen(engine, "connect", asked, insert=True)
    for request in ("before_cursor_execute", "commit", "rollback"):
        sa.event.listen(engine, request, asked)
    sa.event.listen(engine, "after_cursor_execute", lambda *_: timer.close())
    try:
        with timer:
            yield
    except sa.exc.SQLAlchemyError:
        if is_silent.is_set():
            raise TimeoutError(f"its server gave no answer for {duration_text(seconds)}") from None
        raise
