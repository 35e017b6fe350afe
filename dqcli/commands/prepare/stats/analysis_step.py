"""The base of `statistics`, `correlate`, `regress` and `pca`."""

from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Annotated, Any, ClassVar

from dqcli.commands.prepare.query.column_names import check_names
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.stats.covariance import sufficient_stats
from dqcli.commands.prepare.stats.covariance_scan import SufficientStats
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.yaml_keys import doc
from dqcli.sql.columns import ColumnType


class AnalysisStep(Step, frozen=True, kw_only=True):
    """A step that works from sufficient statistics, scanned or read from `statistics`' table."""

    columns: Annotated[tuple[str, ...], doc("Names or patterns; all numbers by default.")] = ()
    by: Annotated[tuple[str, ...], doc("Columns whose groups are analysed apart.")] = ()

    short = "columns"
    is_analysis = True
    # The result's columns, which follow those of `by`.
    layout: ClassVar[dict[str, ColumnType]]

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterable[Sequence[Any]]:
        """Compute the result's rows for one group."""
        raise NotImplementedError

    def wanted(self) -> Sequence[str]:
        """List the columns to measure. None at all means every column of numbers."""
        return self.columns

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        summary = sufficient_stats(rows, self.wanted(), self.by, context)
        check_names([*summary.by, *self.layout], rows.generator)
        results = [
            [*moments.group, *map(_finite_or_none, row)]
            for moments in summary.groups
            for row in self.results(summary.columns, moments, context)
        ]
        return context.table(summary.by | self.layout, results)


def _finite_or_none(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    return value
