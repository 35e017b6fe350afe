"""Turns a measured job into results, with its masked values left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

from msgspec.structs import replace

from dqcli.aggregates.sketches import worth_keeping
from dqcli.aggregates.tallies import EXAMPLES, Repeated, Tally
from dqcli.checks import judge
from dqcli.checks.masks import Mask, masked_columns
from dqcli.engine import offenders
from dqcli.engine.jobs import Job
from dqcli.engine.scans import sort_key
from dqcli.model.definitions import Definition
from dqcli.model.errors import MeasureError, contained
from dqcli.model.expectations import Bound
from dqcli.model.fragments import mentioned
from dqcli.model.lazy import lazy
from dqcli.model.loads import Coverage
from dqcli.model.results import MASK, Finding, Result, Segment, Status
from dqcli.model.secrets import Secrets
from dqcli.model.states import Count
from dqcli.model.tables import find_column
from dqcli.runner.options import Options
from dqcli.runner.unjudged import UnjudgedCounts

Key = tuple[Any, ...]

_NO_ROW_POLICY = (
    "none: it may hide rows from this role. Use a role that it exempts, or set 'row_policy: accept'"
)


class Verdicts:
    """`offended` collects the segments in which each tally's rows broke a bound."""

    def __init__(self, job: Job, options: Options, masks: Sequence[Mask], secrets: Secrets) -> None:
        self.job = job
        self.masked = masked_columns(masks, job.check.table, job.names)
        self.offended: dict[Tally, set[Key]] = defaultdict(set)
        tables = filter(None, (job.check.table, job.check.parent))
        self.is_discreet = any(mask.covers(table) for table in tables for mask in masks)
        self.is_discreet |= any(m.is_named_in(sql) for m in masks for sql in job.check.user_sql)
        self._masks = masks
        self._options = options
        self._secrets = secrets
        self._examples: dict[Tally, dict[Key, list[Any]]] = {}

    def results(self) -> list[Result]:
        try:
            with contained():
                return self._results()
        except MeasureError as error:
            shown, redacted = self.explained(error), self.redacted(error)
            return [self._result(Status.ERROR, error=shown, redacted_error=redacted)]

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
        return self._secrets.hide(error.discreet if self.is_discreet else str(error))

    def redacted(self, error: MeasureError) -> str:
        return self._secrets.hide(error.discreet)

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
            subject=self._secrets.hide(check.subject),
            method=check.method.name,
            definition=check.definition if check.has_history else Definition(),
            position=check.position,
            **more,
        )

    def _judged(self, key: Key, segment: Segment) -> Result:
        states = self.job.segments.get(key, {})
        metrics = self.job.check.metrics if states else {}
        values, note = judge.finish(metrics, {**states, "now": self._options.now})
        check = self.unjudged.add(key, values)
        broken = list(judge.broken_bounds(check, values))
        result = self._result(
            Status.PASS,
            segment=segment,
            metrics=values,
            note=note,
            bounds=check.expect,
            states=worth_keeping(states),
            coverage=self._coverage,
            examples=self._offending_values(key, values, broken) if broken else {},
        )
        return self._without_masked(
            self._with_findings(result, judge.findings(check, values, states, broken))
        )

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
                for name in self.job.check.metrics[metric].stands_for or (metric,):
                    examples += self._offending(key, name, bound, values.get(name))
            if examples:
                found[metric] = list(map(_finite, examples[:EXAMPLES]))
        return found

    def _offending(self, key: Key, metric: str, bound: Bound, value: Any) -> Iterator[Any]:
        state = self.job.segments[key][self.job.check.metrics[metric].needs[0]]
        for tally in offenders.tallies_behind(self.job, metric, bound, value):
            self.offended[tally].add(key)
            if not isinstance(state, Repeated):
                yield from self._examples_of(tally).get(key, [])
            elif not self._reads_masked:
                yield from state.examples

    def _examples_of(self, tally: Tally) -> dict[Key, list[Any]]:
        if tally not in self._examples:
            self._examples[tally] = {}
            # The verdict stands without them.
            with suppress(MeasureError):
                self._examples[tally] = offenders.examples(self.job, tally, self.masked)
        return self._examples[tally]

    def _labels(self, keys: list[Key]) -> dict[Key, Segment]:
        """Each segment by its columns' values, or by their rank where they are masked."""
        columns = [list(map(_finite, values)) for values in zip(*keys, strict=True)]
        for field, values in zip(self.job.by, columns, strict=False):
            if field.column in self.masked:
                ranks = {value: rank for rank, value in enumerate(dict.fromkeys(values), 1)}
                values[:] = [None if value is None else f"{MASK}{ranks[value]}" for value in values]
        rows = zip(keys, zip(*columns, strict=True), strict=True)
        return {key: dict(zip(self.job.check.by, row, strict=True)) for key, row in rows}

    @lazy
    def _reads_masked(self) -> bool:
        method, names = self.job.check.method, self.job.names
        read = [find_column(wanted, names) for wanted in method.named_columns()]
        sql = method.user_sql() or ""
        is_own = not self.masked.isdisjoint([*read, *mentioned(sql, names)])
        return is_own or any(mask.is_read_by(sql) for mask in self._masks)

    def _without_masked(self, result: Result) -> Result:
        """A bound on a masked value is still judged, but the value is shown and kept nowhere."""
        if not self.is_discreet:
            return result
        hidden = ["segment"] if any(field.column in self.masked for field in self.job.by) else []
        if not self._reads_masked:
            return replace(result, masked=hidden)
        metrics = self.job.check.metrics
        hidden += [name for name, metric in metrics.items() if metric.reveals]
        return replace(
            result,
            masked=hidden,
            metrics={name: None if name in hidden else v for name, v in result.metrics.items()},
            findings=[
                replace(f, value=MASK) if f.metric in hidden and f.value is not None else f
                for f in result.findings
            ],
            states={
                role: state
                for role, state in result.states.items()
                if isinstance(state, Count) or role == "lengths"
            },
        )


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    return str(value) if isinstance(value, float) and not isfinite(value) else value
