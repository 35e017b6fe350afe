"""Finds the columns that hold mostly numbers or times, though their table does not enforce it."""

from collections.abc import Callable, Collection
from functools import cache, partial
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, Mixed
from dqcli.sql.elements import Expr, flag, quoted, verbatim
from dqcli.sql.relation import Relation

Resemblances = Callable[[Expr], tuple[Expr, Expr]]

# SQLite nests expressions only 1,000 deep.
_MOST_TERMS = 500
# These stand for a missing value of any kind, and so say nothing about their column's.
PLACEHOLDERS = ("", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "unknown")


class CellCounts(NamedTuple):
    """A text column's cells by what they look like. `padded` are numbers with leading zeros."""

    times: int
    numbers: int
    padded: int
    placeholders: int
    words: int

    def mixed(self) -> Mixed:
        """The column has the kind of at least half its cells, placeholders aside."""
        numbers = self.numbers + self.padded
        most, rest = max(self.times, numbers), min(self.times, numbers) + self.words
        if not most or most < rest:
            return Mixed(Kind.TEXT)
        has_strays = bool(rest or self.placeholders)
        if numbers > self.times:
            return Mixed(Kind.DECIMAL, has_strays, is_padded=bool(self.padded))
        return Mixed(Kind.TIMESTAMP, has_strays)


def with_mixed_columns(relation: Relation, in_sql: Collection[str] = ()) -> Relation:
    """Let each column of a whole table find out what it holds, once and only if SQL asks.

    `in_sql` names the columns that will be asked about, so that one look can clear them all.
    """

    @cache
    def any_has_text() -> bool:
        return _has_text(relation, [n for n in in_sql if _is_untyped(relation, relation.column(n))])

    def has_text(name: str) -> bool:
        return (name not in in_sql or any_has_text()) and _has_text(relation, [name])

    for column in relation.columns.values():
        column.mixed = cache(partial(_mixed, relation, column, has_text))
    return relation


def _mixed(relation: Relation, column: Column, has_text: Callable[[str], bool]) -> Mixed | None:
    kind = column.natural_kind()
    if column.is_loose_text and (kind is not Kind.TEXT or column.is_declared()):
        return _of_known_kind(relation, column)
    if _is_untyped(relation, column):
        if not has_text(column.name):
            return None
        return Mixed(Kind.DECIMAL) if kind.is_number else surveyed(relation, column)
    return surveyed(relation, column) if column.type.kind is Kind.TEXT else None


def _of_known_kind(relation: Relation, column: Column) -> Mixed | None:
    """A file's column whose cells all have one kind, or whose kind is declared."""
    kind = column.natural_kind()
    if not (kind.is_number or kind.is_time):
        return Mixed(kind) if kind is Kind.TEXT else None
    if column.is_declared():
        values = relation.read(relation.natural(column.name))
        if _has(relation, values.value.is_(None) & relation.cell(column.name).is_not(None)):
            return Mixed(kind, is_padded=column.is_padded(), is_declared=True)
    return Mixed(kind, has_strays=False, is_padded=True) if column.is_padded() else None


def surveyed(relation: Relation, column: Column, looks: Resemblances | None = None) -> Mixed | None:
    """What a column of text holds. `looks` tells the times and numbers in other notations."""
    cell, dialect = relation.cell(column.name), relation.dialect
    if dialect.is_loosely_typed:
        # Two quick looks settle most of SQLite's columns. It compares times as text in any case.
        if not _has(relation, sa.func.glob(quoted("[0-9 +.-]*"), cell) == verbatim(1)):
            return Mixed(Kind.TEXT)
        if not _has(relation, ~dialect.resemblances(cell)[0]):
            return None
    text = dialect.trimmed(dialect.cast_text(cell))
    is_time, is_number = (looks or column.resemblances)(text) or dialect.resemblances(text)
    is_fraction = text.like(quoted("0.%")) | text.like(quoted("0,%"))
    is_padded = text.like(quoted("0_%")) & ~is_fraction
    sort = sa.case(
        (is_time, quoted("times")),
        (is_number, sa.case((is_padded, quoted("padded")), else_=quoted("numbers"))),
        (sa.func.lower(text).in_(list(map(quoted, PLACEHOLDERS))), quoted("placeholders")),
        else_=quoted("words"),
    )
    sorts = relation.select(sort.label("dq_sort")).where(cell.is_not(None))
    # With a limit, SQLite looks at each cell once, and not once for each sum.
    found = sorts.limit(verbatim(2**62 - 1)).subquery("dq_sorts").c.dq_sort
    sums = (sa.func.sum(flag(found == quoted(each))) for each in CellCounts._fields)
    (row,) = relation.fetch(sa.select(*sums))
    return CellCounts(*(count or 0 for count in row)).mixed()


def _is_untyped(relation: Relation, column: Column) -> bool:
    """Whether it is one of SQLite's columns that hold numbers, and accept text too."""
    kind = column.type.kind
    return relation.dialect.is_loosely_typed and (kind.is_number or kind is Kind.OTHER)


def _has_text(relation: Relation, names: Collection[str]) -> bool:
    """In SQLite, text sorts after all numbers, so an index can find it."""
    tests = [relation.cell(name) >= quoted("") for name in sorted(names)]
    starts = range(0, len(tests), _MOST_TERMS)
    return any(_has(relation, sa.or_(*tests[at : at + _MOST_TERMS])) for at in starts)


def _has(relation: Relation, condition: Expr) -> bool:
    return bool(relation.fetch(relation.select(verbatim(1)).where(condition).limit(1)))
