"""Builds tables and views as drafts, under other names, and then swaps them in."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, Self

import sqlalchemy as sa

from dqcli.io.publish.errors import LOCK_WAIT_SECONDS, PublishError
from dqcli.io.sessions.lock_waits import LockWait
from dqcli.io.sessions.session import R, Session, T
from dqcli.model.errors import MeasureError, SpecError, TableBusy
from dqcli.model.settings import Settings
from dqcli.model.sources import SourceUrl
from dqcli.model.values import duration_text
from dqcli.sql.connect import create_engine, dialect_of, driver_message, file_of, parse_url
from dqcli.sql.elements import Expr, Query
from dqcli.sql.writers.registry import writer_for
from dqcli.sql.writers.writer import TableName, Types, Writer

# What SQLite and DuckDB say while another process has the file.
_BUSY = ("database is locked", "Could not set lock")


class Target(Session):
    """A source that is open for writing, on a single connection.

    Call `claim`, then `build`, `load` or `define_view`, then `commit`. Leaving the context without
    a commit changes nothing. Read through it too: another session would lock a database's file.

    On a server, each statement commits, so that no lock outlasts it, and one that meets a lock is
    tried again. `in_transaction` joins several. SQLite and DuckDB keep one transaction throughout.
    With `read_only`, only temporary tables are written, and a database's file is not locked.
    """

    def __init__(
        self,
        name: str,
        url: str,
        settings: Settings,
        statements: list[str],
        *,
        replace: bool = False,
        read_only: bool = False,
    ) -> None:
        address, arguments = parse_url(url), SourceUrl.of(url).connect_args
        engine = create_engine(address, read_only=read_only, connect_args=arguments)
        super().__init__(name, dialect_of(address), engine, settings, statements)
        self._file = file_of(address)
        self._replace = replace
        self._lock_wait = (
            settings.timeout.total_seconds() if settings.timeout else LOCK_WAIT_SECONDS
        )
        self._has_timed_out = False
        # How many nested blocks are using the open transaction. The outermost ends it.
        self._depth = 0
        self._temporaries = count()
        self._drafts: list[TableName] = []
        self._views: dict[TableName, Query] = {}

    def __enter__(self) -> Self:
        self._connection = self._connect()
        try:
            with self.watching(self._connection.connection.driver_connection):
                self.writer = writer_for(self._connection)
                self.writer.allows_row_policies = self.settings.allows_row_policies
                self.writer.begin()
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(sa.exc.SQLAlchemyError), self.pool.watchdog.answering():
            try:
                self.writer.clean_up()
            finally:
                # Unlike a rollback, hanging up gives a pooler nothing that is half cleaned.
                self._connection.invalidate()
        self._connection.close()
        self.close()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        self._depth += 1
        try:
            if self._connection.invalidated:
                raise PublishError(
                    f"The connection to the source '{self.name}' was lost. Run again."
                )
            with self.watching(self._connection.connection.driver_connection):
                yield self._connection
                if self._depth == 1:
                    self.writer.end_transaction(commit=True)
        except BaseException:
            if self._depth == 1:
                self._roll_back()
            raise
        finally:
            self._depth -= 1

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` again while it meets a lock, until the time-out, which is spent once."""
        wait = None
        while True:
            try:
                return attempt()
            except TableBusy as error:
                if self._depth:  # The transaction holds locks, so it must start again as a whole.
                    raise
                wait = wait or LockWait(0 if self._has_timed_out else self._lock_wait)
                if wait.is_over:
                    self._has_timed_out = True
                    waited = f"It was still so at the timeout of {duration_text(self._lock_wait)}."
                    raise PublishError(f"{error} {waited}") from None
            wait.pause()

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int = 0) -> list[R]:
        """Do the work on one item after the other, as there is one connection."""
        return list(map(work, items))

    def lock(self, *places: TableName) -> None:
        """Wait until no other run holds any of these names, and hold them until the end."""
        self._write(places, self.writer.lock, places)

    def claim(self, places: Sequence[TableName]) -> None:
        """Lock the places to be built, clear what killed runs left, and refuse others' tables."""
        self.lock(*places)
        for schema in {place.schema for place in places}:
            self._write(places, self.writer.clear_leftovers, schema)
        self._refuse_unmarked(places)

    def draft(self, place: TableName, create: Callable[[Writer], T]) -> T:
        """Call `create`, which makes the table `place.draft`, and note it for the swap."""

        def replace_draft(writer: Writer) -> T:
            writer.run(f"DROP TABLE IF EXISTS {writer.sql_name(place.draft)}")
            return create(writer)

        created = self._write([place], replace_draft, self.writer)
        if place not in self._drafts:
            self._drafts.append(place)
        return created

    def build(self, place: TableName, query: Query, *, like: TableName | None = None) -> TableName:
        """Store a query's rows as a place's draft, with the column types of the table `like`."""

        def create(writer: Writer) -> None:
            if like is None:
                writer.create_as(place.draft, query)
            else:
                writer.create_like(place.draft, like)
                writer.append(place.draft, query)

        self.draft(place, create)
        return place.draft

    def load(self, place: TableName, rows: Any, types: Types) -> None:
        """Store an Arrow table as a place's draft, with these column types."""

        def create(writer: Writer) -> None:
            writer.create(place.draft, types)
            writer.insert(place.draft, rows)

        self.draft(place, create)

    def temporary(self, query: Query | None, rows: Any = None) -> TableName:
        """Create a table that ends with the run, from a query's rows and then an Arrow table's.

        Without a query, its columns are text.
        """

        def create(_: sa.Connection) -> TableName:
            writer = self.writer
            place = writer.temporary_table(f"dq_temporary_{next(self._temporaries)}")
            if query is None:
                writer.create(place, dict.fromkeys(rows.column_names, sa.Text()), is_temporary=True)
            else:
                writer.create_temporary(place, query)
            if rows is not None:
                writer.insert(place, rows)
            return place

        return self.with_connection(create)

    def indexed(self, place: TableName, *columns: str) -> TableName:
        """Ready a draft or a temporary table for joins on these columns."""
        self._write([place], self.writer.index, place, columns)
        return place

    def update(
        self, place: TableName, source: TableName, values: Mapping[str, Expr], on: Expr
    ) -> None:
        """Set columns of the place, which is `T`, from the matching row of the source, `S`."""
        self._write([place], self.writer.update, place, source, values, on)

    def drop(self, place: TableName) -> None:
        self._refuse_unmarked([place])
        self._write([place], self.writer.drop, place)

    def define_view(self, place: TableName, query: Query) -> None:
        """Note a view, to be created in the swap."""
        self._views[place] = query

    def prepare_swap(self) -> None:
        """Do the slow part of the swap, which locks only the drafts."""
        for place in self._drafts:
            self._write([place], self.writer.prepare_swap, place)

    def swap(self) -> None:
        """Put the drafts and views in their places. Call it through `swap_all`."""
        places = [*self._drafts, *self._views]
        self._refuse_unmarked(places)  # Someone may have taken a name since it was claimed.
        # An earlier attempt may have swapped some, on an engine that did not roll it back.
        tables = [p for p in self._drafts if self._write([p], self.writer.existing_object, p.draft)]
        self._write(places, self.writer.swap, tables, self._views)

    def commit(self) -> None:
        """Swap the drafts in, unless that has been done, and commit."""
        if not self._depth:
            swap_all([self])
        self._write([*self._drafts, *self._views], self.writer.commit)
        self._depth, self._drafts, self._views = 0, [], {}

    def hold_transaction(self) -> None:
        """Keep the statements from here on in one transaction."""
        self._depth += 1

    def release_transaction(self, *, commit: bool) -> None:
        """End the transaction that `hold_transaction` began."""
        self._depth -= 1
        if commit:
            self.with_connection(lambda _: None)
        else:
            self._roll_back()

    def _refuse_unmarked(self, places: Iterable[TableName]) -> None:
        """Raise if a table or view that dq did not build would be overwritten."""
        for place in places:
            occupant = self._write([place], self.writer.existing_object, place)
            if occupant and not occupant.is_built_by_dq(place) and not self._replace:
                raise SpecError(
                    f"The source '{self.name}' has a {occupant.kind.lower()} '{place}' that dq did "
                    "not build. Choose another name, or pass --replace to overwrite it."
                )

    def _write(self, places: Sequence[TableName], work: Callable[..., T], *arguments: Any) -> T:
        """Call `work` in a transaction, and name the places in any error."""
        try:
            return self.with_connection(lambda _: work(*arguments))
        except MeasureError as error:
            if isinstance(error, TableBusy | PublishError) and self._depth:
                raise
            what = f"Cannot write {', '.join(map(str, places))} in the source '{self.name}'"
            raise PublishError(f"{what}: {error}", redacted=f"{what}: {error.redacted}") from None

    def _roll_back(self) -> None:
        with suppress(sa.exc.SQLAlchemyError), self.pool.watchdog.answering():
            self.writer.end_transaction(commit=False)

    def _connect(self) -> sa.Connection:
        deadline = time.monotonic() + self._lock_wait
        while True:
            try:
                if self._file:
                    self._file.parent.mkdir(parents=True, exist_ok=True)
                connection = self.engine.connect()
                connection.begin()
                return connection
            except Exception as error:
                said = driver_message(error)
                if not any(words in said for words in _BUSY) or time.monotonic() > deadline:
                    raise PublishError(
                        f"Cannot open the source '{self.name}' for writing: {said} "
                        "Check its URL, and that nothing else holds it."
                    ) from None
            time.sleep(0.1)


