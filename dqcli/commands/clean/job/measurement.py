"""Measures the cleaned table with the engine of `dq run`, for the quarantine and guards.

Each function reads the table that `CleanContext.redirect_input` has put in the input's place.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import Tally
from dqcli.checks.judge import metric_values
from dqcli.commands.clean.data.staging_table import ROW
from dqcli.commands.clean.job.column_roles import at_position
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.scoring.value_checks import violation_metrics
from dqcli.commands.clean.search.problem import Assessment
from dqcli.commands.clean.spec.terms import TermSpec
from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.execution.binder import Binder
from dqcli.execution.jobs import Job, fail_on_error
from dqcli.execution.measure import measure
from dqcli.masking.policy import MaskingPolicy
from dqcli.methods.base import ZERO
from dqcli.model.results import DEFAULT_TAG, Result

Rejects = dict[int, dict[str, str]]
"""For each violating row, a reason by the id of each term that it violates."""

_REASONS = {
    "nulls": "is empty",
    "invalid": "is invalid",
    "toolow": "is too low",
    "toohigh": "is too high",
    "duplicates": "is repeated",
    "orphans": "is not in the table that it refers to",
    "conflicts": "differs from the commonest value of its key",
    "violations": "does not hold",
}


def violating_rows(context: CleanContext, terms: Sequence[TermSpec]) -> Rejects:
    """Find the rows that violate a term. The measured table must have row numbers."""
    jobs = [_counting_job(context, term) for term in terms if violation_metrics(term.method)]
    Binder(context, context.options.now).bind(jobs)
    _raise_errors(jobs)
    rejects: Rejects = defaultdict(dict)
    for job in jobs:
        for metric in job.check.expect:
            reason = f"{job.check.id} {_REASONS.get(metric, f'counts in {metric}')}"
            for row in _offending_rows(job, metric):
                rejects[row][job.check.id] = reason
    return rejects


def measure_quality(context: CleanContext, terms: Sequence[TermSpec]) -> Assessment:
    """Measure each term's count of violating rows, or its query's value, and their weighted sum."""
    jobs = [_counting_job(context, term) for term in terms]
    measure(jobs, context, context.options.now)
    _raise_errors(jobs)
    figures = []
    for job in jobs:
        values, _ = metric_values(job.check.metrics, job.segments[()])
        figures.append(sum(float(values[name] or 0) for name in values if name != "count"))
    total = sum(term.weight * figure for term, figure in zip(terms, figures, strict=True))
    return Assessment(total, figures)


def check_expectations(
    context: CleanContext, terms: Sequence[TermSpec], policy: MaskingPolicy
) -> list[Result]:
    """Judge the terms that have an `expect`."""
    options, secrets = context.options, context.spec.reader.variables.secrets
    tag = options.tag or DEFAULT_TAG
    jobs = [_job(context, t, tag=tag, narrowed_to=("count",)) for t in terms if t.check.expect]
    measure(jobs, context, options.now)
    builders = (ResultBuilder(job, options, policy, secrets) for job in jobs)
    return [result for builder in builders for result in builder.results()]


def _job(context: CleanContext, term: TermSpec, **changes: Any) -> Job:
    """Return a term's job on the input, which in a drop folder is one file of the spec's glob."""
    return Job(replace(term.check, table=context.locations.input, **changes))


def _counting_job(context: CleanContext, term: TermSpec) -> Job:
    """Return a job that measures only a term's violations."""
    expect = dict.fromkeys(violation_metrics(term.method), (ZERO,))
    return _job(context, term, expect=expect, narrowed_to=("count", "value"))


def _raise_errors(jobs: Sequence[Job]) -> None:
    for job in jobs:
        with at_position(job.check.position):
            if job.error:
                raise job.error


def _offending_rows(job: Job, metric: str) -> Iterator[int]:
    tally = job.aggregates[job.check.metrics[metric].needs[0]]
    assert isinstance(tally, Tally)
    rows = ScanQuery(job.relation, (), grouped=False)
    number, offends = rows.computed(ROW, lambda: job.relation.cell(ROW)), tally.offends(rows)
    with fail_on_error(job):
        found = job.session.fetch(sa.select(number).select_from(rows.top()).where(offends))
    _raise_errors([job])
    return (row for (row,) in found)
