"""Turns a measured job into results, which have passed the masking policy."""

from collections import Counter
from collections.abc import Iterator
from math import isfinite
from typing import Any

from msgspec.structs import replace

from dqcli.aggregates.sketches import mergeable_states
from dqcli.aggregates.tallies import EXAMPLES, DuplicateCount, Tally
from dqcli.checks import judge
from dqcli.checks.bound_tallies import tallies_beyond
from dqcli.checks.check import Check
from dqcli.commands.run.options import RunOptions
from dqcli.execution.jobs import Job
from dqcli.execution.offending_rows import OffendingRows
from dqcli.execution.statement import SegmentKey, sort_key
from dqcli.masking.policy import MaskingPolicy
from dqcli.masking.sql_names import names_in
from dqcli.methods.base import ZERO
from dqcli.model.cached_property import lazy
from dqcli.model.definition_hash import Definition, digest
from dqcli.model.errors import MeasureError, as_measure_error
from dqcli.model.expectations import Bound
from dqcli.model.loads import Coverage
from dqcli.model.results import Finding, Result, Status
from dqcli.model.secrets import Secrets
from dqcli.model.states import Count

_NO_ROW_POLICY = (
    "none: it may hide rows from this role. Use a role that it exempts, or set 'row_policy: accept'"
)


