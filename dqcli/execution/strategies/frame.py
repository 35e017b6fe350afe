"""Measures checks on frames by their aggregates' array forms, with no SQL and no database."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import pyarrow as pa

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.standalone import ColumnCheck
from dqcli.aggregates.tallies import Nulls, Tally
from dqcli.arrays.base import THREADS
from dqcli.execution.jobs import Job
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.io.sources.frames.frame import Frame
from dqcli.io.sources.frames.readings import Arrays
from dqcli.model.errors import MeasureError
from dqcli.model.loads import Load
from dqcli.model.tables import Table
from dqcli.sql.columns import Shape

_ALL_ROWS = Load()
_WHOLE_FRAME = LoadedRows(None)
_LEFT_TO_SQL = (NotImplementedError, OverflowError, ValueError, pa.ArrowException, MeasureError)
# On fewer rows, threads spend longer waiting for the interpreter than they save.
_FEWEST_ROWS_FOR_THREADS = 50_000


class _Work(NamedTuple):
    """Jobs on the same columns share their arrays, which are freed afterwards."""

    frame: Frame
    shape: Shape
    jobs: list[Job]


def measure_directly(jobs: Sequence[Job], frames: Mapping[Table, Frame]) -> list[Job]:
    """Fill in the states or error of the jobs that arrays can serve, and return the others."""
    work = _planned(jobs, frames)
    if len(work) > 1 and max(item.frame.rows for item in work) >= _FEWEST_ROWS_FOR_THREADS:
        # Text takes longest, so it starts first.
        waiting = iter(sorted(work, key=_is_of_numbers))
        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(_measure, [waiting] * THREADS))
    else:
        _measure(work)
    return [job for job in jobs if job.frame is None and job.error is None]


def _planned(jobs: Sequence[Job], frames: Mapping[Table, Frame]) -> list[_Work]:
    """All that is pure Python, which threads would only slow down."""
    work: dict[tuple[Frame, tuple[str, ...]], _Work] = {}
    for job in jobs:
        check = job.check
        is_plain = check.load == _ALL_ROWS and not (check.by or check.parent or check.user_sql)
        if not is_plain or job.error or (frame := frames.get(check.table)) is None:
            continue
        job.names = frame.names
        try:
            columns = check.method.named_columns()
            if not (columns and all(map(frame.has, columns))):
                columns = tuple(check.method.columns_in(frame.names))
            if (item := work.get((frame, columns))) is None:
                item = work[frame, columns] = _Work(frame, frame.shape(columns), [])
            job.aggregates = check.aggregates(item.shape)
            item.jobs.append(job)
        except NotImplementedError:
            continue
        except MeasureError as error:
            job.fail(error)
    return list(work.values())


def _is_of_numbers(work: _Work) -> bool:
    return all(column.type.kind.is_number for column in work.shape.columns.values())


def _measure(work: Iterable[_Work]) -> None:
    for frame, shape, jobs in work:
        arrays = Arrays(frame)
        for job in jobs:
            try:
                states = {r: _state(each, shape, arrays) for r, each in job.aggregates.items()}
            except _LEFT_TO_SQL:
                continue  # SQL has an answer, or the error to give.
            job.frame, job.loaded, job.by, job.segments = frame, _WHOLE_FRAME, (), {(): states}


def _state(aggregate: Aggregate, shape: Shape, arrays: Arrays) -> Any:
    if isinstance(aggregate, ColumnCheck):
        return aggregate.result((), shape)
    if (fields := aggregate.reads()) is None or not aggregate.has_array_form:
        raise NotImplementedError
    return aggregate.array_state(arrays.of(fields))


def offending_values(frame: Frame, tally: Tally, masked: Collection[str], most: int) -> list[Any]:
    """The values of the first rows that offend."""
    if isinstance(tally, Nulls) or len(tally.fields) != 1 or tally.fields[0].column in masked:
        return []
    try:
        return tally.array_offenders(Arrays(frame).of(tally.fields)).first(most)
    except _LEFT_TO_SQL:
        return []
