from collections.abc import Callable
from typing import Annotated

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.keys import Sql, doc
from dqcli.prepare.categories import MOST_VALUES, MostValues, categories
from dqcli.prepare.formulas import Formula
from dqcli.prepare.grouping import summarized
from dqcli.prepare.names import names_for
from dqcli.prepare.rows import Item, Rows
from dqcli.prepare.steps.base import Context, Step
from dqcli.sql.elements import Expr, verbatim

_SKIP_NULLS = ("sum", "count", "min", "max", "avg")

Cell = Callable[[Expr], Item]


class Pivot(Step, frozen=True, kw_only=True):
    """Gives one row for each group, with an aggregate for each value of a column."""

    by: Annotated[tuple[str, ...], doc("The groups' columns.")] = ()
    column: Annotated[str, doc("The column whose values become columns.")]
    value: Annotated[Sql, doc("The aggregate, such as `sum(amount)`.")] = "count(*)"
    values: Annotated[tuple[str | None, ...], doc("The values; by default, all that occur.")] = ()
    prefix: Annotated[str | None, doc("Put before each value; `COLUMN_` by default.")] = None
    suffix: Annotated[str, doc("Put after each value.")] = ""
    totals: Annotated[dict[str, Sql], doc("Aggregates of each whole group, in the same scan.")] = {}
    max_values: MostValues = MOST_VALUES

    name = "pivot"

    def apply(self, rows: Rows, context: Context) -> Rows:
        by, column = rows.matching(self.by), rows.column(self.column).name
        if column in by:
            raise MeasureError(f"'{column}' is what is pivoted. Leave it out of 'by'.")
        if (cell := _filtered(Formula(self.value, rows))) is None:
            if self.totals:
                raise MeasureError(
                    f"'totals' needs a 'value' that is one of {', '.join(_SKIP_NULLS)}. "
                    "Use 'summarize' in another data set, and join it."
                )
            rows = summarized(rows, [*by, column], {"dq_value": self.value})
            cell = _picked(rows.item("dq_value"))
        found = categories(rows, column, context, self.values, self.max_values, with_null=True)
        if not (found or by or self.totals):
            raise MeasureError("There are no rows, and so no values. List them in 'values'.")
        prefix = f"{column}_" if self.prefix is None else self.prefix
        names = names_for(prefix, (category.value for category in found), self.suffix)
        cells = [cell(category.holds) for category in found]
        return summarized(rows, by, self.totals, zip(names, cells, strict=True))


def _filtered(formula: Formula) -> Cell | None:
    """A lone aggregate that skips NULL can be given just one value's rows, in a single pass."""
    calls = list(formula.calls())
    if not calls or calls[0][0] not in _SKIP_NULLS or calls[0][1:] != (0, len(formula.words) - 1):
        return None
    function, _, end = calls[0]
    first = 3 if formula.word(2) == "distinct" else 2
    if function != "count" and formula.word(first) == "*":
        return None
    argument = "1" if formula.word(first) == "*" else formula.sql(first, end)
    opening, closing = formula.sql(0, first), formula.sql(end)
    type = formula.item().type

    def cell(holds: Expr) -> Item:
        chosen = f"CASE WHEN {formula.rows.shop.sql(holds)} THEN {argument} END"
        return Item(verbatim(f"{opening} {chosen} {closing}"), type)

    return cell


def _picked(item: Item) -> Cell:
    return lambda holds: Item(sa.func.max(sa.case((holds, item.value))), item.type)
