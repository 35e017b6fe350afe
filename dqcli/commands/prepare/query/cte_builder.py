"""Keeps the queries that steps define on one engine, and runs them as chains of CTEs."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.sql.visitors import iterate

from dqcli.io.publish.tables import Target
from dqcli.io.sessions.session import Session, T
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Query, RawSubquery, name, raw_sql
from dqcli.sql.writers.registry import classes_for, writer_for
from dqcli.sql.writers.writer import TableName, plain_dialect

# MariaDB takes 64 queries in one WITH.
_LONGEST_CHAIN = 24


class _Definition(NamedTuple):
    """A CTE's query. `group_width` is the number of its columns if it has a GROUP BY."""

    sql: str
    reads: frozenset[str]
    is_costly: bool = False
    group_width: int = 0


class CteBuilder:
    """Names each step's query, and puts those that a statement needs before it in a WITH clause.

    Once a query is materialized in a temporary table or a draft, its name stands for that table.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.dialect = session, session.dialect
        self.generator = classes_for(session.engine.dialect.name)[0]()
        self.warnings: list[str] = []
        self._label, self._numbers = "rows", count(1)
        self._definitions: dict[str, _Definition] = {}
        # The table that holds each materialized CTE, and which of those came from elsewhere.
        self.tables: dict[str, str] = {}
        self._uploads: set[str] = set()
        self._plain = plain_dialect(session.engine.dialect)
        for statement in self.generator.session_setup_sql:
            self.run(statement)
        if session.settings.memory and self.generator.memory_limit and not session.is_local:
            # The engine's limit leaves out some of what it uses.
            self.run(self.generator.memory_limit.format(session.settings.memory // 2))

    def sql(self, element: sa.ClauseElement, **options: bool) -> str:
        options["literal_binds"] = True
        return str(element.compile(dialect=self._plain, compile_kwargs=options))

    def quote(self, identifier: str) -> str:
        return self._plain.identifier_preparer.quote(name(identifier))

    @contextmanager
    def labelled(self, label: str) -> Iterator[None]:
        """Put the label in the names of the CTEs that the block defines, for readable SQL."""
        former, self._label = self._label, label
        try:
            yield
        finally:
            self._label = former

    def define(
        self, sql: str, reads: Collection[str], *, is_costly: bool = False, group_width: int = 0
    ) -> str:
        """Add a CTE and return its name. A costly one is materialized before it is first read."""
        if len(self._needed(reads)) >= _LONGEST_CHAIN:
            for earlier in sorted(reads):
                self.materialize(earlier)
        cte = self._new_name()
        self._definitions[cte] = _Definition(sql, frozenset(reads), is_costly, group_width)
        return cte

    def query(self, cte: str, *, inline: bool = False) -> str:
        """Write a SELECT of a CTE's rows. With `inline`, it reads nothing that was materialized."""
        return self._statement(f"SELECT * FROM {cte}", [cte], inline=inline)

    def subquery(self, cte: str, *, inline: bool = False) -> RawSubquery:
        """Wrap a CTE as a subquery, for a query that is not run by this builder."""
        return RawSubquery(raw_sql(f"({self.query(cte, inline=inline)})"), cte)

    def is_self_contained(self, cte: str) -> bool:
        """Tell whether a CTE reads no rows that were brought here from elsewhere."""
        return self._uploads.isdisjoint(self._needed([cte], inline=True))

    def is_materialized(self, cte: str) -> bool:
        """Tell whether a CTE reads only tables that this run has filled."""
        return all(self._definitions[n].reads or n in self.tables for n in self._needed([cte]))

    def fetch(self, query: Query) -> Sequence[Sequence[Any]]:
        reads = _tables_in(query)
        for needed in self._needed(reads):
            if self._definitions[needed].is_costly:
                self.materialize(needed)
        return self._execute(self._statement(self.sql(query), reads), sa.CursorResult.fetchall)

    def describe(self, sql: str, reads: Collection[str]) -> list[ColumnType]:
        """Have the engine check a query, and return its columns' types where it knows them."""
        sql = self._statement(f"SELECT * FROM ({sql}) dq_rows LIMIT 0", reads)
        columns = self._execute(sql, lambda found: found.cursor.description)
        if self.dialect.is_loosely_typed:
            return []
        return list(map(self.generator.type_from_cursor, columns))

    def run(self, sql: str) -> None:
        self._execute(sql, lambda _: None)

    def write_rows(self, cte: str, command: Callable[[str], str]) -> int:
        """Run a command around a CTE's query, and return how many rows it wrote."""
        widths = [self._definitions[n].group_width for n in self._needed([cte])]
        tuning = self.generator.group_by_settings(max(widths)) if any(widths) else None
        if tuning:
            self.run(tuning[0])
        sql = command(self.query(cte))
        written = self._execute(sql, lambda r: r.scalar_one() if r.returns_rows else r.rowcount)
        if tuning:
            self.run(tuning[1])
        return int(written)

    def materialize(self, cte: str) -> None:
        """Compute a CTE into a temporary table, so that it is never computed again."""
        if cte not in self.tables:
            table, create = self._temporary(cte)
            self.write_rows(cte, lambda query: f"{create} AS\n{query}")
            self.tables[cte] = table
            self.analyze(table)

    def analyze(self, table: str) -> None:
        """Gather the planner's statistics on a table that has just been filled."""
        for statement in self.generator.analyze_sql:
            self.run(statement.format(table))

    def upload(self, types: Mapping[str, ColumnType], batches: Iterable[Any]) -> str:
        """Load Arrow tables into a temporary table, and return the name of a CTE that reads it."""
        cte = self._new_name()
        table, create = self._temporary(cte)
        self.run(f"{create} ({self.column_definitions(types)})")
        for batch in batches:
            with self.session.connection() as connection:
                writer_for(connection).insert(TableName(table), batch)
        self.tables[cte] = table
        self._uploads.add(cte)
        self._definitions[cte] = _Definition(f"SELECT * FROM {table}", frozenset())
        return cte

    def column_definitions(self, types: Mapping[str, ColumnType]) -> str:
        """Write the column list of a CREATE TABLE."""
        return ", ".join(
            f"{self.quote(n)} {self.generator.type_sql(t)}".strip() for n, t in types.items()
        )

    def arrow_batches(self, query: Query) -> Iterator[Any]:
        """Yield a query's rows as Arrow tables. Only DuckDB can."""
        import pyarrow as pa

        sql = self._statement(self.sql(query), _tables_in(query))
        with self.session.connection() as connection:
            database: Any = connection.connection.driver_connection
            for batch in pa.RecordBatchReader.from_stream(database.sql(sql)):
                yield pa.Table.from_batches([batch])

    def _temporary(self, cte: str) -> tuple[str, str]:
        """Return a name for a CTE's temporary table, and the start of its CREATE statement."""
        # The local session has several connections, and vanishes as a whole.
        table, kind = f"{cte}_rows", ""
        if isinstance(self.session, Target):
            writer = self.session.writer
            table, kind = writer.temporary_table(table).name, f"{writer.temporary_keyword} "
        return table, f"CREATE {kind}TABLE {table}"

    def _statement(self, sql: str, reads: Collection[str], *, inline: bool = False) -> str:
        """Put the CTEs that some SQL reads before it."""
        listed = []
        for cte in self._needed(reads, inline=inline):
            is_stored = cte in self.tables and not inline
            query = f"SELECT * FROM {self.tables[cte]}" if is_stored else self._definitions[cte].sql
            listed.append(f"{cte} AS (\n{query}\n)")
        return "WITH " + ",\n".join(listed) + f"\n{sql}" if listed else sql

    def _new_name(self) -> str:
        label = re.sub("[^a-z0-9]+", "_", self._label.lower())
        return f"dq_{next(self._numbers)}_{label[-40:]}"

    def _needed(self, reads: Collection[str], *, inline: bool = False) -> list[str]:
        """List the CTEs behind these names, each after those that it reads."""
        pending = set(reads)
        needed = []
        for cte in reversed(self._definitions):
            if cte in pending:
                needed.append(cte)
                if inline or cte not in self.tables:
                    pending |= self._definitions[cte].reads
        return needed[::-1]

    def _execute(self, sql: str, read: Callable[[sa.CursorResult[Any]], T]) -> T:
        def attempt(connection: sa.Connection) -> T:
            with connection.exec_driver_sql(sql, None, {"no_parameters": True}) as found:
                return read(found)

        self.session.statements.append(sql)
        return self.session.with_connection(attempt)


def _tables_in(query: Query) -> set[str]:
    return {part.name for part in iterate(query) if isinstance(part, sa.TableClause)}
