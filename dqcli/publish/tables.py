"""Tables and views that are built under other names, and then swapped in."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, Self

import sqlalchemy as sa

from dqcli.engine.session import R, Session, T
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.settings import Settings
from dqcli.model.sources import SourceUrl
from dqcli.publish import PATIENCE_SECONDS, PublishError
from dqcli.sql.connect import create_engine, dialect_of, engine_said, file_of, parse_url
from dqcli.sql.elements import Expr, Query
from dqcli.sql.writing import Place, writer_for

__all__ = ["Place", "Target"]

# What SQLite and DuckDB say while another process has the file.
_BUSY = ("database is locked", "Could not set lock")


class Target(Session):
    """A source that is open for writing. A query that fails ends its use.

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
        address = parse_url(url)
        engine = create_engine(
            address, read_only=read_only, connect_args=SourceUrl.of(url).connect_args
        )
        super().__init__(name, dialect_of(address), engine, settings, statements)
        self._file = file_of(address)
        self._replace = replace
        self._claimed: set[Place] = set()
        self._temporaries = count()
        self._drafts: list[Place] = []
        self._views: dict[Place, Query] = {}

    def __enter__(self) -> Self:
        self._connection = self._connect()
        try:
            with self.connection():
                self.writer = writer_for(self._connection)
                self.writer.begin(PATIENCE_SECONDS)
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(sa.exc.SQLAlchemyError):
            self._connection.rollback()
            for schema in {place.schema for place in self._claimed}:
                self.writer.clear_leftovers(schema)
        with suppress(sa.exc.SQLAlchemyError):
            self._connection.close()
        self.close()

    @contextmanager
    def connection(self) -> Iterator[sa.Connection]:
        with self.watching(self._connection.connection.driver_connection):
            yield self._connection

    def take_snapshot(self, places: Iterable[Place]) -> None:
        """Before all else: claim these places, and from then on see no other session's changes."""
        places = list(places)
        with self._writing(places):
            self.writer.take_snapshot(places, PATIENCE_SECONDS)
        self.claim(places)

    def claim(self, places: Iterable[Place]) -> None:
        """Claim all places in one call, before anything is built."""
        places = sorted(set(places), key=str)
        with self._writing(places):
            for place in places:
                self.writer.lock(place, PATIENCE_SECONDS)
            for schema in {place.schema for place in places}:
                self.writer.clear_leftovers(schema)
        self._claimed.update(places)
        self._refuse_foreign(places)

    def build(self, place: Place, query: Query, *, like: Place | None = None) -> Place:
        """Store the query's rows as the draft of a place, and say where that is.

        With `like`, the draft has that table's columns and types.
        """
        if like is not None:
            with self.drafting(place):
                self.writer.create_like(place.draft, like)
                self.writer.append(place.draft, query)
            return place.draft
        with self.drafting(place):
            built = self._connection.execute(self.writer.build(place.draft, query))
            self.statements.append(str(built.context.statement))
        return place.draft

    def load(self, place: Place, rows: Any, types: Mapping[str, sa.types.TypeEngine[Any]]) -> Place:
        """The same for an Arrow table, whose columns get these types."""
        with self.drafting(place):
            self.writer.create(place.draft, dict(types))
            self.writer.insert(place.draft, rows)
        return place.draft

    def temporary(self, query: Query | None, rows: Any = None) -> Place:
        """A table that ends with the connection: the query's rows, then an Arrow table's.

        Without a query, its columns are text.
        """
        place = Place(f"dq_temporary_{next(self._temporaries)}")
        with self.connection():
            if query is None:
                self.writer.create(place, dict.fromkeys(rows.column_names, sa.Text()), "TEMPORARY")
            else:
                self.writer.create_temporary(place, query)
            if rows is not None:
                self.writer.insert(place, rows)
        return place

    def indexed(self, place: Place, *columns: str) -> Place:
        """Ready a draft or a temporary table for joins on these columns."""
        with self._writing([place]):
            self.writer.index(place, columns)
        return place

    def update(self, place: Place, source: Place, values: Mapping[str, Expr], on: Expr) -> None:
        """Set columns of the place, which is `T`, from the matching row of the source, `S`."""
        with self._writing([place]):
            self.writer.update(place, source, values, on)

    def lock(self, place: Place) -> None:
        """Wait until no other run holds this name, and hold it."""
        with self._writing([place]):
            self.writer.lock(place, PATIENCE_SECONDS)

    def drop(self, place: Place) -> None:
        self._refuse_foreign([place])
        with self._writing([place]):
            self.writer.drop(place)

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int = 0) -> list[R]:
        """One after the other, on the one connection."""
        return list(map(work, items))

    def define_view(self, place: Place, query: Query) -> None:
        assert place in self._claimed
        self._views[place] = query

    def swap(self) -> None:
        places = [*self._drafts, *self._views]
        self._refuse_foreign(places)  # Someone may have taken a name since it was claimed.
        with self._writing(places):
            if changed := self.writer.changed(places):
                raise MeasureError(f"Someone changed '{changed[0]}' meanwhile. Run it again.")
            self.writer.vacate(list(self._views))
            self.writer.swap(self._drafts)
            for place, query in self._views.items():
                self.writer.define_view(place, query)
        self._drafts, self._views = [], {}

    def commit(self) -> None:
        self.swap()
        with self._writing(self._claimed):
            self._connection.commit()

    def _refuse_foreign(self, places: Iterable[Place]) -> None:
        for place in places:
            with self._writing([place]):
                occupant = self.writer.occupant(place)
            if occupant and not occupant.is_built_by_dq(place) and not self._replace:
                raise SpecError(
                    f"The source '{self.name}' has a {occupant.kind.lower()} '{place}' that dq did "
                    "not build. Choose another name, or pass --replace to overwrite it."
                )

    @contextmanager
    def drafting(self, place: Place) -> Iterator[None]:
        """The block creates the table `place.draft`."""
        assert place in self._claimed
        with self._writing([place]):
            yield
        self._drafts.append(place)

    @contextmanager
    def _writing(self, places: Iterable[Place]) -> Iterator[None]:
        try:
            with self.connection():
                yield
        except MeasureError as error:
            what = f"Cannot write {', '.join(map(str, places))} in the source '{self.name}'"
            raise PublishError(f"{what}: {error}", discreet=f"{what}: {error.discreet}") from None

    def _connect(self) -> sa.Connection:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                if self._file:
                    self._file.parent.mkdir(parents=True, exist_ok=True)
                connection = self.engine.connect()
                connection.begin()
                return connection
            except Exception as error:
                said = engine_said(error)
                if not any(words in said for words in _BUSY) or time.monotonic() > deadline:
                    raise PublishError(
                        f"Cannot open the source '{self.name}' for writing: {said} "
                        "Check its URL, and that nothing else holds it."
                    ) from None
            time.sleep(0.1)
