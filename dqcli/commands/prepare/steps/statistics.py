from collections.abc import Iterator, Sequence
from typing import Any

from dqcli.commands.prepare.stats.analysis_step import AnalysisStep
from dqcli.commands.prepare.stats.covariance import LAYOUT
from dqcli.commands.prepare.stats.covariance_scan import SufficientStats
from dqcli.commands.prepare.step_base import StepContext


class StatisticsStep(AnalysisStep, frozen=True, kw_only=True):
    """Gives n, L and Q: a row for each pair of columns, with their sums and sum of products."""

    layout = LAYOUT

    def results(
        self, columns: list[str], moments: SufficientStats, context: StepContext
    ) -> Iterator[Sequence[Any]]:
        n, means = moments.n, moments.means.tolist()
        for x, mean_x, comoments in zip(columns, means, moments.comoments.tolist(), strict=True):
            for y, mean_y, comoment in zip(columns, means, comoments, strict=True):
                product = comoment + n * mean_x * mean_y
                yield x, y, n, n * mean_x, n * mean_y, product, mean_x, mean_y, comoment
