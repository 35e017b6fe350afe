"""Keeps results, in SQLite or any other database that SQLAlchemy reaches."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Self

import sqlalchemy as sa

from dqcli.model.errors import MeasureError, StoreError
from dqcli.model.secrets import Secrets
from dqcli.sql.connect import create_engine, dialect_of, engine_said, file_of, parse_url
from dqcli.sql.dialect import LOCK_WAIT_SECONDS
from dqcli.store import migrations, tables

_CREATION_TRIES = 5

_REMEDIES = {
    "locked|lock (wait )?timeout|conflicting lock": (
        "Another program holds it. Close that program, and run again."
    ),
    "readonly|read-only|permission|unable to open": "Make it writable, or use --store.",
    "full|no space|disk i/o": "Free some disk space, or prune it: dq history --prune-before.",
    "not a database|malformed|no column|no such column|file exists|not a directory": (
        "Point --store at a store of dq, or at a new file."
    ),
    "": "Check its URL, and that its server is up.",
}


class Store:
    """`location` is a path or a URL. Nothing is opened, or created, until it is needed."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._secrets = Secrets()
        self._secrets.add_from_url(location)

    def __str__(self) -> str:
        return self._secrets.hide(self._location)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "_engine" in vars(self):
            self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection | None]:
        """One consistent view of the store, or None where there is no store yet."""
        with self._explaining("read"):
            path = file_of(parse_url(self._location))
            if path is not None and not path.exists():
                yield None
                return
            with self._engine.connect().execution_options(only_reads=True) as connection:
                yield connection if self._format(connection) else None

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction, while all other writers wait. It creates or upgrades the store first."""
        with self._explaining("write to"):
            if (path := file_of(parse_url(self._location))) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
            with self._engine.connect() as connection:
                self._lock_in_current_format(connection)
                yield connection
                connection.commit()

    @cached_property
    def _engine(self) -> sa.Engine:
        return create_engine(parse_url(self._location), read_only=False)

    def _format(self, connection: sa.Connection) -> int | None:
        dialect_of(parse_url(self._location)).limit_waiting(connection, LOCK_WAIT_SECONDS)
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
            said = engine_said(error).rstrip(".")
            remedy = next(
                text for cause, text in _REMEDIES.items() if re.search(cause, said.lower())
            )
            if isinstance(error, MeasureError):
                remedy = ""
            message = f"Cannot {action} the store {self}: {said}. {remedy}"
            raise StoreError(self._secrets.hide(message.strip())) from None
