"""Runs the planned scans. One that fails is retried in parts, until the bad test stands alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from dqcli.engine.jobs import Job, failing
from dqcli.engine.passes import run_in_passes
from dqcli.engine.planner import Scan, plan
from dqcli.engine.repeats import run_on_server
from dqcli.engine.scans import Statement, queries, run_standalone
from dqcli.engine.session import Session
from dqcli.engine.sources import Sources
from dqcli.model.errors import MeasureError, Unreachable, contained
from dqcli.model.results import titled
from dqcli.model.wording import printable
from dqcli.sql.elements import readable

if TYPE_CHECKING:
    from dqcli.engine.local import LocalSession

Advance = Callable[[int], None]


def measure(jobs: Sequence[Job], advance: Advance) -> None:
    """Fill in each job's states or error. `advance` is told how many more jobs are done."""
    by_session: dict[Session, list[Job]] = defaultdict(list)
    for job in jobs:
        by_session[job.session].append(job)
    for session, own in by_session.items():
        _measure_in(session, plan(own), advance)


def measure_frames(jobs: Sequence[Job], sources: Sources) -> list[Job]:
    """Measure the jobs on frames that need no SQL, and return the others."""
    if not sources.frames:
        return list(jobs)
    from dqcli.engine.frames.direct import measure_directly

    return measure_directly(jobs, sources.frames)


def rehearse(jobs: Sequence[Job], is_masked: Callable[[Job], bool]) -> list[str]:
    """The SQL that would measure the jobs."""
    statements = []
    for scan in plan(jobs):
        dialect = scan.jobs[0].session.engine.dialect
        with_values = not any(map(is_masked, scan.jobs))
        with failing(*scan.jobs):
            for query in queries(scan):
                tests = printable(
                    ", ".join(titled(job.check.id, job.check.tag) for job in scan.jobs)
                )
                statements.append(
                    f"-- {tests}\n{readable(query, dialect, with_values=with_values)}"
                )
    return statements


def _measure_in(session: Session, scans: list[Scan], advance: Advance) -> None:
    work: list[tuple[Callable[[], None], list[Scan]]] = []
    at_once = 0
    if hasattr(session, "fetch_arrays"):
        from dqcli.engine.arrays import ArrayPlan

        arrays = ArrayPlan(cast("LocalSession", session), scans)
        work = [(partial(_on_arrays, arrays.run, batch), batch) for batch in arrays.batches]
        at_once = arrays.at_once
    taken = {id(scan) for _, batch in work for scan in batch}
    work += [(partial(_in_sql, scan), [scan]) for scan in scans if id(scan) not in taken]

    def do(item: tuple[Callable[[], None], list[Scan]]) -> None:
        run, batch = item
        run()
        advance(sum(len(scan.jobs) for scan in batch))

    session.each(do, work, at_once)


def _on_arrays(run: Callable[[list[Scan]], None], batch: list[Scan]) -> None:
    try:
        with contained():
            run(batch)
    except MeasureError:
        for scan in batch:
            _in_sql(scan)


def _in_sql(scan: Scan) -> None:
    try:
        with contained():
            if scan.is_standalone:
                scan.deliver(run_standalone(scan))
            else:
                scan.deliver(run_on_server(scan) or run_in_passes(scan) or Statement(scan).run())
    except MeasureError as error:
        if len(scan.jobs) == 1 or isinstance(error, Unreachable):
            for job in scan.jobs:
                job.fail(error)
        else:
            for half in scan.halves():
                _in_sql(half)
