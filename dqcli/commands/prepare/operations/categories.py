"""Finds the distinct values that `pivot` and `encode` turn into columns."""

from collections.abc import Sequence
from typing import Annotated, Any

import sqlalchemy as sa

from dqcli.commands.prepare.fitted_params import Param
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.column_names import names_from_values
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.display import plural
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.values import is_number, text_of
from dqcli.model.yaml_keys import doc
from dqcli.sql.elements import Expr


class CategoryStep(Step, frozen=True, kw_only=True):
    """The base of the steps that make a column for each distinct value of another."""

    prefix: Annotated[str | None, doc("Put before each value; `COLUMN_` by default.")] = None
    max_values: Annotated[int, doc("The most values that may become columns.", ge=1, le=16_000)] = (
        500
    )

    def categories(
        self,
        rows: Cte,
        column: str,
        context: StepContext,
        listed: Sequence[str | None],
        *,
        suffix: str = "",
        with_null: bool,
    ) -> dict[str, Expr]:
        """Map each new column's name to the condition that a row has its value.

        The values are those `listed`, or else they are fitted on the column.
        """
        key = _key(rows, column)
        # A pivot's list picks the wanted values. Other lists are meant to have them all.
        should_have_all = not with_null if listed else context.params.are_loaded
        if not listed:
            most = self.max_values
            (listed,) = context.fit([column], lambda: [_distinct_values(rows, column, key, most)])
        elif rows.kind(column) is Kind.BOOLEAN:
            listed = [t and text_of(casts.parse_value(t, Kind.BOOLEAN, column)) for t in listed]
        parsed = (t if t is None else casts.parse_value(t, key.kind, column) for t in listed)
        values = [value for value in dict.fromkeys(parsed) if with_null or value is not None]
        if should_have_all:
            _warn_of_others(rows, column, key.value, values, with_null)
        prefix = f"{column}_" if self.prefix is None else self.prefix
        conditions = (key.value == rows.generator.literal(value) for value in values)
        return dict(zip(names_from_values(prefix, values, suffix), conditions, strict=True))


def _key(rows: Cte, column: str) -> SelectItem:
    """Read a column so that its cells equal their values as SQL literals, as text if need be."""
    kind = rows.kind(column)
    if kind in (Kind.OTHER, Kind.BOOLEAN) or (
        kind.is_number and casts.count_malformed(rows, [column])
    ):
        return casts.as_text(rows, column)
    return casts.lookup_key(rows, column)


def _distinct_values(rows: Cte, column: str, key: SelectItem, most: int) -> Param:
    found = rows.fetch(rows.select(key.value).distinct().limit(most + 1))
    if len(found) > most:
        raise MeasureError(
            f"Column '{column}' has over {most:,} values, and each would be a column. "
            "List the wanted 'values', group them with 'recode', or raise 'max_values'."
        )
    values = [casts.from_engine(rows, value, key) for (value,) in found]
    values.sort(key=lambda v: (v is None, not is_number(v), v if is_number(v) else text_of(v)))
    return [None if value is None else text_of(value) for value in values]


def _warn_of_others(rows: Cte, column: str, key: Expr, values: list[Any], with_null: bool) -> None:
    known = [rows.generator.literal(value) for value in values if value is not None]
    is_other: Expr = key.not_in(known) if known else key.is_not(None)
    if with_null and None not in values:
        is_other |= key.is_(None)
    ((count,),) = rows.fetch(rows.select(sa.func.count()).where(is_other))
    if count:
        rows.ctes.warnings.append(
            f"'{column}' has a value without a column in {plural(count, 'row')}"
        )
