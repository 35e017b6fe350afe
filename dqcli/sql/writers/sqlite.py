"""SQLite's SQL for building tables, and its writer."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from math import isinf
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.analysis.copy_constraints import is_on_any
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, NativeType, sql_string
from dqcli.sql.writers.embedded import EmbeddedWriter
from dqcli.sql.writers.generator import EVERY_ROW, MEDIAN, Generator, plain_time, split_literal
from dqcli.sql.writers.writer import ExistingObject, TableName

_DEVIATION = "{x} - avg({x}) OVER ({group})"
_VARIANCE = "(sum({x} * {x}) / nullif(count({x}) - 1, 0))"


class SQLiteGenerator(Generator):
    max_columns = 2000
    max_name_bytes = 10_000
    has_full_join = False
    identifier_quote = "`"
    allows_bare_columns = True
    aggregates = (
        *Generator.aggregates,
        *("total", "group_concat", "json_group_array", "json_group_object"),
    )
    private_calls = re.compile(r"\b(dq_[a-z_]+|md5)\(")
    fence = lookup_fence = f"{EVERY_ROW} OFFSET 0"
    # SQLAlchemy replaces `floor` by one that fails on NULL.
    function_templates = {
        "mean": "avg({})",
        "greatest": "max({})",
        "least": "min({})",
        "floor": "(-ceil(-({})))",
    }
    remainder = "mod({}, {})"
    days_between = "CAST(julianday({}) - julianday({}) AS INTEGER)"
    days_later = "date({}, ({}) || ' days')"
    time_casts = {Kind.DATE: "date({})", Kind.TIMESTAMP: "datetime({})"}
    interval_advice = "julianday(a) - julianday(b), or datetime(a, '+1 hour')"
    emulated_aggregates = {
        "median": MEDIAN,
        **dict.fromkeys(("variance", "var_samp"), (_DEVIATION, _VARIANCE)),
        **dict.fromkeys(("stddev", "stddev_samp"), (_DEVIATION, f"sqrt{_VARIANCE}")),
    }
    type_names = {
        **Generator.type_names,
        Kind.INTEGER: "INTEGER",
        Kind.FLOAT: "REAL",
        Kind.OTHER: "",
    }
    _KINDS = {
        "integer": Kind.INTEGER,
        "real": Kind.FLOAT,
        "integer,real": Kind.FLOAT,
        "text": Kind.TEXT,
    }

    def type_of(self, kind: Kind) -> ColumnType:
        return ColumnType(Kind.TEXT, declared=kind) if kind.is_time else ColumnType(kind)

    def at_midnight(self, day: Expr) -> Expr:
        return day.concat(sql_string(" 00:00:00"))

    def is_malformed(self, cell: Expr, kind: Kind) -> Expr:
        if not kind.is_time:
            return sa.func.typeof(cell).in_([sql_string("text"), sql_string("blob")])
        # Moving a time turns 30 February into a day in March.
        rewritten = sa.func.date if kind is Kind.DATE else sa.func.datetime
        return cell.is_distinct_from(rewritten(cell, sql_string("+0 days")))

    def cell_types(self, cell: Expr) -> Expr:
        return sa.func.group_concat(sa.distinct(sa.func.typeof(cell)))

    def kind_of_cell_types(self, kinds: Any) -> Kind:
        found = ",".join(sorted(set((kinds or "null").split(",")) - {"null"}))
        return self._KINDS.get(found, Kind.OTHER)

    def float_literal(self, number: float) -> str:
        if isinf(number):
            return repr(number).replace("inf", "9e999")
        return super().float_literal(number)

    def string(self, text: str) -> str:
        return split_literal(super().string(text), "char(0)")

    def time(self, time: date, *, zoned: bool = False) -> str:
        return self.string(plain_time(time))


class SQLiteWriter(EmbeddedWriter):
    """Writes to SQLite. Tables have no comments, so the mark is a trigger that never fires."""

    exact_digits = 15
    # A constraint's own ON CONFLICT could drop rows silently.
    _insert = "INSERT OR ABORT"

    def begin(self) -> None:
        # Otherwise a rename fails on a view whose table was just dropped.
        self.run("PRAGMA legacy_alter_table = ON")

    def existing_object(self, place: TableName) -> ExistingObject | None:
        return self._find_object(
            """SELECT upper(type), CASE type WHEN 'view' THEN sql ELSE (
                SELECT group_concat(name) FROM sqlite_master
                WHERE type = 'trigger' AND tbl_name = found.name) END
            FROM sqlite_master found
            WHERE type IN ('table', 'view') AND name = :name COLLATE NOCASE""",
            place,
        )

    def create_like(self, place: TableName, model: TableName) -> None:
        """Declare the columns one by one, as CREATE TABLE AS would turn DATE into NUM."""
        described = "SELECT name, type FROM pragma_table_xinfo(:name) WHERE hidden <> 1"
        columns = self.fetch(described, name=model.name)
        # Outside a strict table, ANY would turn the text 007 into a number.
        types = {name: NativeType("" if type == "ANY" else type) for name, type in columns}
        self.create(place, types)

    def _mark(self, place: TableName) -> None:
        mark = place.mark
        self.run(f'DROP TRIGGER IF EXISTS "{mark}"')
        event = f"UPDATE OF dq_no_column ON {self.quote(place.name)}"
        self.run(f'CREATE TRIGGER "{mark}" AFTER {event} BEGIN SELECT 1; END')

    def _additions(self, place: TableName, gone: Sequence[str]) -> list[str]:
        found = self.fetch(
            """SELECT type, sql FROM sqlite_master WHERE type IN ('index', 'trigger')
            AND tbl_name = :name COLLATE NOCASE AND sql IS NOT NULL AND name NOT LIKE :mark""",
            name=place.name,
            mark="Built by dq (%",
        )
        return [sql for type, sql in found if type == "trigger" or not is_on_any(sql, gone)]

    def _create_statement(self, place: TableName) -> str:
        sql = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = :name COLLATE NOCASE"
        return str(self.fetch(sql, name=place.name)[0][0])

    def _batches(self, rows: Any) -> Iterable[list[tuple[Any, ...]]]:
        """Send decimals and times as text, which is how SQLite stores them."""
        import pyarrow as pa

        for index, field in enumerate(rows.schema):
            if pa.types.is_decimal(field.type) or pa.types.is_temporal(field.type):
                rows = rows.set_column(index, field.name, rows[index].cast(pa.string()))
        return super()._batches(rows)
