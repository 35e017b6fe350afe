import re
from decimal import Decimal
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Struct

from dqcli.commands.prepare.fitted_params import Param
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.stats import column_stats
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model import notation
from dqcli.model.kinds import Kind
from dqcli.model.tables import match_columns
from dqcli.model.yaml_keys import doc


class Constant(Struct, frozen=True):
    """A value that is meant as typed, even if it is a word such as mean."""

    value: str


class FillStep(Step, frozen=True):
    """Replaces NULL by a value, or by the column's mean, median or mode."""

    columns: Annotated[dict[str, str | Constant], doc("`{column or pattern: value}`.")]

    short = "columns"
    is_always_short = True

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        # A name wins over a pattern.
        given = {c: how for p, how in self.columns.items() for c in match_columns(p, rows.names)}
        given |= {rows.column(c).name: how for c, how in self.columns.items() if "*" not in c}
        values: dict[str, Any] = {}
        for statistic in ("mean", "median", "mode"):
            columns = [column for column, how in given.items() if how == statistic]
            values |= _fitted(rows, columns, statistic, context) if columns else {}
        for column, how in given.items():
            if column not in values:
                text = how if isinstance(how, str) else how.value
                values[column] = casts.parse_value(text, _kind(rows, column, text), column)
        numeric = [c for c, v in values.items() if isinstance(v, float) or rows.kind(c).is_number]
        kept = casts.numbers(rows, numeric)
        return rows.with_columns(
            {c: _filled(rows, kept.get(c) or rows.item(c), v) for c, v in values.items()}
        )


def _fitted(rows: Cte, columns: list[str], statistic: str, context: StepContext) -> dict[str, Any]:
    def fit() -> list[Param]:
        if statistic == "mean":
            return column_stats.means(rows, columns)
        if statistic == "mode":
            return [column_stats.mode(rows, column) for column in columns]
        return [column_stats.quantiles(rows, column, [Decimal("0.5")]) for column in columns]

    params = context.fit(columns, fit, statistic)
    kinds = [rows.kind(column) if statistic == "mode" else Kind.FLOAT for column in columns]
    return {
        column: None if text is None else casts.parse_value(text, kind, column)
        for column, kind, (text, *_) in zip(columns, kinds, params, strict=True)
    }


def _kind(rows: Cte, column: str, text: str) -> Kind:
    """Return a column's kind. One that holds only NULLs takes that of its filler."""
    is_number = rows.kind(column) is Kind.OTHER and re.fullmatch(notation.NUMBER, text)
    return Kind.DECIMAL if is_number else rows.kind(column)


def _filled(rows: Cte, item: SelectItem, value: Any) -> SelectItem:
    if value is None:
        return item
    item, filler = casts.to_common_scale(rows, [item, casts.constant(rows, value, item.type)])
    type = casts.widest_type([item, filler])
    values = (casts.widened(rows, each, type).value for each in (item, filler))
    return SelectItem(sa.func.coalesce(*values), type, item.is_raw)
