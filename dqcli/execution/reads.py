"""Forecasts how many times a run reads each table, on the engines that bill by the scan."""

from collections.abc import Iterator, Sequence

from dqcli.execution.jobs import Job, fail_on_error
from dqcli.execution.planner import plan
from dqcli.execution.statement import segments_query
from dqcli.execution.strategies.sql import queries
from dqcli.io.sessions.session import Session
from dqcli.model.reads import TableReads
from dqcli.sql.elements import Query, sql_text


def forecast_reads(jobs: Sequence[Job], sessions: Sequence[Session]) -> list[TableReads]:
    """Count the reads that binding has made on these sessions, and those that the jobs would."""
    reads: list[TableReads] = []
    for session in sessions:
        while session.billed_queries:
            reads += _reads(session, session.billed_queries.pop())
    for scan in plan(job for job in jobs if job.relation.dialect.bills_by_scan):
        job = scan.jobs[0]
        with fail_on_error(*scan.jobs):
            # A user's query runs once for each segment, and those are not known yet.
            is_exact = not (scan.is_standalone and scan.by)
            for query in queries(scan) + ([] if is_exact else [segments_query(scan)]):
                reads += _reads(job.session, query, str(job.check.table.name), is_exact=is_exact)
    return reads


def _reads(
    session: Session, query: Query, table: str | None = None, *, is_exact: bool = True
) -> Iterator[TableReads]:
    """A query that cannot be parsed is taken to read its own `table` at least once."""
    from dqcli.sql.read_counts import count_reads

    driver = session.engine.dialect
    counts = count_reads(sql_text(query, driver, with_values=True), driver.name)
    if counts is None and table:
        yield TableReads(session.name, table, 1, is_exact=False)
    for name, times in (counts or {}).items():
        yield TableReads(session.name, name, times, is_exact)
