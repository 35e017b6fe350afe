"""Counts of offending rows. One predicate gives the count, the examples and the rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from dqcli.aggregates.base import Aggregate, FrequencyListing, QueryResult
from dqcli.aggregates.scan_query import SECOND_WINDOW, ScanQuery
from dqcli.arrays.base import COMPARISONS, Array, Comparison
from dqcli.model.states import Count
from dqcli.sql.columns import Field, TableSchema
from dqcli.sql.elements import NEVER, Expr, Query, flag, raw_sql
from dqcli.sql.lexer import mentioned_columns
from dqcli.sql.relation import Relation
from dqcli.sql.user_sql import user_condition, user_query

EXAMPLES = 5


class RowCount(Aggregate, frozen=True):
    has_array_form = True

    def reads(self) -> tuple[Field, ...] | None:
        return ()

    def select(self, rows: ScanQuery) -> list[Expr]:
        return [rows.count()]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Count:
        return Count(int(answer.columns[0] or 0))

    def array_state(self, values: Array) -> Count:
        return Count(values.rows)


class Tally(RowCount, frozen=True):
    """A count of the rows for which `offends` is true."""

    fields: tuple[Field, ...]

    has_array_form = False

    def reads(self) -> tuple[Field, ...] | None:
        return self.fields

    def offends(self, rows: ScanQuery) -> Expr:
        raise NotImplementedError

    def example_fields(self, relation: TableSchema) -> list[Field]:
        """Return the fields whose values show what is wrong with an offending row."""
        return [relation.field(field.column) for field in self.fields]

    def select(self, rows: ScanQuery) -> list[Expr]:
        return [rows.count(self.offends(rows))]

    def array_offenders(self, values: Array) -> Array:
        """Return the offending values. This is the array form of `offends`."""
        raise NotImplementedError

    def array_state(self, values: Array) -> Count:
        return Count(len(self.array_offenders(values)))

    def _values(self, rows: ScanQuery) -> list[Expr]:
        return [rows.value(field) for field in self.fields]


class Nulls(Tally, frozen=True):
    """Rows in which all the fields, or any of them, are NULL."""

    in_all: bool = True

    has_array_form = True
    compares = None

    def offends(self, rows: ScanQuery) -> Expr:
        return (sa.and_ if self.in_all else sa.or_)(*map(rows.is_null, self.fields))

    def example_fields(self, relation: TableSchema) -> list[Field]:
        return []

    def array_state(self, values: Array) -> Count:
        return Count(values.nulls)


class Unreadable(Tally, frozen=True):
    """Cells that are not NULL, and not the finite number or the time that they should be."""

    has_array_form = True

    def offends(self, rows: ScanQuery) -> Expr:
        (field,) = self.fields
        return rows.value(field).is_(None) & ~rows.is_null(field)

    def array_state(self, values: Array) -> Count:
        return Count(values.rows - values.nulls - len(values))

    def array_offenders(self, values: Array) -> Array:
        return values.unreadable()


class OutOfBounds(Tally, frozen=True):
    """Values, or lengths of text, on the wrong side of a limit. None is no limit."""

    comparison: Comparison
    limit: Any
    of_length: bool = False

    has_array_form = True

    def offends(self, rows: ScanQuery) -> Expr:
        (field,) = self.fields
        if self.limit is None:
            return NEVER
        value, limit = rows.value(field), rows.constant(field, self.limit)
        if self.of_length:
            value = rows.dialect.length(value)
        beyond: Expr = COMPARISONS[self.comparison](value, limit)
        return beyond

    def array_state(self, values: Array) -> Count:
        compared = values.lengths() if self.of_length else values
        return Count(0 if self.limit is None else compared.count(self.comparison, self.limit))

    def array_offenders(self, values: Array) -> Array:
        compared = values.lengths() if self.of_length else values
        return compared.beyond(self.comparison, self.limit)


class NotInList(Tally, frozen=True):
    """Values that are not among those `allowed`."""

    allowed: tuple[str, ...]

    has_array_form = True

    def offends(self, rows: ScanQuery) -> Expr:
        (value,) = self._values(rows)
        is_listed = rows.dialect.in_list(value, self.allowed)
        # To Oracle an empty text is NULL, with which NOT IN is never true.
        return value.is_not(None) & (flag(is_listed) == raw_sql(0))

    def array_offenders(self, values: Array) -> Array:
        return values.unlisted(self.allowed)


class Mismatches(Tally, frozen=True):
    """Texts that do not match a regular expression."""

    pattern: str

    has_array_form = True

    def offends(self, rows: ScanQuery) -> Expr:
        (value,) = self._values(rows)
        return ~rows.dialect.matches(value, self.pattern)

    def array_offenders(self, values: Array) -> Array:
        return values.mismatching(self.pattern)


class Violations(Tally, frozen=True):
    """Rows for which a SQL condition is false."""

    condition: str

    def reads(self) -> None:
        return None

    def query(self, relation: Relation) -> Query:
        """Return a query that evaluates the condition on each row."""
        return relation.select(flag(user_condition(relation, self.condition, is_rule=True).holds))

    def offends(self, rows: ScanQuery) -> Expr:
        def broken() -> Expr:
            return flag(~user_condition(rows.relation, self.condition, is_rule=True).holds)

        return rows.computed(self, broken) == raw_sql(1)

    def example_fields(self, relation: TableSchema) -> list[Field]:
        return _named_in(self.condition, relation)


class Unjudged(Tally, frozen=True):
    """Rows that a SQL condition or query cannot judge, since a word stands where a value should."""

    sql: str
    is_query: bool = False
    is_filter: bool = False

    def reads(self) -> None:
        return None

    def predicate(self, relation: Relation) -> Expr | None:
        """Return the condition for such rows, or None if the relation can have none."""
        if self.is_query:
            return user_query(relation, self.sql).unjudged
        return user_condition(relation, self.sql, is_rule=not self.is_filter).unjudged

    def offends(self, rows: ScanQuery) -> Expr:
        if (unjudged := self.predicate(rows.relation)) is None:
            return NEVER
        return rows.computed(self, lambda: flag(unjudged)) == raw_sql(1)

    def example_fields(self, relation: TableSchema) -> list[Field]:
        return _named_in(self.sql, relation)


def _named_in(sql: str, relation: TableSchema) -> list[Field]:
    return [relation.field(name) for name in mentioned_columns(sql, relation.columns)[:4]]


class Orphans(Tally, frozen=True):
    """Rows whose key has no NULL part, and is absent from the parent."""

    parent: Relation
    parent_fields: tuple[Field, ...]

    def reads(self) -> None:
        return None

    def comparisons(self, relation: Relation) -> list[tuple[Relation, Field, bool]]:
        sides = ((relation, self.fields), (self.parent, self.parent_fields))
        return [(side, field, False) for side, fields in sides for field in fields]

    def offends(self, rows: ScanQuery) -> Expr:
        has_match = rows.computed(self, lambda: flag(self._matches(rows)))
        return sa.and_(has_match == raw_sql(0), *(~rows.is_null(field) for field in self.fields))

    def _matches(self, rows: ScanQuery) -> Expr:
        if len(self.fields) == 1 and rows.dialect.has_hash_semi_join:
            known = self.parent.select(self.parent.read(self.parent_fields[0]).value)
            return rows.relation.read(self.fields[0]).value.in_(known.correlate(None))
        # Where a row has no match, ClickHouse gives 0 and the others NULL.
        return self._join(rows) == raw_sql(1)

    def _join(self, rows: ScanQuery) -> Expr:
        """Join the parent's keys, since most engines would run a subquery once for each row."""
        prefix = f"dq_parent_{rows.joins}"
        keys = [
            self.parent.read(field).value.label(f"{prefix}_{number}")
            for number, field in enumerate(self.parent_fields)
        ]
        has_row = raw_sql(1).label(f"{prefix}_has")
        known = self.parent.select(has_row, *keys).distinct().subquery(prefix)
        pairs = zip(self.fields, list(known.c)[1:], strict=True)
        rows.join(known, sa.and_(*(rows.relation.read(own).value == key for own, key in pairs)))
        return known.c[0]


