"""Counts the rows that a load's condition cannot place, or from which a query reads a stray word.

They add to the test's `invalid`, whatever its method. A rule counts its own in its scan.
"""

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.standalone import UserQuery
from dqcli.aggregates.tallies import Unjudged
from dqcli.execution.jobs import Job
from dqcli.execution.loads.loaded_rows import UnjudgedRows
from dqcli.execution.statement import Statement
from dqcli.sql.relation import Relation


def unjudged_rows(job: Job, table: Relation) -> list[UnjudgedRows]:
    """Count them. A row that the condition cannot place counts whatever the load's type."""
    queries = [each.sql for each in job.aggregates.values() if isinstance(each, UserQuery)]
    places = [(job.relation, Unjudged((), sql, is_query=True)) for sql in queries]
    if condition := job.check.load.condition:
        places.append((table, Unjudged((), condition, is_filter=True)))
    return [
        _counted(job, rows, tally) for rows, tally in places if tally.predicate(rows) is not None
    ]


def _counted(job: Job, rows: Relation, tally: Unjudged) -> UnjudgedRows:
    segments = Statement(ScanQuery(rows, job.by, grouped=False), [tally]).run()
    counts = {key: states[tally].rows for key, states in segments.items() if states[tally].rows}
    return UnjudgedRows(rows, tally, counts)
