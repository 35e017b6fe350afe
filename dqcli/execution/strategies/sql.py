"""Runs a scan in SQL. One that fails is retried in parts, until the bad test stands alone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from dqcli.execution.combined_statement import CombinedStatement
from dqcli.execution.jobs import Job
from dqcli.execution.planner import Scan
from dqcli.execution.statement import Statement, run_standalone, segments_of
from dqcli.execution.strategies.fingerprint import only_seeks_repeats, seek_repeats
from dqcli.execution.strategies.preview import UNSEEN, Preview, is_short, preview
from dqcli.execution.strategies.two_pass import run_in_passes
from dqcli.io.sessions.session import Session
from dqcli.model.errors import MeasureError, TimedOut, Unreachable, as_measure_error
from dqcli.sql.elements import Query
from dqcli.sql.relation import Relation


def previewed(session: Session, scans: Sequence[Scan]) -> list[tuple[Scan, Preview]]:
    """The costliest come first, so that a server's connections finish together."""
    seen = zip(scans, session.each(partial(_previewed, cache(is_short)), scans), strict=True)
    return sorted(((scan, first) for scan, first in seen if first), key=lambda pair: -pair[1].cost)


def _previewed(is_short: Callable[[Relation], bool], scan: Scan) -> Preview | None:
    """None where even that failed, and so the scan has been dealt with."""
    relation = scan.relation
    if relation.drawn_from or not (scan.keys and relation.dialect.measures_in_passes):
        return UNSEEN
    with _blaming(scan):
        return UNSEEN if is_short(relation) else preview(scan)
    return None


def run_in_sql(scan: Scan, first: Preview = UNSEEN) -> None:
    with _blaming(scan):
        if scan.is_standalone:
            scan.deliver(run_standalone(scan, segments_of(scan)))
        elif scan.parts:
            CombinedStatement(scan).run()
        elif only_seeks_repeats(scan) and (first.has_many_values or _counts_blindly(scan)):
            scan.deliver(seek_repeats(scan, first))
        else:
            found = run_in_passes(scan, first) if first.has_many_values else None
            scan.deliver(found or Statement(scan).run())


def queries(scan: Scan) -> list[Query]:
    """The scan's SQL, without the shortcuts that depend on the data."""
    if not scan.is_standalone:
        return [(CombinedStatement if scan.parts else Statement)(scan).query()]
    return [query for each in scan.aggregates if (query := each.trial(scan.relation)) is not None]


def _counts_blindly(scan: Scan) -> bool:
    """Where a preview would cost as much as it saves, a key is taken to be unique until seen."""
    dialect, key = scan.relation.dialect, [scan.relation.read(field) for field in scan.keys]
    return not dialect.measures_in_passes and dialect.fingerprint(key) is not None


@contextmanager
def _blaming(scan: Scan) -> Iterator[None]:
    try:
        with as_measure_error():
            yield
    except MeasureError as error:
        blamed, parts = _split(scan, error)
        for job in blamed:
            job.fail(error)
        for part in parts:
            run_in_sql(part)


def _split(scan: Scan, error: MeasureError) -> tuple[Sequence[Job], list[Scan]]:
    """Return the jobs that own a scan's error, and the smaller scans that may avoid it."""
    if not isinstance(error, TimedOut):
        halves = [] if isinstance(error, Unreachable) else scan.halves()
        return [] if halves else scan.jobs, halves
    # Halving would spend the time-out again and again. Only a user's SQL is likely to be at fault.
    plain = [job for job in scan.jobs if not job.check.method.user_sql()]
    if 0 < len(plain) < len(scan.jobs):
        return [job for job in scan.jobs if job not in plain], [scan.only(plain)]
    return scan.jobs, []
