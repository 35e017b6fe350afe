"""The strategies that measure plain tests on arrays in memory, with no SQL and no database."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.standalone import ColumnCheck
from dqcli.execution.jobs import Job
from dqcli.execution.planner import Scan
from dqcli.execution.strategies.base import Explanation, Strategy, declining_at_limits
from dqcli.io.sources.open_sources import Sources
from dqcli.model.cached_property import lazy
from dqcli.model.loads import Load
from dqcli.model.tables import Table
from dqcli.sql.columns import TableSchema

if TYPE_CHECKING:
    from dqcli.io.sources.frames.frame import Frame

_ALL_ROWS = Load()
_FEWEST_WIDE_TESTS = 32


class FrameArrays(Strategy):
    """Measures a frame that the caller holds. Each of its scans is one job, not yet bound."""

    name = "frame arrays"

    def __init__(self, jobs: Sequence[Job], sources: Sources) -> None:
        self._jobs, self._sources = jobs, sources
        # The length of the longest frame that it has taken.
        self.most_rows = 0
        self._shapes: dict[tuple[Frame, tuple[str, ...]], TableSchema] = {}
        self._inputs: dict[Job, tuple[Frame, TableSchema]] = {}

    def frame(self, table: Table) -> "Frame | None":
        return self._sources.frames.get(table)

    def applies(self, scan: Scan) -> bool:
        (job,) = scan.jobs
        check = job.check
        is_plain = check.load == _ALL_ROWS and not (check.by or check.parent or check.user_sql)
        if not is_plain or (frame := self.frame(check.table)) is None:
            return False
        job.names, columns = frame.names, check.method.named_columns()
        if not (columns and all(map(frame.has, columns))):
            columns = tuple(check.method.columns_in(frame.names))
        try:
            if (shape := self._shapes.get((frame, columns))) is None:
                shape = self._shapes[frame, columns] = frame.shape(columns)
        except NotImplementedError:
            return False  # A wide file offers only its columns of numbers.
        job.aggregates = check.aggregates(shape)
        self._inputs[job] = frame, shape
        return all(map(_has_array_form, job.aggregates.values()))

    def batches(self, scans: list[Scan]) -> list[list[Scan]]:
        """Group the jobs on the same columns, which share arrays. Text is slowest, so is first."""
        by_shape: dict[TableSchema, list[Scan]] = defaultdict(list)
        for scan in scans:
            frame, shape = self._inputs[scan.jobs[0]]
            by_shape[shape].append(scan)
            self.most_rows = max(self.most_rows, frame.rows)
        return [by_shape[shape] for shape in sorted(by_shape, key=_is_numeric)]

    def run(self, batch: Sequence[Scan]) -> None:
        from dqcli.io.sources.frames.column_reader import FieldArrays

        frame, shape = self._inputs[batch[0].jobs[0]]
        arrays = FieldArrays(frame)

        def state(aggregate: Aggregate) -> Any:
            if isinstance(aggregate, ColumnCheck):
                return aggregate.result((), shape)
            return aggregate.array_state(arrays.of(aggregate.reads() or ()))

        with declining_at_limits():
            for job in (scan.jobs[0] for scan in batch):
                job.segments = {(): {role: state(each) for role, each in job.aggregates.items()}}
                job.frame = frame

    def explain(self, batch: Sequence[Scan]) -> Explanation:
        return Explanation([], "No SQL, unless a column's type or values turn out to need it.")


class WideParquet(FrameArrays):
    """Reads a Parquet file with many tested columns of numbers a column at a time, as a frame."""

    name = "wide Parquet"

    @lazy
    def _tests(self) -> Counter[Table]:
        return Counter(job.check.table for job in self._jobs)

    def frame(self, table: Table) -> "Frame | None":
        if self._tests[table] < _FEWEST_WIDE_TESTS or table in self._sources.frames:
            return None
        return self._sources.wide_file(table)


def _has_array_form(aggregate: Aggregate) -> bool:
    is_of_fields = aggregate.has_array_form and aggregate.reads() is not None
    return is_of_fields or isinstance(aggregate, ColumnCheck)


def _is_numeric(shape: TableSchema) -> bool:
    return all(column.type.kind.is_number for column in shape.columns.values())
