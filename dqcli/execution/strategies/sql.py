"""The strategies that need no estimate: one statement for a scan, or for several."""

from collections.abc import Sequence

from dqcli.execution.combined_statement import CombinedStatement
from dqcli.execution.planner import Scan
from dqcli.execution.standalone import run_standalone, segments_query, standalone_queries
from dqcli.execution.statement import Statement
from dqcli.execution.strategies.base import DatabaseStrategy, Explanation


class Combined(DatabaseStrategy):
    """Reads a table once for several scans, on an engine that bills by the scan."""

    name = "combined statement"

    def applies(self, scan: Scan) -> bool:
        return bool(scan.parts)

    def run(self, batch: Sequence[Scan]) -> None:
        CombinedStatement(*batch).run()

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        return Explanation([CombinedStatement(*batch).query()])


class PlainSql(DatabaseStrategy):
    """Measures any scan in one statement, and a user's query in one for each segment."""

    name = "plain SQL"

    def applies(self, scan: Scan) -> bool:
        self.estimates.server_preview(scan)  # Here, all scans' previews run side by side.
        return True

    def run(self, batch: Sequence[Scan]) -> None:
        (scan,) = batch
        if scan.is_standalone:
            scan.deliver(run_standalone(scan, self.estimates.segments(scan)))
        else:
            scan.deliver(self._statement(scan).run())

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        (scan,) = batch
        if not scan.is_standalone:
            return Explanation([self._statement(scan).query()])
        queries = standalone_queries(scan)
        if not scan.by:
            return Explanation(queries)
        note = "The first statement finds the segments. The test's query then runs on each one."
        return Explanation([segments_query(scan), *queries], note)

    def _statement(self, scan: Scan) -> Statement:
        return scan.statement(has_many_values=self.estimates.server_preview(scan).has_many_values)
