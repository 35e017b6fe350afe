"""The base of the writers, which create a table, mark it as built by dq, and swap it in."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from dqcli.sql.analysis.copy_constraints import broken_constraint
from dqcli.sql.connect import driver_message
from dqcli.sql.elements import STAR, Expr, Query, name, raw_sql

# A view has no comment on some engines, so its mark is the alias of its query.
VIEW_MARK = "built_by_dq"
DRAFT_PREFIX = "dq_draft_"

Types = Mapping[str, sa.types.TypeEngine[Any]]


class TableName(NamedTuple):
    """Where a table or view goes. Without a schema, it is in the connection's own."""

    name: str
    schema: str | None = None

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    @property
    def draft(self) -> "TableName":
        """The table that is built first, and then swapped in."""
        digest = sha256(self.name.encode()).hexdigest()[:16]
        return TableName(DRAFT_PREFIX + digest, self.schema)

    @property
    def retired(self) -> "TableName":
        """The name that the old table has during a swap."""
        return TableName(f"{self.draft.name}_old", self.schema)

    @property
    def mark(self) -> str:
        """The text that marks the table as dq's. A copy under another name does not match it."""
        return f"Built by dq ({self.draft.name.removeprefix(DRAFT_PREFIX)})"

    def table(self, *columns: str) -> sa.TableClause:
        schema = name(self.schema) if self.schema else None
        return sa.table(name(self.name), *(sa.column(name(c)) for c in columns), schema=schema)


class ExistingObject(NamedTuple):
    """A table or view that exists. `label` is the text that would hold dq's mark."""

    kind: Literal["TABLE", "VIEW"]
    label: str | None

    def is_built_by_dq(self, place: TableName) -> bool:
        return (VIEW_MARK if self.kind == "VIEW" else place.mark) in (self.label or "")


