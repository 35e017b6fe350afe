"""Finds the columns that hold mostly numbers or times, though their table does not enforce it."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, Mixed
from dqcli.sql.elements import Expr, flag, raw_sql, sql_string
from dqcli.sql.relation import Relation

# Tests whether a text looks like a time, and whether it looks like a number.
TimeOrNumberTest = Callable[[Expr], tuple[Expr, Expr] | None]

# SQLite nests expressions only 1,000 deep.
_MOST_TERMS = 500
# The cells by which a column is judged in a database that enforces its types.
_SAMPLE = 1000
_CODE = "[A-Za-z0-9_./-]*([A-Za-z][_./-]?[0-9]|[0-9][_./-]?[A-Za-z])[A-Za-z0-9_./ -]*"
# These stand for a missing value of any kind, and so say nothing about their column's.
_PLACEHOLDERS = ("", "-", "--", "?", "n/a", "#n/a", "na", "nan", "none", "null", "tbd", "unknown")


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
    return sa.func.lower(text).in_(list(map(sql_string, _PLACEHOLDERS)))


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
            if (name in in_sql and not any_has_text()) or not _has_text(relation, [name]):
                return None
            return Mixed(Kind.DECIMAL) if kind.is_number else surveyed(relation, column)
        if column.type.kind is not Kind.TEXT:
            return None
        if not relation.dialect.rewrites_user_sql:
            return _surveyed_locally(relation, column)
        return surveyed(relation, column, samples=samples)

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
        if relation.has_rows(values.value.is_(None) & relation.cell(column.name).is_not(None)):
            return Mixed(kind, is_padded=column.is_padded(), is_declared=True)
    return Mixed(kind, has_strays=False, is_padded=True) if column.is_padded() else None


def surveyed(
    relation: Relation,
    column: Column,
    looks_like: TimeOrNumberTest | None = None,
    *,
    samples: bool = False,
) -> Mixed | None:
    """Return what a column of text holds. `looks_like` finds times and numbers in other formats."""
    cell, dialect = relation.cell(column.name), relation.dialect
    if dialect.is_loosely_typed:
        # Two quick looks settle most of SQLite's columns. It compares times as text in any case.
        is_time, _ = dialect.looks_like_time_or_number(cell)
        if not relation.has_rows(~is_time):
            return None
        may_be_number = sa.func.glob(sql_string("[0-9 +.-]*"), cell) == raw_sql(1)
        samples = not relation.has_rows(may_be_number)
    category = _category(relation, column, looks_like or column.looks_like_time_or_number)
    cells = relation.select(category.label("dq_sort")).where(cell.is_not(None))
    # With a limit, SQLite looks at each cell once, and not once for each sum.
    (category,) = cells.limit(raw_sql(_SAMPLE if samples else 2**62 - 1)).subquery("dq_sorts").c
    sums = (sa.func.sum(flag(category == sql_string(each))) for each in CellCounts._fields)
    (row,) = relation.fetch(sa.select(*sums))
    counts = CellCounts(*(int(count or 0) for count in row))
    is_sampled = samples and sum(counts) == _SAMPLE and not dialect.is_loosely_typed
    return counts.mixed(is_sampled=is_sampled)


def _category(relation: Relation, column: Column, looks_like: TimeOrNumberTest) -> Expr:
    """Name the field of `CellCounts` that a cell counts towards."""
    dialect = relation.dialect
    text = dialect.by_code_point(dialect.trim(dialect.cast_text(relation.cell(column.name))))
    is_time, is_number = looks_like(text) or dialect.looks_like_time_or_number(text)
    is_fraction = text.like(sql_string("0.%")) | text.like(sql_string("0,%"))
    is_padded = text.like(sql_string("0_%")) & ~is_fraction
    return sa.case(
        (is_time, sql_string("times")),
        (is_number, sa.case((is_padded, sql_string("padded")), else_=sql_string("numbers"))),
        (is_placeholder(text), sql_string("placeholders")),
        (dialect.matches(text, _CODE), sql_string("codes")),
        else_=sql_string("words"),
    )


def _surveyed_locally(relation: Relation, column: Column) -> Mixed:
    """Return what a column's first cells hold. They are fetched, as the engine may lack regexes."""
    cell = relation.cell(column.name)
    cells = relation.fetch(relation.select(cell).where(cell.is_not(None)).limit(_SAMPLE))
    found = Counter(_category_of(str(text).strip()) for (text,) in cells)
    counts = CellCounts(*(found[each] for each in CellCounts._fields))
    return counts.mixed(is_sampled=len(cells) == _SAMPLE)


def _category_of(text: str) -> str:
    """Return what `_category` does, for a fetched cell."""
    if re.fullmatch(notation.TIME, text):
        return "times"
    if re.fullmatch(notation.NUMBER, text):
        return "padded" if re.match("0[^.]", text) else "numbers"
    if text.lower() in _PLACEHOLDERS:
        return "placeholders"
    return "codes" if re.fullmatch(_CODE, text) else "words"


def _is_untyped(relation: Relation, column: Column) -> bool:
    """Whether it is one of SQLite's columns that hold numbers, and accept text too."""
    kind = column.type.kind
    return relation.dialect.is_loosely_typed and (kind.is_number or kind is Kind.OTHER)


def _has_text(relation: Relation, names: Collection[str]) -> bool:
    """Whether any of SQLite's columns has text. It sorts after numbers, so an index can serve."""
    tests = [relation.cell(name) >= sql_string("") for name in sorted(names)]
    starts = range(0, len(tests), _MOST_TERMS)
    return any(relation.has_rows(sa.or_(*tests[at : at + _MOST_TERMS])) for at in starts)
