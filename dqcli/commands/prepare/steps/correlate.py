from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from dqcli.commands.prepare.query.cte import FLOAT, INTEGER, TEXT
from dqcli.commands.prepare.stats.analysis_step import AnalysisStep
from dqcli.commands.prepare.stats.covariance import correlations, redundant
from dqcli.commands.prepare.stats.covariance_scan import SufficientStats
from dqcli.commands.prepare.step_base import StepContext
from dqcli.model.yaml_keys import doc


class CorrelateStep(AnalysisStep, frozen=True, kw_only=True):
    """Gives each pair's covariance and correlation, and names the columns that add nothing."""

    redundant: Annotated[
        float, doc("The correlation with earlier columns from which one is redundant.", gt=0, le=1)
    ] = 0.999

    layout = {"x": TEXT, "y": TEXT, "n": INTEGER}
    layout |= {"covariance": FLOAT, "correlation": FLOAT, "redundant": INTEGER}

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterator[Sequence[Any]]:
        dependent, found = redundant(moments, 1 - self.redundant**2), correlations(moments)
        for column in dependent:
            context.note(
                f"'{columns[column]}' is redundant: constant, or explained by earlier columns"
            )
        for i, x in enumerate(columns):
            for j, y in enumerate(columns):
                covariance = moments.comoments[i, j] / (moments.n - 1) if moments.n > 1 else None
                yield x, y, moments.n, covariance, found[i, j], int(i in dependent)