def in_transaction(targets: Sequence[Target], work: Callable[[], T]) -> T:
    """Call `work` in one transaction on each target, and leave those open for the commit.

    If it meets a lock, all are rolled back, so that nothing is held while it waits to try again.
    """

    def attempt() -> T:
        for target in targets:
            target.hold_transaction()
        try:
            return work()
        except BaseException:
            for target in targets:
                target.release_transaction(commit=False)
            raise

    return targets[0].retrying(attempt) if targets else work()


def in_snapshot(inputs: Mapping[Target, Sequence[sa.TableClause]], work: Callable[[], T]) -> T:
    """Call `work` with the inputs locked and on one snapshot, where the engine has that.

    It is called again if it meets a lock, or if a table was replaced under its snapshot.
    """
    targets = [target for target in inputs if target.writer.has_snapshots]

    def attempt() -> T:
        for target in targets:
            with target.connection():
                target.writer.begin_snapshot(inputs[target])
        done = work()
        if any(each.with_connection(each.dialect.transactions.is_stale) for each in targets):
            raise TableBusy
        return done

    done = in_transaction(targets, attempt)
    for target in targets:
        target.release_transaction(commit=True)
    return done


def swap_all(targets: Sequence[Target], then: Callable[[], None] = lambda: None) -> None:
    """Swap in the targets' drafts and views, and call `then`, in transactions that stay open."""
    for target in targets:
        target.prepare_swap()

    def swap() -> None:
        # A swap that commits by itself goes last, when nothing else can be refused.
        for target in sorted(targets, key=lambda target: not target.writer.is_transactional):
            target.swap()
        then()

    in_transaction(targets, swap)
