"""The statistics that steps fit on a column, measured with the aggregates that tests use."""

from collections.abc import Sequence
from decimal import Decimal
from math import sqrt
from typing import Any

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.statistics import MinMax, Quantile, Sum, TopK, Variance
from dqcli.aggregates.tallies import RowCount
from dqcli.commands.prepare.fitted_params import Param
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import FLOAT, Cte, SelectItem
from dqcli.execution.statement import Statement
from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.elements import raw_sql

# A variance takes seven columns of a query.
_COLUMNS_PER_AGGREGATE = 8


def from_param(param: Param, column: str) -> list[float | None]:
    return [None if text is None else casts.parse_value(text, Kind.FLOAT, column) for text in param]


def extremes(rows: Cte, columns: Sequence[str]) -> list[Param]:
    return [_to_param(found.low, found.high) for found in _each(_floats(rows, columns), MinMax)]


def means(rows: Cte, columns: Sequence[str]) -> list[Param]:
    totals = _each(_floats(rows, columns), Sum)
    return [_to_param(total.sum / total.count if total.count else None) for total in totals]


def means_and_deviations(rows: Cte, columns: Sequence[str], ddof: int) -> list[Param]:
    return [
        _to_param(m.origin + m.offset, sqrt(m.squared_deviations / max(1, m.count - ddof)))
        if m.count
        else [None, None]
        for m in _each(_floats(rows, columns), Variance)
    ]


def quantiles(rows: Cte, column: str, shares: Sequence[Decimal | None]) -> Param:
    """Find exact quantiles, interpolated as pandas does."""
    ratios = [None if share is None else share.as_integer_ratio() for share in shares]
    aggregate = Quantile(Field(column, ReadAs.STORED), tuple(filter(None, ratios)))
    values: Any = _SortedValues(_floats(rows, [column]))
    found = aggregate.array_state(values)
    return _to_param(*(ratio and found[ratio] for ratio in ratios))


def mode(rows: Cte, column: str) -> Param:
    """Find the most frequent value, and among equally frequent ones the lowest."""
    keys, field = (
        rows.project(casts.operands(rows, [column]).items()),
        Field(column, ReadAs.STORED),
    )
    counts = ScanQuery(keys.as_relation([column]), (), grouped=True)
    top = _measure(counts, [RowCount(), TopK(field, 1)], (field,))[1]
    return _to_param(top[0][0] if top else None)


class _SortedValues:
    """A column's values by rank. Fetching a few costs less than a window over them all."""

    def __init__(self, rows: Cte) -> None:
        value = rows.cell(rows.names[0])
        self._rows, self._count = rows, _each(rows, Sum)[0].count
        self._sorted = rows.select(value).where(value.is_not(None)).order_by(raw_sql(1))
        self._fetched: dict[int, float] = {}

    def __len__(self) -> int:
        return int(self._count)

    def ranked(self, rank: int) -> float | None:
        if 0 <= rank < self._count and rank not in self._fetched:
            pair = self._rows.fetch(self._sorted.limit(2).offset(rank))
            self._fetched |= enumerate((float(x) for (x,) in pair), rank)
        return self._fetched.get(rank)


def _to_param(*figures: Any) -> Param:
    return [None if figure is None else text_of(figure) for figure in figures]


def _floats(rows: Cte, columns: Sequence[str]) -> Cte:
    values = casts.finite_floats(rows, columns)
    return rows.project((column, SelectItem(x, FLOAT)) for column, x in values.items())


def _each(rows: Cte, kind: type[MinMax | Sum | Variance]) -> list[Any]:
    """Measure one kind of aggregate on every column, in as few scans as the engine allows."""
    states, size = [], rows.generator.max_columns // _COLUMNS_PER_AGGREGATE
    for start in range(0, len(rows.names), size):
        fields = [Field(column, ReadAs.STORED) for column in rows.names[start : start + size]]
        scanned = ScanQuery(rows, (), grouped=False)
        for field in fields if kind is Variance else ():
            # Deviations from any one value keep their digits, and need no first pass.
            cell = rows.cell(field.column)
            ((first,),) = rows.fetch(rows.select(cell).where(cell.is_not(None)).limit(1)) or [[0]]
            scanned.use_totals(field, 1, float(first), float(first))
        states += _measure(scanned, list(map(kind, fields)))
    return states


def _measure(
    rows: ScanQuery, aggregates: list[Aggregate], keys: tuple[Field, ...] = ()
) -> list[Any]:
    return list(Statement(rows, aggregates, keys).run()[()].values())
