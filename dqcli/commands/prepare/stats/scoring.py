"""Scores rows with a fitted model, in SQL. A row with a NULL input gets NULL."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Struct

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.column_names import names_from_values
from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT, Cte, SelectItem
from dqcli.model.yaml_keys import doc
from dqcli.sql.elements import Expr, float_divide, raw_sql

Point = dict[str, float]

INTERCEPT = "(intercept)"
# Past this, `exp` overflows or underflows, on which PostgreSQL and MariaDB raise.
_LARGEST_POWER = 700


class LinearModel(Struct, frozen=True):
    """A linear function of some columns."""

    coefficients: Annotated[Point, doc("`{column: weight}`.")]
    intercept: Annotated[float, doc("The constant term.")] = 0.0


def linear(rows: Cte, line: LinearModel, name: str) -> Cte:
    return _adding(rows, rows, [(name, SelectItem(_value(rows, line), FLOAT))])


def logistic(rows: Cte, line: LinearModel, name: str) -> Cte:
    staged = rows.with_columns({"dq_term": SelectItem(-_value(rows, line), FLOAT)})
    probability = float_divide(raw_sql("1e0"), raw_sql(1) + _exp(rows, staged.cell("dq_term")))
    return _adding(rows, staged, [(name, SelectItem(probability, FLOAT))])


def multinomial(rows: Cte, classes: Mapping[str, LinearModel], name: str) -> Cte:
    """Add the likeliest class, and each class's probability."""
    staged, scores = _staged(rows, [-_value(rows, line) for line in classes.values()])
    best = _at_lowest(scores, [rows.generator.literal(label) for label in classes])
    staged, (lowest,) = _staged(staged, [_at_lowest(scores, scores)])
    staged, odds = _staged(staged, [_exp(rows, lowest - score) for score in scores])
    staged, (total,) = _staged(staged, [reduce(add, odds)])
    shares = [SelectItem(float_divide(each, total), FLOAT) for each in odds]
    names = names_from_values(f"{name}_", classes)
    return _adding(rows, staged, [(name, SelectItem(best, TEXT)), *zip(names, shares, strict=True)])


def nearest(rows: Cte, centroids: Mapping[Any, Point], name: str) -> Cte:
    """Add the label of the nearest centroid, the first among equally near ones."""
    values = casts.floats(rows, list(next(iter(centroids.values()))))

    def distance(point: Point) -> Expr:
        gaps = (x - rows.generator.literal(point[column]) for column, x in values.items())
        return reduce(add, (gap * gap for gap in gaps))

    staged, distances = _staged(rows, list(map(distance, centroids.values())))
    label = _at_lowest(distances, list(map(rows.generator.literal, centroids)))
    return _adding(rows, staged, [(name, SelectItem(label, INTEGER if 0 in centroids else TEXT))])


def _value(rows: Cte, line: LinearModel) -> Expr:
    literal, values = rows.generator.literal, casts.floats(rows, list(line.coefficients))
    terms = (x * literal(line.coefficients[column]) for column, x in values.items())
    return reduce(add, terms, rows.dialect.double(literal(line.intercept)))


def _exp(rows: Cte, power: Expr) -> Expr:
    if rows.generator.has_infinity:
        return sa.func.exp(power)
    most = raw_sql(_LARGEST_POWER)
    return sa.func.exp(rows.generator.clamped(power, -most, most))


def _at_lowest(scores: Sequence[Expr], outcomes: Sequence[Expr]) -> Expr:
    """Pick the outcome of the lowest score, the first among equal ones."""
    cases = [
        (sa.and_(score.is_not(None), *(score <= later for later in scores[at + 1 :])), outcome)
        for at, (score, outcome) in enumerate(zip(scores, outcomes, strict=True))
    ]
    return sa.case((reduce(add, scores).is_(None), sa.null()), *cases)


def _staged(rows: Cte, values: Sequence[Expr]) -> tuple[Cte, list[Expr]]:
    """Add the values as columns, so that each is computed once."""
    items = {f"dq_term_{len(rows.names) + at}": SelectItem(x, FLOAT) for at, x in enumerate(values)}
    staged = rows.with_columns(items, rows.generator.fence)
    return staged, list(map(staged.cell, items))


def _adding(rows: Cte, staged: Cte, results: Iterable[tuple[str, SelectItem]]) -> Cte:
    """Add results to the rows, and leave out the columns that were staged for them."""
    return staged.project([*((column, staged.item(column)) for column in rows.names), *results])
