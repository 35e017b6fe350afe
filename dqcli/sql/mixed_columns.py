"""Finds the columns that hold mostly numbers or times, though their table does not enforce it."""

from collections.abc import Callable, Collection
from functools import cache, partial
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, Mixed
from dqcli.sql.elements import Expr, flag, raw_sql, sql_string
from dqcli.sql.relation import Relation

Resemblances = Callable[[Expr], tuple[Expr, Expr]]

# SQLite nests expressions only 1,000 deep.
_MOST_TERMS = 500
# The cells by which a column is judged in a database that enforces its types.
_SAMPLE = 1000
_CODE = "[A-Za-z0-9_./-]*([A-Za-z][_./-]?[0-9]|[0-9][_./-]?[A-Za-z])[A-Za-z0-9_./ -]*"
# These stand for a missing value of any kind, and so say nothing about their column's.
PLACEHOLDERS = ("", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "unknown")


class CellCounts(NamedTuple):
    """A text column's cells by what they look like. `padded` are numbers with leading zeros."""

    times: int
    numbers: int
    padded: int
    placeholders: int
    codes: int
    words: int

    def mixed(self, *, is_sampled: bool) -> Mixed:
        """Return what the column holds: the kind of at least half its cells, placeholders aside."""
        numbers, others = self.numbers + self.padded, self.codes + self.words
        most, rest = max(self.times, numbers), min(self.times, numbers) + others
        if most and most >= rest:
            kind = Kind.DECIMAL if numbers > self.times else Kind.TIMESTAMP
            is_padded = kind.is_number and bool(self.padded)
            return Mixed(kind, bool(rest or self.placeholders), is_padded, is_sampled=is_sampled)
        if self.codes > self.words:
            return Mixed(Kind.TEXT, has_strays=False)
        return Mixed(Kind.TEXT, bool(most) or self.placeholders > others, is_sampled=is_sampled)


def is_placeholder(text: Expr) -> Expr:
    return sa.func.lower(text).in_(list(map(sql_string, PLACEHOLDERS)))


def with_mixed_columns(
    relation: Relation, in_sql: Collection[str] = (), *, samples: bool = False
) -> Relation:
    """Let each column of a whole table find out what it holds, once and only if SQL asks.

    `in_sql` names the columns that will be asked about, so that one look can clear them all.
    With `samples`, a text column is judged by its first cells.
    """

    @cache
    def any_has_text() -> bool:
        return _has_text(relation, [n for n in in_sql if _is_untyped(relation, relation.column(n))])

    def mixed(column: Column) -> Mixed | None:
        kind, name = column.inferred_kind(), column.name
        if column.is_untyped_text and (kind is not Kind.TEXT or column.is_declared()):
            return _of_known_kind(relation, column)
        if _is_untyped(relation, column):
            if not ((name not in in_sql or any_has_text()) and _has_text(relation, [name])):
                return None
            return Mixed(Kind.DECIMAL) if kind.is_number else surveyed(relation, column)
        return (
            surveyed(relation, column, samples=samples) if column.type.kind is Kind.TEXT else None
        )

    for column in relation.columns.values():
        column.mixed = cache(partial(mixed, column))
    return relation


def _of_known_kind(relation: Relation, column: Column) -> Mixed | None:
    """Return what a file's column holds if it has only one kind, or a declared one."""
    kind = column.inferred_kind()
    if not (kind.is_number or kind.is_time):
        return Mixed(kind, has_strays=False, is_declared=True) if kind is Kind.TEXT else None
    if column.is_declared():
        values = relation.read(relation.inferred_field(column.name))
        if _has(relation, values.value.is_(None) & relation.cell(column.name).is_not(None)):
            return Mixed(kind, is_padded=column.is_padded(), is_declared=True)
    return Mixed(kind, has_strays=False, is_padded=True) if column.is_padded() else None


def surveyed(
    relation: Relation, column: Column, looks: Resemblances | None = None, *, samples: bool = False
) -> Mixed | None:
    """Return what a column of text holds. `looks` tells times and numbers in other notations."""
    cell, dialect = relation.cell(column.name), relation.dialect
    if dialect.is_loosely_typed:
        # Two quick looks settle most of SQLite's columns. It compares times as text in any case.
        if not _has(relation, ~dialect.looks_like_time_or_number(cell)[0]):
            return None
        samples = not _has(relation, sa.func.glob(sql_string("[0-9 +.-]*"), cell) == raw_sql(1))
    text = dialect.by_code_point(dialect.trim(dialect.cast_text(cell)))
    is_time, is_number = (looks or column.looks_like_time_or_number)(
        text
    ) or dialect.looks_like_time_or_number(text)
    is_fraction = text.like(sql_string("0.%")) | text.like(sql_string("0,%"))
    is_padded = text.like(sql_string("0_%")) & ~is_fraction
    sort = sa.case(
        (is_time, sql_string("times")),
        (is_number, sa.case((is_padded, sql_string("padded")), else_=sql_string("numbers"))),
        (is_placeholder(text), sql_string("placeholders")),
        (dialect.matches(text, _CODE), sql_string("codes")),
        else_=sql_string("words"),
    )
    sorts = relation.select(sort.label("dq_sort")).where(cell.is_not(None))
    # With a limit, SQLite looks at each cell once, and not once for each sum.
    found = sorts.limit(raw_sql(_SAMPLE if samples else 2**62 - 1)).subquery("dq_sorts").c.dq_sort
    sums = (sa.func.sum(flag(found == sql_string(each))) for each in CellCounts._fields)
    (row,) = relation.fetch(sa.select(*sums))
    counts = CellCounts(*(int(count or 0) for count in row))
    return counts.mixed(
        is_sampled=samples and sum(counts) == _SAMPLE and not dialect.is_loosely_typed
    )


def _is_untyped(relation: Relation, column: Column) -> bool:
    """Whether it is one of SQLite's columns that hold numbers, and accept text too."""
    kind = column.type.kind
    return relation.dialect.is_loosely_typed and (kind.is_number or kind is Kind.OTHER)


def _has_text(relation: Relation, names: Collection[str]) -> bool:
    """In SQLite, text sorts after all numbers, so an index can find it."""
    tests = [relation.cell(name) >= sql_string("") for name in sorted(names)]
    starts = range(0, len(tests), _MOST_TERMS)
    return any(_has(relation, sa.or_(*tests[at : at + _MOST_TERMS])) for at in starts)


def _has(relation: Relation, condition: Expr) -> bool:
    return bool(relation.fetch(relation.select(raw_sql(1)).where(condition).limit(1)))
