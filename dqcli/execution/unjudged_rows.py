"""Counts the rows that a load's condition cannot place, or from which a query reads a stray word.

They add to the test's `invalid`, whatever its method. A rule counts its own in its scan.
"""

from copy import copy
from typing import Any, NamedTuple

from dqcli.aggregates.standalone import UserQuery
from dqcli.aggregates.tallies import Unjudged
from dqcli.execution.jobs import Job
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.planner import Scan
from dqcli.execution.statement import Statement
from dqcli.sql.relation import Relation


class UnjudgedRows(NamedTuple):
    """`job` has the test's segments, on the rows among which `tally` found `counts`."""

    job: Job
    tally: Unjudged
    counts: dict[tuple[Any, ...], int]


def unjudged_rows(job: Job, table: Relation) -> list[UnjudgedRows]:
    """A row that the condition cannot place is never measured, so it counts under every load."""
    queries = [each.sql for each in job.aggregates.values() if isinstance(each, UserQuery)]
    places = [(job.relation, Unjudged((), sql, is_query=True)) for sql in queries]
    if condition := job.check.load.condition:
        places.append((table, Unjudged((), condition, is_filter=True)))
    return [
        _counted(job, rows, tally) for rows, tally in places if tally.predicate(rows) is not None
    ]


def _counted(job: Job, rows: Relation, tally: Unjudged) -> UnjudgedRows:
    own = copy(job)
    own.loaded, own.aggregates = LoadedRows(rows), {"invalid": tally}
    segments = Statement(Scan([own])).run()
    counts = {key: states[tally].rows for key, states in segments.items() if states[tally].rows}
    return UnjudgedRows(own, tally, counts)
