"""Turns a measured job into results, which have passed the masking policy."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from typing import Any

from msgspec.structs import replace

from dqcli.aggregates.sketches import mergeable_states
from dqcli.aggregates.tallies import EXAMPLES, DuplicateCount, Tally
from dqcli.checks import judge
from dqcli.commands.run.invalid_row_counts import UnjudgedCounts
from dqcli.commands.run.options import RunOptions
from dqcli.execution import offending_rows
from dqcli.execution.jobs import Job
from dqcli.execution.statement import sort_key
from dqcli.masking.masks import names_in
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.cached_property import lazy
from dqcli.model.definition_hash import Definition, digest
from dqcli.model.errors import MeasureError, as_measure_error
from dqcli.model.expectations import Bound
from dqcli.model.loads import Coverage
from dqcli.model.results import Finding, Result, Segment, Status
from dqcli.model.secrets import Secrets
from dqcli.model.states import Count

Key = tuple[Any, ...]

_NO_ROW_POLICY = (
    "none: it may hide rows from this role. Use a role that it exempts, or set 'row_policy: accept'"
)


class ResultBuilder:
    """Builds one job's results. `offended` has the segments where each tally broke a bound."""

    def __init__(
        self, job: Job, options: RunOptions, policy: MaskingPolicy, secrets: Secrets
    ) -> None:
        self.job = job
        self.policy = policy
        self.masked = policy.hidden(job.check.table, job.names)
        self.is_redacted = bool(policy) and policy.touches(job.check.origin)
        self.offended: dict[Tally, set[Key]] = defaultdict(set)
        self._options = options
        self._secrets = secrets
        self._examples: dict[Tally, dict[Key, list[Any]]] = {}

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
        if job.loaded.is_nothing_new and not self.unjudged.counts:
            return [self._with_findings(self.skipped("no new rows"), [])]
        if not job.by:
            return [self._judged((), None)]
        keys = sorted({*job.segments, *self.unjudged.counts} - {()}, key=sort_key)
        labels: dict[Key, Segment] = {(): None} if () in job.segments else {}
        return [self._judged(*pair) for pair in (labels | self._labels(keys)).items()]

    @lazy
    def unjudged(self) -> UnjudgedCounts:
        return UnjudgedCounts(self.job, self.masked)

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

    def _judged(self, key: Key, segment: Segment) -> Result:
        states = self.job.segments.get(key, {})
        metrics = self.job.check.metrics if states else {}
        values, note = judge.metric_values(metrics, {**states, "now": self._options.now})
        check = self.unjudged.add(key, values)
        broken = list(judge.broken_bounds(check, values))
        result = self._result(
            Status.PASS,
            segment=segment,
            metrics=values,
            note=note,
            bounds=check.expect,
            states=mergeable_states(states),
            coverage=self._coverage,
            examples=self._offending_values(key, values, broken) if broken else {},
        )
        return self._with_findings(result, judge.findings(check, values, states, broken))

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

    def _offending_values(
        self, key: Key, values: dict[str, Any], broken: list[tuple[str, Bound]]
    ) -> dict[str, list[Any]]:
        found = {}
        for metric, bound in broken:
            examples = self.unjudged.offending_values(key) if metric == "invalid" else []
            if metric in self.job.check.metrics and key in self.job.segments:
                for name in self.job.check.metrics[metric].derived_from or (metric,):
                    examples += self._offending(key, name, bound, values.get(name))
            if examples:
                found[metric] = list(map(_finite, examples[:EXAMPLES]))
        return found

    def _offending(self, key: Key, metric: str, bound: Bound, value: Any) -> Iterator[Any]:
        state = self.job.segments[key][self.job.check.metrics[metric].needs[0]]
        for tally in offending_rows.tallies_for_bound(self.job, metric, bound, value):
            self.offended[tally].add(key)
            if not isinstance(state, DuplicateCount):
                yield from self._examples_of(tally).get(key, [])
            elif not (self.is_redacted and self.policy.reads_hidden(self.job.check.origin)):
                yield from state.examples

    def _examples_of(self, tally: Tally) -> dict[Key, list[Any]]:
        if tally not in self._examples:
            self._examples[tally] = {}
            # The verdict stands without them.
            with suppress(MeasureError):
                self._examples[tally] = offending_rows.examples(self.job, tally, self.masked)
        return self._examples[tally]

    def _labels(self, keys: list[Key]) -> dict[Key, Segment]:
        return {key: dict(zip(self.job.check.by, map(_finite, key), strict=True)) for key in keys}


def _finite(value: Any) -> Any:
    """Return an infinity or NaN as text, since JSON has neither."""
    return str(value) if isinstance(value, float) and not isfinite(value) else value
