"""Finds the columns that hold mostly numbers or times, though their table does not enforce it."""

from functools import cache, partial

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, Mixed
from dqcli.sql.elements import Expr, flag, quoted, verbatim
from dqcli.sql.relation import Relation

# These stand for a missing value of any kind, and so say nothing about their column's.
PLACEHOLDERS = ("", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "unknown")


def with_mixed_columns(relation: Relation) -> Relation:
    """Let each column of a whole table find out what it holds, once and only if SQL asks."""
    for column in relation.columns.values():
        column.mixed = cache(partial(_mixed, relation, column))
    return relation


def _mixed(relation: Relation, column: Column) -> Mixed | None:
    kind, cell = column.natural_kind(), relation.cell(column.name)
    if column.is_loose_text and (kind is not Kind.TEXT or column.is_declared()):
        return _of_known_kind(relation, column)
    if kind.is_number or kind is Kind.OTHER:
        # In SQLite, text sorts after all numbers, so an index can find it.
        if not (relation.dialect.is_loosely_typed and _has(relation, cell >= quoted(""))):
            return None
        return Mixed(Kind.DECIMAL) if kind.is_number else _surveyed(relation, column)
    return _surveyed(relation, column) if column.type.kind is Kind.TEXT else None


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


def _surveyed(relation: Relation, column: Column) -> Mixed | None:
    """Its kind is that of at least half its cells, placeholders aside."""
    cell = relation.cell(column.name)
    text = relation.dialect.trimmed(relation.dialect.cast_text(cell))
    is_time, is_number = column.resemblances(text) or relation.dialect.resemblances(text)
    is_padded = (
        text.like(quoted("0_%")) & text.not_like(quoted("0.%")) & text.not_like(quoted("0,%"))
    )
    sort = sa.case(
        (is_time, quoted("time")),
        (is_number, sa.case((is_padded, quoted("padded")), else_=quoted("number"))),
        (sa.func.lower(text).in_(list(map(quoted, PLACEHOLDERS))), quoted("placeholder")),
        else_=quoted("word"),
    )
    sorts = relation.select(sort.label("dq_sort")).where(cell.is_not(None))
    found = relation.dialect.fenced(sorts).subquery("dq_sorts").c.dq_sort
    names = ("time", "number", "padded", "placeholder", "word")
    (row,) = relation.fetch(sa.select(*(sa.func.sum(flag(found == quoted(n))) for n in names)))
    times, plain, padded, placeholders, words = (count or 0 for count in row)
    numbers = plain + padded
    most, rest = max(times, numbers), min(times, numbers) + words
    if not most or most < rest:
        return Mixed(Kind.TEXT)
    has_strays = bool(rest or placeholders)
    if numbers > times:
        return Mixed(Kind.DECIMAL, has_strays, is_padded=bool(padded))
    # SQLite compares times as text in any case.
    is_tidy = relation.dialect.is_loosely_typed and not has_strays
    return None if is_tidy else Mixed(Kind.TIMESTAMP, has_strays)


def _has(relation: Relation, condition: Expr) -> bool:
    return bool(relation.fetch(relation.select(verbatim(1)).where(condition).limit(1)))
