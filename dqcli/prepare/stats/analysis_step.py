"""What the steps that work from n, L and Q have in common."""

from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Annotated, Any

from dqcli.model.keys import doc
from dqcli.prepare.query.column_names import check_names
from dqcli.prepare.query.cte import Cte
from dqcli.prepare.stats.covariance import sufficient_stats
from dqcli.prepare.stats.covariance_scan import SufficientStats
from dqcli.prepare.step_base import Step, StepContext
from dqcli.sql.columns import ColumnType


class AnalysisStep(Step, frozen=True, kw_only=True):
    """It reads either rows, in one scan, or the table that `statistics` made of them."""

    columns: Annotated[tuple[str, ...], doc("Names or patterns; all numbers by default.")] = ()
    by: Annotated[tuple[str, ...], doc("Columns whose groups are analysed apart.")] = ()

    short = "columns"

    def layout(self) -> dict[str, ColumnType]:
        """The result's columns, after those of `by`."""
        raise NotImplementedError

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterable[Sequence[Any]]:
        """One group's rows."""
        raise NotImplementedError

    def wanted(self) -> Sequence[str]:
        return self.columns

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        summary = sufficient_stats(rows, self.wanted(), self.by, context)
        check_names([*summary.by, *self.layout()], rows.builder)
        results = [
            [*moments.group, *map(_plain, row)]
            for moments in summary.groups
            for row in self.results(summary.columns, moments, context)
        ]
        return context.table(summary.by | self.layout(), results)


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    return value
