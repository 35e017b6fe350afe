"""Single figures that steps learn from a column."""

from collections.abc import Sequence
from math import floor, sqrt
from typing import Any

import sqlalchemy as sa

from dqcli.model.kinds import Kind
from dqcli.model.values import text_of
from dqcli.prepare.fitted_params import Param
from dqcli.prepare.query import casts
from dqcli.prepare.query.cte import Cte
from dqcli.sql.elements import Expr, verbatim

Figures = list[float | None]


def to_param(figures: Sequence[Any]) -> Param:
    return [None if figure is None else text_of(figure) for figure in figures]


def from_param(param: Param, column: str) -> Figures:
    return [None if text is None else casts.parse_value(text, Kind.FLOAT, column) for text in param]


def extremes(rows: Cte, values: Sequence[Expr]) -> list[Figures]:
    return _per_value(rows, [[sa.func.min(x), sa.func.max(x)] for x in values])


def means(rows: Cte, values: Sequence[Expr]) -> list[Figures]:
    return _per_value(rows, [[sa.func.avg(x)] for x in values])


def means_and_deviations(rows: Cte, values: Sequence[Expr], ddof: int) -> list[Figures]:
    """In one scan. Sums are taken about each column's first value, which keeps them stable."""
    firsts = [rows.fetch(rows.select(x).where(x.is_not(None)).limit(1)) for x in values]
    origins = [float(first[0][0]) if first else 0.0 for first in firsts]
    shifted = [x - rows.builder.literal(origin) for x, origin in zip(values, origins, strict=True)]
    sums = _per_value(
        rows, [[sa.func.count(d), sa.func.sum(d), sa.func.sum(d * d)] for d in shifted]
    )
    found: list[Figures] = []
    for origin, (n, total, squares) in zip(origins, sums, strict=True):
        if not n or total is None or squares is None:
            found.append([None, None])
        else:
            variance = max(0.0, squares - total * total / n) / max(1, n - ddof)
            found.append([origin + total / n, sqrt(variance)])
    return found


def quantiles(rows: Cte, value: Expr, shares: Sequence[float | None]) -> Figures:
    """Exact, and interpolated as pandas does."""
    ((count,),) = rows.fetch(rows.select(sa.func.count(value)))
    ordered = rows.select(value).where(value.is_not(None)).order_by(verbatim(1))

    def quantile(share: float) -> float:
        rank = share * (int(count) - 1)
        found = [float(x) for (x,) in rows.fetch(ordered.limit(2).offset(floor(rank)))]
        return found[0] + (found[-1] - found[0]) * (rank - floor(rank))

    return [quantile(share) if count and share is not None else None for share in shares]


def mode(rows: Cte, column: str) -> Any:
    """Among equally common values, the lowest."""
    key = casts.operands(rows, [column])[column]
    counted = rows.select(key.value, sa.func.count()).where(key.value.is_not(None))
    found = rows.fetch(counted.group_by(verbatim(1)).order_by(verbatim("2 DESC, 1")).limit(1))
    return casts.from_engine(rows, found[0][0], key) if found else None


def _per_value(rows: Cte, aggregates: Sequence[Sequence[Expr]]) -> list[Figures]:
    size = len(aggregates[0])
    at_once = rows.builder.max_columns // size
    found: Figures = []
    for start in range(0, len(aggregates), at_once):
        wanted = [each for some in aggregates[start : start + at_once] for each in some]
        found += (None if x is None else float(x) for x in rows.fetch(rows.select(*wanted))[0])
    return [found[start : start + size] for start in range(0, len(found), size)]