class ResultBuilder:
    """Builds one job's results. `offending` then has the rows behind their findings."""

    def __init__(
        self, job: Job, options: RunOptions, policy: MaskingPolicy, secrets: Secrets
    ) -> None:
        self.job = job
        self.policy = policy
        self.offending = OffendingRows(job, policy.hidden(job.check.table, job.names))
        self.is_redacted = bool(policy) and policy.touches(job.check.origin)
        self._options = options
        self._secrets = secrets

    def results(self) -> list[Result]:
        try:
            with as_measure_error():
                results = self._results()
        except MeasureError as error:
            shown, redacted = self.explained(error), self.redacted(error)
            results = [self._result(Status.ERROR, error=shown, redacted_error=redacted)]
        return [self._without_secrets(self.policy.redacted(result)) for result in results]

    def _results(self) -> list[Result]:
        job = self.job
        if job.error is not None:
            raise job.error
        if job.loaded.is_nothing_new and not self._unjudged:
            return [self._with_findings(self.skipped("no new rows"), [])]
        keys = sorted({*job.segments, *self._unjudged}, key=sort_key) if job.by else [()]
        return [self._judged(key) for key in keys]

    @lazy
    def _unjudged(self) -> Counter[SegmentKey]:
        """The rows that a condition or query could not judge, also in segments with no other."""
        counts: Counter[SegmentKey] = Counter()
        for part in self.job.loaded.unjudged:
            counts.update(part.counts)
        return counts

    def skipped(self, why: str) -> Result:
        return self._result(Status.SKIP, note=why)

    def explained(self, error: MeasureError) -> str:
        """Return the error's message, which quotes the data only where no mask is near."""
        return self.redacted(error) if self.is_redacted else self._secrets.hide(str(error))

    def redacted(self, error: MeasureError) -> str:
        """Return the error's message without any text from the data."""
        check = self.job.check
        typed = [*check.shown_columns, *check.by, *names_in(" ".join(check.user_sql))]
        message = (
            self.policy.without_names(error.redacted, typed, check.origin)
            if self.is_redacted
            else error.redacted
        )
        return self._secrets.hide(message)

    def _without_secrets(self, result: Result) -> Result:
        """Hide secrets in the names of the test's table and columns, if one can be there.

        Plain names stay as they are, though a password may be the same word.
        """
        check, origin = self.job.check, result.origin
        if check.variables[0] == digest([]) and "://" not in check.table.name:
            return result
        result.subject = self._secrets.hide(result.subject)
        if origin and (name := self._secrets.hide(origin.table.name)) != origin.table.name:
            result.origin = origin._replace(table=replace(origin.table, name=name))
        return result

    def _result(self, status: Status, **more: Any) -> Result:
        check = self.job.check
        return Result(
            run_id=self._options.run_id,
            suite=check.suite,
            id=check.id,
            tag=check.tag,
            batch=self._options.batch,
            measured_at=self._options.now,
            status=status,
            subject=check.subject,
            method=check.method.name,
            definition=check.definition if check.has_history else Definition(),
            origin=check.origin if check.has_history or self.is_redacted else None,
            position=check.position,
            **more,
        )

    def _judged(self, key: SegmentKey) -> Result:
        states = self.job.segments.get(key, {})
        metrics = self.job.check.metrics if states else {}
        values, note = judge.metric_values(metrics, {**states, "now": self._options.now})
        check = self._add_unjudged(key, values)
        broken = list(judge.broken_bounds(check, values))
        result = self._result(
            Status.PASS,
            segment=dict(zip(check.by, map(_finite, key), strict=True)) if key else None,
            metrics=values,
            note=note,
            bounds=check.expect,
            states=mergeable_states(states),
            coverage=self._coverage,
            examples=self._examples(key, values, broken),
        )
        return self._with_findings(result, judge.findings(check, values, states, broken))

    def _add_unjudged(self, key: SegmentKey, values: dict[str, Any]) -> Check:
        """Add a segment's unjudged rows to `invalid`, and return the check that then judges it."""
        check, count = self.job.check, self._unjudged[key]
        if self.job.loaded.unjudged or check.method.user_sql() or "invalid" in check.expect:
            values["invalid"] = values.get("invalid", 0) + count
        if not count:
            return check
        implied = (replace(ZERO, alert=check.alert, is_implied=True),)
        expect = {"invalid": implied, **check.expect}
        return replace(check, expect={name: expect[name] for name in expect if name in values})

    def _with_findings(self, result: Result, findings: list[Finding]) -> Result:
        check, unmarked = self.job.check, self.job.loaded.unmarked
        if unmarked:
            expected = f"0: a row with no usable {check.load.watermark} is never measured"
            findings = [*findings, Finding("watermark_nulls", unmarked, expected, check.alert)]
        if self.job.is_under_row_policy and not check.accepts_row_policy:
            findings = [*findings, Finding("row_policy", "active", _NO_ROW_POLICY, check.alert)]
        if not findings:
            return result
        return replace(result, findings=findings, status=Status.of(f.alert for f in findings))

    @lazy
    def _coverage(self) -> Coverage:
        load, coverage = self.job.check.load, self.job.loaded.coverage
        if load.type != "limit":
            return coverage
        rows = sum(states.get("rows", Count(0)).rows for states in self.job.segments.values())
        return replace(coverage, limit_reached=rows >= (load.size or 0))

    def _examples(
        self, key: SegmentKey, values: dict[str, Any], broken: list[tuple[str, Bound]]
    ) -> dict[str, list[Any]]:
        """Return a few offending values for each broken bound, and note its rows in `offending`."""
        found = {}
        for metric, bound in broken:
            examples: list[Any] = []
            for tally, state in self._tallies(key, metric, bound, values):
                self.offending.add(tally, key)
                if not isinstance(state, DuplicateCount):
                    examples += self.offending.examples(tally, key)
                elif not (self.is_redacted and self.policy.reads_hidden(self.job.check.origin)):
                    examples += state.examples
            if examples:
                found[metric] = list(map(_finite, examples[:EXAMPLES]))
        return found

    def _tallies(
        self, key: SegmentKey, metric: str, bound: Bound, values: dict[str, Any]
    ) -> Iterator[tuple[Tally, Any]]:
        """Yield the tallies of the rows that broke a bound, each with its state if it has one."""
        job, metrics = self.job, self.job.check.metrics
        if metric == "invalid":
            yield from ((part.tally, None) for part in job.loaded.unjudged if key in part.counts)
        if metric not in metrics or key not in job.segments:
            return
        for name in metrics[metric].derived_from or (metric,):
            role, value = metrics[name].needs[0], values.get(name)
            aggregate = job.aggregates[role]
            if isinstance(aggregate, Tally) and value:
                yield aggregate, job.segments[key][role]
            elif value is not None:
                yield from ((tally, None) for tally in tallies_beyond(aggregate, name, bound))


def _finite(value: Any) -> Any:
    """Return an infinity or NaN as text, since JSON has neither."""
    return str(value) if isinstance(value, float) and not isfinite(value) else value
