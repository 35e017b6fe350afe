"""The connections to one source."""

import threading
import time
from contextlib import suppress

import sqlalchemy as sa

from dqcli.model.errors import Unreachable
from dqcli.model.settings import Settings
from dqcli.sql.connect import connection_refusal, is_out_of_connections
from dqcli.sql.dialects.base import CONNECT_SECONDS, Dialect
from dqcli.sql.timeouts import Watchdog

# Long enough in all for a server to restart, or a standby to take over.
RECONNECTION_WAITS = (0.2, 1.0, 4.0)


class Pool:
    """Opens connections as they are needed, up to `size` or as many as the server grants."""

    def __init__(
        self, name: str, dialect: Dialect, engine: sa.Engine, settings: Settings, size: int
    ) -> None:
        self.size = size
        self.opened_at = time.time()
        self.watchdog = Watchdog(dialect, engine, settings.timeout)
        self._name = name
        self.dialect = dialect
        self._engine = engine
        self._settings = settings
        self._changed = threading.Condition()
        self._connecting = threading.Lock()
        self._idle: list[sa.Connection] = []
        self._lent = 0
        self._has_connected = False
        self._is_closed = False
        # Remembered, so that each test does not wait for the same silent server.
        self._refusal: str | None = None

    @property
    def has_spare(self) -> bool:
        return self._lent < self.size

    def acquire(self) -> sa.Connection:
        """Return a connection, waiting for one to be released if no more may be opened."""
        while (connection := self.try_acquire()) is None:
            with self._changed:
                self._changed.wait_for(lambda: self.has_spare)
        return connection

    def try_acquire(self) -> sa.Connection | None:
        """Return a connection, or None if all that may be opened are in use."""
        with self._changed:
            self.watchdog.raise_if_cancelled()
            if not self.has_spare:
                return None
            self._lent += 1
            if self._idle:
                return self._idle.pop()
        connection = None
        try:
            connection = self._open()
        finally:
            if connection is None:
                self._free_slot()
        return connection

    def release(self, connection: sa.Connection) -> None:
        """End the connection's transaction, and keep it for the next user."""
        with self.watchdog.answering():
            self.dialect.transactions.end(connection)
        if connection.invalidated:
            self.close_idle()  # They were most likely dropped too.
        self._free_slot(None if connection.invalidated else connection)
        if self._is_closed:
            self.close_idle()  # It was still being opened when the command ended.

    def close_idle(self) -> None:
        with self._changed:
            idle, self._idle = self._idle, []
        for connection in idle:
            with suppress(Exception), self.watchdog.answering():
                connection.close()

    def close(self) -> None:
        self._is_closed = True
        self.close_idle()
        if self._lent:
            self.watchdog.hang_up()

    def _free_slot(self, idle: sa.Connection | None = None) -> None:
        with self._changed:
            self._lent -= 1
            self._idle += [idle] if idle else []
            self._changed.notify_all()

    def _open(self) -> sa.Connection | None:
        """Open a connection. If only a further one is refused, shrink the pool and return None."""
        with self._connecting:
            deadline, waits = time.monotonic() + CONNECT_SECONDS, list(RECONNECTION_WAITS)
            while self._refusal is None:
                try:
                    return self._connect()
                except Exception as error:
                    if self._has_connected and self._shrink():
                        return None
                    may_return = self._has_connected or is_out_of_connections(error)
                    if not (may_return and waits and time.monotonic() < deadline):
                        said = connection_refusal(error, self._engine)
                        self._refusal = f"Cannot connect to the source '{self._name}': {said}"
                        break
                time.sleep(waits.pop(0))
                self.watchdog.raise_if_cancelled()
            raise Unreachable(self._refusal)

    def _shrink(self) -> bool:
        with self._changed:
            if others := self._lent - 1 + len(self._idle):
                self.size = others
            return others > 0

    def _connect(self) -> sa.Connection:
        with self.watchdog.answering(spare=CONNECT_SECONDS):
            connection = self._engine.connect()
            try:
                self.dialect.set_up_session(connection, self._settings)
            except BaseException:
                connection.invalidate()
                raise
        self._has_connected = True
        return connection
