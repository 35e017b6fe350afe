from collections.abc import Callable, Sequence
from typing import Annotated

import sqlalchemy as sa

from dqcli.commands.prepare.formulas.formula import Formula
from dqcli.commands.prepare.operations.categories import CategoryStep
from dqcli.commands.prepare.operations.group_by import aggregate
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.yaml_keys import Sql, doc
from dqcli.sql.elements import Expr, flag, raw_sql
from dqcli.sql.lexer import mentioned_columns

_SKIP_NULLS = ("sum", "count", "min", "max", "avg")
# A placeholder for each value's condition. No user's SQL can contain it.
_CONDITION = "\0"

Cell = Callable[[Expr], SelectItem]
"""Makes a value's column, from the condition that a row has that value."""


class PivotStep(CategoryStep, frozen=True, kw_only=True):
    """Gives one row for each group, with an aggregate for each value of a column."""

    by: Annotated[tuple[str, ...], doc("The groups' columns.")] = ()
    column: Annotated[str, doc("The column whose values become columns.")]
    value: Annotated[Sql, doc("The aggregate, such as `sum(amount)`.")] = "count(*)"
    values: Annotated[tuple[str | None, ...], doc("The values; by default, all that occur.")] = ()
    suffix: Annotated[str, doc("Put after each value.")] = ""
    totals: Annotated[dict[str, Sql], doc("Aggregates of each whole group, in the same scan.")] = {}

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        by, column = rows.matching(self.by), rows.column(self.column).name
        if column in by:
            raise MeasureError(f"'{column}' is what is pivoted. Leave it out of 'by'.")
        formula = Formula(self.value, rows, only=_CONDITION)
        if _is_filterable(formula):
            rows, cell = self._snapshot(rows, [*by, column]), _filtered(rows, formula)
        else:
            if self.totals:
                raise MeasureError(
                    f"'totals' needs a 'value' that is made of {', '.join(_SKIP_NULLS)}. "
                    "Use 'summarize' in another data set, and join it."
                )
            rows = aggregate(rows, [*by, column], {"dq_value": self.value})
            cell = _picked(rows.item("dq_value"))
        found = self.categories(
            rows, column, context, self.values, suffix=self.suffix, with_null=True
        )
        if not (found or by or self.totals):
            raise MeasureError("There are no rows, and so no values. List them in 'values'.")
        cells = [(name, cell(holds)) for name, holds in found.items()]
        return aggregate(rows, by, self.totals, cells)

    def _snapshot(self, rows: Cte, keys: Sequence[str]) -> Cte:
        """Hold the rows still, or a value that arrives late would silently be left out."""
        used = mentioned_columns(" ".join([self.value, *self.totals.values()]), rows.names)
        return rows if self.values else rows.snapshot([*keys, *used])


def _is_filterable(formula: Formula) -> bool:
    """Tell whether a formula's aggregates can be filtered by value, all in a single pass."""
    return not formula.bare and bool(formula.aggregates) and {*formula.aggregates} <= {*_SKIP_NULLS}


def _filtered(rows: Cte, formula: Formula) -> Cell:
    item, write = formula.item(), rows.ctes.sql
    return lambda holds: item._replace(value=raw_sql(formula.sql.replace(_CONDITION, write(holds))))


def _picked(item: SelectItem) -> Cell:
    """Pick each value's result with max(). Booleans go as 0 and 1, for PostgreSQL's sake."""
    is_boolean = item.kind is Kind.BOOLEAN
    value = flag(item.value) if is_boolean else item.value

    def cell(holds: Expr) -> SelectItem:
        picked = sa.func.max(sa.case((holds & item.value.is_not(None), value)))
        return SelectItem(picked == raw_sql(1) if is_boolean else picked, item.type)

    return cell
