"""Decides which tests are due and where their loads start, and records their progress."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from dqcli.checks.check import Check, Frequency
from dqcli.commands.run.options import RunOptions
from dqcli.execution.jobs import Job, fail_on_error, without_errors
from dqcli.model.errors import MeasureError, StoreError
from dqcli.model.loads import LastRun, Mark, Start
from dqcli.model.results import Result, Status
from dqcli.model.tables import Table, fold_name
from dqcli.model.values import current_time
from dqcli.sql.connect import parse_url
from dqcli.store import watermarks
from dqcli.store.connection import Store
from dqcli.store.recording import Recording
from dqcli.store.rows import Series
from dqcli.store.tables import key_of

_PERIODS: dict[Frequency, str] = {
    "hourly": "%Y-%m-%d %H",
    "daily": "%Y-%m-%d",
    "weekly": "%G-%V",
    "monthly": "%Y-%m",
}


def series_of_check(check: Check) -> Series:
    return Series(check.suite, check.id, check.tag)


class Schedule:
    """Reads and updates the progress of one task file's tests. `urls` are its sources', by name.

    With no `store`, every test is due and starts afresh.
    """

    def __init__(self, store: str | None, urls: Mapping[str, str], options: RunOptions) -> None:
        self._store = store
        self._urls = urls
        self._options = options
        self._is_postdated = options.now > current_time()

    def not_due(self, jobs: Sequence[Job]) -> set[Job]:
        """Return the jobs that have already passed on this batch, unchanged, in this period."""
        if not self._options.due or self._store is None:
            return set()
        keys = {job: self._last_run_key(job.check) for job in without_errors(jobs)}
        try:
            runs = watermarks.last_runs(Store(self._store), keys.values())
        except StoreError:
            return set()  # In doubt all is due; recording the run reports the store's fault.
        return {job for job, key in keys.items() if not self._is_due(job.check, runs.get(key))}

    def find_starts(self, jobs: Sequence[Job]) -> None:
        """Give each job with a `latest` load its stored marks."""
        incremental = [job for job in without_errors(jobs) if job.check.load.watermark]
        if not incremental or self._store is None:
            return
        keys = {}
        for job in incremental:
            with fail_on_error(job):
                keys[job] = self._mark_keys(job.check)
        try:
            marks = watermarks.marks(
                Store(self._store), {key for pair in keys.values() for key in pair}
            )
        except StoreError as error:
            for job in keys:
                job.fail(MeasureError(f"The watermark is unknown. {error}"))
            return
        for job, (own, of_batch) in keys.items():
            job.start = Start(
                marks.get(own, Mark()), None if of_batch == own else marks.get(of_batch)
            )

    def keep(self, job: Job, results: Sequence[Result], recording: Recording) -> None:
        """Add a job's results, and the progress that they make, to the recording."""
        if self._store is None:
            return
        check, status = job.check, Status.worst(result.status for result in results)
        if job.error is None and job.loaded.mark is not None:
            self._move_marks(job, job.loaded.mark, status, recording)
        if status is Status.SKIP:
            return
        has_passed = status in (Status.PASS, Status.WARN)
        recording.series.add(series_of_check(check))
        if check.frequency:
            run = LastRun(self._options.now, self._digest(check), has_passed, self._is_postdated)
            recording.marks[self._last_run_key(check)] = run
        if check.is_recorded:
            recording.results += results

    def _move_marks(self, job: Job, end: Mark, status: Status, recording: Recording) -> None:
        own, of_batch = self._mark_keys(job.check)
        covered = job.loaded.coverage
        if of_batch != own and status is not Status.SKIP:
            recording.marks[of_batch] = Mark(
                covered.after, ahead=covered.overlaps, late=covered.late
            )
        if status not in (Status.FAIL, Status.ERROR):
            recording.marks[own] = end
        elif covered.restarted or (job.start.mark.value is None and end.value is not None):
            recording.marks[own] = Mark(had_rows=True)

    def _is_due(self, check: Check, last: LastRun | None) -> bool:
        if check.frequency is None or last is None or not last.has_passed:
            return True
        now, period = self._options.now, _PERIODS[check.frequency]
        is_ahead = last.at > now or (last.is_postdated and not self._is_postdated)
        is_over = f"{last.at:{period}}" != f"{now:{period}}"
        return is_ahead or is_over or last.test != self._digest(check)

    def _last_run_key(self, check: Check) -> str:
        return key_of("last run", *series_of_check(check), self._options.batch)

    def _digest(self, check: Check) -> str:
        """Hash the test, with its variables filled in, and its tables' locations."""
        places = [self._address(table) for table in check.tables]
        return key_of(replace(check, position=None, now=None), check.method.name, places)

    def _address(self, table: Table) -> str | None:
        """Return its source's URL, without the password."""
        try:
            return table.source and parse_url(self._urls[table.source]).render_as_string()
        except MeasureError:
            return None  # The test reports that.

    def _mark_keys(self, check: Check) -> tuple[str, str]:
        """Return the store's keys for the check's watermark, and for this batch's start.

        A source is known by where it is, so that a new password keeps its watermarks.
        """
        table, load = check.table, check.load
        url = None if table.source is None else parse_url(self._urls[table.source])
        place = url and f"{url.get_backend_name()} {url.host} {url.port} {url.database}"
        rows = (table.source, place, table.database, table.name, load.condition)
        parts = (*series_of_check(check), *rows, fold_name(load.watermark or ""))
        return key_of(*parts, None), key_of(*parts, self._options.batch)
