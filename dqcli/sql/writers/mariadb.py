"""The SQL of MariaDB and MySQL for building tables, and their writer."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.analysis.copy_constraints import broken_constraint, is_on_any, missing_from
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, NativeType, Query, SqlTemplate, raw_sql
from dqcli.sql.writers.generator import EVERY_ROW, MEDIAN, Generator
from dqcli.sql.writers.server import ServerWriter
from dqcli.sql.writers.writer import DRAFT_PREFIX, ExistingObject, TableName, Types

_LOCK = "concat(:name, '.', md5(coalesce(:schema, database())))"
_IN_SCHEMA = "table_schema = coalesce(:schema, database())"
_OF_TABLE = f"{_IN_SCHEMA} AND table_name = :name"
# Lines of SHOW CREATE TABLE.
_INDEX = re.compile(r"^  ((?:\w+ )?KEY .*?),?$", re.MULTILINE)
_CONSTRAINT = re.compile(r"^  CONSTRAINT ([`\"])((?!Built by dq).*?)\1 (\w+ .*?),?$", re.MULTILINE)
_COLUMN_CHECK = re.compile(r"^  [`\"].* (CHECK \((?!json_valid).*\)),?$", re.MULTILINE)


class _Column(NamedTuple):
    """A stored column. `type` includes its collation, and `is_key` means the primary key."""

    name: str
    type: str
    is_required: bool
    is_key: bool
    comment: str


class MariaDBGenerator(Generator):
    max_columns = 1000
    has_full_join = False
    identifier_quote = "`"
    has_filter_clause = False
    has_unrepeatable_reads = True
    allows_bare_columns = True
    aggregates = (
        *Generator.aggregates,
        *("std", "group_concat", "bit_and", "bit_or", "bit_xor", "json_arrayagg", "json_objectagg"),
    )
    session_setup_sql = (
        "SET sql_mode = 'STRICT_ALL_TABLES,PIPES_AS_CONCAT', group_concat_max_len = 1073741824",
        "SET max_sort_length = 262144, sort_buffer_size = "
        "CAST(greatest(@@sort_buffer_size, 33554432) AS UNSIGNED)",
        # Joins by hash, where a key is too long for an index.
        "/*M! SET join_cache_level = 4, join_buffer_size = 134217728, "
        "join_buffer_space_limit = 268435456 */",
    )
    fence = lookup_fence = EVERY_ROW
    # Averages and deviations of exact numbers would keep four decimals.
    function_templates = {
        **dict.fromkeys(("avg", "mean"), "avg(CAST({} AS DOUBLE))"),
        **dict.fromkeys(("stddev", "stddev_samp"), "stddev_samp(CAST({} AS DOUBLE))"),
        **dict.fromkeys(("variance", "var_samp"), "var_samp(CAST({} AS DOUBLE))"),
        "length": "char_length({})",
        # A float's half would go to the even side.
        "round": "round(CAST({} AS DECIMAL(65, 30)))",
    }
    integer_cast = "CAST({} AS SIGNED)"
    days_between = "datediff({}, {})"
    days_later = "adddate({}, {})"
    time_casts = {**Generator.time_casts, Kind.TIMESTAMP: "CAST({} AS DATETIME(6))"}
    interval_advice = "timestampdiff(SECOND, b, a), or a + INTERVAL 1 HOUR"
    emulated_aggregates = {"median": MEDIAN}
    type_names = {
        **Generator.type_names,
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "LONGTEXT CHARACTER SET utf8mb4"),
        Kind.DECIMAL: "DECIMAL(65, 30)",
        Kind.FLOAT: "DOUBLE",
        Kind.TIMESTAMP: "DATETIME(6)",
    }
    # By the protocol's type codes.
    _KINDS = {
        **dict.fromkeys((1, 2, 3, 8, 9, 13), Kind.INTEGER),
        **dict.fromkeys((0, 246), Kind.DECIMAL),
        **dict.fromkeys((4, 5), Kind.FLOAT),
        **dict.fromkeys((7, 12), Kind.TIMESTAMP),
        **dict.fromkeys((10, 14), Kind.DATE),
        **dict.fromkeys((15, 247, 249, 250, 251, 252, 253, 254), Kind.TEXT),
    }

    def type_from_cursor(self, column: Sequence[Any]) -> ColumnType:
        return ColumnType(self._KINDS.get(column[1], Kind.OTHER))

    def full_precision(self, number: Expr) -> Expr:
        """Cast to a plain DOUBLE, as the square of a DOUBLE(7, 2) would have two places."""
        return SqlTemplate("CAST({} AS DOUBLE)", number)

    def lookup_digest(self, text: Expr) -> Expr:
        return sa.func.crc32(text)

    def string(self, text: str) -> str:
        return super().string(text.replace("\\", "\\\\").replace("\0", "\\0"))


class MariaDBWriter(ServerWriter):
    """Writes to MariaDB or MySQL, where DDL commits by itself.

    The mark is the name of a CHECK that always holds, followed by a digest of the columns as dq
    built them. While a draft has the same, the table is refilled rather than replaced.
    """

    is_transactional = False

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        # MySQL cannot read a temporary table twice in one statement, so it gets ordinary ones.
        self._is_mariadb = bool(getattr(connection.dialect, "is_mariadb", False))
        self.temporary_keyword = "TEMPORARY" if self._is_mariadb else ""
        # Those are named after this table's draft, so that one lock covers them all.
        self._run_table = TableName(secrets.token_hex())
        # The shortest wait for a lock, in seconds, that the server allows.
        self._least_wait = 0 if self._is_mariadb else 1
        self._refillable: set[TableName] = set()
        # What is left to do after the renaming: tables to drop, and constraints to name again.
        self._retired: list[TableName] = []
        self._constraint_renames: list[str] = []

    def begin(self) -> None:
        self.run(f"SET time_zone = '+00:00', innodb_lock_wait_timeout = {self._least_wait}")
        self.run(f"SET lock_wait_timeout = {self._least_wait}")
        # Drafts have no indexes, so joins on them must hash.
        self.run("SET join_buffer_size = 67108864 /*M!, join_cache_level = 4 */")

    def end_transaction(self, *, commit: bool) -> None:
        self.run("COMMIT" if commit else "ROLLBACK")

    def clean_up(self) -> None:
        self.end_transaction(commit=False)
        self._temporaries = []
        with self._waiting_for_locks(1):
            for schema in {draft.schema for draft in self._held}:
                self.clear_leftovers(schema)

    def temporary_table(self, name: str) -> TableName:
        if self._is_mariadb:
            return super().temporary_table(name)
        if not self._temporaries:
            self.lock([self._run_table])
        return super().temporary_table(f"{self._run_table.draft.name}_{len(self._temporaries)}")

    def existing_object(self, place: TableName) -> ExistingObject | None:
        found = self._find_object(
            f"""SELECT if(table_type = 'VIEW', 'VIEW', 'TABLE'),
                (SELECT view_definition FROM information_schema.views WHERE {_OF_TABLE})
            FROM information_schema.tables WHERE {_OF_TABLE}""",
            place,
        )
        is_table = found and found.kind == "TABLE"
        return ExistingObject("TABLE", self._create_statement(place)) if is_table else found

    def create(self, place: TableName, columns: Types, *, is_temporary: bool = False) -> None:
        # The plain types would drop a time's fraction, and refuse text past 64 kB.
        wider: dict[type, NativeType] = {sa.DateTime: NativeType("DATETIME(6)")}
        wider |= {} if is_temporary else {sa.Text: NativeType("LONGTEXT")}
        columns = {column: wider.get(type(given), given) for column, given in columns.items()}
        super().create(place, columns, is_temporary=is_temporary)
        self.run(f"ALTER TABLE {self.sql_name(place)} CONVERT TO CHARACTER SET utf8mb4")

    def row_numbers(self) -> Expr:
        """Count in a variable, since a window function would shuffle the rows."""
        self.run("SET @dq_row = -1")
        return raw_sql("CAST((@dq_row := @dq_row + 1) AS SIGNED)")

    def index(self, place: TableName, columns: Sequence[str]) -> None:
        """Index each column, as UPDATE never joins by hash. Long text needs a prefix index."""
        long = {c.name for c in self._columns(place) if re.match(r"\w*(text|blob)", c.type)}
        indexes = ", ".join(f"ADD INDEX ({self.quote(c)}{'(191)' * (c in long)})" for c in columns)
        self.run(f"ALTER TABLE {self.sql_name(place)} {indexes}")

    def update(
        self, place: TableName, source: TableName, values: Mapping[str, Expr], on: Expr
    ) -> None:
        settings = ", ".join(f"T.{self.quote(c)} = {self._compile(v)}" for c, v in values.items())
        tables = f"{self.sql_name(place)} AS T, {self.sql_name(source)} AS S"
        self.run(f"UPDATE {tables} SET {settings} WHERE {self._compile(on)}")

    def prepare_swap(self, place: TableName) -> None:
        """Note whether the table can be refilled, or else ready the draft to take its name."""
        old = self.existing_object(place)
        definition = (old.label or "") if old and old.kind == "TABLE" else ""
        is_alike = self._mark_of(place) in definition and "ENGINE=InnoDB" in definition
        if is_alike and self.columns(place) == self.columns(place.draft):
            self._refillable.add(place)
        else:
            self._refillable.discard(place)
            self._inherit(place, definition)

    def swap(self, tables: Sequence[TableName], views: Mapping[TableName, Query]) -> None:
        """Refill tables in one transaction, and then rename all other drafts in one statement."""
        for place, query in views.items():
            self.drop(place.draft)
            self._create_view(place.draft, query)
        renamed = [place for place in (*tables, *views) if place not in self._refillable]
        existing = list(filter(self.existing_object, renamed))
        refilled = self._refillable.intersection(tables)
        retire = [(place, place.retired) for place in existing]
        waits = len(existing) == 1
        if refilled:
            # The renaming will commit the refills, so first see that nothing blocks it.
            self._rename([*retire, *((new, old) for old, new in retire)], waits=waits)
        for place in refilled:
            self._refill(place)
        self._rename([*retire, *((place.draft, place) for place in renamed)], waits=waits)
        self._retired += [place.retired for place in existing]
        # Each stays listed until it is done, as the swap is called again if it meets a lock.
        while self._retired:
            self.drop(self._retired[-1])
            self._retired.pop()
        while self._constraint_renames:
            self._run_without_foreign_keys(self._constraint_renames[-1])
            self._constraint_renames.pop()

    def _rename(self, moves: Sequence[tuple[TableName, TableName]], *, waits: bool) -> None:
        """Rename tables at once. Locks are taken one by one, so it should queue for only one."""
        if pairs := [f"{self.sql_name(old)} TO {self.sql_name(new)}" for old, new in moves]:
            with self._waiting_for_locks(int(waits)):
                self.run(f"RENAME TABLE {', '.join(pairs)}")

    def _refill(self, place: TableName) -> None:
        """Replace a table's rows. No reader is blocked, and old snapshots keep the old rows."""
        table = self.sql_name(place)
        self._run_without_foreign_keys(f"DELETE FROM {table}")  # So that no delete cascades.
        self._run_constrained(f"INSERT INTO {table} SELECT * FROM {self.sql_name(place.draft)}")
        for (constraint, child), pairs in self._references_to(place).items():
            present = " AND ".join(f"c.{own} IS NOT NULL" for own, _ in pairs)
            equal = " AND ".join(f"c.{own} = p.{its}" for own, its in pairs)
            orphans = f"SELECT 1 FROM {self.sql_name(child)} c WHERE {present} AND NOT EXISTS "
            orphans += f"(SELECT 1 FROM {table} p WHERE {equal}) LIMIT 1"
            if self.run(orphans).all():
                raise broken_constraint(f"rows of '{child}' would lose their key in '{constraint}'")

    def _inherit(self, place: TableName, definition: str) -> None:
        """Give a draft the mark, and the indexes, constraints and comments of the old table."""
        triggers = "SELECT 1 FROM information_schema.triggers WHERE event_object_table = :name "
        triggers += "AND event_object_schema = coalesce(:schema, database())"
        if definition and (self._references_to(place) or self.fetch(triggers, **place._asdict())):
            raise MeasureError(
                "Its columns change, and it has triggers or another table's foreign key, which "
                "cannot move to a new table. Drop those, run again, and add them back."
            )
        new, old = self._columns(place.draft), self._columns(place) if definition else []
        gone = missing_from((column.name for column in new), (column.name for column in old))
        added = [*_INDEX.findall(definition), *_COLUMN_CHECK.findall(definition)]
        added, renames = [sql for sql in added if not is_on_any(sql, gone)], []
        for _, name, sql in _CONSTRAINT.findall(definition):
            if not is_on_any(sql, gone):
                # Its own name is taken in the schema for as long as the old table exists.
                interim = f"dq_{secrets.token_hex(8)}"
                added.append(f"CONSTRAINT {interim} {sql}")
                renames.append(
                    f"ALTER TABLE {self.sql_name(place)} DROP CONSTRAINT {interim}, "
                    f"ADD CONSTRAINT `{name}` {sql}"
                )
        mark = f"{self._mark_of(place)} {secrets.token_hex(2)}"
        added.append(f"CONSTRAINT `{mark}` CHECK (1 = 1) /*!80016 NOT ENFORCED */")
        comment = re.search(r"^\).* COMMENT=('(?:[^']|'')*')", definition, re.MULTILINE)
        changes = [
            *self._column_changes(new, old, is_marked=f"{place.mark} " in definition),
            *(f"ADD {sql}" for sql in added),
            f"COMMENT = {comment[1] if comment else repr(place.mark)}",
            # A snapshot taken while the draft was filled sees it empty. Once it is rebuilt, the
            # server tells that reader to try again instead.
            "FORCE",
        ]
        self._run_constrained(f"ALTER TABLE {self.sql_name(place.draft)} {', '.join(changes)}")
        self._constraint_renames += renames

    def _column_changes(
        self, new: Sequence[_Column], old: Sequence[_Column], *, is_marked: bool
    ) -> Iterator[str]:
        """Yield the clauses that give columns their old comments, and only a user's NOT NULL.

        A draft inherits NOT NULL from its inputs, which must not bind the rows of later runs.
        """
        by_name = {column.name: column for column in old}
        for column in new:
            was = by_name.get(column.name)
            is_required = bool(was and was.is_required and (is_marked or was.is_key))
            comment = was.comment if was else ""
            if column.is_required != is_required or comment:
                yield (
                    f"MODIFY {self.quote(column.name)} {column.type} "
                    f"{'NOT NULL' if is_required else 'NULL'} "
                    f"COMMENT {self._compile(sa.literal(comment or column.comment))}"
                )

    def _mark_of(self, place: TableName) -> str:
        columns = [(column.name, column.type) for column in self._columns(place.draft)]
        return f"{place.mark} {sha256(repr(columns).encode()).hexdigest()[:12]}"

    def _columns(self, place: TableName) -> list[_Column]:
        found = self.run(f"SHOW FULL COLUMNS FROM {self.sql_name(place)}").all()
        return [
            _Column(name, f"{type} COLLATE {by}" if by else type, null == "NO", key == "PRI", note)
            for name, type, by, null, key, *_, note in found
        ]

    def _references_to(
        self, place: TableName
    ) -> dict[tuple[str, TableName], list[tuple[str, str]]]:
        """Find the foreign keys to a table, each with the quoted columns on either side."""
        found: dict[tuple[str, TableName], list[tuple[str, str]]] = {}
        for constraint, table, schema, own, its in self.fetch(
            """SELECT constraint_name, table_name, table_schema, column_name, referenced_column_name
            FROM information_schema.key_column_usage WHERE referenced_table_name = :name
            AND referenced_table_schema = coalesce(:schema, database())""",
            **place._asdict(),
        ):
            pair = self.quote(own), self.quote(its)
            found.setdefault((constraint, TableName(table, schema)), []).append(pair)
        return found

    def _create_statement(self, place: TableName) -> str:
        return str(self.run(f"SHOW CREATE TABLE {self.sql_name(place)}").one()[1])

    def _run_without_foreign_keys(self, sql: str) -> None:
        self.run("SET foreign_key_checks = 0")
        try:
            self.run(sql)
        finally:
            self.run("SET foreign_key_checks = 1")

    @contextmanager
    def _waiting_for_locks(self, seconds: int) -> Iterator[None]:
        self.run(f"SET lock_wait_timeout = {max(seconds, self._least_wait)}")
        try:
            yield
        finally:
            self.run(f"SET lock_wait_timeout = {self._least_wait}")

    def _try_lock(self, draft: TableName) -> bool:
        return bool(self.fetch(f"SELECT get_lock({_LOCK}, 0)", **draft._asdict())[0][0])

    def _unlock(self, draft: TableName) -> None:
        self.fetch(f"SELECT release_lock({_LOCK})", **draft._asdict())

    def _drafts_in(self, schema: str | None) -> list[str]:
        found = self.fetch(
            f"""SELECT table_name FROM information_schema.tables
            WHERE {_IN_SCHEMA} AND table_name REGEXP :draft""",
            schema=schema,
            draft=f"^{DRAFT_PREFIX}[0-9a-f]{{16}}(_old|_[0-9]+)?$",
        )
        return [name for (name,) in found]
