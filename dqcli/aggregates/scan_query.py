"""The query that aggregates are built on."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import count
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.selectable import NamedFromClause

from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType, Field, ReadAs
from dqcli.sql.elements import Expr, flag, raw_sql
from dqcli.sql.relation import Relation

_FREQUENCY: Expr = sa.column("dq_n")
# The layers of a query. Each may use the columns of those below it.
BOTTOM, FIRST_WINDOW, SECOND_WINDOW = 0, 1, 2
# Not a layer above the others, but one row beside the bottom.
_TOTALS = -1


class SharedSource:
    """The rows, labels and window keys that the `ScanQuery` objects of one statement share."""

    def __init__(self, relation: Relation) -> None:
        self.rows = relation.rows
        self.joins = 0
        self.labels = (f"dq_{number}" for number in count())
        # The windows of all scans in one statement use these, and so share a sort.
        self.partition: list[Expr] = []
        self.order: list[Expr] = []


class ScanQuery:
    """Builds a scan's FROM clause in layers, from the expressions that aggregates ask for.

    The bottom layer reads fields. Where `grouped`, equal rows are then merged into one with a
    `weight`, so that later work costs only the distinct values. Window layers come on top.
    Over rows that grouping hardly shrinks, a second read finds totals sooner than a window does.
    """

    def __init__(
        self,
        relation: Relation,
        by: Sequence[Field],
        *,
        grouped: bool,
        has_many_values: bool = False,
        source: SharedSource | None = None,
    ) -> None:
        self.relation = relation
        self.by = by
        self.dialect = relation.dialect
        self.weight = _FREQUENCY if grouped else None
        self._source = source or SharedSource(relation)
        self._has_many_values = has_many_values
        self._joins_totals = not by and (has_many_values or not grouped)
        self._layers: list[list[sa.Label[Any]]] = [[], [], [], []]
        self._named: dict[Hashable, Expr] = {}
        self.segments = [self.value(field) for field in by]

    def computed(self, key: Hashable, build: Callable[[], Expr], layer: int = BOTTOM) -> Expr:
        """Add a column to a layer, once however many aggregates ask for it."""
        if key not in self._named:
            expression = build()
            label = next(self._source.labels)
            self._layers[layer].append(expression.label(label))
            self._named[key] = sa.column(label)
        return self._named[key]

    @property
    def joins(self) -> int:
        return self._source.joins

    def join(self, other: sa.FromClause, on: Expr) -> None:
        """Let the bottom layer read from `other`, which must match each row at most once."""
        self._source.rows = self._source.rows.outerjoin(other, on)
        self._source.joins += 1

    def type(self, field: Field) -> ColumnType:
        return self.relation.read(field).type

    def value(self, field: Field) -> Expr:
        return self.computed(field, lambda: self.relation.read(field).value)

    def constant(self, field: Field, value: Any) -> Expr:
        return self.dialect.constant(value, self.type(field))

    def python(self, field: Field, value: Any) -> Any:
        """Convert a value of the field from the driver's type to Python's."""
        return self.dialect.from_driver(value, self.type(field))

    def is_null(self, field: Field) -> Expr:
        present = self.relation.read(field).present
        if present is None:
            return self.value(field).is_(None)
        return self.computed((field, "present"), lambda: flag(present)) == raw_sql(0)

    def count(self, where: Expr | None = None) -> Expr:
        if where is None:
            return sa.func.count() if self.weight is None else sa.func.sum(self.weight)
        return sa.func.sum(sa.case((where, self.weighted(None)), else_=raw_sql(0)))

    def count_values(self, value: Expr) -> Expr:
        return sa.func.count(value) if self.weight is None else self.count(value.is_not(None))

    def weighted(self, number: Expr | None) -> Expr:
        """The number, or else 1, times the rows that this row stands for."""
        if self.weight is None:
            return raw_sql(1) if number is None else number
        return self.weight if number is None else number * self.weight

    def over(self, function: Any, within: Iterable[Expr] = (), **frame: Any) -> Expr:
        """A window function inside each segment."""
        keys = [*(self._source.partition or self.segments), *within]
        partition = list(map(self.dialect.partition_key, keys))
        window: Expr = function.over(partition_by=partition or None, **frame)
        return window

    def running(self, function: Any, key: Field) -> Expr:
        """A window function over the segment's grouped rows, from the lowest key up to this one."""
        return self.over(function, order_by=self._source.order or self.value(key), rows=(None, 0))

    def frequency(self, fields: tuple[Field, ...]) -> Expr:
        """How many of the segment's rows have this row's values."""
        if self.weight is not None:
            return self.weight
        values = [self.value(field) for field in fields]
        window = self.over(sa.func.count(), values)
        return self.computed((fields, "frequency"), lambda: window, FIRST_WINDOW)

    def value_weight(self, field: Field) -> Expr:
        """As a float, how many values this row stands for: NULL where it has none."""
        return sa.case((self.value(field).is_not(None), self.dialect.double(self.weighted(None))))

    def total(self, key: Hashable, aggregate: Expr) -> Expr:
        """An aggregate of the row's whole segment."""
        if self._joins_totals:
            return self.computed(key, lambda: aggregate, _TOTALS)
        return self.computed(key, lambda: self.over(aggregate), FIRST_WINDOW)

    def value_count(self, field: Field) -> Expr:
        """As a float, how many values the row's segment has."""
        return self.total((field, "count"), sa.func.sum(self.value_weight(field)))

    def distinct_count(self, field: Field) -> Expr:
        """As a float, how many of the segment's rows, grouped or not, have a value."""
        return self.dialect.double(self.total((field, "rows"), sa.func.count(self.value(field))))

    def value_sum(self, field: Field) -> Expr:
        """As a float, the sum of the values in the row's segment."""
        weighted = self.weighted(self.dialect.double(self.value(field)))
        return self.total((field, "sum"), sa.func.sum(weighted))

    def lowest(self, field: Field) -> Expr:
        """The lowest value in the row's segment."""
        value = self.value(field)
        if self._joins_totals or not self.dialect.has_slow_window_extremes:
            return self.total((field, "low"), sa.func.min(value))
        order = self.dialect.nulls_last(value, descending=False)
        first = self.over(sa.func.first_value(value), order_by=order, rows=(None, 0))
        return self.computed((field, "low"), lambda: first, FIRST_WINDOW)

    def use_totals(self, field: Field, count: int, low: Any, total: float) -> None:
        """Use an earlier pass's numbers as the field's totals."""
        for what, number in (("count", count), ("rows", count), ("sum", total)):
            constant = self.dialect.constant(number, ColumnType(Kind.FLOAT))
            self._named[field, what] = self.dialect.double(constant)
        self._named[field, "low"] = self.constant(field, low)

    def commonest_first(self, keys: Sequence[Expr]) -> list[Expr]:
        rising = (term for key in keys for term in self.dialect.nulls_last(key, descending=False))
        return [self.weighted(None).desc(), *rising]

    def fields(self) -> list[sa.Label[Any]]:
        """The columns of the bottom layer."""
        return self._layers[BOTTOM]

    def windows(self) -> list[list[sa.Label[Any]]]:
        """The columns of each window layer."""
        return self._layers[FIRST_WINDOW:_TOTALS]

    @property
    def reads_once(self) -> bool:
        """Whether `top` mentions the bottom layer only once."""
        return not self._layers[_TOTALS]

    def bottom(self) -> sa.Select[Any]:
        """Select the fields that were asked for, with their counts if the rows are grouped."""
        columns = self.fields() or [raw_sql(1).label("dq_one")]
        read = sa.select(*columns).select_from(self._source.rows)
        fields = [key for key in self._named if isinstance(key, Field)]
        if self.weight is None:
            is_parsed = any(map(self._is_parsed, fields))
            return self.dialect.with_optimization_fence(read) if is_parsed else read
        keys = self._cells_that_group(fields)
        if keys is None:
            keys = [sa.column(label.name) for label in self._layers[BOTTOM]]
            read = sa.select(*keys).select_from(read.subquery("dq_read"))
        counted = read.add_columns(sa.func.count().label("dq_n")).group_by(*keys)
        if not self._has_many_values:
            return counted
        return self.dialect.with_group_by_hint(counted, keys, list(map(self.type, fields)))

    def _is_parsed(self, field: Field) -> bool:
        is_text = self.relation.column(field.column).type.kind is Kind.TEXT
        return is_text and field.reading in (ReadAs.NUMBER, ReadAs.TIME)

    def _cells_that_group(self, fields: list[Field]) -> list[Expr] | None:
        """Return stored numbers to group by, so that the engine can use their indexes."""
        if not self.dialect.groups_stored_numbers or self.joins:
            return None
        cells = [self.relation.normalized(field.column) for field in fields]
        for field, cell in zip(fields, cells, strict=True):
            type = self.relation.column(field.column).type
            if not type.kind.is_number or field.reading not in (ReadAs.STORED, ReadAs.NUMBER):
                return None
            # As stored, NaN and NULL would part rows that are equal in their other fields.
            if len(fields) > 1 and self.dialect.without_nan(cell, type) is not cell:
                return None
        return cells

    def top(self, bottom: NamedFromClause | None = None) -> sa.FromClause:
        """Return the FROM clause with all layers. Call it once every expression is built."""
        rows = self.bottom().subquery("dq_rows") if bottom is None else bottom
        if totals := self._layers[_TOTALS]:
            beside = sa.select(*totals).select_from(rows).subquery("dq_totals")
            joined = rows.join(beside, raw_sql(1) == raw_sql(1))
            columns = raw_sql(f"{rows.name}.*, {beside.name}.*")
            rows = sa.select(columns).select_from(joined).subquery("dq_with_totals")
        return with_windows(rows, self.windows())


def with_windows(
    rows: NamedFromClause, layers: Sequence[Sequence[sa.Label[Any]]], alias: str = "dq_window"
) -> NamedFromClause:
    """Add window columns to the rows. Each layer may use those of the layers before it."""
    for depth, layer in enumerate(layers):
        if layer:
            below = raw_sql(f"{rows.name}.*")
            rows = sa.select(below, *layer).select_from(rows).subquery(f"{alias}_{depth}")
    return rows
