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
from dqcli.sql.writers.generator import Generator
from dqcli.sql.writers.server import ServerWriter
from dqcli.sql.writers.writer import DRAFT_PREFIX, ExistingObject, TableName

# Long enough for short queries to finish, and still far below deadlock_timeout.
_SWAP_WAIT_MS = 200
# With the usual 4 MB, some ten thousand groups already spill to disk.
_WORK_MEM = (
    "SELECT set_config('work_mem', '128MB', true) "
    "WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('128MB')"
)


class PostgreSQLGenerator(Generator):
    analyze_sql = ("ANALYZE {}",)
    fence = "OFFSET 0"
    function_templates = {
        **Generator.function_templates,
        "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
        "round": "round(CAST({} AS NUMERIC))",
        # By code point, only ASCII has a case.
        **{name: name + '(({}) COLLATE "default")' for name in ("upper", "lower", "initcap")},
    }
    _ORDERING = frozenset(
        ("<", "<=", ">", ">=", "between", "min", "max", "least", "greatest", "order by")
    )
    # By type OID.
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


class PostgreSQLWriter(ServerWriter):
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

    def clean_up(self) -> None:
        self.end_transaction(commit=False)
        tables = [*(TableName(table.name, "pg_temp") for table in self._temporaries), *self._held]
        if tables:
            self.run(f"DROP TABLE IF EXISTS {', '.join(map(self.sql_name, tables))}")
            self.end_transaction(commit=True)
        for draft in self._held:
            self._unlock(draft)
        self.connection.commit()

    def existing_object(self, place: TableName) -> ExistingObject | None:
        if len(place.name.encode()) > 63:
            raise MeasureError(
                f"The name '{place.name}' is over PostgreSQL's 63 bytes. Shorten it."
            )
        return self._find_object(
            """SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, CASE relkind
                WHEN 'v' THEN pg_get_viewdef(oid) ELSE concat(obj_description(oid, 'pg_class'),
                obj_description(reltype, 'pg_type')) END
            FROM pg_class WHERE relname = :name AND relnamespace =
                to_regnamespace(quote_ident(coalesce(:schema, current_schema())))""",
            place,
        )

    def insert(self, place: TableName, rows: Any) -> None:
        if self.connection.dialect.driver != "psycopg":
            return super().insert(place, rows)
        driver: Any = self.connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {self.sql_name(place)} FROM STDIN") as copy:
            for batch in self._batches(rows):
                for row in batch:
                    copy.write_row(row)
        return None

    def prepare_swap(self, place: TableName) -> None:
        """Freeze a draft that must take the table's name while some snapshot cannot see its rows.

        That snapshot would find the table empty. Frozen rows are visible to all, but only COPY
        writes them, so they pass through a temporary file.
        """
        if self._ask(catalog.CAN_REFILL, place):
            return
        has_older_snapshots = self._ask(catalog.HAS_OLDER_SNAPSHOTS, place)
        if not has_older_snapshots or self.connection.dialect.driver != "psycopg":
            return
        driver: Any = self.connection.connection.driver_connection
        draft = self.sql_name(place.draft)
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
        refilled = list(filter(self._should_refill, tables))
        replaced = [place for place in (*tables, *views) if place not in refilled]
        # All locks are taken before any slow work. Renaming locks a view without its tables.
        self.run(f"SET LOCAL lock_timeout = {_SWAP_WAIT_MS}")
        for place in refilled:
            self.run(f"LOCK TABLE {self.sql_name(place)} IN ROW EXCLUSIVE MODE")
        for place in filter(self.existing_object, replaced):
            self.rename(place, place.retired)
            self.rename(place.retired, place)
        self.run(f"SET LOCAL lock_timeout = {NO_WAIT_MS}")
        for place in refilled:
            self._refill(place)
        for place in replaced:
            self._replace(place, views.get(place))

    def _mark(self, place: TableName) -> None:
        self.run(f"COMMENT ON TYPE {self.sql_name(place)} IS '{place.mark}'")

    def _should_refill(self, place: TableName) -> bool:
        return self._ask(catalog.CAN_REFILL, place) and (
            self._ask(catalog.HAS_USERS, place) or self._ask(catalog.HAS_OLDER_SNAPSHOTS, place)
        )

    def _refill(self, place: TableName) -> None:
        """Replace a table's rows. Readers go on undisturbed, and old snapshots keep the old rows.

        It is one statement, at whose end other tables' foreign keys find their parents again.
        """
        table, draft = self.sql_name(place), self.sql_name(place.draft)
        self._run_constrained(
            f"WITH dq_deleted AS (DELETE FROM {table} RETURNING 1) "
            f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT * FROM {draft} "
            "WHERE (SELECT count(*) FROM dq_deleted) >= 0"
        )
        self.drop(place.draft)
        self._mark(place)

    def _replace(self, place: TableName, view: Query | None) -> None:
        """Replace a table by its draft or a view, and keep its indexes, grants and so on."""
        table, old = self.sql_name(place), self.existing_object(place)
        if self._ask(catalog.HAS_ROW_SECURITY, place):
            raise MeasureError(
                f"'{place}' has row security, which a new table would lack. Choose another output."
            )
        if old and old.kind == "TABLE" and view is None:
            # This takes along their indexes and constraints, and fails if a view needs them.
            for column in set(self.columns(place)) - set(self.columns(place.draft)):
                self.run(f"ALTER TABLE {table} DROP COLUMN {self.quote(column)}")
        additions = self.fetch(catalog.ADDITIONS, table=table) if old else []
        dependents = [sql for (sql,) in self.fetch(catalog.DEPENDENTS, table=table)]
        if old:
            self.rename(place, place.retired)
        if view is None:
            self.rename(place.draft, place)
            self.run(f"COMMENT ON TABLE {table} IS '{place.mark}'")
            self._mark(place)
        else:
            self._create_view(place, view)
        if old:
            # Default privileges that were revoked from the old one must not come back.
            self._run_constrained(*(sql for (sql,) in self.fetch(catalog.REVOKES, table=table)))
            self._run_constrained(*dependents)
            self.drop(place.retired)
            columns, is_same_kind = self.columns(place), (old.kind == "TABLE") == (view is None)
            for sql, column in additions:
                if column in (None, *columns) and (is_same_kind or sql.startswith("GRANT")):
                    self._run_constrained(sql)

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

    def _ask(self, question: str, place: TableName) -> bool:
        """Ask one of the catalog's yes-or-no questions about a table."""
        table, draft = self.sql_name(place), self.sql_name(place.draft)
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
