"""Counts and checksums a relation's rows by ranges of a watermark, in SQL that an index serves."""

from collections.abc import Sequence
from copy import copy
from datetime import date, datetime, timedelta
from functools import cache, reduce
from operator import add
from typing import Any, NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.execution.statement import numbered
from dqcli.model.cached_property import lazy
from dqcli.model.errors import MeasureError, Unreachable
from dqcli.model.kinds import Kind
from dqcli.model.loads import Span, WatermarkRange, mark_order
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.elements import Expr, SqlTemplate, parameter, raw_sql, sql_string
from dqcli.sql.mixed_columns import with_mixed_columns
from dqcli.sql.relation import Relation

# The key of the rows whose watermark cannot be read.
UNREADABLE = -1
# A prime, and small enough that the hashes of billions of rows add up within 64 bits.
_MODULUS = 2**31 - 1
_HEX_DIGITS = 7


class ChecksumColumns(NamedTuple):
    """The columns in one test's checksums. Of those at the `masked` positions, only NULL counts."""

    names: tuple[str, ...]
    masked: tuple[int, ...] = ()


class RangeCounter:
    """Counts a relation's rows by watermark, with the checksums of all `tested` columns at once.

    Answers are cached. Each method takes the watermarks past `after` and up to `through`, where
    None is no limit.
    """

    def __init__(
        self, relation: Relation, field: Field, tested: Sequence[ChecksumColumns] = ()
    ) -> None:
        self.relation = relation
        self._dialect, self._column = relation.dialect, relation.column(field.column)
        self._cell = relation.cell(field.column)
        self._tested = tested
        self._fetch = cache(self._query_ranges)
        # Cached, so that tests with the same start get one relation and share its scans.
        self.where = cache(self._where)
        self.lowest = cache(self._lowest)
        if field.reading is ReadAs.TIME and self._column.type.kind is Kind.TEXT:
            # To learn whether the text has dates alone would take a scan.
            timed = copy(self._column)
            timed.type = replace(timed.type, declared=Kind.TIMESTAMP)
            relation = relation.derived(relation.select(), [timed])
        values = relation.read(field)
        self.value, self.type = values.value, values.type

    def counts(
        self, after: Any, cuts: tuple[Any, ...], through: Any, columns: ChecksumColumns | None
    ) -> dict[int, WatermarkRange]:
        """Count the rows up to each cut, and those past the last, keyed by position.

        Empty ranges are left out. Without `columns`, the checksums are 0.
        """
        return {int(key): found for key, found in self._ranges(after, cuts, through, columns)}

    def recount(
        self, after: Any, ranges: Sequence[WatermarkRange], columns: ChecksumColumns | None
    ) -> dict[int, WatermarkRange]:
        """Like `counts`, with a cut at the top of each of these adjacent ranges."""
        *cuts, through = (each.high for each in ranges)
        return self.counts(after, tuple(cuts), through, columns)

    def by_value(self, after: Any, through: Any, columns: ChecksumColumns) -> list[WatermarkRange]:
        """Return a range for each watermark, in rising order."""
        found = (each for _, each in self._ranges(after, None, through, columns))
        return sorted((r for r in found if r.low is not None), key=lambda r: mark_order(r.low))

    @lazy
    def nulls(self) -> int:
        return self.relation.where(self._cell.is_(None)).size

    def can_seek(self, value: Any) -> bool:
        """Tell whether an index or partitioning could skip the rows below this value."""
        return self._from(value) is not sa.true()

    def selects(self, after: Any, spans: Sequence[Span] = ()) -> Expr:
        """Return a condition for the rows past `after` and those in the spans."""
        return sa.or_(self._past(after), *map(self.within, spans))

    def within(self, span: Span) -> Expr:
        low, high = span
        exactly = self.value.between(self._constant(low), self._constant(high))
        return sa.and_(self._from(low), self._up_to(high), exactly)

    def from_driver(self, value: Any) -> Any:
        return self._dialect.from_driver(value, self.type)

    def _where(self, after: Any, spans: tuple[Span, ...]) -> Relation:
        rows = self.relation.select().where(self.selects(after, spans))
        # Unfenced, a test that groups by an indexed column would walk all of that index.
        is_fenced = after is not None and self._dialect.overestimates_range_scans
        query = self._dialect.with_optimization_fence(rows) if is_fenced else rows
        loaded = self.relation.derived(query)
        if self._dialect.is_loosely_typed:
            # A declared number stays one, so only the loaded rows are searched for stray words.
            numbers = [copy(c) for c in loaded.columns.values() if c.type.kind.is_number]
            loaded.columns |= with_mixed_columns(self.relation.derived(query, numbers)).columns
        return loaded

    def _lowest(self, through: Any) -> Any:
        query = self.relation.select(sa.func.min(self.value)).where(self._up_to(through))
        return self.from_driver(self.relation.fetch(query)[0][0])

    def _past(self, after: Any) -> Expr:
        if after is None:
            return self.value.is_not(None)
        return sa.and_(self._from(after), self.value > self._constant(after))

    def _constant(self, value: Any) -> Expr:
        return self._dialect.constant(value, self.type)

    def _from(self, low: Any) -> Expr:
        """Return an indexable condition that is true at least from this value on."""
        if low is None:
            return sa.true()
        return self._dialect.index_lower_bound(self._cell, self._column.type, low)

    def _up_to(self, high: Any) -> Expr:
        """Return an indexable condition that is true at least up to this value."""
        if not self.can_seek(high):
            return sa.true()
        if not isinstance(high, date):
            cell = self.relation.normalized(self._column.name) if self.type.is_money else self._cell
            return cell <= self._dialect.constant(high, self._column.type)
        if self._column.type.kind is Kind.TEXT:
            # An offset moves a time by less than a day.
            return self._cell < parameter(f"{high + timedelta(days=2):%Y-%m-%d}")
        # The engine's times may be finer than Python's.
        step = timedelta(seconds=1) if isinstance(high, datetime) else timedelta(days=1)
        return ~self._from(high + step)

    def _ranges(
        self,
        after: Any,
        cuts: tuple[Any, ...] | None,
        through: Any,
        columns: ChecksumColumns | None,
    ) -> list[tuple[Any, WatermarkRange]]:
        """Pick one test's checksums out of a query that serves as many tests as a scan may."""
        size = self._dialect.tests_per_scan
        chunk, at = (0, 0) if columns is None else divmod(self._tested.index(columns), size)
        hashed = () if columns is None else tuple(self._tested[chunk * size :][:size])
        return [
            (key, WatermarkRange(low, high, int(rows), int(sums[at]) if sums else 0))
            for key, low, high, rows, *sums in self._fetch(after, cuts, through, hashed)
        ]

    def _query_ranges(
        self,
        after: Any,
        cuts: tuple[Any, ...] | None,
        through: Any,
        hashed: Sequence[ChecksumColumns],
    ) -> list[tuple[Any, ...]]:
        """Run the query that counts the ranges. With no `cuts`, each value is a range."""
        digests = [self._digest(each).label(f"dq_hash_{n}") for n, each in enumerate(hashed)]
        cells = self.relation.select(self.value.label("dq_value"), *digests)
        cells = cells.where(self._cell.is_not(None), self._from(after), self._up_to(through))
        value, *hashes = self._dialect.with_optimization_fence(cells).subquery("dq_cells").c
        key: Expr = value
        if cuts is not None:
            cases = [(value <= self._constant(cut), raw_sql(n)) for n, cut in enumerate(cuts)]
            key = sa.case((value.is_(None), raw_sql(UNREADABLE)), *cases, else_=raw_sql(len(cuts)))
        keyed = sa.select(key.label("dq_range"), value, *hashes)
        if after is not None:
            keyed = keyed.where(value.is_(None) | (value > self._constant(after)))
        if through is not None:
            keyed = keyed.where(value <= self._constant(through))
        key, value, *hashes = keyed.subquery("dq_ranges").c
        totals: list[Expr] = [key, sa.func.min(value), sa.func.max(value), sa.func.count()]
        totals += [sa.func.sum(self._number(each)) for each in hashes]
        query = sa.select(*numbered(totals)).group_by(key)
        return [
            (group, self.from_driver(low), self.from_driver(high), *rest)
            for group, low, high, *rest in self.relation.fetch(query)
        ]

    def _digest(self, columns: ChecksumColumns) -> Expr:
        """Hash a row with the engine's quick hash, or else MD5. With neither, give a constant."""
        dialect, names = self._dialect, dict.fromkeys([self._column.name, *columns.names])
        masked = {columns.names[at] for at in columns.masked}
        texts = (self._presence(name) if name in masked else self._text(name) for name in names)
        text = dialect.concat([sa.func.coalesce(each, sql_string("~")) for each in texts], "|")
        if dialect.syntax.hash:
            return SqlTemplate(dialect.syntax.hash, text)
        try:
            return dialect.md5(text)
        except Unreachable:
            raise
        except MeasureError:
            return sql_string("0" * _HEX_DIGITS)

    def _number(self, digest: Expr) -> Expr:
        """Turn a hash into a number that is small enough to sum."""
        dialect = self._dialect
        if dialect.syntax.hash:
            return digest % raw_sql(_MODULUS)
        # Engines share no function that reads hexadecimal.
        digits = (dialect.substring(digest, raw_sql(n + 1), raw_sql(1)) for n in range(_HEX_DIGITS))
        values = (
            SqlTemplate(dialect.syntax.position, sql_string("123456789abcdef"), d) for d in digits
        )
        number = reduce(add, (value * raw_sql(16**n) for n, value in enumerate(values)))
        return dialect.cast(number, sa.BigInteger())

    def _text(self, name: str) -> Expr:
        """Spell a cell for hashing, the same way when a column of whole numbers becomes floats."""
        dialect, cell = self._dialect, self.relation.cell(name)
        type = self.relation.column(name).type
        if type.kind is Kind.FLOAT:
            ended = dialect.concat([dialect.cast_text(cell), sql_string(";")])
            return dialect.by_code_point(sa.func.replace(ended, sql_string(".0;"), sql_string(";")))
        try:
            return dialect.by_code_point(dialect.text(cell, type))
        except Unreachable:
            raise
        except MeasureError:
            return self._presence(name)

    def _presence(self, name: str) -> Expr:
        return sa.case((self.relation.cell(name).is_not(None), sql_string("?")))
