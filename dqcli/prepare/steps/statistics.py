from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from dqcli.prepare.analysis import Analysis
from dqcli.prepare.steps.base import Context
from dqcli.sql.columns import ColumnType

if TYPE_CHECKING:
    from dqcli.prepare.moments import Moments


class Statistics(Analysis, frozen=True, kw_only=True):
    """Gives n, L and Q: a row for each pair of columns, with their sums and sum of products."""

    name = "statistics"

    def layout(self) -> dict[str, ColumnType]:
        from dqcli.prepare.moments import LAYOUT

        return LAYOUT

    def results(
        self, columns: list[str], moments: "Moments", context: Context
    ) -> Iterator[Sequence[Any]]:
        n, means = moments.n, moments.means.tolist()
        for x, mean_x, comoments in zip(columns, means, moments.comoments.tolist(), strict=True):
            for y, mean_y, comoment in zip(columns, means, comoments, strict=True):
                product = comoment + n * mean_x * mean_y
                yield x, y, n, n * mean_x, n * mean_y, product, mean_x, mean_y, comoment
