"""Groups jobs by table, and gives each group a short snapshot of its own.

A table's metrics then agree with each other, and no table stays locked once it is done.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from msgspec import Struct
from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.execution.jobs import Job
from dqcli.io.sessions.lock_waits import LockWait
from dqcli.io.sessions.session import Session
from dqcli.io.sessions.snapshot import Snapshot
from dqcli.io.sources.open_sources import SnapshotSources, Sources
from dqcli.model.errors import ConnectionLost, MeasureError, RowsHidden, TableBusy
from dqcli.model.grouping import group_by
from dqcli.model.tables import Table
from dqcli.sql.analysis.table_references import may_read_tables, tables_in
from dqcli.sql.transactions.base import SnapshotRequest


class _Group(Struct):
    """Jobs that share a snapshot, and what their earlier attempts have met."""

    jobs: Sequence[Job]
    # Its queries were refused because of a row policy, and are now sent through it.
    has_met_row_policy: bool = False
    wait: LockWait | None = None
    has_lost_connection: bool = False


class TableReader:
    """Calls `measure` and then `finish` on all jobs, a table at a time.

    `measure` may be called again on a new snapshot. `finish` is called once for each job, while it
    can still query the rows that were measured. Both may be called from several threads.
    """

    def __init__(
        self,
        sources: Sources,
        measure: Callable[[Sequence[Job], Sources], None],
        finish: Callable[[Sequence[Job]], None],
    ) -> None:
        self._sources = sources
        self._measure = measure
        self._finish = finish

    def read(self, jobs: Sequence[Job]) -> None:
        by_table: dict[Table, list[Job]] = defaultdict(list)
        others: list[Job] = []
        for job in jobs:
            is_grouped = self._sources.has_snapshots(job.check.table)
            (by_table[job.check.table] if is_grouped else others).append(job)
        pending = [_Group(own) for own in by_table.values()]
        # A locked table goes to the back, so that all locks are waited for at the same time.
        while pending := self._attempt_all(pending):
            if all(group.wait for group in pending) and pending[-1].wait:
                pending[-1].wait.pause()
        self._measure(others, self._sources)
        self._finish(others)

    def _attempt_all(self, groups: Sequence[_Group]) -> list[_Group]:
        """Attempt each group once, and return the groups that are left."""
        by_session: dict[Session, list[_Group]] = defaultdict(list)
        left = []
        for group in groups:
            parents = [job.check.parent for job in group.jobs if job.check.parent]
            source = group.jobs[0].check.table.source
            if source and all(parent.source == source for parent in parents):
                by_session[self._sources.session(source)].append(group)
            else:
                # Side by side, two of these could each hold the connection that the other needs.
                left += self._attempt(group)
        for session, own in by_session.items():
            left += [each for found in session.each(self._attempt, own) for each in found]
        return left

    def _attempt(self, group: _Group) -> list[_Group]:
        """Measure and finish the group's jobs, or return the groups in which to try them again."""
        for job in group.jobs:
            job.reset()
        try:
            with self._snapshots(group) as sources:
                self._measure(group.jobs, sources)
                sources.verify()
                if group.has_met_row_policy and sources.may_hide_rows():
                    for job in group.jobs:
                        job.is_under_row_policy = True
                hidden = [job for job in group.jobs if isinstance(job.cause, RowsHidden)]
                self._finish([job for job in group.jobs if job not in hidden])
                return self._split(_Group(hidden, has_met_row_policy=True))
        except TableBusy:
            return self._after_lock(group)
        except ConnectionLost as error:
            return self._after_lost_connection(group, error)
        except MeasureError as error:
            return self._fail(group.jobs, error)

    @contextmanager
    def _snapshots(self, group: _Group) -> Iterator[SnapshotSources]:
        by_session: dict[Session, list[Table]] = defaultdict(list)
        for table in dict.fromkeys(t for job in group.jobs for t in self._tables_of(job.check)):
            if table.source and self._sources.has_snapshots(table):
                by_session[self._sources.session(table.source)].append(table)
        accepts = all(job.check.accepts_row_policy for job in group.jobs)
        reads = any(may_read_tables(sql) for job in group.jobs for sql in job.check.user_sql)
        request = SnapshotRequest(
            waits=group.wait is not None and not group.wait.is_over,
            allows_row_policies=group.has_met_row_policy or accepts,
            # It costs a round trip for each query. A retry may be due to the lack of it.
            reads_others=reads or group.has_met_row_policy or group.wait is not None,
            # The server may have ended one that sat idle while another worked.
            may_be_shared=not group.has_lost_connection,
        )
        with ExitStack() as stack:
            snapshots = {}
            for session, tables in by_session.items():
                try:
                    snapshots[session] = stack.enter_context(Snapshot(session, tables, request))
                except MeasureError as error:
                    # Another source that is down fails only the tests that need it.
                    if not snapshots or isinstance(error, TableBusy | ConnectionLost):
                        raise
            yield SnapshotSources(self._sources, snapshots)

    def _tables_of(self, check: Check) -> Iterator[Table]:
        yield from check.tables
        if check.user_sql and check.table.source:
            engine = self._sources.session(check.table.source).engine.dialect.name
            names = (name for sql in check.user_sql for name in tables_in(sql, engine))
            yield from (Table(name, check.table.source) for name in names)

    def _after_lock(self, group: _Group) -> list[_Group]:
        if group.wait is None:
            source = group.jobs[0].check.table.source or ""
            group.wait = self._sources.session(source).lock_wait()
        if not group.wait.is_over:
            return [group]
        # The lock may be on a table that only some of the tests read.
        parts = self._split(group)
        return parts if len(parts) > 1 else self._fail(group.jobs, group.wait.error())

    def _split(self, group: _Group) -> list[_Group]:
        """Return a group for each set of tables that its jobs read."""
        parts = group_by(group.jobs, lambda job: frozenset(self._tables_of(job.check)))
        return [replace(group, jobs=jobs) for jobs in parts.values()]

    def _after_lost_connection(self, group: _Group, error: ConnectionLost) -> list[_Group]:
        """Try once more. A query that loses its connection twice may be what ends it."""
        if not group.has_lost_connection:
            group.has_lost_connection = True
            return [group]
        lost = [job for job in group.jobs if job.cause is error] or group.jobs
        rest = [job for job in group.jobs if job not in lost]
        return self._fail(lost, error) + ([replace(group, jobs=rest)] if rest else [])

    def _fail(self, jobs: Sequence[Job], error: MeasureError) -> list[_Group]:
        for job in jobs:
            job.fail(error)
        self._finish(jobs)
        return []
