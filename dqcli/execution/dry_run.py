"""Explains scans without running them: their strategies, their SQL and their billed reads."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dqcli.execution.jobs import Job, without_errors
from dqcli.execution.planner import Scan
from dqcli.execution.strategies.base import Strategy
from dqcli.io.sessions.session import Session
from dqcli.model.display import printable
from dqcli.model.results import Report, title_of
from dqcli.model.scan_forecast import PlannedScan, TableReads, summed
from dqcli.sql.elements import Query, sql_text


class _Plan(NamedTuple):
    scan: PlannedScan
    statements: tuple[str, ...]
    reads: tuple[TableReads, ...]


class DryRun:
    """Collects each job's plan. The SQL of a job that `is_masked` is shown without its values."""

    def __init__(self, is_masked: Callable[[Job], bool]) -> None:
        self._is_masked = is_masked
        # By job, so that an attempt on a new snapshot replaces the earlier one.
        self._plans: dict[Job, _Plan] = {}

    def explain(self, strategy: Strategy, batch: Sequence[Scan]) -> None:
        queries, note = strategy.explain(batch)
        jobs = [job for scan in batch for job in scan.jobs]
        tests = tuple(title_of(job.check.id, job.check.tag) for job in jobs)
        statements: list[str] = []
        reads: list[TableReads] = []
        for query in queries:
            session, with_values = jobs[0].session, not any(map(self._is_masked, jobs))
            sql = sql_text(query, session.engine.dialect, with_values=with_values)
            statements.append(f"-- {printable(', '.join(tests))}\n{sql}")
            if session.dialect.bills_by_scan:
                reads += _reads(session, query, str(jobs[0].check.table.name), is_exact=not note)
        planned = PlannedScan(tests, strategy.name, note or None)
        plan = _Plan(planned, tuple(statements), tuple(reads))
        self._plans.update(dict.fromkeys(jobs, plan))

    def add_to(self, report: Report, jobs: Sequence[Job], sessions: Sequence[Session]) -> None:
        """Report the jobs' plans. The reads include those that binding has made already."""
        plans = dict.fromkeys(self._plans[j] for j in without_errors(jobs) if j in self._plans)
        report.scans += [plan.scan for plan in plans]
        report.statements += [sql for plan in plans for sql in plan.statements]
        reads = [each for plan in plans for each in plan.reads]
        for session in sessions:
            while session.billed_queries:
                reads += _reads(session, session.billed_queries.pop())
        report.reads = summed([*report.reads, *reads])


def _reads(
    session: Session, query: Query, table: str | None = None, *, is_exact: bool = True
) -> Iterator[TableReads]:
    """Count a query's reads. One that cannot be parsed is taken to read `table` at least once."""
    from dqcli.sql.analysis.read_counts import count_reads

    driver = session.engine.dialect
    counts = count_reads(sql_text(query, driver, with_values=True), driver.name)
    if counts is None and table:
        yield TableReads(session.name, table, 1, is_exact=False)
    for name, times in (counts or {}).items():
        yield TableReads(session.name, name, times, is_exact)
