"""Measures and judges the tests of one task file."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.checks.selection import Selection
from dqcli.commands.run.context import RunContext
from dqcli.commands.run.options import RunOptions
from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.commands.run.schedule import Schedule, series_of_check
from dqcli.config.store_location import find_store
from dqcli.config.tasks.task_file import TaskFile
from dqcli.execution.dry_run import DryRun
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.measure import measure
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.inspection import inspect_tables
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.results import Result
from dqcli.model.tables import Table, match_columns
from dqcli.store.recording import Recording


class Suite:
    """A task file's checks and results. Creating it validates the file; `measure` runs it."""

    def __init__(self, file: TaskFile, options: RunOptions) -> None:
        self.file, variables = file, file.reader.variables
        self._selection = Selection(options.select, file.task_ids)
        checks = file.checks(options.tag, self._selection)
        self.checks = [replace(check, now=options.now) for check in checks]
        self.store = find_store(options.store, file, variables) if options.records else None
        if self.store is not None:
            self.checks = [replace(check, has_history=check.is_recorded) for check in self.checks]
        self.recipients = file.recipients(dry_run=options.dry_run) if options.notifies else {}
        self.results: list[Result] = []
        self._options = options
        self._declaration = file.declaration(options.tag)
        self._settings = replace(file.settings(options.settings), label=f"dq run {options.run_id}")
        self.tables = [table for check in self.checks for table in check.tables]
        sources = [table.source for table in self.tables if table.source is not None]
        self._urls = {source: file.source_url(source) for source in sources}
        self._schedule = Schedule(self.store, self._urls, options)

    def measure(self, run: RunContext) -> None:
        """Add all this file's results to the run."""
        with Sources(self._urls.__getitem__, self._settings, self._options.frames) as sources:
            sources.stoppable(lambda: self._measure_all(sources, run))
        if not self._options.dry_run:
            run.report.statements += sources.statements
        run.report.results += self.results
        run.recording(self.store).declarations.append(self._declaration)

    def _measure_all(self, sources: Sources, run: RunContext) -> None:
        sql = (text for check in self.checks for text in check.user_sql)
        inspect_tables(run.policy, self.tables, sources, self._urls.__getitem__, sql)
        self.measure_some(self.checks, sources, run)

    def measure_some(self, checks: Sequence[Check], sources: Sources, run: RunContext) -> None:
        """Measure some of its checks on open sources, and add to `results`."""
        recording = run.recording(self.store)
        columns: dict[Table, Sequence[str]] = {}
        jobs = new = self._make_jobs(checks, columns, sources, recording)
        not_due: set[Job] = set()
        measured: dict[Job, list[Result]] = {}
        while new:
            sources.disconnect()
            not_due |= self._schedule.not_due(new)
            due = [job for job in new if job not in not_due]
            self._schedule.find_starts(due)
            measured |= self._measure_jobs(due, sources, run)
            # Patterns are matched before a table is locked, so a writer may have changed it.
            seen = {job.check.table: job.names for job in due if job.names}
            changed = [table for table, names in columns.items() if seen.get(table, names) != names]
            if not changed:
                break
            columns |= seen
            inspect_tables(run.policy, changed, sources, self._urls.__getitem__)
            done = {_key(job): job for job in jobs}
            again = self._make_jobs(checks, columns, sources, recording)
            jobs = [done.get(_key(job), job) for job in again]
            new = [job for job in jobs if _key(job) not in done]
        sources.disconnect()
        judged = self._judge_drift({j: measured[j] for j in jobs if j in measured}, run.policy)
        for job in jobs:
            if job not in judged:
                why = f"not due: it runs {job.check.frequency}" if job in not_due else "dry run"
                self.results.append(self._builder(job, run).skipped(why))
                continue
            self.results += judged[job]
            self._schedule.keep(job, judged[job], recording)

    def _measure_jobs(
        self, jobs: list[Job], sources: Sources, run: RunContext
    ) -> dict[Job, list[Result]]:
        """Return each job's results. A dry run has them only for errors."""
        # Asked first, since SQL that cannot be traced makes the policy hide more for all tests.
        masked = {job for job in jobs if run.policy and run.policy.touches(job.check.origin)}
        dry_run = DryRun(masked.__contains__) if self._options.dry_run else None
        results: dict[Job, list[Result]] = {}

        def judge(measured: Sequence[Job]) -> None:
            for job in measured:
                builder = self._builder(job, run)
                if job.error or not dry_run:
                    results[job] = builder.results()
                if run.failures and not dry_run:
                    run.failures.write(builder)

        for job in without_errors(jobs):
            job.start = job.start._replace(masked=partial(run.policy.hidden, job.check.table))
            _refuse_masked_watermark(job, run.policy)
        measure(
            jobs,
            sources,
            self._options.now,
            on_frames=run.failures is None,
            snapshots=True,
            whole_rows=run.failures is not None,
            explain=dry_run.explain if dry_run else None,
            advance=self._progress(len(jobs)),
            finish=judge,
        )
        if dry_run:
            dry_run.add_to(run.report, jobs, sources.sessions)
        return results

    def _builder(self, job: Job, run: RunContext) -> ResultBuilder:
        return ResultBuilder(job, self._options, run.policy, self.file.reader.variables.secrets)

    def _judge_drift(
        self, found: dict[Job, list[Result]], policy: MaskingPolicy
    ) -> dict[Job, list[Result]]:
        watched = [job for job in without_errors(found) if job.check.watches]
        if not watched:
            return found
        from dqcli.drift.anomaly_detection import judged_by_history

        tests = [(found[job], job.check.watches) for job in watched]
        judged = judged_by_history(tests, self.store, policy, accepts=self._options.accept)
        return found | dict(zip(watched, judged, strict=True))

    def _make_jobs(
        self,
        checks: Sequence[Check],
        columns: dict[Table, Sequence[str]],
        sources: Sources,
        recording: Recording,
    ) -> list[Job]:
        """Make a job for each check, and for each column of a pattern.

        A table that `columns` lacks is looked up, and added to it.
        """
        jobs: list[Job] = []
        recording.patterns |= {series_of_check(c): set() for c in checks if c.open_pattern}
        for check in checks:
            job = Job(check)
            if check.open_pattern:
                with fail_on_error(job):
                    if check.table not in columns:
                        columns[check.table] = sources.names(check.table)
                    matched = match_columns(check.open_pattern, columns[check.table])
                    shown = recording.policy.shown_names(check.table, matched)
                    tests = list(map(check.on_column, matched, shown))
                    recording.patterns[series_of_check(check)].update(test.id for test in tests)
                    jobs += map(Job, filter(self._selection.takes, tests))
            if job.error or not check.open_pattern:
                jobs.append(job)
        return _without_repeats(jobs)

    def _progress(self, total: int) -> Callable[[int], None]:
        steps: list[int] = []

        def advance(step: int) -> None:
            steps.append(step)
            if self._options.progress:
                self._options.progress(min(sum(steps), total), total)

        advance(0)
        return advance


def _key(job: Job) -> tuple[str, ...]:
    return job.check.id, job.check.tag, *job.check.method.named_columns()


def _without_repeats(jobs: list[Job]) -> list[Job]:
    """Drop the jobs for columns that a task names twice. Two tasks may not share an id."""
    kept: dict[tuple[str, str], Job] = {}
    for job in jobs:
        check = job.check
        first = kept.setdefault((check.id, check.tag), job)
        if first.check.expect is not check.expect:
            raise SpecError(f"Two tasks give the id '{check.id}'. Rename one.", check.position)
    return list(kept.values())


def _refuse_masked_watermark(job: Job, policy: MaskingPolicy) -> None:
    column = job.check.load.watermark
    if column and policy.hidden_by_name(job.check.table, [column]):
        message = f"'{column}' is masked, and a watermark is kept in the store. Use another column."
        job.fail(MeasureError(message))
