from typing import Annotated, Literal

import sqlalchemy as sa

from dqcli.commands.prepare.fitted_params import Param
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import FLOAT, Cte, SelectItem
from dqcli.commands.prepare.stats import column_stats
from dqcli.commands.prepare.step_base import ColumnStep, StepContext
from dqcli.config.yaml_nodes import Node
from dqcli.model.display import plural
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.elements import Expr, float_divide, raw_sql

Method = Literal["zscore", "minmax", "log", "log1p"]
Range = tuple[float, ...]

_SPELLINGS = {"z-score": "zscore", "z_score": "zscore", "min-max": "minmax", "min_max": "minmax"}


class RescaleStep(ColumnStep, frozen=True, kw_only=True):
    """Puts numbers on another scale."""

    method: Annotated[Method, doc("The scale. Logarithms are natural.")] = "zscore"
    ddof: Annotated[
        int, doc("zscore: 1 for the sample's deviation, 0 for the population's.", ge=0, le=1)
    ] = 1
    range: Annotated[Range, doc("minmax: the new lowest and highest value.")] = (0.0, 1.0)

    short = "column"

    @classmethod
    def expand(cls, node: Node) -> Node:
        node = super().expand(node)
        if (method := node.get("method")) and (plain := _SPELLINGS.get(str(method.value).lower())):
            return node.having(method=Node(plain, method.position))
        return node

    def __post_init__(self) -> None:
        if len(self.range) != 2 or self.range[0] >= self.range[1]:
            raise InvalidKey("range", "Write the range as [low, high].")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        values = casts.floats(rows, rows.matching(self.column))
        if self.method in ("log", "log1p"):
            scaled = [self._logarithm(rows, *pair) for pair in values.items()]
        else:
            params = context.fit(list(values), lambda: self._fit(rows, list(values)), self.method)
            scaled = [
                self._linear(rows, values[column], *column_stats.from_param(param, column)[:2])
                for column, param in zip(values, params, strict=True)
            ]
        items = {column: SelectItem(x, FLOAT) for column, x in zip(values, scaled, strict=True)}
        return self.with_results(rows, items)

    def _fit(self, rows: Cte, columns: list[str]) -> list[Param]:
        if self.method == "minmax":
            return column_stats.extremes(rows, columns)
        return column_stats.means_and_deviations(rows, columns, self.ddof)

    def _linear(
        self, rows: Cte, x: Expr, origin: float | None = None, second: float | None = None
    ) -> Expr:
        """Scale a column by its mean and deviation, or by its lowest and highest value.

        A constant one is only shifted, as in scikit-learn.
        """
        literal = rows.generator.literal
        if origin is None or second is None:
            return x + sa.null()
        if self.method == "zscore":
            return float_divide(x - literal(origin), literal(second or 1.0))
        share = float_divide(x - literal(origin), literal(second - origin or 1.0))
        low, high = self.range
        return share if (low, high) == (0, 1) else share * literal(high - low) + literal(low)

    def _logarithm(self, rows: Cte, column: str, x: Expr) -> Expr:
        x = x + raw_sql(1) if self.method == "log1p" else x
        ((count,),) = rows.fetch(rows.select(sa.func.count()).where(x <= raw_sql(0)))
        if count:
            rows.ctes.warnings.append(
                f"'{column}' has no logarithm in {plural(count, 'row')}, which get NULL"
            )
        return sa.case((x > raw_sql(0), sa.func.ln(x)))