class DuplicateCount(NamedTuple):
    surplus: int
    examples: list[Any]

    @classmethod
    def of(cls, surplus: int, keys: Sequence[tuple[Any, ...]]) -> "DuplicateCount":
        return cls(surplus, [key if len(key) > 1 else key[0] for key in keys[:EXAMPLES]])


class Duplicates(Tally, frozen=True):
    """Rows beyond a key's first. All rows of a repeated key offend, as any may be the original."""

    needs_groups = True
    has_array_form = True

    def listing(self) -> FrequencyListing:
        return FrequencyListing(EXAMPLES, at_least=2)

    def offends(self, rows: ScanQuery) -> Expr:
        return (rows.frequency(self.fields) > raw_sql(1)) & ~Nulls(self.fields).offends(rows)

    def select(self, rows: ScanQuery) -> list[Expr]:
        offends, surplus = self.offends(rows), rows.frequency(self.fields) - raw_sql(1)
        return [sa.func.sum(sa.case((offends, surplus)))]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Any:
        keys = [key for key, count in answer.commonest if count > 1]
        return DuplicateCount.of(int(answer.columns[0] or 0), keys)

    def array_state(self, values: Array) -> Any:
        candidates = values.duplicate_candidates()
        surplus = len(candidates) - candidates.distinct()
        commonest = candidates.commonest(EXAMPLES) if surplus else []
        return DuplicateCount(surplus, [value for value, count in commonest if count > 1])


class Repeating(Duplicates, frozen=True):
    """All the rows of repeated keys, the first of each among them."""

    def select(self, rows: ScanQuery) -> list[Expr]:
        return [rows.count(self.offends(rows))]

    def state(self, answer: QueryResult, rows: ScanQuery) -> Any:
        return int(answer.columns[0] or 0)

    def array_state(self, values: Array) -> Any:
        counts = values.duplicate_candidates().counts()
        return int(counts[counts > 1].sum())


class Conflicts(Tally, frozen=True):
    """Rows whose last field differs from the commonest value for the key that the others make."""

    needs_groups = True

    def offends(self, rows: ScanQuery) -> Expr:
        *key, value = self._values(rows)
        order = [rows.frequency(self.fields).desc(), value]
        window = rows.over(
            sa.func.first_value(value),
            [*key, flag(value.is_(None))],
            order_by=order,
            rows=(None, 0),
        )
        commonest = rows.computed(self, lambda: window, SECOND_WINDOW)
        return sa.and_(value != commonest, *(part.is_not(None) for part in key))

    def state(self, answer: QueryResult, rows: ScanQuery) -> Any:
        # No Count, because the conflicts of two batches do not add up.
        return super().state(answer, rows).rows
