"""Pools the aggregates of all tests on a relation into as few scans as will do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import Duplicates, Nulls, RowCount
from dqcli.execution.jobs import Job
from dqcli.execution.statement import Segments, Statement
from dqcli.io.sessions.session import Session
from dqcli.model.grouping import group_by
from dqcli.sql.columns import Field
from dqcli.sql.relation import Relation

# A combined scan copies each row for each of its parts, and is as wide as all of them.
_MOST_PARTS = 16


class Scan(Struct, frozen=True):
    """One pass over a relation. With `keys`, its rows are grouped by those fields first.

    A job is served by one scan alone, so that its metrics agree even on a table that is changing.
    A combined scan does the work of its `parts` in one read.
    """

    jobs: Sequence[Job]
    keys: tuple[Field, ...] = ()
    parts: Sequence["Scan"] = ()

    @property
    def session(self) -> Session:
        return self.jobs[0].session

    @property
    def relation(self) -> Relation:
        return self.jobs[0].relation

    @property
    def by(self) -> tuple[Field, ...]:
        return self.jobs[0].by

    @property
    def aggregates(self) -> list[Aggregate]:
        return list(dict.fromkeys(each for job in self.jobs for each in job.aggregates.values()))

    @property
    def is_standalone(self) -> bool:
        return self.jobs[0].is_standalone

    def statement(
        self, aggregates: Sequence[Aggregate] = (), *, has_many_values: bool = False
    ) -> Statement:
        """Make the statement for its aggregates, or for those given."""
        grouped = bool(self.keys)
        rows = ScanQuery(self.relation, self.by, grouped=grouped, has_many_values=has_many_values)
        return Statement(rows, aggregates or self.aggregates, self.keys)

    def only(self, jobs: Sequence[Job]) -> "Scan":
        """Return the same scan for some of its jobs."""
        parts = (part.only([job for job in part.jobs if job in jobs]) for part in self.parts)
        return Scan(jobs, self.keys, [part for part in parts if part.jobs])

    def halves(self) -> list["Scan"]:
        """Return smaller or simpler scans to try if this one fails; none for one plain test."""
        if middle := len(self.parts) // 2:
            return _combined(self.parts[:middle]) + _combined(self.parts[middle:])
        if self.parts:
            return _pooled(self.jobs, groups_for_totals=False)
        if not (middle := len(self.jobs) // 2):
            return []
        return [Scan(self.jobs[:middle], self.keys), Scan(self.jobs[middle:], self.keys)]

    def deliver(self, segments: Segments) -> None:
        """Give each job the states of its own aggregates, by role."""
        for job in self.jobs:
            job.segments = {
                segment: {role: states[aggregate] for role, aggregate in job.aggregates.items()}
                for segment, states in segments.items()
            }


def plan(jobs: Sequence[Job]) -> list[Scan]:
    """Return scans that serve each of these bound jobs once."""
    scans: list[Scan] = []
    billed: dict[Relation, list[Scan]] = defaultdict(list)
    sharing = [job for job in jobs if not job.is_standalone]
    for (relation, _), pool in group_by(sharing, lambda job: (job.relation, job.by)).items():
        if relation.dialect.bills_by_scan:
            billed[relation] += _pooled(pool, groups_for_totals=True)
        else:
            scans += _pooled(pool, groups_for_totals=False)
    for parts in billed.values():
        scans += _combined(parts)
    return scans + [Scan([job]) for job in jobs if job.is_standalone]


def only_counts(aggregates: Iterable[Aggregate], keys: tuple[Field, ...]) -> bool:
    """Tell whether they ask for no more than the rows, and the keys that are NULL or repeat."""
    return {*aggregates} <= {RowCount(), Nulls(keys), Duplicates(keys)}


def _combined(parts: Sequence[Scan]) -> list[Scan]:
    """Pack scans of one relation into as few as the limits on a statement's size allow."""
    packs: list[list[Scan]] = []
    most = parts[0].relation.dialect.tests_per_scan
    for part in parts:
        for pack in packs:
            if len(pack) < _MOST_PARTS and sum(len(each.jobs) for each in (*pack, part)) <= most:
                pack.append(part)
                break
        else:
            packs.append([part])
    return [
        Scan([job for part in pack for job in part.jobs], parts=pack)
        if len(pack) > 1 or pack[0].keys
        else pack[0]
        for pack in packs
    ]


def _pooled(jobs: Sequence[Job], *, groups_for_totals: bool) -> list[Scan]:
    """Make a scan for each frequency table, shared by tests of just its fields, and a plain one."""
    fields = {job: _fields(job) for job in jobs}
    grouping = [job for job in jobs if _needs_groups(job, for_totals=groups_for_totals)]
    grouped = {fields[job] for job in grouping}

    def counts_only(job: Job) -> bool:
        return only_counts(job.aggregates.values(), fields[job])

    # Keep uniqueness-only jobs in their own scan, so that they can use the hashing strategies.
    with_values = {fields[job] for job in grouping if not counts_only(job)}

    def keys_of(job: Job) -> tuple[Field, ...]:
        keys = fields[job]
        return keys if keys in with_values or (keys in grouped and counts_only(job)) else ()

    most = jobs[0].relation.dialect.tests_per_scan
    return [
        Scan(members[start : start + most], keys)
        for keys, members in group_by(jobs, keys_of).items()
        for start in range(0, len(members), most)
    ]


def _needs_groups(job: Job, *, for_totals: bool) -> bool:
    aggregates = job.aggregates.values()
    return any(each.needs_groups or (for_totals and each.needs_totals) for each in aggregates)


def _fields(job: Job) -> tuple[Field, ...]:
    """Return the fields that the job reads, or none if it needs whole rows."""
    reads = [each.reads() for each in job.aggregates.values()]
    if None in reads:
        return ()
    widest_first = sorted(filter(None, reads), key=len, reverse=True)
    return tuple(dict.fromkeys(field for fields in widest_first for field in fields))
