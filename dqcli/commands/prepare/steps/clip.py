from collections.abc import Sequence
from decimal import Decimal
from operator import gt, lt
from typing import Annotated, Any

import sqlalchemy as sa

from dqcli.commands.prepare.fitted_params import Param
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.stats import column_stats
from dqcli.commands.prepare.step_base import ColumnStep, StepContext
from dqcli.model.yaml_keys import InvalidKey, doc

Bounds = tuple[Decimal | None, ...]


class ClipStep(ColumnStep, frozen=True, kw_only=True):
    """Moves numbers that lie outside two bounds onto them."""

    range: Annotated[Bounds, doc("`[low, high]`, with `null` for an open end.")] = ()
    min: Annotated[Decimal | None, doc("The low bound alone.")] = None
    max: Annotated[Decimal | None, doc("The high bound alone.")] = None
    percentiles: Annotated[Bounds, doc("Bounds found in the data, such as `[1, 99]`.")] = ()

    def __post_init__(self) -> None:
        ways = [self.range, self.percentiles, (self.min, self.max) != (None, None)]
        if sum(map(bool, ways)) != 1:
            raise InvalidKey("column", "Give one of 'range', 'percentiles', or 'min' and 'max'.")
        key = "percentiles" if self.percentiles else "range"
        given = [bound for bound in self._bounds() if bound is not None]
        if len(self._bounds()) != 2 or not given or given != sorted(given):
            raise InvalidKey(key, "Give the bounds as [low, high], with null for an open end.")
        if self.percentiles and not 0 <= given[0] <= given[-1] <= 100:
            raise InvalidKey(key, "Percentiles go from 0 to 100.")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        items = casts.numbers(rows, rows.matching(self.column))
        bounds: dict[str, Sequence[Any]] = dict.fromkeys(items, self._bounds())
        if self.percentiles:
            params = context.fit(list(items), lambda: self._fit(rows, list(items)))
            for column, param in zip(items, params, strict=True):
                bounds[column] = column_stats.from_param(param, column)[:2]
        return self.with_results(rows, {c: _clipped(rows, items[c], *bounds[c]) for c in items})

    def _bounds(self) -> Bounds:
        return self.range or self.percentiles or (self.min, self.max)

    def _fit(self, rows: Cte, columns: list[str]) -> list[Param]:
        shares = [None if bound is None else bound / 100 for bound in self.percentiles]
        return [column_stats.quantiles(rows, column, shares) for column in columns]


def _clipped(rows: Cte, item: SelectItem, low: Any = None, high: Any = None) -> SelectItem:
    bounds = {lt: low, gt: high}
    limits = {
        test: casts.constant(rows, x, item.type) for test, x in bounds.items() if x is not None
    }
    if not limits:
        return item
    item, *scaled = outcomes = casts.to_common_scale(rows, [item, *limits.values()])
    cases = [(test(item.value, x.value), x.value) for test, x in zip(limits, scaled, strict=True)]
    return SelectItem(sa.case(*cases, else_=item.value), casts.widest_type(outcomes))
