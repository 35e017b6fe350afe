"""Measures the cleaned table with the engine of `dq run`, for the quarantine and guards."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from msgspec.structs import replace

from dqcli.aggregates.scan_query import ScanQuery
from dqcli.aggregates.tallies import Tally
from dqcli.checks.check import Check
from dqcli.checks.judge import metric_values
from dqcli.commands.clean.data.staging_table import ROW
from dqcli.commands.clean.job.column_roles import at_position
from dqcli.commands.clean.job.context import CleanContext
from dqcli.commands.clean.scoring.value_checks import violation_metrics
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

_FAULTS = {
    "nulls": "is empty",
    "invalid": "is invalid",
    "toolow": "is too low",
    "toohigh": "is too high",
    "duplicates": "is repeated",
    "orphans": "is not in the table that it refers to",
    "conflicts": "differs from the commonest value of its key",
    "violations": "does not hold",
}


class TermMeasurer:
    """Runs the quality terms as checks on the table that currently stands in for the input."""

    def __init__(self, context: CleanContext) -> None:
        self._spec, self._sources, self._options = context.spec, context, context.options

    def violating_rows(self, terms: Sequence[TermSpec]) -> Rejects:
        """Map each violating row to its reasons by term id. The table must have row numbers."""
        reasons: Rejects = defaultdict(dict)
        checks = [_counting(term.check) for term in terms if violation_metrics(term.method)]
        for job in _checked(self._bound(checks)):
            for metric in job.check.expect:
                reason = f"{job.check.id} {_FAULTS.get(metric, f'counts in {metric}')}"
                for row in _offending_rows(job, metric):
                    reasons[row][job.check.id] = reason
        return reasons

    def figures(self, terms: Sequence[TermSpec]) -> list[float]:
        """Return each term's count of violating rows, or its query's value."""
        figures = []
        for job in _checked(self._measured([_counting(term.check) for term in terms])):
            values, _ = metric_values(job.check.metrics, job.segments[()])
            figures.append(sum(float(values[name] or 0) for name in values if name != "count"))
        return figures

    def expectations(self, terms: Sequence[TermSpec], policy: MaskingPolicy) -> list[Result]:
        tag, secrets = self._options.tag or DEFAULT_TAG, self._spec.reader.variables.secrets
        checks = [
            replace(t.check, tag=tag, narrowed_to=("count",)) for t in terms if t.check.expect
        ]
        verdicts = (
            ResultBuilder(job, self._options, policy, secrets) for job in self._measured(checks)
        )
        return [result for verdict in verdicts for result in verdict.results()]

    def _bound(self, checks: Sequence[Check]) -> list[Job]:
        jobs = list(map(Job, checks))
        Binder(self._sources, self._options.now).bind(jobs)
        return jobs

    def _measured(self, checks: Sequence[Check]) -> list[Job]:
        jobs = list(map(Job, checks))
        measure(jobs, self._sources, self._options.now)
        return jobs


def _counting(check: Check) -> Check:
    expect = dict.fromkeys(violation_metrics(check.method), (ZERO,))
    return replace(check, expect=expect, narrowed_to=("count", "value"))


def _checked(jobs: Sequence[Job]) -> Sequence[Job]:
    for job in jobs:
        with at_position(job.check.position):
            if job.error:
                raise job.error
    return jobs


def _offending_rows(job: Job, metric: str) -> Iterator[int]:
    tally = job.aggregates[job.check.metrics[metric].needs[0]]
    assert isinstance(tally, Tally)
    rows = ScanQuery(job.relation, (), grouped=False)
    number, offends = rows.computed(ROW, lambda: job.relation.cell(ROW)), tally.offends(rows)
    with fail_on_error(job):
        found = job.session.fetch(sa.select(number).select_from(rows.top()).where(offends))
    _checked([job])
    return (row for (row,) in found)
