"""Runs profiling queries as `dq run` would, so that a suggested test passes on its own data."""

from collections.abc import Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.checks.check import Check
from dqcli.checks.judge import metric_values
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.measure import measure
from dqcli.io.sources.open_sources import Sources
from dqcli.methods.base import Method
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.loads import Load
from dqcli.model.tables import Table
from dqcli.model.values import current_time
from dqcli.sql.columns import Field
from dqcli.sql.elements import raw_sql
from dqcli.sql.relation import Relation

MAX_SAMPLED_LENGTH = 200
ALL_ROWS = Load()


class Measurement:
    """Some metrics of a method, named in one string. `measure_all` sets `metrics` or `error`."""

    def __init__(
        self,
        table: Table,
        method: Method,
        wanted: str,
        load: Load = ALL_ROWS,
        parent: Table | None = None,
    ) -> None:
        check = Check(
            id=method.name,
            method=method,
            table=table,
            load=load,
            parent=parent,
            expect={},
            narrowed_to=tuple(wanted.split()),
        )
        self.job = Job(check)
        self.metrics: dict[str, Any] = {}

    @property
    def error(self) -> MeasureError | None:
        return self.job.error


def measure_all(measurements: Iterable[Measurement], sources: Sources) -> None:
    """Take the measurements together, so that they share scans."""
    by_job, now = {each.job: each for each in measurements}, current_time()
    measure(list(by_job), sources, now)
    for job in without_errors(by_job):
        with fail_on_error(job):
            states = {**job.segments[()], "now": now}
            by_job[job].metrics, _ = metric_values(job.check.metrics, states)


def values_of(relation: Relation, fields: Sequence[Field]) -> list[list[Any]]:
    """Fetch each field's values from a relation of few rows."""
    reads = [relation.read(field) for field in fields]
    cut = (raw_sql(1), raw_sql(MAX_SAMPLED_LENGTH))
    values = [sa.func.substr(r.value, *cut) if r.type.kind is Kind.TEXT else r.value for r in reads]
    labelled = [value.label(f"dq_{number}") for number, value in enumerate(values)]
    rows = relation.fetch(relation.select(*labelled)) if fields else []
    return [
        [relation.dialect.from_driver(row[at], read.type) for row in rows]
        for at, read in enumerate(reads)
    ]
