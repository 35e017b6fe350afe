"""The one way from checks to measured jobs, for every command and for the Python assertions."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime

from dqcli.execution.binder import Binder
from dqcli.execution.executor import Action, execute, execute_on_frames, run
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.loads.cross_batch_keys import count_keys_across_batches
from dqcli.execution.planner import Scan, plan
from dqcli.execution.strategies.base import Strategy
from dqcli.execution.table_groups import TableReader
from dqcli.io.sources.open_sources import Sources
from dqcli.model.tables import Table
from dqcli.sql.timeouts import TimeBudget


def measure(
    jobs: Sequence[Job],
    sources: Sources,
    now: datetime,
    *,
    on_frames: bool = False,
    snapshots: bool = False,
    whole_rows: bool = False,
    explain: Action | None = None,
    advance: Callable[[int], None] = lambda _: None,
    finish: Callable[[Sequence[Job]], None] = lambda _: None,
) -> None:
    """Fill in each job's states or error.

    Jobs on frames go first. The others are bound to relations, pooled into scans, and executed.

    - `on_frames` allows the strategies without SQL, which leave a job with no relation.
    - `snapshots` reads each table in one snapshot, and fails the jobs on a file that changed.
    - `whole_rows` binds all columns, and not only those in use.
    - `explain` is given each batch of scans in place of running it.
    - `advance` is told how many more jobs are done.
    - `finish` is called once for each job, while its rows can still be queried.
    """

    def action(strategy: Strategy, batch: Sequence[Scan]) -> None:
        (explain or run)(strategy, batch)
        advance(sum(len(scan.jobs) for scan in batch))

    def measure_group(group: Sequence[Job], sources: Sources) -> None:
        """Bind, plan and execute. It is called again if a snapshot has to be given up."""
        Binder(sources, now, whole_rows=whole_rows).bind(group)
        ready = [job for job in without_errors(group) if not job.loaded.is_nothing_new]
        execute(plan(ready), action)
        if not explain:
            count_keys_across_batches(ready)
            if snapshots:
                _fail_on_changed_files(ready, sources)

    def measure_in_sql() -> None:
        if snapshots:
            TableReader(sources, measure_group, finish).read(in_sql)
        else:
            measure_group(in_sql, sources)
            finish(in_sql)

    budgets: dict[Table, TimeBudget] = {}
    for job in jobs:
        job.budget = budgets.setdefault(job.check.table, job.budget)
    in_sql = without_errors(jobs)
    if on_frames:
        in_sql = execute_on_frames(in_sql, sources, action)
    left = set(in_sql)
    finish([job for job in jobs if job not in left])
    if in_sql and threading.current_thread() is threading.main_thread():
        sources.stoppable(measure_in_sql)  # Signals reach only the main thread.
    elif in_sql:
        measure_in_sql()


def _fail_on_changed_files(jobs: Sequence[Job], sources: Sources) -> None:
    """Fail the jobs whose queries may have read different versions of a file."""
    readers: dict[Table, list[Job]] = defaultdict(list)
    for job in jobs:
        for table in job.check.tables:
            readers[table].append(job)
    for table, own in readers.items():
        with fail_on_error(*own):
            sources.table(table).check_unchanged()
