"""Opens a store for reading or writing, and explains why if it cannot."""

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property

import sqlalchemy as sa

from dqcli.model.errors import MeasureError, StoreError
from dqcli.model.secrets import Secrets
from dqcli.sql.connect import (
    create_engine,
    dialect_of,
    driver_message,
    file_of,
    is_out_of_connections,
    parse_url,
)
from dqcli.sql.timeouts import hanging_up_when_silent
from dqcli.store import migrations, tables
from dqcli.store.time_limit import current_limit

_CREATION_TRIES = 5

_HAVE_CONNECT_TIMEOUT = ("postgresql", "mariadb", "mysql")

_NO_DATABASE = re.compile("not a database|not a directory|file exists", re.IGNORECASE)
_REMEDIES = {
    "locked|lock (wait )?timeout|conflicting lock": (
        "Another program holds it. Close that program, and run again."
    ),
    "readonly|read-only|permission|unable to open": "Make it writable, or use --store.",
    "full|no space|disk i/o": "Free some disk space, or prune it: dq history --prune-before.",
    "not a database|malformed|no column|no such column|file exists|not a directory": (
        "Point --store at a store of dq, or at a new file."
    ),
    "no answer": "Check its server, or raise the timeout.",
    "": "Check its URL, and that its server is up.",
}


class StoreUnavailable(StoreError):
    """The store's file or server failed, which says nothing of what the store holds."""


class NotAStore(StoreUnavailable):
    """The store's path leads to something that is no database."""


class Store:
    """`location` is a path or a URL. Nothing is opened, or created, until it is needed."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._limit = current_limit()
        self._secrets = Secrets()
        self._secrets.add_from_url(location)

    def __str__(self) -> str:
        return self._secrets.hide(self._location)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection | None]:
        """One consistent view of the store, or None where there is no store yet."""
        with self._limit.failing_fast(self._location), self._explaining("read"):
            path = file_of(self._url)
            if path is not None and not path.exists():
                yield None
                return
            with self._connection() as connection:
                connection.execution_options(only_reads=True)
                yield connection if self._format(connection) else None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, while all other writers wait. It creates or upgrades the store first."""
        with self._limit.failing_fast(self._location), self._explaining("write to"):
            if (path := file_of(self._url)) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            with self._connection() as connection:
                self._lock_in_current_format(connection)
                yield connection
                connection.commit()

    @cached_property
    def _url(self) -> sa.URL:
        return parse_url(self._location)

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        url = self._url
        if url.get_backend_name() in _HAVE_CONNECT_TIMEOUT and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": str(self._limit.for_connect)})
        engine = create_engine(url, read_only=False)
        guard: AbstractContextManager[None] = nullcontext()
        if file_of(url) is None:
            guard = hanging_up_when_silent(dialect_of(url), engine, self._limit.for_answer)
        with guard, _connect(engine) as connection:
            yield connection

    def _format(self, connection: sa.Connection) -> int | None:
        dialect_of(self._url).set_lock_timeout(connection, self._limit.for_lock)
        found = migrations.stored_format(connection)
        if found is not None and found > tables.FORMAT:
            raise StoreError(
                f"The store {self} has format {found}, from a newer dq; this one knows format "
                f"{tables.FORMAT}. Upgrade dq, or use another store."
            )
        return found

    def _lock_in_current_format(self, connection: sa.Connection) -> None:
        """Of several first runs on a server, all but one fail here, then find the store made."""
        for tries_left in reversed(range(_CREATION_TRIES)):
            found = self._format(connection)
            if found == tables.FORMAT:
                migrations.lock(connection)
                return
            try:
                (migrations.upgrade if found else migrations.create)(connection)
                return
            except sa.exc.DBAPIError:
                if not tries_left:
                    raise
                connection.rollback()
                time.sleep(0.2)

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sa.exc.SQLAlchemyError, OSError, MeasureError) as error:
            said = driver_message(error).rstrip(".")
            remedy = next(
                text for cause, text in _REMEDIES.items() if re.search(cause, said.lower())
            )
            if isinstance(error, MeasureError):
                remedy = ""
            message = f"Cannot {action} the store {self}: {said}. {remedy}"
            kind = NotAStore if _NO_DATABASE.search(said) else StoreUnavailable
            raise kind(self._secrets.hide(message.strip())) from None


def _connect(engine: sa.Engine) -> sa.Connection:
    """Connect, once more if a connection that has just closed still counts against a limit."""
    try:
        return engine.connect()
    except sa.exc.OperationalError as error:
        if not is_out_of_connections(error):
            raise
    time.sleep(1)
    return engine.connect()
