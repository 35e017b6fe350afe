"""A relation: rows that can be selected from, and what is known of their columns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from typing import Any

import sqlalchemy as sa

from dqcli.model import notation
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.lazy import lazy
from dqcli.sql.collations import check_collation
from dqcli.sql.columns import Column, ColumnType, Field, Reading, Shape, Values
from dqcli.sql.dialect import Dialect
from dqcli.sql.elements import STAR, Expr, Qualified, Query, flag, name, quoted, verbatim

Fetch = Callable[[Query], Sequence[Sequence[Any]]]

_DOUBLE = ColumnType(Kind.FLOAT)


class Relation(Shape):
    """`rows` goes by the name `alias`. `fetch` runs the small queries that size text numbers."""

    def __init__(
        self,
        dialect: Dialect,
        rows: sa.FromClause,
        alias: str,
        columns: Iterable[Column],
        fetch: Fetch,
    ) -> None:
        super().__init__(columns)
        self.dialect = dialect
        self.rows = rows
        self.alias = alias
        self.fetch = fetch
        # Set where each query on it must sort or hash all the rows of that larger relation.
        self.drawn_from: Relation | None = None
        self._read: dict[Field, Values] = {}

    def cell(self, wanted: str) -> Expr:
        return Qualified(self.alias, self.column(wanted).cell)

    def plain(self, wanted: str) -> Expr:
        """The cell in the ordinary type and collation of its kind."""
        return self.dialect.plain(self.cell(wanted), self.column(wanted).type)

    def select(self, *expressions: Any) -> sa.Select[Any]:
        return sa.select(*(expressions or [STAR])).select_from(self.rows)

    def derived(self, query: sa.Select[Any], columns: Iterable[Column] | None = None) -> "Relation":
        """The rows of a query on this relation, with the same columns unless others are given."""
        columns = self.columns.values() if columns is None else columns
        rows = query.subquery(name(self.alias))
        return Relation(self.dialect, rows, self.alias, columns, self.fetch)

    def where(self, condition: Expr) -> "Relation":
        return self.derived(self.select().where(condition))

    @lazy
    def size(self) -> int:
        ((rows,),) = self.fetch(self.select(sa.func.count().label("dq_n")))
        return int(rows or 0)

    def read(self, field: Field) -> Values:
        if field not in self._read:
            self._read[field] = self._values(self.column(field.column), field.reading)
        return self._read[field]

    def require_code_points(self, field: Field, *, ordered: bool) -> None:
        """Raise MeasureError if the field is text that the engine would not compare exactly."""
        if self.dialect.is_proven or self.dialect.tells_collations:
            return
        if (values := self.read(field)).type.kind is Kind.TEXT:
            check_collation(self, field.column, values.value, ordered=ordered)

    def exposing(self, names: Collection[str]) -> "Relation":
        """The same rows, in which users' SQL finds these columns typed, and NaN as NULL."""
        exposed = {n: self.exposed(self.columns[n]) for n in names}
        if all(
            isinstance(value, Qualified) and value.parts[1] == n for n, value in exposed.items()
        ):
            return self
        _refuse_lookalikes(exposed)
        selected = [value.label(name(label)) for label, value in exposed.items()]
        hidden = [copy(column) for column in self.columns.values()]
        for number, column in enumerate(hidden):
            column.cell = f"dq_cell_{number}"
            selected.append(self.cell(column.name).label(name(column.cell)))
        return self.derived(self.select(*selected), hidden)

    def exposed(self, column: Column) -> Expr:
        """The column as users' SQL finds it."""
        cell = self.cell(column.name)
        if not column.is_loose_text:
            return self.dialect.without_nan(cell, column.type)
        kind = column.natural_kind()
        if kind is Kind.OTHER:
            return sa.null()
        if kind is Kind.BOOLEAN:
            return sa.cast(sa.func.trim(cell), sa.Boolean)
        if kind is Kind.TEXT or (kind.is_number and column.is_padded()):
            return cell
        values = self.read(self.natural(column.name))
        return self.dialect.for_arithmetic(values.value, values.type)

    def _values(self, column: Column, reading: Reading) -> Values:
        if (parsed := column.parsed(self, reading)) is not None:
            return parsed
        dialect, type = self.dialect, column.type
        cell = dialect.without_nan(self.plain(column.name), type)
        if reading is Reading.NUMBER:
            return self._numbers(column, cell)
        if reading is Reading.TIME:
            return self._times(column, cell)
        if reading is Reading.STORED and type.kind not in (Kind.TEXT, Kind.OTHER):
            if type.single_precision:
                return Values(dialect.shortest(cell), _DOUBLE)
            return Values(dialect.in_utc(cell, type), type)
        text = dialect.text(cell, type)
        if reading is Reading.CODE and type.kind is Kind.DECIMAL:
            text = dialect.without_trailing_zeros(text)
        return Values(dialect.by_code_point(text), ColumnType(Kind.TEXT, is_long=type.is_long))

    def _numbers(self, column: Column, cell: Expr) -> Values:
        dialect, type = self.dialect, column.type
        if type.kind is Kind.BOOLEAN:
            value = dialect.truth_number(cell)
            return Values(value, ColumnType(Kind.INTEGER, 1, 0), cell.is_not(None))
        if type.kind.is_time:
            raise MeasureError(
                f"Column '{column.name}' holds dates, not numbers. "
                "Use 'freshness', or 'range' with dates."
            )
        if type.kind.is_number:
            raw = self.plain(column.name)
            value = dialect.finite(raw, type)
            present = None if value is raw else cell.is_not(None)
            if type.single_precision:
                return Values(dialect.shortest(value), _DOUBLE, present)
            return Values(value, type, present)
        text = self._trimmed(column.plain_number(dialect.text(cell, type)))
        type = self._number_type(text)
        return Values(dialect.parse_number(text, type), type, cell.is_not(None))

    def _number_type(self, text: Expr) -> ColumnType:
        dialect = self.dialect
        number: Expr = sa.column("dq_number")
        point, length = dialect.position(number, "."), dialect.length(number)
        has_point = point > verbatim(0)
        sizes = sa.select(
            sa.func.max(sa.case((has_point, point - verbatim(1)), else_=length)),
            sa.func.max(sa.case((has_point, length - point), else_=verbatim(0))),
            sa.func.max(flag(sa.func.lower(number).like(quoted("%e%")))),
        ).select_from(self.select(text.label("dq_number")).subquery("dq_numbers"))
        ((whole, scale, exponent),) = self.fetch(
            sizes.where(dialect.matches(number, notation.NUMBER))
        )
        return dialect.number_type(int(whole or 0), int(scale or 0), bool(exponent))

    def _times(self, column: Column, cell: Expr) -> Values:
        dialect, type = self.dialect, column.type
        if type.kind.is_time:
            plain = ColumnType(type.kind)
            value = dialect.finite(dialect.in_utc(cell, type), plain)
            return Values(value, plain, cell.is_not(None))
        if type.kind not in (Kind.TEXT, Kind.OTHER):
            raise MeasureError(
                f"Column '{column.name}' holds {type.kind.family}s, not dates. "
                "Name a date column, or use 'range' with numbers."
            )
        text = self._trimmed(dialect.text(cell, type))
        has_clock = (dialect.length(text) > verbatim(10)) & dialect.matches(text, notation.TIME)
        timed = type.declared is Kind.TIMESTAMP or self.fetch(
            self.select(verbatim(1)).where(has_clock).limit(1)
        )
        kind = Kind.TIMESTAMP if timed else Kind.DATE
        return Values(dialect.parse_time(text, kind), ColumnType(kind), cell.is_not(None))

    def _trimmed(self, text: Expr) -> Expr:
        return self.dialect.by_code_point(self.dialect.trimmed(text))


def _refuse_lookalikes(names: Iterable[str]) -> None:
    """Most engines ignore case even in quotes, and would read one column for the other."""
    seen: dict[str, str] = {}
    for own in names:
        if (other := seen.setdefault(own.lower(), own)) != own:
            raise MeasureError(
                f"SQL cannot tell the columns '{other}' and '{own}' apart. Rename one."
            )
