"""A check while it is being measured."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from dqcli.aggregates.base import Aggregate, StandaloneAggregate
from dqcli.checks.check import Check
from dqcli.execution.loads.loaded_rows import LoadedRows
from dqcli.execution.statement import SegmentKey
from dqcli.io.sessions.session import Session
from dqcli.model.errors import MeasureError, as_measure_error, suggestion
from dqcli.model.loads import Start
from dqcli.sql.columns import Field
from dqcli.sql.lexer import mentioned_columns
from dqcli.sql.relation import Relation
from dqcli.sql.timeouts import TimeBudget

if TYPE_CHECKING:
    from dqcli.io.sources.frames.frame import Frame

UNKNOWN_COLUMN = re.compile(
    r'column "([^"]+)" (?:not found|does not exist)|no such column: (.+)'
    r"|Unknown column '([^']+)'|Column '([^']+)' cannot be resolved"
)


class Job:
    """One check's measurement. Once it is done, either `error` or `segments` is filled in."""

    # Binding sets these. A job that is measured on a frame gets only `aggregates`, by role.
    aggregates: dict[str, Aggregate]
    loaded = LoadedRows(None)
    by: tuple[Field, ...] = ()
    session: Session
    # Differs from `session` once the rows were copied to meet another source's.
    source_session: Session

    def __init__(self, check: Check) -> None:
        self.check = check
        self.start = Start()
        self.budget = TimeBudget()
        self.reset()

    def reset(self) -> None:
        """Forget an earlier attempt to measure it."""
        self.is_under_row_policy = False
        # Set where the job was measured on a frame directly, and so has no session or relation.
        self.frame: Frame | None = None
        self.names: Sequence[str] = ()
        self.error: MeasureError | None = None
        # The error as it was raised, before a remedy was added.
        self.cause: MeasureError | None = None
        # Each segment's states, by role.
        self.segments: dict[SegmentKey, dict[str, Any]] = {}

    @property
    def relation(self) -> Relation:
        assert self.loaded.relation is not None
        return self.loaded.relation

    @property
    def is_standalone(self) -> bool:
        return any(isinstance(each, StandaloneAggregate) for each in self.aggregates.values())

    def columns_in_sql(self) -> list[str]:
        """Return the table's columns that the user's SQL names."""
        return [name for sql in self.check.user_sql for name in mentioned_columns(sql, self.names)]

    def fail(self, error: MeasureError) -> None:
        self.cause, remedy = error, ""
        if self.check.user_sql and (unknown := UNKNOWN_COLUMN.search(str(error))):
            remedy = "." + suggestion(unknown[unknown.lastindex or 0], self.names)
        elif self.check.table.folder and re.match("Binder.*VARCHAR|Conversion", str(error)):
            remedy = (
                " In SQL, a file's column is a number or date only if most of its values are. "
                "List stray words in 'file: {nulls: [...]}', or set 'file: {types: {...}}'."
            )
        self.error = MeasureError(f"{error}{remedy}", redacted=error.redacted)


@contextmanager
def fail_on_error(*jobs: Job) -> Iterator[None]:
    """Fail these jobs if the block raises an error, and carry on."""
    try:
        with as_measure_error():
            yield
    except MeasureError as error:
        for job in jobs:
            job.fail(error)


def without_errors(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if job.error is None]
