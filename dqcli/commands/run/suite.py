"""One task file's part of a run."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.checks.policy import Policy
from dqcli.checks.selection import Selection
from dqcli.commands.run.context import RunContext
from dqcli.commands.run.options import RunOptions
from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.commands.run.schedule import Schedule, series_of_check
from dqcli.config.project import find_store
from dqcli.config.tasks.task_file import TaskFile
from dqcli.execution.binder import Binder
from dqcli.execution.executor import check_files, explain, measure, measure_frames
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.execution.mask_inspection import inspect_tables
from dqcli.execution.reads import forecast_reads
from dqcli.execution.table_groups import TableReader
from dqcli.io.sources.sources import Sources
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.reads import summed
from dqcli.model.results import Result
from dqcli.model.tables import match_columns
from dqcli.store.recording import Recording


class Suite:
    """Making one finds the file's mistakes; nothing runs until `measure`."""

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
        tables = [table for check in self.checks for table in (check.table, check.parent) if table]
        self._urls = {t.source: file.source_url(t.source) for t in tables if t.source is not None}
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
        tables = (table for check in self.checks for table in (check.table, check.parent))
        sql = (text for check in self.checks for text in check.user_sql)
        inspect_tables(run.policy, tables, sources, self._urls.__getitem__, sql)
        self.measure_some(self.checks, sources, run)

    def measure_some(self, checks: Sequence[Check], sources: Sources, run: RunContext) -> None:
        """Add the results of some of its checks to its own, on sources that are open."""
        recording = run.recording(self.store)
        jobs = self._expanded(checks, sources, recording)
        sources.disconnect()
        not_due = self._schedule.not_due(jobs)
        due = [job for job in jobs if job not in not_due]
        self._schedule.find_starts(due)
        measured = self._measured(due, sources, run)
        sources.disconnect()
        judged = self._over_time(measured, run.policy)
        for job in jobs:
            if job not in judged:
                why = f"not due: it runs {job.check.frequency}" if job in not_due else "dry run"
                self.results.append(self._verdicts(job, run).skipped(why))
                continue
            self.results += judged[job]
            self._schedule.keep(job, judged[job], recording)

    def _measured(
        self, jobs: list[Job], sources: Sources, run: RunContext
    ) -> dict[Job, list[Result]]:
        """Return each job's results. A dry run has them only for errors."""
        options, needs_rows = self._options, run.failures is not None
        advance = self._advancer(len(jobs))
        verdicts: dict[Job, ResultBuilder] = {}
        planned: dict[Job, list[str]] = {}
        rehearsed: dict[Job, None] = {}
        results: dict[Job, list[Result]] = {}

        def measure_some(some: Sequence[Job], sources: Sources) -> None:
            in_sql = some if needs_rows or options.dry_run else measure_frames(some, sources)
            Binder(sources, options.now, whole_rows=needs_rows).bind(in_sql)
            verdicts.update({job: self._verdicts(job, run) for job in some})
            for job in without_errors(some):
                _refuse_masked_watermark(verdicts[job])
            ready = [job for job in without_errors(in_sql) if not job.loaded.is_nothing_new]
            if not options.dry_run:
                measure(ready, advance)
                check_files(ready, sources)
            elif ready:
                planned[ready[0]] = explain(ready, lambda job: verdicts[job].is_redacted)
                rehearsed.update(dict.fromkeys(ready))

        def judge_some(some: Sequence[Job]) -> None:
            for job in some:
                own = verdicts.get(job) or self._verdicts(job, run)
                if job.error or not options.dry_run:
                    results[job] = own.results()
                if run.failures and not options.dry_run:
                    run.failures.write(own)

        TableReader(sources, measure_some, judge_some).read(jobs)
        run.report.statements += [sql for job in jobs for sql in planned.get(job, ())]
        if options.dry_run:
            reads = forecast_reads(without_errors(rehearsed), sources.sessions)
            run.report.reads = summed([*run.report.reads, *reads])
        return results

    def _verdicts(self, job: Job, run: RunContext) -> ResultBuilder:
        return ResultBuilder(job, self._options, run.policy, self.file.reader.variables.secrets)

    def _over_time(self, found: dict[Job, list[Result]], policy: Policy) -> dict[Job, list[Result]]:
        watched = [job for job in without_errors(found) if job.check.watches]
        if not watched:
            return found
        from dqcli.drift.judge import judged_by_history

        tests = [(found[job], job.check.watches) for job in watched]
        judged = judged_by_history(tests, self.store, policy, accepts=self._options.accept)
        return found | dict(zip(watched, judged, strict=True))

    def _expanded(
        self, checks: Sequence[Check], sources: Sources, recording: Recording
    ) -> list[Job]:
        """A job for each check, and for each column of a pattern."""
        jobs: list[Job] = []
        for check in checks:
            job = Job(check)
            if check.open_pattern:
                current = recording.patterns.setdefault(series_of_check(check), set())
                with fail_on_error(job):
                    columns = match_columns(check.open_pattern, sources.names(check.table))
                    shown = recording.policy.shown_names(check.table, columns)
                    tests = list(map(check.on_column, columns, shown))
                    current.update(test.id for test in tests)
                    jobs += map(Job, filter(self._selection.takes, tests))
            if job.error or not check.open_pattern:
                jobs.append(job)
        return _without_repeats(jobs)

    def _advancer(self, total: int) -> Callable[[int], None]:
        steps: list[int] = []

        def advance(step: int) -> None:
            steps.append(step)
            if self._options.progress:
                self._options.progress(min(sum(steps), total), total)

        advance(0)
        return advance


def _without_repeats(jobs: list[Job]) -> list[Job]:
    """Two entries of one `column` may name the same column; two tasks may not share an id."""
    kept: dict[tuple[str, str], Job] = {}
    for job in jobs:
        check = job.check
        first = kept.setdefault((check.id, check.tag), job)
        if first.check.expect is not check.expect:
            raise SpecError(f"Two tasks give the id '{check.id}'. Rename one.", check.position)
    return list(kept.values())


def _refuse_masked_watermark(verdict: ResultBuilder) -> None:
    job, column = verdict.job, verdict.job.check.load.watermark
    if column and verdict.policy.hidden_by_name(job.check.table, [column]):
        message = f"'{column}' is masked, and a watermark is kept in the store. Use another column."
        job.fail(MeasureError(message))
