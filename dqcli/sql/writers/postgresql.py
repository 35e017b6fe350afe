"""PostgreSQL's SQL for building tables, and its writer."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from tempfile import TemporaryFile
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, NativeType, Query
from dqcli.sql.transactions.postgresql import (
    CONDITIONAL_SETTINGS,
    LOCK_WAIT_MS,
    NO_WAIT_MS,
    SETTINGS,
)
from dqcli.sql.writers import postgresql_catalog as catalog
from dqcli.sql.writers.builder import Builder
from dqcli.sql.writers.writer import DRAFT_PREFIX, ExistingObject, TableName, Writer

# Long enough for short queries to finish, and still far below deadlock_timeout.
_SWAP_WAIT_MS = 200
# With the usual 4 MB, some ten thousand groups already spill to disk.
_WORK_MEM = (
    "SELECT set_config('work_mem', '128MB', true) "
    "WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('128MB')"
)


class PostgreSQLBuilder(Builder):
    analyze_sql = ("ANALYZE {}",)
    fence = "OFFSET 0"
    function_templates = {
        **Builder.function_templates,
        "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
        "round": "round(CAST({} AS NUMERIC))",
        # By code point, only ASCII has a case.
        **{name: name + '(({}) COLLATE "default")' for name in ("upper", "lower", "initcap")},
    }
    _ORDERING = frozenset(
        ("<", "<=", ">", ">=", "between", "min", "max", "least", "greatest", "order by")
    )
    _KINDS = {
        16: Kind.BOOLEAN,
        **dict.fromkeys((20, 21, 23), Kind.INTEGER),
        **dict.fromkeys((19, 25, 1042, 1043, 2950), Kind.TEXT),
        **dict.fromkeys((700, 701), Kind.FLOAT),
        1082: Kind.DATE,
        **dict.fromkeys((1114, 1184), Kind.TIMESTAMP),
        1700: Kind.DECIMAL,
    }

    def type_from_cursor(self, column: Sequence[Any]) -> ColumnType:
        kind = self._KINDS.get(column[1], Kind.OTHER)
        return ColumnType(kind, single_precision=column[1] == 700, zoned=column[1] == 1184)

    def needs_code_points(self, words: Collection[str]) -> bool:
        """Only for ordering: equality is by code point already, and can then use an index."""
        return not self._ORDERING.isdisjoint(words) and "ilike" not in words and "~" not in words

    def clamped(self, number: Expr, low: Expr, high: Expr) -> Expr:
        return sa.func.float8smaller(sa.func.float8larger(number, low), high)

    def null(self, type: ColumnType) -> Expr:
        """Cast the NULL, as two bare ones at the head of a union would make its column text."""
        is_plain = type.kind not in (Kind.TEXT, Kind.OTHER)
        return sa.cast(sa.null(), NativeType(self.type_sql(type))) if is_plain else sa.null()


class PostgreSQLWriter(Writer):
    """Writes to PostgreSQL. The mark is a comment on the table, and on its row type.

    Transactions are chained, so a pooler such as PgBouncer sees a single one from `begin` to
    `clean_up`. It lends the server's connection to nobody else in that time, and closes it if dq
    is killed, so no other client meets the run's temporary tables or advisory locks.
    """

    has_snapshots = True

    def begin(self) -> None:
        self._start("READ COMMITTED")

    def begin_snapshot(self, tables: Sequence[sa.TableClause]) -> None:
        names = [self._plain.identifier_preparer.format_table(table) for table in tables]
        lockable = [name for name in names if self.fetch(catalog.IS_LOCKABLE, table=name)]
        lock = [f"LOCK TABLE {', '.join(lockable)} IN ACCESS SHARE MODE"] if lockable else []
        self._start("REPEATABLE READ", "COMMIT", *lock, f"SET LOCAL lock_timeout = {NO_WAIT_MS}")

    def end_transaction(self, *, commit: bool) -> None:
        self._start("READ COMMITTED", "COMMIT" if commit else "ROLLBACK")

    def commit(self) -> None:
        self.end_transaction(commit=True)

    def clean_up(self) -> None:
        self.end_transaction(commit=False)
        tables = [*(TableName(table.name, "pg_temp") for table in self._temporaries), *self._held]
        if tables:
            self.run(f"DROP TABLE IF EXISTS {', '.join(map(self.sql_name, tables))}")
            self.end_transaction(commit=True)
        for draft in self._held:
            self._unlock(draft)
        self.connection.commit()

    def existing_object(self, target: TableName) -> ExistingObject | None:
        if len(target.name.encode()) > 63:
            raise MeasureError(
                f"The name '{target.name}' is over PostgreSQL's 63 bytes. Shorten it."
            )
        return self._find_object(
            """SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, CASE relkind
                WHEN 'v' THEN pg_get_viewdef(oid) ELSE concat(obj_description(oid, 'pg_class'),
                obj_description(reltype, 'pg_type')) END
            FROM pg_class WHERE relname = :name AND relnamespace =
                to_regnamespace(quote_ident(coalesce(:schema, current_schema())))""",
            **target._asdict(),
        )

    def insert(self, target: TableName, rows: Any) -> None:
        if self.connection.dialect.driver != "psycopg":
            return super().insert(target, rows)
        driver: Any = self.connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {self.sql_name(target)} FROM STDIN") as copy:
            for batch in self._batches(rows):
                for row in batch:
                    copy.write_row(row)
        return None

    def prepare_swap(self, target: TableName) -> None:
        """Freeze a draft that must take the table's name while some snapshot cannot see its rows.

        That snapshot would find the table empty. Frozen rows are visible to all, but only COPY
        writes them, so they pass through a temporary file.
        """
        if self._is(catalog.CAN_REFILL, target) or not self._is(
            catalog.HAS_OLDER_SNAPSHOTS, target
        ):
            return
        if self.connection.dialect.driver != "psycopg":
            return
        driver: Any = self.connection.connection.driver_connection
        draft = self.sql_name(target.draft)
        with TemporaryFile() as rows:
            with driver.cursor().copy(f"COPY {draft} TO STDOUT") as copy:
                rows.writelines(copy)
            rows.seek(0)
            self.run(f"TRUNCATE {draft}")
            with driver.cursor().copy(f"COPY {draft} FROM STDIN (FREEZE)") as copy:
                for block in iter(partial(rows.read, 2**20), b""):
                    copy.write(block)

    def swap(self, tables: Sequence[TableName], views: Mapping[TableName, Query]) -> None:
        """Refill the tables that are in use or have additions, and rename drafts over the rest."""
        refilled = [
            target
            for target in tables
            if self._is(catalog.CAN_REFILL, target)
            and (
                self._is(catalog.HAS_USERS, target) or self._is(catalog.HAS_OLDER_SNAPSHOTS, target)
            )
        ]
        replaced = [target for target in (*tables, *views) if target not in refilled]
        # All locks are taken before any slow work. Renaming locks a view without its tables.
        self.run(f"SET LOCAL lock_timeout = {_SWAP_WAIT_MS}")
        for target in refilled:
            self.run(f"LOCK TABLE {self.sql_name(target)} IN ROW EXCLUSIVE MODE")
        for target in filter(self.existing_object, replaced):
            self.rename(target, target.retired)
            self.rename(target.retired, target)
        self.run(f"SET LOCAL lock_timeout = {NO_WAIT_MS}")
        for target in refilled:
            self._refill(target)
        for target in replaced:
            self._replace(target, views.get(target))

    def mark(self, target: TableName) -> None:
        self.run(f"COMMENT ON TYPE {self.sql_name(target)} IS '{target.mark}'")

    def _refill(self, target: TableName) -> None:
        """Replace a table's rows. Readers go on undisturbed, and old snapshots keep the old rows.

        It is one statement, at whose end other tables' foreign keys find their parents again.
        """
        table, draft = self.sql_name(target), self.sql_name(target.draft)
        self._run_constrained(
            f"WITH dq_deleted AS (DELETE FROM {table} RETURNING 1) "
            f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT * FROM {draft} "
            "WHERE (SELECT count(*) FROM dq_deleted) >= 0"
        )
        self.drop(target.draft)
        self.mark(target)

    def _replace(self, target: TableName, view: Query | None) -> None:
        """Replace a table by its draft or a view, and keep its indexes, grants and so on."""
        table, old = self.sql_name(target), self.existing_object(target)
        if self._is(catalog.HAS_ROW_SECURITY, target):
            raise MeasureError(
                f"'{target}' has row security, which a new table would lack. Choose another output."
            )
        if old and old.kind == "TABLE" and view is None:
            # This takes along their indexes and constraints, and fails if a view needs them.
            for column in set(self.columns(target)) - set(self.columns(target.draft)):
                self.run(f"ALTER TABLE {table} DROP COLUMN {self.quote(column)}")
        additions = self.fetch(catalog.ADDITIONS, table=table) if old else []
        dependents = [sql for (sql,) in self.fetch(catalog.DEPENDENTS, table=table)]
        if old:
            self.rename(target, target.retired)
        if view is None:
            self.rename(target.draft, target)
            self.run(f"COMMENT ON TABLE {table} IS '{target.mark}'")
            self.mark(target)
        else:
            self._create_view(target, view)
        if old:
            # Default privileges that were revoked from the old one must not come back.
            self._run_constrained(*(sql for (sql,) in self.fetch(catalog.REVOKES, table=table)))
            self._run_constrained(*dependents)
            self.drop(target.retired)
            columns, is_same = self.columns(target), (old.kind == "TABLE") == (view is None)
            self._run_constrained(
                *(
                    sql
                    for sql, column in additions
                    if column in (None, *columns) and (is_same or sql.startswith("GRANT"))
                )
            )

    def _start(self, isolation: str, ending: str = "", *locking: str) -> None:
        """End any transaction with `ending`, and set up the next. Its snapshot comes last."""
        statements = (
            *([f"{ending} AND CHAIN"] if ending else []),
            f"SET TRANSACTION ISOLATION LEVEL {isolation}",
            # A commit that failed would break the chain.
            "SET CONSTRAINTS ALL IMMEDIATE",
            *SETTINGS,
            "SET LOCAL standard_conforming_strings = on",
            f"SET LOCAL row_security = {self.allows_row_policies}",
            f"SET LOCAL lock_timeout = {LOCK_WAIT_MS}",
            *locking,
            _WORK_MEM,
            *CONDITIONAL_SETTINGS,
        )
        self.run("; ".join(statements))

    def _is(self, question: str, target: TableName) -> bool:
        """Ask one of the catalog's yes-or-no questions about a table."""
        table, draft = self.sql_name(target), self.sql_name(target.draft)
        return bool(self.fetch(question, table=table, draft=draft))

    def _try_lock(self, draft: TableName) -> bool:
        return self._advisory("pg_try_advisory_lock", draft)

    def _unlock(self, draft: TableName) -> None:
        self._advisory("pg_advisory_unlock", draft)

    def _advisory(self, function: str, draft: TableName) -> bool:
        key = "hashtext(coalesce(:schema, current_schema()) || :name)"
        return bool(self.fetch(f"SELECT {function}({key})", **draft._asdict())[0][0])

    def _drafts_in(self, schema: str | None) -> list[str]:
        pattern = f"^{DRAFT_PREFIX}[0-9a-f]{{16}}$"
        return [name for (name,) in self.fetch(catalog.OWN_TABLES, schema=schema, pattern=pattern)]