class Writer:
    """Creates, fills and swaps tables on one connection.

    Each engine's writer is an `EmbeddedWriter` or a `ServerWriter`. None retries, or decides when
    a transaction ends: `io.publish.tables.Target` does that.
    """

    # How many digits a column of decimals keeps.
    exact_digits = 38
    # Whether a swap can be rolled back until it is committed.
    is_transactional = True
    # Whether `begin_snapshot` is needed, and able, to hold the inputs still.
    has_snapshots = False
    temporary_keyword = "TEMPORARY"

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        # If false, a query that a row policy would filter fails, where the engine can tell.
        self.allows_row_policies = True
        self._plain = plain_dialect(connection.dialect)
        self._temporaries: list[TableName] = []

    def begin(self) -> None:
        """Set up the connection: UTC, and short waits for locks."""

    def begin_snapshot(self, tables: Sequence[sa.TableClause]) -> None:
        """Start a transaction that locks the tables, and only then takes its snapshot."""
        raise NotImplementedError

    def end_transaction(self, *, commit: bool) -> None:
        """On a server, commit or roll back, which releases the locks on tables."""

    def commit(self) -> None:
        self.connection.commit()

    def clean_up(self) -> None:
        """Roll back, and drop the drafts and temporary tables that remain."""
        self.connection.rollback()

    def lock(self, places: Sequence[TableName]) -> None:
        """On a server, keep other runs from building these tables. Take all the locks or none."""

    def clear_leftovers(self, schema: str | None) -> None:
        """On a server, drop the drafts that no other live run holds."""

    def temporary_table(self, name: str) -> TableName:
        """Name a table that will be dropped when the run ends."""
        self._temporaries.append(TableName(name))
        return self._temporaries[-1]

    def existing_object(self, place: TableName) -> ExistingObject | None:
        """Look up the table or view of that name."""
        raise NotImplementedError

    def create_as(self, place: TableName, query: Query) -> None:
        self.run(f"CREATE TABLE {self.sql_name(place)} AS {self._compile(query)}")

    def create_like(self, place: TableName, model: TableName) -> None:
        """Create an empty table with the model's columns and types, but no keys or triggers."""
        no_rows = f"SELECT * FROM {self.sql_name(model)} WHERE 1 = 0"
        self.run(f"CREATE TABLE {self.sql_name(place)} AS {no_rows}")

    def create_temporary(self, place: TableName, query: Query) -> None:
        table = self.sql_name(place)
        self.run(f"CREATE {self.temporary_keyword} TABLE {table} AS {self._compile(query)}")

    def row_numbers(self) -> Expr:
        """Return an expression that numbers the next query's rows from 0, in reading order."""
        return raw_sql("row_number() OVER () - 1")

    def append(self, place: TableName, query: Query) -> None:
        self.run(f"INSERT INTO {self.sql_name(place)} {self._compile(query)}")

    def index(self, place: TableName, columns: Sequence[str]) -> None:
        """Make joins on these columns quick, where the engine would not by itself."""

    def update(
        self, place: TableName, source: TableName, values: Mapping[str, Expr], on: Expr
    ) -> None:
        """Set columns of the place, which is `T`, from the matching row of the source, `S`."""
        settings = ", ".join(f"{self.quote(c)} = {self._compile(v)}" for c, v in values.items())
        self.run(
            f'UPDATE {self.sql_name(place)} AS "T" SET {settings} '
            f'FROM {self.sql_name(source)} AS "S" WHERE {self._compile(on)}'
        )

    def create(self, place: TableName, columns: Types, *, is_temporary: bool = False) -> None:
        kind = self.temporary_keyword if is_temporary else ""
        listed = (
            f"{self.quote(column)} {type.compile(self._plain)}" for column, type in columns.items()
        )
        self.run(f"CREATE {kind} TABLE {self.sql_name(place)} ({', '.join(listed)})")

    def insert(self, place: TableName, rows: Any) -> None:
        """Add the rows of an Arrow table."""
        placeholder = "?" if self.connection.dialect.paramstyle == "qmark" else "%s"
        table = self.connection.dialect.identifier_preparer.format_table(place.table())
        sql = f"INSERT INTO {table} VALUES ({', '.join([placeholder] * rows.num_columns)})"
        for batch in self._batches(rows):
            self.connection.exec_driver_sql(sql, batch)

    def prepare_swap(self, place: TableName) -> None:
        """Do what can be done to a table's draft before the table is locked."""

    def swap(self, tables: Sequence[TableName], views: Mapping[TableName, Query]) -> None:
        """Put the tables' drafts and the views in place, keeping what users added to the old."""
        raise NotImplementedError

    def columns(self, place: TableName) -> list[str]:
        with self.connection.execute(sa.select(STAR).select_from(place.table()).limit(0)) as none:
            return list(none.keys())

    def rename(self, old: TableName, new: TableName) -> None:
        self.run(f"ALTER TABLE {self.sql_name(old)} RENAME TO {self.quote(new.name)}")

    def drop(self, place: TableName) -> None:
        if existing := self.existing_object(place):
            self.run(f"DROP {existing.kind} {self.sql_name(place)}")

    def quote(self, identifier: str) -> str:
        return self._plain.identifier_preparer.quote(name(identifier))

    def sql_name(self, place: TableName) -> str:
        """Return a table's quoted name, with its schema."""
        return ".".join(self.quote(part) for part in (place.schema, place.name) if part)

    def run(self, sql: str) -> "sa.CursorResult[*tuple[Any, ...]]":
        """Run SQL as it is. `fetch` is for a query with `:name` parameters."""
        return self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})

    def fetch(self, sql: str, **values: Any) -> Sequence[Any]:
        return self.connection.execute(sa.text(sql), values).all()

    def _run_constrained(self, *statements: str) -> None:
        """Run statements that hold the new rows to the old table's indexes and constraints."""
        try:
            for statement in statements:
                self.run(statement)
        except sa.exc.DBAPIError as error:
            if not isinstance(error, sa.exc.IntegrityError) and "onstraint" not in str(error.orig):
                raise
            raise broken_constraint(driver_message(error)) from None

    def _create_view(self, place: TableName, query: Query) -> None:
        marked = sa.select(STAR).select_from(query.subquery(VIEW_MARK))
        self.run(f"CREATE VIEW {self.sql_name(place)} AS {self._compile(marked)}")

    def _find_object(self, sql: str, place: TableName) -> ExistingObject | None:
        """Run a query for the kind and label of `:name` in `:schema`."""
        return next((ExistingObject(*row) for row in self.fetch(sql, **place._asdict())), None)

    def _compile(self, sql: sa.ClauseElement) -> str:
        return str(sql.compile(dialect=self._plain, compile_kwargs={"literal_binds": True}))

    def _batches(self, rows: Any) -> Iterable[list[tuple[Any, ...]]]:
        for batch in rows.to_batches(10_000):
            if batch.num_rows:
                yield list(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def plain_dialect(connected: sa.Dialect) -> sa.Dialect:
    """Copy a dialect for statements without parameters, in which % must not be doubled."""
    plain = copy(connected)
    plain.paramstyle, plain.positional = "named", False
    plain.identifier_preparer = plain.preparer(plain)
    return plain
