"""One engine's part of a preparation: the queries that steps have defined, and interim tables."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from dqcli.engine.session import Session
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import STAR, Enclosed, Query, name, verbatim
from dqcli.sql.writers import classes_for
from dqcli.sql.writing import Place, plain_dialect, writer_for

# MariaDB takes 64 queries in one WITH.
_LONGEST_CHAIN = 24


class _Definition(NamedTuple):
    sql: str
    reads: frozenset[str]
    is_costly: bool
    grouped: int


class CteBuilder:
    """A step's rows are a named query. Those that a statement needs go in front of it, in a WITH.

    Once a query is held in a temporary table, or stored in a draft, its name stands for that.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.dialect = session.dialect
        builder, _ = classes_for(session.engine.dialect.name)
        self.builder = builder()
        self._label = "rows"
        self.warnings: list[str] = []
        self._numbers = count(1)
        self._definitions: dict[str, _Definition] = {}
        self._tables: set[str] = set()
        self._stored: dict[str, str] = {}
        # The local session has several connections, and vanishes as a whole.
        self._table_kind = "TABLE" if session.is_local else "TEMPORARY TABLE"
        for statement in self.builder.opening:
            self.run(statement)
        if session.settings.memory and self.builder.memory_limit and not session.is_local:
            # The engine's limit leaves out some of what it uses.
            self.run(self.builder.memory_limit.format(session.settings.memory // 2))
        self._plain = plain_dialect(session.engine.dialect)

    def sql(self, element: sa.ClauseElement, **options: bool) -> str:
        options["literal_binds"] = True
        return str(element.compile(dialect=self._plain, compile_kwargs=options))

    def quote(self, identifier: str) -> str:
        return self._plain.identifier_preparer.quote(name(identifier))

    @contextmanager
    def labelled(self, label: str) -> Iterator[None]:
        """Name what the block defines after this, for those who read the SQL."""
        former, self._label = self._label, label
        try:
            yield
        finally:
            self._label = former

    def define(
        self, sql: str, reads: Collection[str], *, is_costly: bool = False, grouped: int = 0
    ) -> str:
        """Name a query. A costly one is held before anything looks at its rows.

        `grouped` is the number of its columns, if it has a row for each group.
        """
        if len(self._needed(reads)) >= _LONGEST_CHAIN:
            for earlier in sorted(reads):
                self.materialize(earlier)
        defined = self._new_name()
        self._definitions[defined] = _Definition(sql, frozenset(reads), is_costly, grouped)
        return defined

    def query(self, defined: str, *, inline: bool = False) -> str:
        return self._statement(f"SELECT * FROM {defined}", [defined], inline=inline)

    def _statement(self, sql: str, reads: Collection[str], *, inline: bool = False) -> str:
        """The query behind the definitions that it needs; `afresh`, as if none were held."""
        needed = self._needed(reads, inline=inline)
        bodies = {n: self._definitions[n].sql for n in needed} | ({} if inline else self._stored)
        listed = ",\n".join(f"{n} AS (\n{bodies[n]}\n)" for n in needed)
        return f"WITH {listed}\n{sql}" if needed else sql

    def enclosed(self, defined: str, *, inline: bool = False) -> Enclosed:
        """A definition's rows under its name, for a query that knows nothing of the workshop."""
        return Enclosed(verbatim(f"({self.query(defined, inline=inline)})"), defined)

    def is_self_contained(self, defined: str) -> bool:
        """Whether it reads nothing that was brought here for this run alone."""
        needed = self._needed([defined], inline=True)
        reads = {defined}.union(*(self._definitions[name].reads for name in needed))
        return reads <= self._definitions.keys()

    def is_materialized(self, defined: str) -> bool:
        """Whether it reads only tables that this run has filled."""
        needed = set(self._needed([defined])) - self._stored.keys()
        return all(self._definitions[name].reads for name in needed)

    def fetch(self, query: Query) -> Sequence[Sequence[Any]]:
        reads = _tables_in(query)
        for needed in self._needed(reads):
            if self._definitions[needed].is_costly:
                self.materialize(needed)
        with self._executing(self._statement(self.sql(query), reads)) as found:
            return found.fetchall()

    def describe(self, sql: str, reads: Collection[str]) -> list[ColumnType]:
        """Have the engine check a query, and say its columns' types where it knows them."""
        with self._executing(
            self._statement(f"SELECT * FROM ({sql}) dq_rows LIMIT 0", reads)
        ) as found:
            if self.builder.is_loosely_typed:
                return []
            return list(map(self.builder.described, found.cursor.description))

    def run(self, sql: str) -> None:
        with self._executing(sql):
            pass

    def fill(self, defined: str, command: Callable[[str], str]) -> int:
        """Run a command around a definition's query. Returns how many rows it wrote."""
        widths = [self._definitions[n].grouped for n in self._needed([defined])]
        tuning = self.builder.grouping(max(widths)) if any(widths) else None
        if tuning:
            self.run(tuning[0])
        with self._executing(command(self.query(defined))) as done:
            written = done.scalar_one() if done.returns_rows else done.rowcount
        if tuning:
            self.run(tuning[1])
        return int(written)

    def materialize(self, defined: str) -> None:
        """Compute a definition now, so that it is never computed again."""
        if defined not in self._tables and defined not in self._stored:
            table = f"{defined}_held"
            self.fill(defined, lambda query: f"CREATE {self._table_kind} {table} AS\n{query}")
            self._stored[defined] = f"SELECT * FROM {table}"
            self.analyze(table)

    def analyze(self, table: str) -> None:
        """Ready a table that has just been filled for the queries that will read it."""
        for statement in self.builder.analyze_sql:
            self.run(statement.format(table))

    def store(self, defined: str, table: sa.TableClause) -> None:
        """Note that a table now has the definition's rows."""
        if defined not in self._tables:
            self._stored.setdefault(defined, self.sql(sa.select(STAR).select_from(table)))

    def create(self, types: Mapping[str, ColumnType]) -> str:
        """An empty interim table, for rows that come from elsewhere."""
        table = self._new_name()
        self.run(f"CREATE {self._table_kind} {table} ({self.declared(types)})")
        self._tables.add(table)
        return table

    def declared(self, types: Mapping[str, ColumnType]) -> str:
        """The list of columns in a CREATE TABLE."""
        return ", ".join(
            f"{self.quote(n)} {self.builder.declared(t)}".strip() for n, t in types.items()
        )

    def insert(self, table: str, rows: Any) -> None:
        """Add the rows of an Arrow table."""
        with self.session.connection() as connection:
            writer_for(connection).insert(Place(table), rows)

    def arrow_batches(self, query: Query) -> Iterator[Any]:
        """A query's rows as Arrow tables. Only DuckDB gives them."""
        import pyarrow as pa

        sql = self._statement(self.sql(query), _tables_in(query))
        with self.session.connection() as connection:
            database: Any = connection.connection.driver_connection
            for batch in pa.RecordBatchReader.from_stream(database.sql(sql)):
                yield pa.Table.from_batches([batch])

    def _new_name(self) -> str:
        label = re.sub("[^a-z0-9]+", "_", self._label.lower())
        return f"dq_{next(self._numbers)}_{label[-40:]}"

    def _needed(self, reads: Collection[str], *, inline: bool = False) -> list[str]:
        """The definitions behind these names, each after those that it reads."""
        pending = set(reads)
        needed = []
        for defined in reversed(self._definitions):
            if defined in pending:
                needed.append(defined)
                if inline or defined not in self._stored:
                    pending |= self._definitions[defined].reads
        return needed[::-1]

    @contextmanager
    def _executing(self, sql: str) -> Iterator[sa.CursorResult[Any]]:
        self.session.statements.append(sql)
        whole = {"no_parameters": True}
        with (
            self.session.connection() as connection,
            connection.exec_driver_sql(sql, execution_options=whole) as found,
        ):
            yield found


def _tables_in(query: Query) -> set[str]:
    return {part.name for part in iterate(query) if isinstance(part, sa.TableClause)}
