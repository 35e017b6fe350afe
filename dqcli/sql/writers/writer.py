"""The base of the writers, which create a table, mark it as built by dq, and swap it in."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from dqcli.model.errors import TableBusy
from dqcli.sql.analysis.copy_constraints import broken_constraint, missing_from, with_constraints
from dqcli.sql.connect import driver_message
from dqcli.sql.elements import STAR, Expr, Query, name, raw_sql

# A view has no comment on some engines, so its mark is the alias of its query.
VIEW_MARK = "built_by_dq"
DRAFT_PREFIX = "dq_draft_"
_RETIRED = "_old"
_CONSTRAINT_WORDS = r"(?i)\b(primary|unique|check|not\s+null|default|references)\b"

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
        return TableName(self.draft.name + _RETIRED, self.schema)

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

    def is_built_by_dq(self, target: TableName) -> bool:
        return (VIEW_MARK if self.kind == "VIEW" else target.mark) in (self.label or "")


class _CreateTableAs(sa.Executable, sa.ClauseElement):
    inherit_cache = False

    def __init__(self, target: TableName, query: Query) -> None:
        self.target, self.query = target, query


@compiles(_CreateTableAs)
def _write_create_table(element: _CreateTableAs, compiler: SQLCompiler, **options: Any) -> str:
    table = compiler.preparer.format_table(element.target.table())
    return f"CREATE TABLE {table} AS {compiler.process(element.query, **options)}"


class Writer:
    """Creates, fills and swaps tables on one connection.

    The base suits a database in a file, which one transaction locks for the whole run.
    """

    # How many digits a column of decimals keeps.
    exact_digits = 38
    # Whether a swap can be rolled back until it is committed.
    is_transactional = True
    # Whether `begin_snapshot` is needed, and able, to hold the inputs still.
    has_snapshots = False
    temporary_keyword = "TEMPORARY"
    _insert = "INSERT"

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        # Otherwise a query that a row policy would filter fails, where the engine can tell.
        self.allows_row_policies = True
        self._plain = plain_dialect(connection.dialect)
        # The drafts whose names this run has locked.
        self._held: list[TableName] = []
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

    def lock(self, targets: Sequence[TableName]) -> None:
        """Keep other runs from building these targets. Take all the locks or none."""
        for taken, target in enumerate(targets):
            if not self._try_lock(target.draft):
                for _ in range(taken):
                    self._unlock(self._held.pop())
                raise TableBusy(f"Another run is building '{target}'. Let it finish.")
            self._held.append(target.draft)

    def clear_leftovers(self, schema: str | None) -> None:
        """Drop the drafts that no other live run holds."""
        for table in (TableName(found, schema) for found in self._drafts_in(schema)):
            draft = TableName(table.name[: len(table.draft.name)], schema)
            if TableName(table.name) not in self._temporaries and self._try_lock(draft):
                self._held.append(draft)  # So that it is released even if the drop fails.
                self.drop(table)
                self._unlock(self._held.pop())

    def temporary_table(self, name: str) -> TableName:
        """Name a table that will be dropped when the run ends."""
        self._temporaries.append(TableName(name))
        return self._temporaries[-1]

    def existing_object(self, target: TableName) -> ExistingObject | None:
        """Look up the table or view of that name."""
        raise NotImplementedError

    def build(self, target: TableName, query: Query) -> sa.Executable:
        return _CreateTableAs(target, query)

    def create_like(self, target: TableName, model: TableName) -> None:
        """Create an empty table with the model's columns and types, but no keys or triggers."""
        no_rows = f"SELECT * FROM {self.sql_name(model)} WHERE 1 = 0"
        self.run(f"CREATE TABLE {self.sql_name(target)} AS {no_rows}")

    def create_temporary(self, target: TableName, query: Query) -> None:
        table = self.sql_name(target)
        self.run(f"CREATE {self.temporary_keyword} TABLE {table} AS {self._compile(query)}")

    def row_numbers(self) -> Expr:
        """Return an expression that numbers the next query's rows from 0, in reading order."""
        return raw_sql("row_number() OVER () - 1")

    def append(self, target: TableName, query: Query) -> None:
        self.run(f"INSERT INTO {self.sql_name(target)} {self._compile(query)}")

    def index(self, target: TableName, columns: Sequence[str]) -> None:
        """Make joins on these columns quick, where the engine would not by itself."""

    def update(
        self, target: TableName, source: TableName, values: Mapping[str, Expr], on: Expr
    ) -> None:
        """Set columns of the target, which is `T`, from the matching row of the source, `S`."""
        settings = ", ".join(f"{self.quote(c)} = {self._compile(v)}" for c, v in values.items())
        tables = (
            f'{self.sql_name(target)} AS "T" SET {settings} FROM {self.sql_name(source)} AS "S"'
        )
        self.run(f"UPDATE {tables} WHERE {self._compile(on)}")

    def create(self, target: TableName, columns: Types, *, is_temporary: bool = False) -> None:
        kind = self.temporary_keyword if is_temporary else ""
        listed = (
            f"{self.quote(column)} {type.compile(self._plain)}" for column, type in columns.items()
        )
        self.run(f"CREATE {kind} TABLE {self.sql_name(target)} ({', '.join(listed)})")

    def insert(self, target: TableName, rows: Any) -> None:
        """Add the rows of an Arrow table."""
        mark = "?" if self.connection.dialect.paramstyle == "qmark" else "%s"
        table = self.connection.dialect.identifier_preparer.format_table(target.table())
        sql = f"INSERT INTO {table} VALUES ({', '.join([mark] * rows.num_columns)})"
        for batch in self._batches(rows):
            self.connection.exec_driver_sql(sql, batch)

    def prepare_swap(self, target: TableName) -> None:
        """Do what can be done to a table's draft before the table is locked."""

    def swap(self, tables: Sequence[TableName], views: Mapping[TableName, Query]) -> None:
        """Put the tables' drafts and the views in place, keeping what users added to the old."""
        for target in tables:
            old = self.existing_object(target)
            if old and old.kind == "TABLE":
                self._rebuild(target)
            else:
                self._move_in(target)
        for target, query in views.items():
            old = self.existing_object(target)
            additions = self._additions(target, []) if old and old.kind == "VIEW" else []
            self.drop(target)
            self._create_view(target, query)
            self._run_constrained(*additions)

    def columns(self, target: TableName) -> list[str]:
        with self.connection.execute(sa.select(STAR).select_from(target.table()).limit(0)) as none:
            return list(none.keys())

    def mark(self, target: TableName) -> None:
        """Mark a table as built by dq, in a way that a user's comment does not overwrite."""
        raise NotImplementedError

    def rename(self, old: TableName, new: TableName) -> None:
        self.run(f"ALTER TABLE {self.sql_name(old)} RENAME TO {self.quote(new.name)}")

    def drop(self, target: TableName) -> None:
        if existing := self.existing_object(target):
            self.run(f"DROP {existing.kind} {self.sql_name(target)}")

    def quote(self, identifier: str) -> str:
        return self._plain.identifier_preparer.quote(name(identifier))

    def sql_name(self, target: TableName) -> str:
        """Return a table's quoted name, with its schema."""
        return ".".join(self.quote(part) for part in (target.schema, target.name) if part)

    def run(self, sql: str) -> None:
        self.connection.exec_driver_sql(sql, execution_options={"no_parameters": True})

    def fetch(self, sql: str, **values: Any) -> Sequence[Any]:
        return self.connection.execute(sa.text(sql), values).all()

    def _try_lock(self, draft: TableName) -> bool:
        """Take the lock on a draft's name if it is free. It outlasts transactions."""
        return True

    def _unlock(self, draft: TableName) -> None:
        """Release the lock on a draft's name."""

    def _drafts_in(self, schema: str | None) -> list[str]:
        """List a schema's drafts, where a killed run can leave any."""
        return []

    def _additions(self, target: TableName, gone: Sequence[str]) -> list[str]:
        """List the statements that restore a table's indexes and such, bar those on `gone`."""
        raise NotImplementedError

    def _create_statement(self, target: TableName) -> str:
        raise NotImplementedError

    def _move_in(self, target: TableName) -> None:
        self.drop(target)
        self.rename(target.draft, target)
        self.mark(target)

    def _rebuild(self, target: TableName) -> None:
        """Replace a table by its draft, and restore its constraints, indexes and the like."""
        gone = missing_from(self.columns(target.draft), self.columns(target))
        old, additions = self._create_statement(target), self._additions(target, gone)
        unique = [sql for sql in additions if sql.startswith("CREATE UNIQUE")]
        if unique or re.search(_CONSTRAINT_WORDS, old):
            # These must exist before the rows do, or could not be added or checked at once.
            new, table = self._create_statement(target.draft), self.sql_name(target)
            body = with_constraints(new, old, gone, self.connection.dialect.name)
            self.drop(target)
            self.run(f"CREATE TABLE {table} ({body})")
            self.mark(target)
            copy_rows = f"{self._insert} INTO {table} SELECT * FROM {self.sql_name(target.draft)}"
            self._run_constrained(*unique, copy_rows)
            self.drop(target.draft)
        else:
            self._move_in(target)
        self._run_constrained(*(sql for sql in additions if sql not in unique))

    def _run_constrained(self, *statements: str) -> None:
        """Run statements that hold the new rows to the old table's indexes and constraints."""
        try:
            for statement in statements:
                self.run(statement)
        except sa.exc.DBAPIError as error:
            if not isinstance(error, sa.exc.IntegrityError) and "onstraint" not in str(error.orig):
                raise
            raise broken_constraint(driver_message(error)) from None

    def _create_view(self, target: TableName, query: Query) -> None:
        marked = sa.select(STAR).select_from(query.subquery(VIEW_MARK))
        self.run(f"CREATE VIEW {self.sql_name(target)} AS {self._compile(marked)}")

    def _find_object(self, sql: str, **values: Any) -> ExistingObject | None:
        return next((ExistingObject(*row) for row in self.fetch(sql, **values)), None)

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
