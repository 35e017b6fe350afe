"""Measures jobs, each in its source and by the quickest way that the source has."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

from dqcli.execution.jobs import Job, fail_on_error
from dqcli.execution.loads.whole_keys import hold_to_table
from dqcli.execution.planner import Scan, plan
from dqcli.execution.strategies.sql import previewed, queries, run_in_sql
from dqcli.io.sessions.session import Session
from dqcli.io.sources.sources import Sources
from dqcli.model.display import printable
from dqcli.model.errors import MeasureError, TimedOut, as_measure_error
from dqcli.model.results import title_of
from dqcli.model.tables import Table
from dqcli.sql.elements import sql_text

if TYPE_CHECKING:
    from dqcli.io.sessions.local import LocalSession

Advance = Callable[[int], None]

_MANY_TESTS = 32


def measure(jobs: Sequence[Job], advance: Advance) -> None:
    """Fill in each job's states or error. `advance` is told how many more jobs are done."""
    by_session: dict[Session, list[Job]] = defaultdict(list)
    for job in jobs:
        by_session[job.session].append(job)
    for session, own in by_session.items():
        _measure_in(session, plan(own), advance)
    hold_to_table(jobs)


def check_files(jobs: Sequence[Job], sources: Sources) -> None:
    """Fail the jobs whose queries may have read different versions of a file."""
    readers: dict[Table, list[Job]] = defaultdict(list)
    for job in jobs:
        for table in filter(None, (job.check.table, job.check.parent)):
            readers[table].append(job)
    for table, own in readers.items():
        with fail_on_error(*own):
            sources.table(table).check_unchanged()


def measure_frames(jobs: Sequence[Job], sources: Sources) -> list[Job]:
    """Measure the jobs on frames and wide files that need no SQL, and return the others."""
    tests = Counter(job.check.table for job in jobs)
    wide = {table: sources.wide_file(table) for table in tests if tests[table] >= _MANY_TESTS}
    frames = {table: frame for table, frame in wide.items() if frame} | sources.frames
    if not frames:
        return list(jobs)
    from dqcli.execution.strategies.frame import measure_directly

    return measure_directly(jobs, frames)


def explain(jobs: Sequence[Job], is_masked: Callable[[Job], bool]) -> list[str]:
    """The SQL that would measure the jobs."""
    statements = []
    for scan in plan(jobs):
        dialect = scan.jobs[0].session.engine.dialect
        with_values = not any(map(is_masked, scan.jobs))
        with fail_on_error(*scan.jobs):
            for query in queries(scan):
                tests = printable(
                    ", ".join(title_of(job.check.id, job.check.tag) for job in scan.jobs)
                )
                statements.append(
                    f"-- {tests}\n{sql_text(query, dialect, with_values=with_values)}"
                )
    return statements


class _Work(NamedTuple):
    scans: list[Scan]
    run: Callable[[], None]


def _measure_in(session: Session, scans: list[Scan], advance: Advance) -> None:
    at_once = 0
    if session.is_local:
        from dqcli.execution.strategies.local_plan import LocalPlan

        local = LocalPlan(cast("LocalSession", session), scans)
        work = [_Work(batch, partial(_or_in_sql, run, batch)) for run, batch in local.shortcuts]
        work += [_Work([scan], partial(run_in_sql, scan)) for scan in local.left]
        at_once = local.at_once
    else:
        seen = previewed(session, scans)
        work = [_Work([scan], partial(run_in_sql, scan, first)) for scan, first in seen]

    def do(item: _Work) -> None:
        item.run()
        advance(sum(len(scan.jobs) for scan in item.scans))

    session.each(do, work, at_once)


def _or_in_sql(shortcut: Callable[[], None], batch: list[Scan]) -> None:
    try:
        with as_measure_error():
            shortcut()
    except TimedOut as error:
        for job in (job for scan in batch for job in scan.jobs):
            job.fail(error)
    except MeasureError:
        for scan in batch:
            run_in_sql(scan)
