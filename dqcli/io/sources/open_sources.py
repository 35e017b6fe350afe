"""Opens each source and table once, and closes them all."""

import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from dqcli.io.formats.registry import suffix_of
from dqcli.io.sessions.lock_waits import LockWait, when_unlocked
from dqcli.io.sessions.session import Session
from dqcli.io.sessions.snapshot import Snapshot
from dqcli.io.sources.registry import DatabaseSource, source_of
from dqcli.io.sources.table import OpenTable
from dqcli.io.temp_folder import TempFolder
from dqcli.model.errors import Cancelled, MeasureError
from dqcli.model.settings import Settings
from dqcli.model.sources import SourceUrl
from dqcli.model.tables import FileOptions, Table
from dqcli.sql.connect import create_engine, dialect_of, file_of, parse_url
from dqcli.sql.dialects.base import LOCK_WAIT_SECONDS

if TYPE_CHECKING:
    from dqcli.io.sessions.local import LocalSession
    from dqcli.io.sources.frames.frame import Frame

T = TypeVar("T")

_CANCEL_SECONDS = 5.0
# A Parquet file with a shorter footer has too few columns to repay importing Arrow.
_LONG_FOOTER = 4096


class Sources:
    """The sessions and tables of one run.

    `urls` gives a source's URL by its name. `frames` are the tables that the caller holds.
    """

    def __init__(
        self,
        urls: Callable[[str], str],
        settings: Settings,
        frames: Mapping[str, "Frame"] | None = None,
    ) -> None:
        self.frames = {Table(name): frame for name, frame in (frames or {}).items()}
        self.statements: list[str] = []
        self.url = urls
        self._settings = settings
        self._sessions: dict[str | None, Session] = {}
        self._file_waits: dict[Path | None, LockWait] = {}
        self._tables: dict[Table, OpenTable] = {}
        self._wide_files: dict[Table, Frame | None] = {}
        self._scratch: TempFolder | None = None
        self._is_abandoned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._is_abandoned:
            for session in self._sessions.values():
                session.close()
        if self._scratch:
            self._scratch.cleanup()

    def scratch(self) -> Path:
        """Return a private temporary folder that lasts until the sources are closed."""
        self._scratch = self._scratch or TempFolder()
        return self._scratch.path

    def local(self) -> "LocalSession":
        """Return the DuckDB session that reads files and frames."""
        from dqcli.io.sessions.local import LocalSession

        session = self._sessions.get(None)
        if not isinstance(session, LocalSession):
            session = LocalSession("files", None, self._settings, self.statements, self.scratch)
            self._sessions[None] = session
        return session

    def session(self, source: str) -> Session:
        url = SourceUrl.of(self.url(source))
        if url.login not in self._sessions:
            session = self._sessions[url.login] = self._connect(source, url)
            # An engine that gets one connection gains nothing from more.
            if url.connections and session.pool.size > 1:
                session.pool.size = url.connections
        return self._sessions[url.login]

    @property
    def sessions(self) -> list[Session]:
        """The sessions that have been opened."""
        return list(self._sessions.values())

    def table(self, table: Table) -> OpenTable:
        if table not in self._tables:
            self._tables[table] = self._open(table)
        return self._tables[table]

    def has_snapshots(self, table: Table) -> bool:
        """Tell whether the table is in an engine that can hold it still for several queries."""
        with suppress(MeasureError):  # Its tests meet the error again.
            if table.source and isinstance(source_of(table, self), DatabaseSource):
                return self.session(table.source).dialect.transactions.has_snapshots
        return False

    def disconnect(self) -> None:
        """Close the idle connections, as the store may need a role's only one."""
        for session in self._sessions.values():
            session.pool.close_idle()

    def names(self, table: Table) -> list[str]:
        """Return a table's column names. A frame needs no session for that."""
        return (self.frames.get(table) or self.wide_file(table) or self.table(table)).names

    def wide_file(self, table: Table) -> "Frame | None":
        """Return the table as a frame, if it is a Parquet file that is quicker to measure so."""
        if table not in self._wide_files:
            self._wide_files[table] = None
            path = Path(table.folder, table.name)
            is_parquet = table.source is None and suffix_of(path.name) == "parquet"
            if is_parquet and table.file == FileOptions() and _footer_bytes(path) > _LONG_FOOTER:
                from dqcli.io.sources.frames.wide_parquet import wide_frame

                self._wide_files[table] = wide_frame(path, self._settings.memory)
        return self._wide_files[table]

    def stoppable(self, work: Callable[[], T]) -> T:
        """Do the work in a thread, so that a signal in this one can cancel its queries."""
        outcome = Future[T]()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        # An executor's thread would keep the process alive if a query cannot be cancelled.
        threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
        try:
            # A signal that the system gives to another thread does not end a wait in this one.
            while not outcome.done():
                wait([outcome], 0.1)
        except BaseException:
            self._cancel_until(outcome)
            raise
        return outcome.result()

    def _cancel_until(self, outcome: Future[T]) -> None:
        """Cancel queries until the work ends, since one that is about to start misses a cancel."""
        self._is_abandoned = True
        for _ in range(int(_CANCEL_SECONDS / 0.1)):
            for session in self.sessions:
                session.cancel()
            if wait([outcome], 0.1).done:
                self._is_abandoned = False
                return

    def _open(self, table: Table) -> OpenTable:
        return source_of(table, self).open(table)

    def _existing_file(self, source: str, text: str) -> Path | None:
        """Return the database's file, if its engine has one. Raise if that is missing."""
        path = file_of(parse_url(text))
        if path is not None and not path.is_file():
            raise MeasureError(
                f"The source '{source}' has no database file at {path}. "
                "A path in a URL is relative to the YAML file."
            )
        return path

    def _connect(self, source: str, text: SourceUrl) -> Session:
        url, path = parse_url(text), self._existing_file(source, text)
        if url.drivername == "duckdb":
            _, arguments = dialect_of(url).apply_connect_args(url, text.connect_args)
            return self._open_duckdb(source, path, arguments)
        engine = create_engine(url, read_only=True, connect_args=text.connect_args)
        return Session(source, dialect_of(url), engine, self._settings, self.statements)

    def _open_duckdb(self, source: str, path: Path | None, arguments: Mapping[str, Any]) -> Session:
        """Open a DuckDB file, once no other process has it open for writing."""
        from dqcli.io.sessions.local import LocalSession

        def attempt() -> Session:
            if self._is_abandoned:
                raise Cancelled
            return LocalSession(
                source, path, self._settings, self.statements, self.scratch, **arguments
            )

        timeout = self._settings.timeout
        wait = LockWait(timeout.total_seconds() if timeout else LOCK_WAIT_SECONDS)
        # Each test asks for the session, and they share one wait.
        return when_unlocked(attempt, self._file_waits.setdefault(path, wait))


class SnapshotSources(Sources):
    """The same sources, with the tables of some sessions read through snapshots."""

    def __init__(self, sources: Sources, snapshots: Mapping[Session, Snapshot]) -> None:
        super().__init__(sources.url, sources._settings)
        self._sources = sources
        self._snapshots = snapshots

    def local(self) -> "LocalSession":
        return self._sources.local()

    def session(self, source: str) -> Session:
        session = self._sources.session(source)
        return self._snapshots.get(session, session)

    def verify(self) -> None:
        """Raise TableBusy or ConnectionLost unless all that was read so far can be trusted."""
        for snapshot in self._snapshots.values():
            snapshot.verify()

    def may_hide_rows(self) -> bool:
        """Tell whether the row policies that queries met may hide rows. In doubt, they may."""
        found = [each for snapshot in self._snapshots.values() for each in snapshot.row_policies()]
        return any(found) or not found

    def _open(self, table: Table) -> OpenTable:
        is_database = isinstance(source_of(table, self._sources), DatabaseSource)
        return super()._open(table) if is_database else self._sources.table(table)


def _footer_bytes(path: Path) -> int:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                file.seek(-8, os.SEEK_END)
                return int.from_bytes(file.read(4), "little")
    return 0
