"""`dq run`: measure the tests of some task files, judge them, record them and tell people."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from pathlib import Path

from dqcli.checks.selection import check_patterns
from dqcli.commands.run.context import RunContext
from dqcli.commands.run.log import LOG, append_to_log
from dqcli.commands.run.options import RunOptions
from dqcli.commands.run.policy_builder import finish_masking, load_policy, store_with_masks
from dqcli.commands.run.suite import Suite
from dqcli.config.project import Project
from dqcli.config.store_location import find_store
from dqcli.config.tasks.task_file import TaskFile
from dqcli.config.variables import Variables
from dqcli.io.sources.input_files import access_of_databases, access_of_tables
from dqcli.masking.sql_names import files_in
from dqcli.model.errors import SpecError, StoreError, suggestion
from dqcli.model.file_access import PUBLIC, Access
from dqcli.model.results import CommandReport, Report
from dqcli.store.connection import Store
from dqcli.store.permissions import restricted
from dqcli.store.recording import Recording, record
from dqcli.store.time_limit import set_store_timeout, store_time_limit


@store_time_limit()
def run(paths: Sequence[Path], options: RunOptions) -> Report:
    """Run the task files. A mistake in them raises SpecError; other errors are in the report."""
    started = time.monotonic()
    variables = _variables(options)
    suites = _suites(paths, options, variables)
    for suite in suites:
        set_store_timeout(suite.file.settings(options.settings).timeout)
    report = Report(run_id=options.run_id, results=[], is_dry_run=options.dry_run)
    report.notes += unused_frames(options, [suite.file for suite in suites])
    report.access = reduce(and_, map(access_of, suites), PUBLIC)
    shared = start_run(report, suites, options)
    for suite in suites:
        suite.measure(shared)
    if not report.results:
        wanted = " or ".join(options.select) or f"the tag '{options.tag}'"
        raise SpecError(f"No test matches {wanted}. Check --select and --tag.")
    finish_masking(report, shared.policy, variables.secrets)
    if not options.dry_run:
        record_all(shared.recordings, report)
        _notify(suites, report, options)
    report.seconds = time.monotonic() - started
    if options.records and not options.dry_run:
        log_run(report, options, suites)
    return report


def stores_of(paths: Sequence[Path], options: RunOptions) -> Iterator[str]:
    """Yield the stores of these files. Nothing is read until the first is asked for."""
    variables = _variables(options)
    yield from {find_store(options.store, Project(path, variables), variables) for path in paths}


def start_run(report: Report, suites: Sequence[Suite], options: RunOptions) -> RunContext:
    """Return what the suites share, with the masks of their files and of their stores."""
    masks = {suite: suite.file.masks() for suite in suites}
    by_store = defaultdict(list)
    for suite in suites:
        by_store[suite.store or store_with_masks(suite.file, options)].append(masks[suite])
    shared = RunContext(report, load_policy(by_store), options)
    for suite in suites:
        shared.recording(suite.store).masks.append(masks[suite])
    return shared


def access_of(suite: Suite) -> Access:
    """Return who may read the suite's inputs, which include the store if a test uses history."""
    reads_store = any(check.watches for check in suite.checks)
    stores = [suite.store] if suite.store and reads_store else []
    tables = [*suite.tables, *files_in(sql for check in suite.checks for sql in check.user_sql)]
    return access_of_tables(tables, suite.file.source_url) & access_of_databases(stores)


def _variables(options: RunOptions) -> Variables:
    return Variables(options.variables).with_batch_and_tag(batch=options.batch, tag=options.tag)


def _suites(paths: Sequence[Path], options: RunOptions, variables: Variables) -> list[Suite]:
    distinct = {path.resolve(): path for path in paths}.values()
    suites = [Suite(TaskFile(path, variables, options.frames), options) for path in distinct]
    owners: dict[str, Suite] = {}
    for suite in suites:
        if (first := owners.setdefault(suite.file.suite, suite)) is not suite:
            raise SpecError(f"{first.file.path} and {suite.file.path} have one 'name'. Rename one.")
    check_patterns(options.select, [id for suite in suites for id in suite.file.task_ids])
    return suites


def unused_frames(options: RunOptions, files: Sequence[Project]) -> list[str]:
    """Return a note for each frame that nothing reads, as its name may be misspelt."""
    named = sorted({name for file in files for name in file.tables_named})
    unused = [
        f"Nothing reads the table '{name}'.{suggestion(name, named)}"
        for name in options.frames
        if name not in named
    ]
    if unused and len(unused) == len(options.frames):
        raise SpecError(unused[0])
    return unused


def record_all(recordings: dict[str | None, Recording], report: CommandReport) -> None:
    for location, recording in recordings.items():
        if location is not None:
            try:
                if unread := recording.policy.unreadable_stores.get(location):
                    raise StoreError(unread)
                with restricted(location, report.access):
                    record(Store(location), recording)
            except StoreError as error:
                report.problems.append(f"The run was not recorded. {error}")


def _notify(suites: list[Suite], report: Report, options: RunOptions) -> None:
    if not any(urls for suite in suites for urls in suite.recipients.values()):
        return
    from dqcli.alerts.delivery import Audience, send_alerts
    from dqcli.alerts.events import events_of_results

    audiences = []
    for suite in suites:
        open_tests = {check.id for check in suite.checks if check.open_pattern}
        events = events_of_results(suite.results, open_tests)
        audiences.append(Audience(suite.file.suite, suite.store, suite.recipients, events))
    send_alerts("dq run", audiences, report, options.batch, options.now)


def log_run(report: Report, options: RunOptions, suites: list[Suite]) -> None:
    try:
        append_to_log(report, options.now, [Path(), *(suite.file.folder for suite in suites)])
    except OSError as error:
        message = f"Cannot write the run log {LOG}: {error.strerror}."
        is_only_record = not all(check.is_recorded for suite in suites for check in suite.checks)
        (report.problems if is_only_record else report.notes).append(message)
