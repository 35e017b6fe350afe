"""Measures checks on frames by their aggregates' array forms, with no SQL and no database."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.standalone import ColumnCheck
from dqcli.aggregates.tallies import Tally
from dqcli.engine.frames.frame import Frame
from dqcli.engine.frames.readings import Arrays
from dqcli.engine.jobs import Job, failing
from dqcli.engine.loaded import Loaded
from dqcli.model.errors import MeasureError
from dqcli.model.loads import Load
from dqcli.model.tables import Table
from dqcli.sql.columns import Shape

_ALL_ROWS = Load()
_LEFT_TO_SQL = (NotImplementedError, OverflowError, pa.ArrowException, MeasureError)
_THREADS = min(8, os.cpu_count() or 1)
# On fewer rows, threads spend longer waiting for the interpreter than they save.
_FEWEST_ROWS_FOR_THREADS = 50_000


def measure_directly(jobs: Sequence[Job], frames: Mapping[Table, Frame]) -> list[Job]:
    """Fill in the states or error of the jobs that arrays can serve, and return the others."""
    by_columns: dict[tuple[Frame, tuple[str, ...]], list[Job]] = defaultdict(list)
    for job in jobs:
        check = job.check
        is_plain = check.load == _ALL_ROWS and not (check.by or check.parent or check.user_sql)
        if is_plain and job.error is None and (frame := frames.get(check.table)):
            job.names = frame.names
            with failing(job):
                by_columns[frame, tuple(check.method.columns_in(frame.names))].append(job)
    work = [(frame, columns, own) for (frame, columns), own in by_columns.items()]
    if len(work) > 1 and max(frame.rows for frame, _ in by_columns) >= _FEWEST_ROWS_FOR_THREADS:
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(lambda item: _measure(*item), work))
    else:
        for item in work:
            _measure(*item)
    return [job for job in jobs if job.frame is None and job.error is None]


def _measure(frame: Frame, columns: Sequence[str], jobs: Sequence[Job]) -> None:
    """Jobs on the same columns share their arrays, which are freed afterwards."""
    with failing(*jobs):
        shape, arrays = frame.shape(columns), Arrays(frame)
        for job in jobs:
            aggregates = job.check.aggregates(shape)
            try:
                states = {role: _state(each, shape, arrays) for role, each in aggregates.items()}
            except _LEFT_TO_SQL:
                continue  # SQL has an answer, or the error to give.
            job.frame, job.loaded, job.by = frame, Loaded(None), ()
            job.aggregates, job.segments = aggregates, {(): states}


def _state(aggregate: Aggregate, shape: Shape, arrays: Arrays) -> Any:
    if isinstance(aggregate, ColumnCheck):
        return aggregate.result((), shape)
    if (fields := aggregate.reads()) is None or not aggregate.has_array_form:
        raise NotImplementedError
    return aggregate.array_state(arrays.of(fields))


def offending_values(frame: Frame, tally: Tally, masked: Collection[str], most: int) -> list[Any]:
    """The values of the first rows that offend."""
    telling = tally.telling(frame.shape([field.column for field in tally.fields]))
    if len(telling) != 1 or telling[0].column in masked:
        return []
    try:
        return tally.array_offenders(Arrays(frame).of(tally.fields)).first(most)
    except _LEFT_TO_SQL:
        return []
