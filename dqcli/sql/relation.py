"""A relation: a table or subquery, with its columns and the SQL that reads each of them."""

from collections.abc import Collection, Iterable
from copy import copy
from typing import Any

import sqlalchemy as sa

from dqcli.model.cached_property import lazy
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import Column, ColumnType, Field, ReadAs, TableSchema, Values
from dqcli.sql.dialects.base import Dialect
from dqcli.sql.elements import STAR, Expr, Fetch, QualifiedColumn, name, raw_sql, sql_string
from dqcli.sql.probes.cast_precision import Sizes, affects_type, measure_sizes
from dqcli.sql.probes.collations import check_collation

_DOUBLE = ColumnType(Kind.FLOAT)
_PARSED = (ReadAs.NUMBER, ReadAs.TIME)


class Relation(TableSchema):
    """Rows that can be selected from, under the name `alias`.

    `fetch` runs the small queries that choose a type for the numbers and times in text columns.
    """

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
        # Set for a sample: each query on it sorts or hashes all rows of that larger relation.
        self.sampled_from: Relation | None = None
        self._read: dict[Field, Values] = {}
        self._parsed_fields: list[Field] = []
        self._sized: dict[Field, Sizes] = {}
        self._has_other_than_dates: dict[str, bool] = {}

    def field(self, wanted: str, reading: ReadAs = ReadAs.STORED) -> Field:
        field = super().field(wanted, reading)
        if reading in _PARSED and self.column(wanted).type.kind is Kind.TEXT:
            self._parsed_fields.append(field)
        return field

    def cell(self, wanted: str) -> Expr:
        return QualifiedColumn(self.alias, self.column(wanted).cell)

    def normalized(self, wanted: str) -> Expr:
        """Return the cell in the ordinary type and collation of its kind."""
        return self.dialect.normalized(self.cell(wanted), self.column(wanted).type)

    def select(self, *expressions: Any) -> sa.Select[Any]:
        return sa.select(*(expressions or [STAR])).select_from(self.rows)

    def derived(self, query: sa.Select[Any], columns: Iterable[Column] | None = None) -> "Relation":
        """Make a relation of a query on this one, with the same columns unless others are given."""
        columns = self.columns.values() if columns is None else columns
        rows = query.subquery(name(self.alias))
        return Relation(self.dialect, rows, self.alias, columns, self.fetch)

    def where(self, condition: Expr) -> "Relation":
        return self.derived(self.select().where(condition))

    def has_rows(self, condition: Expr) -> bool:
        """Tell whether any row meets the condition."""
        return bool(self.fetch(self.select(raw_sql(1)).where(condition).limit(1)))

    def has_other_than_dates(self, wanted: str) -> bool:
        """Tell whether any cell lacks the shape of an ISO date, in SQL that every engine has."""
        if wanted not in self._has_other_than_dates:
            is_other = self.cell(wanted).not_like(sql_string("____-__-__%"))
            self._has_other_than_dates[wanted] = self.has_rows(is_other)
        return self._has_other_than_dates[wanted]

    @lazy
    def size(self) -> int:
        ((rows,),) = self.fetch(self.select(sa.func.count().label("dq_n")))
        return int(rows or 0)

    def read(self, field: Field) -> Values:
        """Return the SQL that reads a field. The first call for text may query the table."""
        if field not in self._read:
            self._read[field] = self._values(self.column(field.column), field.reading)
        return self._read[field]

    def require_code_points(self, field: Field, *, ordered: bool) -> None:
        """Raise MeasureError if the field is text that the engine would not compare exactly."""
        dialect = self.dialect
        if dialect.is_conformance_tested or dialect.reports_collations or field.reading in _PARSED:
            return
        if (values := self.read(field)).type.kind is Kind.TEXT:
            check_collation(
                dialect, self.fetch, self.rows, field.column, values.value, ordered=ordered
            )

    def for_user_sql(self, names: Collection[str]) -> "Relation":
        """Return the same rows, with these columns typed for users' SQL, and NaN as NULL."""
        exposed = {n: self.user_sql_value(self.columns[n]) for n in names}
        if all(
            isinstance(value, QualifiedColumn) and value.parts[1] == n
            for n, value in exposed.items()
        ):
            return self
        _refuse_case_twins(exposed)
        selected = [value.label(name(label)) for label, value in exposed.items()]
        hidden = [copy(column) for column in self.columns.values()]
        for number, column in enumerate(hidden):
            column.cell = f"dq_cell_{number}"
            selected.append(self.cell(column.name).label(name(column.cell)))
        return self.derived(self.select(*selected), hidden)

    def user_sql_value(self, column: Column) -> Expr:
        """Return the column's value as users' SQL sees it."""
        cell = self.cell(column.name)
        if not column.is_untyped_text:
            return self.dialect.without_nan(cell, column.type)
        kind = column.inferred_kind()
        if kind is Kind.OTHER:
            return sa.null()
        if kind is Kind.BOOLEAN:
            return sa.cast(sa.func.trim(cell), sa.Boolean)
        if kind is Kind.TEXT or (kind.is_number and column.is_padded()):
            return cell
        values = self.read(self.inferred_field(column.name))
        return self.dialect.for_arithmetic(values.value, values.type)

    def _values(self, column: Column, reading: ReadAs) -> Values:
        if isinstance(column, SelfParsingColumn) and (parsed := column.parsed(self, reading)):
            return parsed
        dialect, type = self.dialect, column.type
        cell = dialect.without_nan(self.normalized(column.name), type)
        if reading is ReadAs.NUMBER:
            return self._numbers(column, cell)
        if reading is ReadAs.TIME:
            return self._times(column, cell)
        if reading is ReadAs.STORED and type.kind not in (Kind.TEXT, Kind.OTHER):
            if type.single_precision:
                return Values(dialect.shortest_double(cell), _DOUBLE)
            return Values(dialect.in_utc(cell, type), type)
        text = dialect.text(cell, type)
        if reading is ReadAs.CODE and type.kind is Kind.DECIMAL:
            text = dialect.without_trailing_zeros(text)
        return Values(dialect.by_code_point(text), ColumnType(Kind.TEXT, is_long=type.is_long))

    def _numbers(self, column: Column, cell: Expr) -> Values:
        dialect, type = self.dialect, column.type
        if type.kind is Kind.BOOLEAN:
            value = dialect.boolean_number(cell)
            return Values(value, ColumnType(Kind.INTEGER, 1, 0), cell.is_not(None))
        if type.kind.is_time:
            raise MeasureError(
                f"Column '{column.name}' holds dates, not numbers. "
                "Use 'freshness', or 'range' with dates."
            )
        if type.kind.is_number:
            raw = self.normalized(column.name)
            value = dialect.finite(raw, type)
            present = None if value is raw else cell.is_not(None)
            if type.single_precision:
                return Values(dialect.shortest_double(value), _DOUBLE, present)
            return Values(value, type, present)
        field = Field(column.name, ReadAs.NUMBER)
        whole, scale, exponent = self._sizes(field)
        type = dialect.number_type(whole, scale, bool(exponent))
        return Values(dialect.parse_number(self._text(field), type), type, cell.is_not(None))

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
        field = Field(column.name, ReadAs.TIME)
        is_timed = type.declared is Kind.TIMESTAMP or self._has_time_of_day(field)
        kind = Kind.TIMESTAMP if is_timed else Kind.DATE
        value = dialect.parse_time(self._text(field), kind)
        return Values(value, ColumnType(kind), cell.is_not(None))

    def _text(self, field: Field) -> Expr:
        """Return the text from which a field's numbers or times are parsed."""
        dialect, column = self.dialect, self.column(field.column)
        cell = dialect.without_nan(self.normalized(column.name), column.type)
        text = dialect.text(cell, column.type)
        text = column.plain_number(text) if field.reading is ReadAs.NUMBER else text
        return dialect.by_code_point(dialect.trim(text))

    def _has_time_of_day(self, field: Field) -> bool:
        if self.dialect.bills_by_scan:
            return self._sizes(field).whole > 0
        return self.has_rows(affects_type(self.dialect, field.reading, self._text(field)))

    def _sizes(self, field: Field) -> Sizes:
        """Measure a field's sizes. Where reads are billed, measure all fields named so far."""
        if field not in self._sized:
            named = self._parsed_fields if self.dialect.bills_by_scan else ()
            fields = [each for each in dict.fromkeys([field, *named]) if each not in self._sized]
            texts = {each: self._text(each) for each in fields}
            self._sized |= measure_sizes(self.dialect, self.fetch, self.rows, texts)
        return self._sized[field]


class SelfParsingColumn(Column):
    """A text column that knows its own formats of numbers and times, as a file's does."""

    def parsed(self, relation: Relation, reading: ReadAs) -> Values | None:
        """Return the SQL that parses its text, or None to leave that to the dialect."""
        raise NotImplementedError


def _refuse_case_twins(names: Iterable[str]) -> None:
    """Refuse names that differ only in case, which most engines ignore even in quotes."""
    seen: dict[str, str] = {}
    for own in names:
        if (other := seen.setdefault(own.lower(), own)) != own:
            raise MeasureError(
                f"SQL cannot tell the columns '{other}' and '{own}' apart. Rename one."
            )
