"""One task file's part of a run."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dqcli.checks import Check
from dqcli.checks.masks import Mask
from dqcli.checks.selection import Selection
from dqcli.engine.binder import Binder
from dqcli.engine.jobs import Job, failing, sound
from dqcli.engine.measure import measure, measure_frames, rehearse
from dqcli.engine.sources import Sources
from dqcli.model.errors import MeasureError, SpecError, StoreError
from dqcli.model.loads import Mark
from dqcli.model.results import Report, Result, Status
from dqcli.model.tables import find_column, match_columns
from dqcli.runner.failures import write_failures
from dqcli.runner.options import Options
from dqcli.runner.schedule import is_due, mark_key, series_of_check
from dqcli.runner.verdicts import Verdicts
from dqcli.spec.project import find_store
from dqcli.spec.tasks import TaskFile
from dqcli.sql.connect import parse_url
from dqcli.store import Store, progress
from dqcli.store.recording import Recording


class Suite:
    """Making one finds the file's mistakes; nothing runs until `measure`."""

    def __init__(self, file: TaskFile, options: Options) -> None:
        self.file, variables = file, file.reader.variables
        self._selection = Selection(options.select, file.task_ids)
        self.checks = file.checks(options.tag, self._selection)
        self.store = find_store(options.store, file, variables) if options.records else None
        if self.store is not None:
            self.checks = [replace(check, has_history=check.is_recorded) for check in self.checks]
        self.recipients = file.recipients() if options.notifies and not options.dry_run else {}
        self.results: list[Result] = []
        self._options = options
        self._declaration = file.declaration(options.tag)
        self._settings = replace(file.settings(options.settings), label=f"dq run {options.run_id}")
        tables = [table for check in self.checks for table in (check.table, check.parent) if table]
        self._urls = {t.source: file.source_url(t.source) for t in tables if t.source is not None}

    def measure(
        self, report: Report, recording: Recording, masks: Sequence[Mask], taken: set[Path]
    ) -> None:
        """Add this file's results to the report, and what is to be kept to the recording."""
        with Sources(self._urls.__getitem__, self._settings, self._options.frames) as sources:
            work = partial(self.measure_in, sources, self.checks, report, recording, masks, taken)
            sources.stoppable(work)
        if not self._options.dry_run:
            report.statements += sources.statements
        report.results += self.results
        recording.declarations.append(self._declaration)

    def measure_in(
        self,
        sources: Sources,
        checks: Sequence[Check],
        report: Report,
        recording: Recording,
        masks: Sequence[Mask],
        taken: set[Path],
    ) -> None:
        """Add the results of some of its checks to its own, on sources that are open."""
        options = self._options
        jobs = self._expanded(checks, sources, recording)
        not_due = self._not_due(jobs)
        due = [job for job in jobs if job not in not_due]
        self._find_starts(due)
        needs_rows = options.failures is not None
        in_sql = due if needs_rows or options.dry_run else measure_frames(due, sources)
        Binder(sources, options.now, whole_rows=needs_rows).bind(in_sql)
        secrets = self.file.reader.variables.secrets
        verdicts = {job: Verdicts(job, options, masks, secrets) for job in jobs}
        for job in sound(due):
            _refuse_masked_watermark(verdicts[job])
        ready = [job for job in sound(in_sql) if not job.loaded.is_nothing_new]
        if options.dry_run:
            report.statements += rehearse(ready, lambda job: verdicts[job].is_discreet)
        else:
            measure(ready, self._advancer(len(ready)))
        measured = [job for job in due if job.error or not options.dry_run]
        judged = self._over_time({job: verdicts[job].results() for job in measured})
        for job, verdict in verdicts.items():
            if job in not_due:
                self.results.append(verdict.skipped(f"not due: it runs {job.check.frequency}"))
            elif options.dry_run and job.error is None:
                self.results.append(verdict.skipped("dry run"))
            else:
                self.results += judged[job]
                self._keep(job, judged[job], recording)
                self._write_failures(verdict, report, taken)

    def _over_time(self, found: dict[Job, list[Result]]) -> dict[Job, list[Result]]:
        watched = [job for job in sound(found) if job.check.watches]
        if not watched:
            return found
        from dqcli.drift.judge import judged_by_history

        tests = [(found[job], job.check.watches) for job in watched]
        judged = judged_by_history(tests, self.store, accepts=self._options.accept)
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
                with failing(job):
                    columns = match_columns(check.open_pattern, sources.names(check.table))
                    tests = [check.on_column(column) for column in columns]
                    current.update(test.id for test in tests)
                    jobs += map(Job, filter(self._selection.takes, tests))
            if job.error or not check.open_pattern:
                jobs.append(job)
        return _without_repeats(jobs)

    def _not_due(self, jobs: list[Job]) -> set[Job]:
        if not self._options.due or self.store is None:
            return set()
        keys = {job: series_of_check(job.check).key for job in sound(jobs)}
        try:
            with Store(self.store) as store:
                passed = progress.last_passed(store, keys.values())
        except StoreError:
            return set()  # In doubt all is due; recording the run reports the store's fault.
        return {
            j for j, key in keys.items() if not is_due(j.check, passed.get(key), self._options.now)
        }

    def _find_starts(self, jobs: list[Job]) -> None:
        incremental = [job for job in sound(jobs) if job.check.load.watermark]
        if not incremental or self.store is None:
            return
        keys = {}
        for job in incremental:
            with failing(job):
                keys[job] = self._mark_keys(job.check)
        try:
            with Store(self.store) as store:
                marks = progress.marks(store, {key for pair in keys.values() for key in pair})
        except StoreError as error:
            for job in keys:
                job.fail(MeasureError(f"The watermark is unknown. {error}"))
            return
        for job, (own, of_batch) in keys.items():
            job.start = marks.get(of_batch) or marks.get(own)

    def _mark_keys(self, check: Check) -> tuple[str, str]:
        """A source is known by where it is, so that a new password keeps its watermarks."""
        url = None if check.table.source is None else parse_url(self._urls[check.table.source])
        place = url and f"{url.get_backend_name()} {url.host} {url.port} {url.database}"
        return mark_key(check, place), mark_key(check, place, self._options.batch)

    def _keep(self, job: Job, results: list[Result], recording: Recording) -> None:
        status = Status.gravest(result.status for result in results)
        if status is Status.SKIP or self.store is None:
            return
        has_passed = status in (Status.PASS, Status.WARN)
        recording.passed[series_of_check(job.check)] = has_passed
        if job.check.is_recorded:
            recording.results += results
        if job.error is None and job.loaded.mark is not None:
            own, of_batch = self._mark_keys(job.check)
            if of_batch != own:
                recording.marks[of_batch] = job.start or Mark(None, 0)
            if has_passed:
                recording.marks[own] = job.loaded.mark

    def _write_failures(self, verdict: Verdicts, report: Report, taken: set[Path]) -> None:
        folder, check = self._options.failures, verdict.job.check
        if folder is None or self._options.dry_run:
            return
        try:
            if path := write_failures(verdict, folder, taken):
                report.files.append(str(path))
        except (MeasureError, OSError) as error:
            why = verdict.explained(error) if isinstance(error, MeasureError) else error.strerror
            report.problems.append(
                f"Cannot write the offending rows of {check.id} to {folder}: {why}"
            )

    def _advancer(self, total: int) -> Callable[[int], None]:
        steps: list[int] = []

        def advance(step: int) -> None:
            steps.append(step)
            if self._options.progress:
                self._options.progress(sum(steps), total)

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


def _refuse_masked_watermark(verdict: Verdicts) -> None:
    job, column = verdict.job, verdict.job.check.load.watermark
    if column and find_column(column, job.names) in verdict.masked:
        message = f"'{column}' is masked, and a watermark is kept in the store. Use another column."
        job.fail(MeasureError(message))
